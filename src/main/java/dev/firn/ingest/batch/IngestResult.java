package dev.firn.ingest.batch;

import dev.firn.record.format.BadRecord;
import dev.firn.record.value.Warnings;
import dev.firn.table.dedup.ValidationResult;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A batch that is durable.
 *
 * @param accepted how many of its records are not bad
 * @param duplicate whether all of it was there already; accepted and rejected are then those of the first time
 * @param snapshotId the snapshot that added the rows, or null if there were none
 * @param errors the first few bad records
 * @param rescued how many of the accepted records have a value in {@code _rescued}
 * @param deleted how many of them were deletes that were applied
 * @param superseded how many of them lost to a newer version of their row
 * @param filtered how many records the table's filter has dropped, which are neither accepted nor rejected
 * @param addedColumns the full names of the columns that the batch added
 * @param warnings the first few things that were stored otherwise than their sender may expect
 * @param committed false if it waits in the journal. There is then no snapshot, and deletes and superseded records are not known
 */
public record IngestResult(
        int accepted,
        int rejected,
        boolean duplicate,
        @Nullable Long snapshotId,
        List<RecordError> errors,
        int rescued,
        int deleted,
        int superseded,
        int filtered,
        List<String> addedColumns,
        List<String> warnings,
        boolean committed) {
    private static final int MAX_ERRORS = 10;

    /** A result with no rescued, deleted or superseded records, no added columns and no warnings. */
    public IngestResult(
            int accepted, int rejected, boolean duplicate, @Nullable Long snapshotId, List<RecordError> errors) {
        this(accepted, rejected, duplicate, snapshotId, errors, 0, 0, 0, 0, List.of(), List.of(), true);
    }

    /** The tables of a routed batch together. Snapshots and columns are a single table's, so it has none. */
    public static IngestResult sum(Collection<IngestResult> parts) {
        return new IngestResult(
                parts.stream().mapToInt(IngestResult::accepted).sum(),
                parts.stream().mapToInt(IngestResult::rejected).sum(),
                parts.stream().allMatch(IngestResult::duplicate),
                null,
                parts.stream()
                        .flatMap(part -> part.errors().stream())
                        .sorted(Comparator.comparingInt(RecordError::record))
                        .limit(MAX_ERRORS)
                        .toList(),
                parts.stream().mapToInt(IngestResult::rescued).sum(),
                parts.stream().mapToInt(IngestResult::deleted).sum(),
                parts.stream().mapToInt(IngestResult::superseded).sum(),
                parts.stream().mapToInt(IngestResult::filtered).sum(),
                List.of(),
                parts.stream()
                        .flatMap(part -> part.warnings().stream())
                        .distinct()
                        .limit(Warnings.MAX)
                        .toList(),
                parts.stream().allMatch(IngestResult::committed));
    }

    /** The same with what the batch's commit has decided. */
    public IngestResult committedAs(ValidationResult.Accepted commit) {
        return new IngestResult(
                accepted,
                rejected,
                duplicate,
                accepted == 0 ? null : commit.snapshotId(),
                errors,
                rescued,
                commit.deleted(),
                commit.superseded(),
                filtered,
                addedColumns,
                warnings,
                committed);
    }

    /** The same with a warning in place of the names of the added columns. */
    public IngestResult withoutAddedColumns() {
        String warning = "Added %d columns, more than this reply can list: the table's description has them"
                .formatted(addedColumns.size());
        List<String> all = Stream.concat(Stream.of(warning), warnings.stream())
                .limit(Warnings.MAX)
                .toList();
        return new IngestResult(
                accepted,
                rejected,
                duplicate,
                snapshotId,
                errors,
                rescued,
                deleted,
                superseded,
                filtered,
                List.of(),
                all,
                committed);
    }

    /** What is wrong with a record, which is counted from 1. */
    public record RecordError(int record, @Nullable String field, String reason) {}

    public static List<RecordError> firstErrors(List<BadRecord> records) {
        return records.stream()
                .limit(MAX_ERRORS)
                .map(bad -> new RecordError(bad.record(), bad.field(), bad.reason()))
                .toList();
    }
}
