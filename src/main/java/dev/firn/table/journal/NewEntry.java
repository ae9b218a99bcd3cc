package dev.firn.table.journal;

import dev.firn.table.dedup.CommitRequirements;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Batches of one table that are to become one entry. Its body is the header, followed by each batch that is admitted.
 *
 * @param table the table's row, as it was before the table's receipts were searched for these batches' keys
 */
@SuppressWarnings("ArrayRecordComponent") // Nothing compares these or changes their arrays.
public record NewEntry(JournalTable table, byte[] header, List<Batch> batches) {
    /**
     * One batch.
     *
     * @param stagedBytes the size of the files that it names
     */
    public record Batch(byte[] body, CommitRequirements.@Nullable Keyed key, long records, long stagedBytes) {}
}
