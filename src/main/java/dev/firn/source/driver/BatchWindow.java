package dev.firn.source.driver;

import dev.firn.ingest.batch.Outcome;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One source's batches in flight, oldest first, and whether there is room for another. An empty window always has room. */
final class BatchWindow {
    record InFlight(PolledBatch batch, Destination.Submission submission) {
        /** Empty while the batch is on its way. One that was cancelled or timed out has failed. */
        Optional<Outcome> outcome() {
            CompletableFuture<Outcome> outcome = submission.outcome();
            return outcome.isDone()
                    ? Optional.of(outcome.exceptionally(Outcome::of).join())
                    : Optional.empty();
        }
    }

    private enum Round {
        /** A batch is admitted whenever there is room. */
        OPEN,
        /** No batch is admitted until all in flight have ended or are staged. */
        CLOSED,
        /** No batch is admitted until all in flight have ended. */
        BEHIND_BARRIER
    }

    private final SourceLimits limits;
    private final Deque<InFlight> batches = new ArrayDeque<>();
    private Round round = Round.OPEN;
    private long largeBytes;
    // How many of the oldest batches have given up their messages, and no longer count in largeBytes.
    private int staged;

    BatchWindow(SourceLimits limits) {
        this.limits = limits;
    }

    boolean isEmpty() {
        return batches.isEmpty();
    }

    /** The submission that the next batch must follow. */
    Destination.@Nullable Submission last() {
        return batches.isEmpty() ? null : batches.getLast().submission();
    }

    Optional<InFlight> oldest() {
        return Optional.ofNullable(batches.peekFirst());
    }

    void add(InFlight added) {
        batches.add(added);
        largeBytes += added.batch().largeBytes();
        if (added.submission().isBarrier()) {
            round = Round.BEHIND_BARRIER;
        }
    }

    /** The batches in flight are staged. A routed one still holds the messages that are for its base table. */
    void staged(Destination destination) {
        round = round == Round.CLOSED ? Round.OPEN : round;
        if (!destination.fansOut()) {
            staged = batches.size();
            largeBytes = 0;
        }
    }

    void removeOldest() {
        InFlight oldest = batches.removeFirst();
        if (staged > 0) {
            staged--;
        } else {
            largeBytes -= oldest.batch().largeBytes();
        }
        if (batches.isEmpty()) {
            round = Round.OPEN;
        }
    }

    /**
     * Whether another batch may be submitted now. None follows a batch that waits for its table to change, or a backlog
     * would keep the table's queue from ever emptying.
     *
     * <p>Where batches fan out to many tables, a full window stays closed until all of it is stored or staged. A batch that
     * slipped in as soon as there was room would cost each of its tables a commit or a file for a few rows.
     */
    boolean admits(Destination destination) {
        if (batches.isEmpty()) {
            return true;
        }
        boolean isFull = isFull();
        if (round == Round.OPEN && destination.fansOut() && (isFull || wouldEndLingering(limits.budget()))) {
            round = Round.CLOSED;
        }
        return round == Round.OPEN && !isFull && !awaitsOutcomes();
    }

    /** Whether the source holds as much memory as it may. */
    boolean isFull() {
        MemoryBudget budget = limits.budget();
        return largeBytes > limits.windowBytes() || budget.ownBytes() > OfBudget.SOURCE_BATCHES.of(budget);
    }

    /** Whether the next batch must wait for those in flight, however much memory there is. */
    boolean awaitsOutcomes() {
        return round == Round.BEHIND_BARRIER
                || (!batches.isEmpty() && batches.getLast().submission().isPreparing());
    }

    /** Whether a message is in flight beside which the heap has no room for another like it. */
    boolean holdsLargeMessage() {
        return largeBytes > limits.largeMessageBytes();
    }

    /** Withdraws the batches whose commit has not begun. */
    void cancel() {
        batches.forEach(inFlight -> inFlight.submission().outcome().cancel(false));
    }

    /** Whether one more batch, with its rows, may fill the budget to the point at which every table must free its memory. */
    private boolean wouldEndLingering(MemoryBudget budget) {
        return budget.usedBytes() + 3 * limits.batchBytes() > OfBudget.LINGERING.of(budget);
    }
}
