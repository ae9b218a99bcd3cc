package dev.firn.record.decode;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import org.apache.iceberg.Schema;

/**
 * Charges for what a table's columns take while batches are on their way to it, however few their rows: the schema with
 * its indexes, its copies in the metadata of a commit, and a file's footer and statistics. All of a table's batches share
 * one charge.
 */
final class SchemaMemory {
    private static final int FIELD_BYTES = 3000;
    private static final int BYTES_PER_PATH_CHAR = 24;

    private final LoadingCache<Schema, Long> sizes =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build(SchemaMemory::bytes);

    /** Holds the charge until the batch's reservation is closed, or throws as {@link Reservation#grow} does. */
    void charge(String table, Schema schema, Reservation batch) {
        batch.holdShared(table, Math.min(sizes.get(schema), OfBudget.DECODING_SCHEMA.of(batch.capacityBytes())));
    }

    private static long bytes(Schema schema) {
        return schema.idToName().values().stream()
                .mapToLong(path -> FIELD_BYTES + (long) BYTES_PER_PATH_CHAR * path.length())
                .sum();
    }
}
