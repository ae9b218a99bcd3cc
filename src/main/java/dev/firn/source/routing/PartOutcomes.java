package dev.firn.source.routing;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Outcome;
import dev.firn.model.table.TableName;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** What became of each part of one routed batch. Thread-safe. */
public final class PartOutcomes {
    // Results are kept until the last part ends, and a thousand new tables may have two million columns.
    private static final int MAX_LISTED_COLUMNS = 10_000;

    private final SortedMap<TableName, IngestResult> stored = new TreeMap<>();
    private final SortedMap<TableName, Outcome.Failure> failed = new TreeMap<>();
    private int listedColumns;

    PartOutcomes() {}

    /** As {@link RoutedBatch#resultsOrThrow}. */
    public synchronized SortedMap<TableName, IngestResult> orThrow() {
        reportedFailure().ifPresent(failure -> {
            if (!stored.isEmpty()) {
                throw new PartlyStoredException(failure.getKey(), stored.keySet(), failure.getValue());
            }
            failure.getValue().orThrow();
        });
        return stored;
    }

    synchronized void add(TableName table, Outcome outcome) {
        if (outcome instanceof Outcome.Failure failure) {
            failed.put(table, failure);
        } else {
            stored.put(table, bounded(outcome.orThrow()));
        }
    }

    synchronized boolean hasFailure() {
        return !failed.isEmpty();
    }

    synchronized Set<TableName> storedTables() {
        return Set.copyOf(stored.keySet());
    }

    /** The outcome of the parts so far, taken together. */
    synchronized Outcome overall() {
        return reportedFailure()
                .<Outcome>map(Map.Entry::getValue)
                .orElseGet(() -> new Outcome.Stored(IngestResult.sum(stored.values())));
    }

    private IngestResult bounded(IngestResult result) {
        int columns = result.addedColumns().size();
        if (listedColumns + columns > MAX_LISTED_COLUMNS) {
            return result.withoutAddedColumns();
        }
        listedColumns += columns;
        return result;
    }

    private Optional<Map.Entry<TableName, Outcome.Failure>> reportedFailure() {
        return failed.entrySet().stream().min(Comparator.comparingInt(failure -> rank(failure.getValue())));
    }

    /**
     * Of several failures, the sender is told the one with the lowest rank. Permanent ones come last, so that the sender repeats
     * the batch as long as that can store more of it. A full budget comes after the failures that may have stored something.
     */
    private static int rank(Outcome.Failure failure) {
        if (failure instanceof Outcome.NotStored notStored && notStored.reason().isPermanent()) {
            return 2;
        }
        return failure.is(Outcome.Reason.NO_MEMORY) ? 1 : 0;
    }
}
