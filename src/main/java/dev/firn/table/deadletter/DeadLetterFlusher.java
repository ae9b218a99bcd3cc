package dev.firn.table.deadletter;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Delivers one table's dead letters beside its commits, so that good records never wait for the dead-letter table. */
public final class DeadLetterFlusher {
    private static final Logger LOG = LoggerFactory.getLogger(DeadLetterFlusher.class);

    private final TableName table;
    private final DeadLetterQueue deadLetterQueue;
    private final Executor workers;
    private CompletableFuture<Boolean> last = CompletableFuture.completedFuture(true);
    private @Nullable CompletableFuture<Boolean> next;
    // Runs follow one another, so this needs no lock.
    private String lastFailure = "";

    public DeadLetterFlusher(TableName table, DeadLetterQueue deadLetterQueue, Executor workers) {
        this.table = table;
        this.deadLetterQueue = deadLetterQueue;
        this.workers = workers;
    }

    /**
     * Completes once all letters that were committed before this call are delivered, or their delivery has failed or
     * taken a few seconds. It never fails, as the letters are durable in their pending files. Callers that wait at the same time share one delivery.
     */
    public synchronized CompletableFuture<?> deliver() {
        if (next == null) {
            last = last.handleAsync((done, failure) -> run(), workers);
            next = last.exceptionally(failure -> false)
                    .completeOnTimeout(false, deadLetterQueue.deliveryWait.toNanos(), TimeUnit.NANOSECONDS);
        }
        return next;
    }

    private boolean run() {
        synchronized (this) {
            next = null;
        }
        try {
            deadLetterQueue.deliver(table);
            lastFailure = "";
            return true;
        } catch (RuntimeException e) {
            String failure = Futures.describe(e);
            // Each later commit tries again, so a failure is logged only when it changes.
            if (!failure.equals(lastFailure)) {
                LOG.error(
                        "Cannot deliver dead letters to {} yet, so they stay pending: {}",
                        table.deadLetters(),
                        failure);
            }
            lastFailure = failure;
            return false;
        }
    }
}
