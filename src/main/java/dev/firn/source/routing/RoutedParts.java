package dev.firn.source.routing;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.PartlyStoredException;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.BudgetFullException;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Stores the parts of one routed batch, as many at a time as memory allows. Each part that ends makes way for the next. A
 * part that finds the budget full waits for that too, so a batch is never refused for what its own parts hold.
 */
public final class RoutedParts {
    /** Of parts that commit at once. Each commit holds a thread and its table's metadata. */
    public static final int MAX_COMMITTING = 64;

    // Results are kept until the last part ends, and a thousand new tables may have two million columns.
    private static final int MAX_LISTED_COLUMNS = 10_000;

    private final Function<SourceBatch, CompletableFuture<IngestResult>> store;
    private final Executor threads;
    private final Deque<SourceBatch> waiting;
    private final Map<TableName, CompletableFuture<?>> submitted = new HashMap<>();
    private final SortedMap<TableName, IngestResult> stored = new TreeMap<>();
    private final SortedMap<TableName, Throwable> failed = new TreeMap<>();
    private final CompletableFuture<SortedMap<TableName, IngestResult>> outcome = new CompletableFuture<>();
    private int running;
    private int endings;
    private int listedColumns;
    private boolean withdrawn;

    public RoutedParts(
            Collection<SourceBatch> parts,
            Function<SourceBatch, CompletableFuture<IngestResult>> store,
            Executor threads) {
        this.waiting = new ArrayDeque<>(parts);
        this.store = store;
        this.threads = threads;
    }

    /** The result completes once every part has ended, and fails with {@link PartlyStoredException} if some are stored. */
    public CompletableFuture<SortedMap<TableName, IngestResult>> start() {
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
            answer();
        }
        first.forEach(this::submit);
        return outcome;
    }

    /** Takes back the parts whose commit has not begun. */
    void withdraw() {
        List<CompletableFuture<?>> results;
        synchronized (this) {
            withdrawn = true;
            results = List.copyOf(submitted.values());
        }
        results.forEach(result -> result.cancel(false));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome go into the result.
    private void submit(SourceBatch part) {
        int endingsBefore = endings();
        CompletableFuture<IngestResult> result = store.apply(part);
        boolean unwanted;
        synchronized (this) {
            submitted.put(part.table(), result);
            unwanted = withdrawn;
        }
        result.whenComplete((done, failure) -> ended(part, result, endingsBefore));
        if (unwanted) {
            result.cancel(false);
        }
    }

    private synchronized int endings() {
        return endings;
    }

    private void ended(SourceBatch part, CompletableFuture<IngestResult> result, int endingsBefore) {
        SourceBatch next;
        boolean wasLast;
        synchronized (this) {
            submitted.remove(part.table());
            boolean ranAlone = running == 1 && endings == endingsBefore;
            endings++;
            Throwable failure = Futures.failureOf(result);
            if (failure == null) {
                stored.put(part.table(), bounded(result.join()));
                next = takeNext();
            } else if (!(failure instanceof BudgetFullException)) {
                failed.put(part.table(), failure);
                next = takeNext();
            } else if (ranAlone) {
                // Other batches have filled the budget, and the sender is better placed to wait for them.
                waiting.add(part);
                failWaiting(failure);
                next = null;
            } else {
                waiting.addFirst(part);
                next = running == 1 ? takeNext() : null;
            }
            wasLast = next == null && --running == 0;
        }
        if (next != null) {
            submitElsewhere(next);
        } else if (wasLast) {
            answer();
        }
    }

    /** The part to run in place of one that has ended. */
    private @Nullable SourceBatch takeNext() {
        if (withdrawn) {
            failWaiting(new CancellationException());
        }
        return waiting.poll();
    }

    private void failWaiting(Throwable cause) {
        waiting.forEach(part -> failed.put(part.table(), cause));
        waiting.clear();
    }

    /** The thread that ends a commit has other batches to answer, so it does not decode. */
    private void submitElsewhere(SourceBatch part) {
        try {
            threads.execute(() -> submit(part));
        } catch (RejectedExecutionException stopping) {
            withdraw();
            ended(part, CompletableFuture.failedFuture(stopping), endings());
        }
    }

    private IngestResult bounded(IngestResult result) {
        int columns = result.addedColumns().size();
        if (listedColumns + columns > MAX_LISTED_COLUMNS) {
            return result.withoutAddedColumns();
        }
        listedColumns += columns;
        return result;
    }

    /** Called once, when no part runs. */
    private void answer() {
        Map.Entry<TableName, Throwable> told = null;
        for (Map.Entry<TableName, Throwable> failure : failed.entrySet()) {
            if (told == null || rank(failure.getValue()) > rank(told.getValue())) {
                told = failure;
            }
        }
        if (told == null) {
            outcome.complete(stored);
        } else {
            outcome.completeExceptionally(
                    stored.isEmpty()
                            ? told.getValue()
                            : new PartlyStoredException(told.getKey(), stored.keySet(), told.getValue()));
        }
    }

    /** Of several failures the sender is told one that a repeat may mend, and first one that leaves the outcome open. */
    private static int rank(Throwable failure) {
        return PartlyStoredException.isPermanent(failure) ? 0 : failure instanceof BudgetFullException ? 1 : 2;
    }
}
