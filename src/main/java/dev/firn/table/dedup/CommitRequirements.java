package dev.firn.table.dedup;

import java.util.List;

/**
 * What must be true of a table for a batch to be appended to it.
 *
 * @param schemaRequirement what the batch was decoded against
 * @param keys none of them may have a receipt
 * @param progress each must begin where the table stands
 */
public record CommitRequirements(
        SchemaRequirement schemaRequirement, List<Keyed> keys, List<? extends Progress> progress) {
    /** A message that has a key, and how many of its records are rows and how many dead letters. */
    public record Keyed(IdempotencyKey key, int accepted, int rejected) {}
}
