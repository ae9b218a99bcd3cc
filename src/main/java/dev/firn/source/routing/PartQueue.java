package dev.firn.source.routing;

import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Function;

/**
 * Stores the parts of one routed batch, as many at a time as memory allows. Each part that ends makes way for the next. A
 * part that finds the budget full goes back into the queue, so a batch is never refused for what its own parts hold.
 */
public final class PartQueue {
    /** How many parts may commit at once. Each commit holds a thread and its table's metadata. */
    public static final int MAX_COMMITTING = 64;

    private final Function<SourceBatch, CompletableFuture<Outcome>> store;
    private final Executor threads;
    private final Deque<SourceBatch> waiting;
    private final PartOutcomes outcomes = new PartOutcomes();
    private final CompletableFuture<PartOutcomes> allEnded = new CompletableFuture<>();
    private int running;
    private int endings;

    /** The results of {@code store} must never fail. */
    public PartQueue(
            Collection<SourceBatch> parts, Function<SourceBatch, CompletableFuture<Outcome>> store, Executor threads) {
        this.waiting = new ArrayDeque<>(parts);
        this.store = store;
        this.threads = threads;
    }

    /** The result completes once every part has ended. */
    public CompletableFuture<PartOutcomes> start() {
        List<SourceBatch> first;
        synchronized (this) {
            // Parts that linger must all do so together, or each round of them would wait out the queue delay.
            boolean linger = waiting.stream().allMatch(part -> part.pace().lingers());
            first = waiting.stream()
                    .limit(linger ? Long.MAX_VALUE : MAX_COMMITTING)
                    .toList();
            first.forEach(part -> waiting.remove());
            running = first.size();
        }
        if (first.isEmpty()) {
            allEnded.complete(outcomes);
        }
        first.forEach(this::submit);
        return allEnded;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The outcome goes into the result.
    private void submit(SourceBatch part) {
        int endingsBefore = endings();
        store.apply(part).thenAccept(outcome -> ended(part, outcome, endingsBefore));
    }

    private synchronized int endings() {
        return endings;
    }

    private void ended(SourceBatch part, Outcome outcome, int endingsBefore) {
        SourceBatch next;
        boolean wasLast;
        synchronized (this) {
            boolean ranAlone = running == 1 && endings == endingsBefore;
            endings++;
            if (!outcome.is(Outcome.Reason.NO_MEMORY)) {
                outcomes.add(part.table(), outcome);
                next = waiting.poll();
            } else if (ranAlone) {
                // Other batches have filled the budget, and the sender is better placed to wait for them.
                waiting.add(part);
                failWaiting(outcome);
                next = null;
            } else {
                waiting.addFirst(part);
                next = running == 1 ? waiting.poll() : null;
            }
            wasLast = next == null && --running == 0;
        }
        if (next != null) {
            submitElsewhere(next);
        } else if (wasLast) {
            allEnded.complete(outcomes);
        }
    }

    private synchronized void failWaiting(Outcome failure) {
        waiting.forEach(part -> outcomes.add(part.table(), failure));
        waiting.clear();
    }

    /** The thread that ends a commit has other batches to answer, so it does not decode. */
    private void submitElsewhere(SourceBatch part) {
        try {
            threads.execute(() -> submit(part));
        } catch (RejectedExecutionException stopping) {
            failWaiting(Outcome.of(stopping));
            ended(part, Outcome.of(stopping), endings());
        }
    }
}
