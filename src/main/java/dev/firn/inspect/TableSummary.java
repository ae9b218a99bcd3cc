package dev.firn.inspect;

import dev.firn.table.TableName;
import java.time.Duration;
import java.time.Instant;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.PropertyUtil;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;

/**
 * A table's size and activity. It is read from the metadata alone, so it covers the work of all replicas. A total is
 * null if the engine that committed last did not record it.
 *
 * @param rows the rows in data files, before any delete files are applied
 * @param lastAppendAt when rows last arrived, if that snapshot has not expired
 * @param rowsPerSecond over the last minute, or over as much of it as the history still covers
 */
public record TableSummary(
        String table,
        @Nullable Long rows,
        @Nullable Long dataFiles,
        @Nullable Long deleteFiles,
        @Nullable Long bytes,
        @Nullable String snapshotId,
        @Nullable Instant lastCommitAt,
        @Nullable Instant lastAppendAt,
        double rowsPerSecond) {
    private static final Duration RATE_WINDOW = Duration.ofMinutes(1);

    public static TableSummary of(TableName name, TableMetadata metadata, Instant now) {
        Snapshot current = metadata.currentSnapshot();
        if (current == null) {
            return new TableSummary(name.toString(), 0L, 0L, 0L, 0L, null, null, null, 0);
        }
        Instant lastAppendAt = null;
        long sinceMillis = now.minus(RATE_WINDOW).toEpochMilli();
        long recentRows = 0;
        for (Snapshot snapshot : SnapshotUtil.ancestorsOf(current.snapshotId(), metadata::snapshot)) {
            long appended = appendedRows(snapshot);
            if (lastAppendAt == null && appended > 0) {
                lastAppendAt = Instant.ofEpochMilli(snapshot.timestampMillis());
            }
            if (snapshot.parentId() != null && metadata.snapshot(snapshot.parentId()) == null) {
                // Expiry has cut the history here, so the time over which these rows gathered is unknown.
                sinceMillis = Math.max(sinceMillis, snapshot.timestampMillis());
            } else if (snapshot.timestampMillis() > sinceMillis) {
                recentRows += appended;
            }
        }
        return new TableSummary(
                name.toString(),
                count(current, SnapshotSummary.TOTAL_RECORDS_PROP),
                count(current, SnapshotSummary.TOTAL_DATA_FILES_PROP),
                count(current, SnapshotSummary.TOTAL_DELETE_FILES_PROP),
                count(current, SnapshotSummary.TOTAL_FILE_SIZE_PROP),
                Long.toString(current.snapshotId()),
                Instant.ofEpochMilli(current.timestampMillis()),
                lastAppendAt,
                recentRows * 1000.0 / Math.max(1000, now.toEpochMilli() - sinceMillis));
    }

    private static long appendedRows(Snapshot snapshot) {
        Long added = count(snapshot, SnapshotSummary.ADDED_RECORDS_PROP);
        return added != null && DataOperations.APPEND.equals(snapshot.operation()) ? added : 0;
    }

    private static @Nullable Long count(Snapshot snapshot, String name) {
        return snapshot.summary() == null ? null : PropertyUtil.propertyAsNullableLong(snapshot.summary(), name);
    }
}
