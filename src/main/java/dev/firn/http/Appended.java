package dev.firn.http;

import dev.firn.ingest.IngestResult;
import dev.firn.table.TableName;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The answer to a batch that is stored. {@code snapshotId} is text, as JavaScript would round the number. */
record Appended(
        String table,
        int accepted,
        int rejected,
        boolean duplicate,
        @Nullable String snapshotId,
        List<IngestResult.RecordError> errors) {
    static Appended of(TableName table, IngestResult result) {
        return new Appended(
                table.toString(),
                result.accepted(),
                result.rejected(),
                result.duplicate(),
                Objects.toString(result.snapshotId(), null),
                result.errors());
    }
}
