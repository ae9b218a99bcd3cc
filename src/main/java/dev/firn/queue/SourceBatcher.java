package dev.firn.queue;

import dev.firn.commit.CommitSettings;
import dev.firn.ingest.IngestResult;
import dev.firn.ingest.IngestService;
import dev.firn.ingest.Origin;
import dev.firn.ingest.SourceBatch;
import dev.firn.memory.MemoryBudget;
import dev.firn.memory.Reservation;
import dev.firn.table.TableName;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.springframework.stereotype.Component;
import org.springframework.util.unit.DataSize;

/** A listener's way into {@link IngestService}: how much to hand over at once, and the memory for it. */
@Component
public final class SourceBatcher {
    /** What a message costs beside its bytes: its objects, and its places in lists. */
    public static final int MESSAGE_OVERHEAD_BYTES = 72;

    private static final long MAX_BATCH_BYTES = DataSize.ofMegabytes(2).toBytes();
    private static final long MAX_LINGER_NANOS = Duration.ofMillis(100).toNanos();

    private final IngestService ingest;
    private final MemoryBudget budget;
    private final CommitSettings settings;
    private final Clock clock;

    public SourceBatcher(IngestService ingest, MemoryBudget budget, CommitSettings settings, Clock clock) {
        this.ingest = ingest;
        this.budget = budget;
        this.settings = settings;
        this.clock = clock;
    }

    /** Whether messages of this size, the first of which came at that time, should wait no longer for others. */
    public boolean isReady(long bytes, long sinceNanos) {
        return bytes >= batchBytes()
                || System.nanoTime() - sinceNanos
                        >= Math.min(MAX_LINGER_NANOS, settings.queueDelay().toNanos());
    }

    /** The size to which messages are gathered. */
    public long batchBytes() {
        return Math.max(1, Math.min(MAX_BATCH_BYTES, budget.capacityBytes() / 32));
    }

    /** How many bytes of messages a source may have uncommitted. Decoded, they leave about half of the budget free. */
    public long windowBytes() {
        return budget.capacityBytes() / 4;
    }

    /** How long a listener that stops waits for its commits. */
    public Duration drainTimeout() {
        return settings.timeout();
    }

    /** The origin of messages that are handed over now. */
    public Origin origin(String source, Origin.Description description) {
        return Origin.of(source, clock.instant(), description);
    }

    /**
     * Charges the budget and submits a delivery, as {@link IngestService#submit} does. Every failure is in the result.
     *
     * @param pack makes the delivery, and charges what it allocates beyond {@code bytes}
     */
    public CompletableFuture<IngestResult> submit(long bytes, Function<Reservation, SourceBatch> pack) {
        Reservation memory = budget.reserve();
        try {
            memory.grow(bytes);
            // Asking first for the room that decoding will need spares the work of decoding only a part.
            memory.grow(Math.min(2 * Math.min(bytes, batchBytes()), budget.capacityBytes() - bytes));
            memory.shrinkTo(bytes);
            return ingest.submit(pack.apply(memory), memory);
        } catch (RuntimeException | Error e) {
            memory.close();
            return CompletableFuture.failedFuture(e);
        }
    }

    /** Commits what waits for this table without waiting for more. */
    public void flush(TableName table) {
        ingest.flush(table);
    }
}
