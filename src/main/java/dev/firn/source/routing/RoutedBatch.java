package dev.firn.source.routing;

import dev.firn.ingest.Place;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.Destination;
import java.util.HashSet;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** A batch whose parts are on their way into their tables. It has its outcome once all of them have ended. */
public final class RoutedBatch implements Destination.Submission {
    private final TableName base;
    private final boolean isBarrier;
    private final Set<TableName> leftOut;
    private final Reservation memory;
    private final MemoryBudget budget;
    private final Consumer<TableName> onWrite;
    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
    private final Set<Place> running = ConcurrentHashMap.newKeySet();
    private volatile PartOutcomes parts = new PartOutcomes();

    @SuppressWarnings("FutureReturnValueIgnored") // This only withdraws the parts once nobody waits for them.
    RoutedBatch(
            TableName base,
            boolean isBarrier,
            Set<TableName> leftOut,
            Reservation memory,
            MemoryBudget budget,
            Consumer<TableName> onWrite) {
        this.base = base;
        this.isBarrier = isBarrier;
        this.leftOut = Set.copyOf(leftOut);
        this.memory = memory;
        this.budget = budget;
        this.onWrite = onWrite;
        outcome.whenComplete(
                (ended, cancelled) -> running.forEach(place -> place.outcome().cancel(false)));
    }

    /** Stored if every part is. Otherwise it is the failure of one part, and other parts may be stored. */
    @Override
    public CompletableFuture<Outcome> outcome() {
        return outcome;
    }

    @Override
    public boolean isPreparing() {
        return false;
    }

    @Override
    public boolean isBarrier() {
        return isBarrier;
    }

    /** Once there is an outcome: the tables that have their part, from this attempt or an earlier one. */
    @Override
    public Set<TableName> storedIn() {
        Set<TableName> tables = new HashSet<>(leftOut);
        tables.addAll(parts.storedTables());
        return tables;
    }

    /**
     * Once there is an outcome: each table's result, for a caller that reports a failure as an exception.
     *
     * @throws PartlyStoredException if only some parts are stored. If none is, this throws as {@link Outcome#orThrow} does
     */
    public SortedMap<TableName, IngestResult> resultsOrThrow() {
        return parts.orThrow();
    }

    /** Holds the messages that all parts share. */
    Reservation memory() {
        return memory;
    }

    /** Submits a part, unless the batch has been withdrawn. The result never fails. */
    CompletableFuture<Outcome> fill(Place place, SourceBatch part) {
        if (outcome.isDone()) {
            place.giveUp(Outcome.of(new CancellationException()));
            return place.outcome();
        }
        onWrite.accept(part.table());
        // A part whose rows cannot fit beside the batch's messages is too large, as waiting would not help it.
        CompletableFuture<Outcome> ended = place.submit(part, budget.reserve(budget.capacityBytes() - memory.bytes()));
        running.add(place);
        if (outcome.isDone()) {
            ended.cancel(false);
        }
        return ended.exceptionally(Outcome::of).whenComplete((known, never) -> running.remove(place));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both ends of the work lead to the outcome.
    void endWith(CompletableFuture<PartOutcomes> storing) {
        storing.whenComplete((ended, thrown) -> {
            if (thrown == null) {
                end(ended);
            } else {
                fail(thrown);
            }
        });
    }

    /** Ends the batch for a cause that is no single part's. */
    void fail(Throwable thrown) {
        PartOutcomes failed = new PartOutcomes();
        failed.add(base, Outcome.of(thrown));
        end(failed);
    }

    private void end(PartOutcomes ended) {
        parts = ended;
        memory.close();
        outcome.complete(ended.overall());
    }
}
