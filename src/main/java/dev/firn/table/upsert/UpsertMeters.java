package dev.firn.table.upsert;

import dev.firn.model.table.TableName;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/** The meters of the key indexes. */
final class UpsertMeters {
    private record Size(long entries, long bytes) {}

    private static final Size EMPTY = new Size(0, 0);

    private final MeterRegistry registry;
    private final Map<TableName, Size> sizes = new ConcurrentHashMap<>();

    UpsertMeters(MeterRegistry registry, ScratchFile scratch) {
        this.registry = registry;
        Gauge.builder("firn.upsert.scratch", scratch, ScratchFile::sizeBytes)
                .description("Size of the file that holds all key indexes, which firn.upsert.index-size bounds")
                .baseUnit("bytes")
                .register(registry);
    }

    void indexed(TableName table, long rows, long nanos) {
        Counter.builder("firn.upsert.indexed.rows")
                .description("Rows whose keys were read into the table's index")
                .tag("table", table.toString())
                .register(registry)
                .increment((double) rows);
        Timer.builder("firn.upsert.indexing")
                .description("Time that a commit spent bringing the table's index up to date")
                .tag("table", table.toString())
                .register(registry)
                .record(nanos, TimeUnit.NANOSECONDS);
    }

    void resized(TableName table, TableIndex index) {
        if (sizes.put(table, new Size(index.keys.entries(), index.sizeBytes())) == null) {
            Gauge.builder(
                            "firn.upsert.index.entries",
                            () -> sizes.getOrDefault(table, EMPTY).entries())
                    .description("Rows in the table's key index, deleted ones included")
                    .tag("table", table.toString())
                    .register(registry);
            Gauge.builder(
                            "firn.upsert.index",
                            () -> sizes.getOrDefault(table, EMPTY).bytes())
                    .description("Scratch space that the table's key index and key logs take")
                    .baseUnit("bytes")
                    .tag("table", table.toString())
                    .register(registry);
        }
    }

    void evicted(TableName table) {
        sizes.remove(table);
    }
}
