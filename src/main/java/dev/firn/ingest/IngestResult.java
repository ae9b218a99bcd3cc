package dev.firn.ingest;

import dev.firn.format.BadRecord;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A batch that is durably in its table.
 *
 * @param duplicate whether all of it was there already; the counts are then those of the first time
 * @param snapshotId the snapshot that added the rows, or null if there were none
 * @param errors the first few bad records
 */
public record IngestResult(
        int accepted,
        int rejected,
        boolean duplicate,
        @Nullable Long snapshotId,
        List<RecordError> errors) {
    private static final int MAX_ERRORS = 10;

    /** What is wrong with a record, which is counted from 1. */
    public record RecordError(int record, @Nullable String field, String reason) {}

    static List<RecordError> firstErrors(List<BadRecord> records) {
        return records.stream()
                .limit(MAX_ERRORS)
                .map(bad -> new RecordError(bad.record(), bad.field(), bad.reason()))
                .toList();
    }
}
