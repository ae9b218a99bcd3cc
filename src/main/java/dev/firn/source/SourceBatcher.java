package dev.firn.source;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.value.FieldPath;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.routing.LogRouter;
import dev.firn.source.routing.TableRouter;
import dev.firn.table.commit.CommitSettings;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.springframework.stereotype.Component;
import org.springframework.util.unit.DataSize;

/** How many messages a listener hands to {@link IngestService} at once, and the memory for them. */
@Component
public final class SourceBatcher {
    private static final long MAX_BATCH_BYTES = DataSize.ofMegabytes(8).toBytes();
    private static final Duration MAX_LINGER = Duration.ofMillis(100);

    private final IngestService ingest;
    private final MemoryBudget budget;
    private final CommitSettings settings;
    private final Ticker ticker;

    public SourceBatcher(IngestService ingest, MemoryBudget budget, CommitSettings settings, Ticker ticker) {
        this.ingest = ingest;
        this.budget = budget;
        this.settings = settings;
        this.ticker = ticker;
    }

    /** A batcher that knows how much memory the batches hold that were submitted through it. */
    public SourceBatcher forOneSource() {
        return new SourceBatcher(ingest, budget.share(), settings, ticker);
    }

    /** Whether the batches of {@linkplain #forOneSource one source}, with their rows, hold half of the budget. */
    public boolean holdsHalfOfBudget() {
        return budget.ownBytes() > OfBudget.SOURCE_BATCHES.of(budget);
    }

    public Ticker ticker() {
        return ticker;
    }

    /** Whether messages of this size, the first of which came at that time, should be submitted now. */
    public boolean isReady(long bytes, long sinceNanos) {
        return bytes >= batchBytes()
                || ticker.hasElapsed(sinceNanos, MAX_LINGER)
                || ticker.hasElapsed(sinceNanos, settings.quietQueueDelay());
    }

    /** The size to which messages are gathered. */
    public long batchBytes() {
        return Math.max(1, Math.min(MAX_BATCH_BYTES, OfBudget.SOURCE_BATCH.of(budget)));
    }

    /** The size at which a poll ends, or waiting batches are no longer merged. Such messages are outside the budget. */
    public long maxGatheredBytes() {
        return Math.min(MAX_BATCH_BYTES, 4 * batchBytes());
    }

    /** How many bytes of messages a source may have uncommitted. Decoded, they leave about half of the budget free. */
    public long windowBytes() {
        return OfBudget.SOURCE_WINDOW.of(budget);
    }

    /** Whether one more batch may fill half of the budget, at which every table commits without lingering. */
    public boolean mayEndLingering() {
        return budget.usedBytes() + 3 * batchBytes() > OfBudget.LINGERING.of(budget);
    }

    /**
     * The size from which a message must be taken alone. The client's own array, a copy and the next message are in the
     * heap together, outside the budget.
     */
    public long largeMessageBytes() {
        return OfBudget.LARGE_MESSAGE.ofAtLeastDefault(budget);
    }

    /** The largest message that a listener copies out of its client. The budget holds it once more as a row. */
    public long maxMessageBytes() {
        return OfBudget.LARGEST_MESSAGE.ofAtLeastDefault(budget);
    }

    /** How long a listener that stops waits for its commits. */
    public Duration drainTimeout() {
        return settings.timeout();
    }

    /**
     * Charges the budget and submits a batch, as {@link IngestService#submit} does. Every failure is in the result.
     *
     * @param build makes the batch, and charges what it allocates beyond {@code bytes}
     */
    public CompletableFuture<?> submit(long bytes, Function<Reservation, SourceBatch> build) {
        return submit(bytes, build, ingest::submitAfterLast);
    }

    /** The same, through a router. */
    public CompletableFuture<?> submit(
            long bytes,
            Function<Reservation, SourceBatch> build,
            BiFunction<SourceBatch, Reservation, CompletableFuture<?>> router) {
        Reservation memory = budget.reserve();
        try {
            memory.grow(bytes);
            // Asking first for the room that decoding will need spares the work of decoding only a part.
            memory.grow(Math.min(2 * Math.min(bytes, batchBytes()), budget.capacityBytes() - bytes));
            memory.shrinkTo(bytes);
            return router.apply(build.apply(memory), memory);
        } catch (RuntimeException | Error e) {
            memory.close();
            return CompletableFuture.failedFuture(e);
        }
    }

    /** As {@link IngestService#isPaused}. */
    public boolean isPaused(TableName table) {
        return ingest.isPaused(table);
    }

    /** As {@link IngestService#refresh}. */
    public CompletableFuture<?> refresh(TableName table) {
        return ingest.refresh(table);
    }

    /** Commits this table's waiting batches without lingering. */
    public void flush(TableName table) {
        ingest.flush(table);
    }

    public TableRouter tableRouter(FieldPath field) {
        return new TableRouter(ingest, budget, field);
    }

    public LogRouter logRouter(FieldPath field, Set<TableName> fedTables) {
        return new LogRouter(ingest, budget, field, fedTables);
    }

    /** As {@link IngestService#mayUpsert}. */
    public boolean mayUpsert(TableName table) {
        return ingest.mayUpsert(table);
    }
}
