package dev.firn.source.amqp;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Pace;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.driver.SourceLimits;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * When one subscription submits its messages, and how long they may wait. The broker delivers no more than the prefetch until
 * some are acknowledged. So a busy table that cannot acknowledge them from the journal commits whenever the prefetch is full.
 *
 * <p>The journal takes no message that may be a duplicate, as a round could not leave single messages out.
 */
final class QueuePace {
    // RabbitMQ closes a channel that holds a message for 30 minutes, by default. A message may wait twice for this
    // long.
    private static final Duration MAX_LINGER = Duration.ofMinutes(10);

    private final SourceLimits limits;
    private final Ticker ticker;
    private final boolean deduplicates;
    private final BooleanSupplier journalTakesBatches;
    private boolean wasJournaled;
    // When a batch was last stored, or was submitted while no other was in flight.
    private long progressNanos;

    QueuePace(SourceLimits limits, boolean deduplicates, BooleanSupplier journalTakesBatches) {
        this.limits = limits;
        this.deduplicates = deduplicates;
        this.ticker = limits.ticker();
        this.journalTakesBatches = journalTakesBatches;
    }

    /** On a route that deduplicates, any message may be a duplicate. Its batches need not wait for each other then. */
    Pace pace() {
        return deduplicates || limits.hasOwnQueueDelay() ? Pace.LINGER : Pace.LINGER_OR_JOURNAL;
    }

    /** Whether the next batch is for the journal, which takes it only once those before it are stored. */
    boolean goesAlone() {
        return pace() == Pace.LINGER_OR_JOURNAL && journalTakesBatches.getAsBoolean();
    }

    /** Whether a batch that is not full waits for more messages, as each large one in the journal costs a data file. */
    boolean gathers() {
        return wasJournaled && !ticker.hasElapsed(progressNanos, limits.quietQueueDelay());
    }

    /** Whether the batches in flight have waited so long that the broker might take their messages back. */
    boolean isOverdue() {
        return !limits.hasOwnQueueDelay() && ticker.hasElapsed(progressNanos, MAX_LINGER);
    }

    void submittedFirst() {
        progressNanos = ticker.nanos();
    }

    void stored(IngestResult result) {
        wasJournaled = !result.committed();
        progressNanos = ticker.nanos();
    }
}
