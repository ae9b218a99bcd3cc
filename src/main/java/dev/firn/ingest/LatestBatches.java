package dev.firn.ingest;

import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The unfinished batch that each source with offsets has submitted last for each table. Thread-safe. */
final class LatestBatches {
    private record Source(TableName table, String name) {}

    private final Map<Source, CompletableFuture<?>> results = new ConcurrentHashMap<>();

    /** The result of the batch that this one follows, if that is unfinished. */
    @Nullable
    CompletableFuture<?> before(SourceBatch batch) {
        return batch.offsetRanges().isEmpty() ? null : results.get(new Source(batch.table(), batch.sourceName()));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // This only forgets the result.
    void add(SourceBatch batch, CompletableFuture<?> result) {
        if (!batch.offsetRanges().isEmpty() && !result.isDone()) {
            Source source = new Source(batch.table(), batch.sourceName());
            results.put(source, result);
            result.whenComplete((done, failure) -> results.remove(source, result));
        }
    }
}
