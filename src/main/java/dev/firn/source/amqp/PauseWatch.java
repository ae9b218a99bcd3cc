package dev.firn.source.amqp;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.source.RouteStatus;
import dev.firn.source.SourceBatcher;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Finds out whether a queue's table is paused or cannot be read, without ever waiting for the catalog. One thread calls it. */
final class PauseWatch {
    private static final Duration INTERVAL = Duration.ofSeconds(2);

    private final SourceBatcher batcher;
    private final RouteStatus status;
    private final TableName table;
    private CompletableFuture<?> read = CompletableFuture.allOf();
    private long readNanos;
    // Of the last read that has ended.
    private @Nullable Throwable failure;

    PauseWatch(SourceBatcher batcher, RouteStatus status, TableName table) {
        this.batcher = batcher;
        this.status = status;
        this.table = table;
        this.readNanos = batcher.ticker().nanos() - INTERVAL.toNanos();
    }

    /** Whether it was paused when it was last read. If so, the route's status says it. */
    boolean isPaused() {
        // With route-by, another table than the route's own may have refused a batch.
        TableName watched = status.pausedTable().filter(batcher::isPaused).orElse(table);
        if (read.isDone()) {
            failure = Futures.failureOf(read);
        }
        if (read.isDone() && batcher.ticker().hasElapsed(readNanos, INTERVAL)) {
            readNanos = batcher.ticker().nanos();
            read = batcher.refresh(watched);
        }
        boolean paused = batcher.isPaused(watched);
        if (paused) {
            status.pausedWith(watched);
        }
        return paused;
    }

    /** Whether the last read that {@link #isPaused} began has failed. If so, the route's status says it. */
    boolean isUnreadable() {
        if (failure != null) {
            status.failed(failure);
        }
        return failure != null;
    }
}
