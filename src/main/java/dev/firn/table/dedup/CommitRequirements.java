package dev.firn.table.dedup;

import java.util.List;
import org.apache.iceberg.TableMetadata;

/**
 * What must be true of a table for a batch to be appended to it.
 *
 * @param schemaRequirement the parts of the table that the batch was decoded for, which must be unchanged
 * @param keys the batch's idempotency keys, none of which may have a receipt yet
 * @param progress how far the batch reads in its sources. Each step must begin at the position that the table has
 *     stored
 */
public record CommitRequirements(
        SchemaRequirement schemaRequirement, List<Keyed> keys, List<? extends Progress> progress) {
    /** A message with an idempotency key, and how many of its records became rows and how many became dead letters. */
    public record Keyed(IdempotencyKey key, int accepted, int rejected) {}

    /** Whether a commit of these batches, in this order, would surely send one back for its columns or its offsets. */
    public static boolean isAnyOutdated(List<CommitRequirements> batches, TableMetadata table) {
        List<OffsetRange> ranges = batches.stream()
                .flatMap(batch -> batch.progress().stream())
                .filter(OffsetRange.class::isInstance)
                .map(OffsetRange.class::cast)
                .toList();
        return !OffsetRange.allBeginIn(table, ranges) || !allSchemasHoldFor(batches, table);
    }

    /** Whether none of these batches must be decoded again for this table. */
    public static boolean allSchemasHoldFor(List<CommitRequirements> batches, TableMetadata table) {
        return batches.stream()
                .map(CommitRequirements::schemaRequirement)
                .distinct()
                .allMatch(schema -> schema.holdsFor(table));
    }
}
