package dev.firn.deadletter;

import dev.firn.table.TableName;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Delivers one table's dead letters beside its commits, so that good records never wait for the dead-letter table. */
public final class DeadLetterFlusher {
    private static final Logger LOG = LoggerFactory.getLogger(DeadLetterFlusher.class);

    private final TableName table;
    private final DeadLetterQueue deadLetterQueue;
    private final Executor workers;
    private CompletableFuture<?> last = CompletableFuture.completedFuture(true);
    private @Nullable CompletableFuture<?> next;

    public DeadLetterFlusher(TableName table, DeadLetterQueue deadLetterQueue, Executor workers) {
        this.table = table;
        this.deadLetterQueue = deadLetterQueue;
        this.workers = workers;
    }

    /** Completes once all letters that were committed before this call are delivered. Callers share a run. */
    public synchronized CompletableFuture<?> deliver() {
        if (next == null) {
            next = last.handleAsync((done, failure) -> run(), workers);
            last = next;
        }
        return next;
    }

    private boolean run() {
        synchronized (this) {
            next = null;
        }
        try {
            deadLetterQueue.deliver(table);
            return true;
        } catch (RuntimeException e) {
            LOG.warn(
                    "Cannot deliver dead letters to {} yet, so they stay pending: {}",
                    table.deadLetters(),
                    e.toString());
            // Whatever the cause is, it must not read as a rejection: the batch is stored.
            throw new ServiceUnavailableException(
                    e, "Cannot move the stored batch's dead letters to %s yet", table.deadLetters());
        }
    }
}
