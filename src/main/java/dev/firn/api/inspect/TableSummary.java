package dev.firn.api.inspect;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.table.commit.AppendHistory;
import dev.firn.table.status.TableStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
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
 * @param rows the live rows. While another engine's equality deletes apply, it is all rows in data files, deleted or
 *     not
 * @param deadRows the replaced and deleted rows that the files still hold. It is left out while equality deletes apply,
 *     and where a table without a key has none
 * @param lastAppendAt when rows last arrived
 * @param rowsPerSecond over the last minute, or over as much of it as the history still covers
 * @param deadLetters how many wait for a replay, or null if their table cannot be read
 */
public record TableSummary(
        String table,
        @Nullable Long rows,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Long deadRows,
        @Nullable Long dataFiles,
        @Nullable Long deleteFiles,
        @Nullable Long bytes,
        @Nullable String snapshotId,
        @Nullable Instant lastCommitAt,
        @Nullable Instant lastAppendAt,
        double rowsPerSecond,
        @Nullable Long deadLetters,
        TableStatus status) {
    private static final Duration RATE_WINDOW = Duration.ofMinutes(1);

    public static TableSummary of(
            TableName name, TableMetadata metadata, Instant now, @Nullable Long deadLetters, TableStatus status) {
        Snapshot current = metadata.currentSnapshot();
        if (current == null) {
            return new TableSummary(name.toString(), 0L, null, 0L, 0L, 0L, null, null, null, 0, deadLetters, status);
        }
        long sinceMillis = now.minus(RATE_WINDOW).toEpochMilli();
        long recentRows = 0;
        for (Snapshot snapshot : SnapshotUtil.ancestorsOf(current.snapshotId(), metadata::snapshot)) {
            if (snapshot.parentId() != null && metadata.snapshot(snapshot.parentId()) == null) {
                // This snapshot's parent has expired, so the time in which its rows arrived is unknown. Leave them out,
                // and measure the rate from this snapshot on.
                sinceMillis = Math.max(sinceMillis, snapshot.timestampMillis());
            } else if (snapshot.timestampMillis() > sinceMillis) {
                recentRows += AppendHistory.rows(metadata, snapshot);
            }
        }
        Long stored = count(current, SnapshotSummary.TOTAL_RECORDS_PROP);
        Long dead = Objects.equals(count(current, SnapshotSummary.TOTAL_EQ_DELETES_PROP), 0L)
                ? count(current, SnapshotSummary.TOTAL_POS_DELETES_PROP)
                : null;
        boolean showsDead = UpsertKey.isUpsertMode(metadata.properties()) || !Objects.equals(dead, 0L);
        return new TableSummary(
                name.toString(),
                stored == null || dead == null ? stored : Long.valueOf(Math.max(0, stored - dead)),
                showsDead ? dead : null,
                count(current, SnapshotSummary.TOTAL_DATA_FILES_PROP),
                count(current, SnapshotSummary.TOTAL_DELETE_FILES_PROP),
                count(current, SnapshotSummary.TOTAL_FILE_SIZE_PROP),
                Long.toString(current.snapshotId()),
                Instant.ofEpochMilli(current.timestampMillis()),
                AppendHistory.lastAt(metadata).orElse(null),
                recentRows * 1000.0 / Math.max(1000, now.toEpochMilli() - sinceMillis),
                deadLetters,
                status);
    }

    private static @Nullable Long count(Snapshot snapshot, String name) {
        return snapshot.summary() == null ? null : PropertyUtil.propertyAsNullableLong(snapshot.summary(), name);
    }
}
