package dev.firn.source.driver;

import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Outcome.Reason;
import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.BatchWindow.InFlight;
import dev.firn.source.driver.Source.Polled;
import dev.firn.source.driver.Source.Resumed;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Takes one {@link Source}'s messages into their tables, in order. Every failure is handled in one way: stop polling, let
 * the batches in flight end, have the source look up where to go on, and read from there.
 *
 * <pre>
 * SEEKING → READING → DRAINING → SEEKING
 *    ↓         ↓
 *    STOPPED → READING
 * </pre>
 *
 * <p>A driver has no thread, and none of its calls waits. One thread calls {@link #step} again and again.
 *
 * @param <P> the source's position
 */
public final class SourceDriver<P> {
    /** What the driver waits for. */
    public enum State {
        /** Waits for the source to find where to go on. */
        SEEKING,
        /** Polls the source and submits its batches. */
        READING,
        /** Waits for the batches in flight, after a failure or an interruption. */
        DRAINING,
        /** The source is blocked, or its table is paused. Checks once an interval whether an operator has acted. */
        STOPPED
    }

    /** Lets the calling thread get to its other work, however much a source has ready. */
    private static final int MAX_BATCHES_PER_STEP = 32;

    private record Refused(CompletableFuture<Outcome> outcome) implements Destination.Submission {
        @Override
        public boolean isPreparing() {
            return false;
        }
    }

    private final Source<P> source;
    private final SourceLimits limits;
    private final SourceStatus status;
    private final Duration checkInterval;
    private final BatchWindow window;
    private final BatchShaper shaper;
    private final Backoff seekBackoff;
    private final Backoff memoryBackoff;

    private State state = State.SEEKING;
    // Null until the source is first rewound.
    private @Nullable Destination destination;
    // A batch that was polled and waits for room.
    private @Nullable PolledBatch waiting;
    private @Nullable CompletableFuture<P> locating;
    // The destination's answer to a request for memory. A batch that is submitted later outdates it.
    private @Nullable CompletableFuture<Boolean> freeing;
    private long checkedNanos;
    // Keeps the source shown as held up through its retries, until a batch is stored or none is left to read.
    private Outcome.@Nullable Failure shownFailure;

    /**
     * @param limits from {@link SourceLimits#forOneSource}
     * @param checkInterval how often the driver looks for what others have changed
     */
    public SourceDriver(Source<P> source, SourceLimits limits, SourceStatus status, Duration checkInterval) {
        this.source = source;
        this.limits = limits;
        this.status = status;
        this.checkInterval = checkInterval;
        this.window = new BatchWindow(limits);
        this.shaper = new BatchShaper(limits.budget().capacityBytes());
        this.seekBackoff = new Backoff(limits.ticker());
        this.memoryBackoff = new Backoff(limits.ticker());
        this.checkedNanos = limits.ticker().nanos();
    }

    public State state() {
        return state;
    }

    /** Does all that can be done without waiting. */
    public void step() {
        collectOutcomes();
        submitBatches();
        if (state == State.READING && destination != null && waiting == null && window.holdsLargeMessage()) {
            // The source reads nothing beside such a message, so no later batch would come to ask for room.
            makeRoom(destination);
        }
        finishLocating();
        startLocating();
    }

    /** Tells the batches that have ended what became of them, and returns whether none is left in flight. */
    public boolean collectOutcomes() {
        for (Optional<Outcome> ended = window.oldest().flatMap(InFlight::outcome);
                ended.isPresent();
                ended = window.oldest().flatMap(InFlight::outcome)) {
            InFlight oldest = window.oldest().orElseThrow();
            window.removeOldest();
            if (ended.get() instanceof Outcome.Failure failure) {
                notStored(oldest, failure);
            } else {
                stored(oldest.batch(), (Outcome.Stored) ended.get());
            }
        }
        if (state == State.DRAINING && window.isEmpty()) {
            state = State.SEEKING;
        } else if (state == State.DRAINING) {
            flush();
        }
        return window.isEmpty();
    }

    /** Stops polling, and goes on from the first message that is not stored once the batches in flight have ended. */
    public void interrupt() {
        locating = null;
        if (state != State.STOPPED) {
            suspendIn(window.isEmpty() ? State.SEEKING : State.DRAINING);
        }
    }

    /** The same, after a back-off that grows with each failure. */
    public void interruptAndBackOff() {
        seekBackoff.failed();
        interrupt();
    }

    /** Withdraws the batches whose commit has not begun. The others may still be stored. */
    public void cancel() {
        window.cancel();
        interrupt();
    }

    /** The outcome that the driver needs next, for a caller that would rather wait for it than step in vain. */
    public Optional<CompletableFuture<Outcome>> oldestOutcome() {
        return window.oldest().map(oldest -> oldest.submission().outcome());
    }

    /** Whether a message is in flight beside which the heap has no room for another like it. */
    public boolean holdsLargeMessage() {
        return window.holdsLargeMessage();
    }

    private void stored(PolledBatch batch, Outcome.Stored outcome) {
        batch.stored(outcome.result());
        shownFailure = null;
        seekBackoff.reset();
        memoryBackoff.reset();
        status.running();
    }

    private void notStored(InFlight ended, Outcome.Failure failure) {
        ended.batch().notStored(failure, ended.submission().storedIn());
        if (isSentBack(failure)) {
            shaper.sentBack(ended.batch());
        }
        boolean willBeSmaller = shaper.shrink(ended.batch(), failure);
        if (state == State.READING && willBeSmaller) {
            interrupt();
        } else if (state == State.READING) {
            fail(failure);
        }
    }

    /** A full budget and a batch that must be read again are part of normal work, and are not shown. */
    private void fail(Outcome.Failure failure) {
        if (!failure.is(Reason.NO_MEMORY) && !isSentBack(failure)) {
            shownFailure = failure;
            status.failed(failure);
        }
        interruptAndBackOff();
    }

    private static boolean isSentBack(Outcome.Failure failure) {
        return failure.is(Reason.SENT_BACK) || failure.is(Reason.MISPLACED);
    }

    private void submitBatches() {
        for (int count = 0; count < MAX_BATCHES_PER_STEP && state == State.READING && destination != null; count++) {
            PolledBatch batch = waiting == null ? poll() : waiting;
            if (batch == null) {
                return;
            }
            if (!findsRoom(batch, destination)) {
                waiting = batch;
                return;
            }
            waiting = null;
            freeing = null;
            submit(batch, destination);
        }
    }

    /** Whether the batch may be submitted now. If not, this sees to it that the batches in flight make way. */
    private boolean findsRoom(PolledBatch batch, Destination to) {
        if (window.admits(to) && memoryBackoff.isOver()) {
            return true;
        }
        // A very large batch may need even the little memory that staged batches keep.
        if (window.awaitsOutcomes() || batch.bytes() > limits.windowBytes()) {
            flush();
            return false;
        }
        return makeRoom(to) && memoryBackoff.isOver();
    }

    /** Has the destination free memory, and returns whether staging has made room. If that was not enough, a commit must. */
    private boolean makeRoom(Destination to) {
        CompletableFuture<Boolean> answer = freeing != null ? freeing : to.freeMemory();
        freeing = answer.isDone() ? null : answer;
        if (freeing != null || !answer.join()) {
            return false;
        }
        window.staged(to);
        if (window.isFull()) {
            flush();
        }
        return !window.isFull();
    }

    private @Nullable PolledBatch poll() {
        Polled polled = source.poll(shaper.maxMessages());
        if (polled instanceof Polled.Ready ready) {
            return ready.batch();
        } else if (polled instanceof Polled.Failed failed) {
            fail(failed.failure());
        } else if (polled == Polled.None.UNTIL_RESUMED) {
            interrupt();
        } else if (polled == Polled.None.UNTIL_STORED) {
            flush();
        }
        return null;
    }

    /** A batch that finds no memory or is too large at once needs no rewind. It is polled again, and keeps its turn. */
    private void submit(PolledBatch batch, Destination to) {
        InFlight started = new InFlight(batch, start(batch, to));
        if (started.outcome().orElse(null) instanceof Outcome.Failure failure
                && (failure.is(Reason.NO_MEMORY) || shaper.shrink(batch, failure))) {
            batch.notStored(failure, started.submission().storedIn());
            if (failure.is(Reason.NO_MEMORY)) {
                memoryBackoff.failed();
            }
            return;
        }
        window.add(started);
        batch.submitted();
        shaper.submitted(batch);
        memoryBackoff.reset();
        // The batch may outdate the answer, and its commit checks the table anyway.
        locating = null;
    }

    private Destination.Submission start(PolledBatch batch, Destination to) {
        long bytes = batch.bytes();
        Reservation memory = limits.budget().reserve();
        try {
            memory.grow(bytes);
            // Asking first for the room that decoding will need spares the work of decoding only a part.
            memory.grow(Math.min(
                    2 * Math.min(bytes, limits.batchBytes()), limits.budget().capacityBytes() - bytes));
            memory.shrinkTo(bytes);
            return to.submit(batch.build(memory, shaper.paceOf(batch)), memory, window.last(), batch.storedIn());
        } catch (RuntimeException | Error e) {
            memory.close();
            return new Refused(CompletableFuture.completedFuture(Outcome.of(e)));
        }
    }

    private void flush() {
        if (destination != null) {
            destination.flush();
        }
    }

    private void startLocating() {
        boolean isDue = limits.ticker().hasElapsed(checkedNanos, checkInterval);
        if (locating != null) {
            if (isDue && state != State.STOPPED) {
                source.explainDelay().ifPresent(status::paused);
            }
        } else if (isDue || (state == State.SEEKING && seekBackoff.isOver())) {
            checkedNanos = limits.ticker().nanos();
            if (window.isEmpty()) {
                locating = source.locate();
            } else if (destination != null) {
                destination.recheck();
            }
        }
    }

    private void finishLocating() {
        CompletableFuture<P> located = locating;
        if (located == null || !located.isDone()) {
            return;
        }
        locating = null;
        Throwable error = Futures.failureOf(located);
        if (error == null) {
            follow(source.resume(located.join()));
        } else {
            seekBackoff.failed();
            if (state != State.STOPPED) {
                status.failed(Outcome.of(error));
            }
        }
    }

    private void follow(Resumed resumed) {
        if (resumed instanceof Resumed.Blocked blocked) {
            suspendIn(State.STOPPED);
            status.stopped(blocked.reason());
        } else if (resumed instanceof Resumed.Paused paused) {
            suspendIn(State.STOPPED);
            status.pausedWith(paused.table());
        } else if (resumed instanceof Resumed.Unavailable unavailable) {
            suspendIn(State.SEEKING);
            seekBackoff.failed();
            status.paused(unavailable.reason());
        } else if (resumed instanceof Resumed.Preparing) {
            suspendIn(State.SEEKING);
        } else if (resumed instanceof Resumed.Rewound rewound) {
            destination = rewound.destination();
            waiting = null;
            shaper.rewound();
            state = State.READING;
        }
        if (state == State.READING && (shownFailure == null || source.isCaughtUp())) {
            source.warning().ifPresentOrElse(status::paused, status::running);
        }
    }

    private void suspendIn(State next) {
        waiting = null;
        freeing = null;
        state = next;
        source.suspend();
    }
}
