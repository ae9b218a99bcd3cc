package dev.firn.source.driver;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.table.commit.CommitSettings;
import java.time.Duration;
import org.springframework.stereotype.Component;
import org.springframework.util.unit.DataSize;

/** How many bytes of messages a source may gather and have in flight, and for how long. */
@Component
public final class SourceLimits {
    private static final long MAX_BATCH_BYTES = DataSize.ofMegabytes(8).toBytes();
    private static final Duration MAX_GATHERING = Duration.ofMillis(100);

    private final MemoryBudget budget;
    private final CommitSettings settings;
    private final Ticker ticker;

    public SourceLimits(MemoryBudget budget, CommitSettings settings, Ticker ticker) {
        this.budget = budget;
        this.settings = settings;
        this.ticker = ticker;
    }

    /** The same limits, with a view of the budget that counts what one source holds. Each driver needs its own. */
    public SourceLimits forOneSource() {
        return new SourceLimits(budget.share(), settings, ticker);
    }

    public MemoryBudget budget() {
        return budget;
    }

    public Ticker ticker() {
        return ticker;
    }

    /** Whether messages of this size, the first of which came at that time, should be submitted now. */
    public boolean isReady(long bytes, long sinceNanos) {
        return bytes >= batchBytes()
                || ticker.hasElapsed(sinceNanos, MAX_GATHERING)
                || ticker.hasElapsed(sinceNanos, settings.quietQueueDelay());
    }

    /** Whether the user has set {@code firn.commit.queue-delay}, so that no table's pace changes how long records wait. */
    public boolean hasOwnQueueDelay() {
        return settings.queueDelay() != null;
    }

    /** The longest that records wait for a commit on a table that is not busy. */
    public Duration quietQueueDelay() {
        return settings.quietQueueDelay();
    }

    /** The size to which messages are gathered. */
    public long batchBytes() {
        return Math.max(1, Math.min(MAX_BATCH_BYTES, OfBudget.SOURCE_BATCH.of(budget)));
    }

    /** The most that a source takes from its client at once. The budget is not charged until the messages are submitted. */
    public long maxGatheredBytes() {
        return Math.min(MAX_BATCH_BYTES, 4 * batchBytes());
    }

    /** How many bytes of messages a source may have uncommitted. Decoded, they leave about half of the budget free. */
    public long windowBytes() {
        return OfBudget.SOURCE_WINDOW.of(budget);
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

    /** How long a source waits for its commits when it stops. */
    public Duration drainTimeout() {
        return settings.timeout();
    }
}
