package dev.firn.api.http;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.model.table.TableName;
import io.swagger.v3.oas.annotations.media.ArraySchema;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.util.RawValue;

/**
 * The answer to a batch that is stored. {@code snapshotId} is text, as JavaScript would round the number.
 *
 * @param deleted null if the batch is not committed, and so is {@code superseded}
 * @param committed false if the batch waits in the journal
 * @param tables with {@code route-by}, the answer of each table that got records
 * @param rows with {@code dry-run}, the first rows
 */
record Appended(
        String table,
        int accepted,
        int rejected,
        int filtered,
        int rescued,
        @Nullable Integer deleted,
        @Nullable Integer superseded,
        boolean duplicate,
        boolean committed,
        @Nullable String snapshotId,
        List<String> addedColumns,
        List<IngestResult.RecordError> errors,
        List<String> warnings,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable List<Appended> tables,

        @ArraySchema(schema = @Schema(implementation = Object.class))
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable
        List<RawValue> rows) {
    static Appended of(TableName table, IngestResult result) {
        return of(table, result, null);
    }

    static Appended ofRouted(TableName base, SortedMap<TableName, IngestResult> results) {
        return of(
                base,
                IngestResult.sum(results.values()),
                results.entrySet().stream()
                        .map(part -> of(part.getKey(), part.getValue()))
                        .toList());
    }

    private static Appended of(TableName table, IngestResult result, @Nullable List<Appended> tables) {
        return new Appended(
                table.toString(),
                result.accepted(),
                result.rejected(),
                result.filtered(),
                result.rescued(),
                result.committed() ? result.deleted() : null,
                result.committed() ? result.superseded() : null,
                result.duplicate(),
                result.committed(),
                Objects.toString(result.snapshotId(), null),
                result.addedColumns(),
                result.errors(),
                result.warnings(),
                tables,
                null);
    }

    Appended withRows(List<RawValue> first) {
        return new Appended(
                table,
                accepted,
                rejected,
                filtered,
                rescued,
                deleted,
                superseded,
                duplicate,
                committed,
                snapshotId,
                addedColumns,
                errors,
                warnings,
                tables,
                first);
    }
}
