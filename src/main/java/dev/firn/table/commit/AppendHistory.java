package dev.firn.table.commit;

import dev.firn.model.table.UpsertKey;
import dev.firn.table.deletes.DeleteFileRewriter;
import java.time.Instant;
import java.util.Optional;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.PropertyUtil;
import org.apache.iceberg.util.SnapshotUtil;

/** Tells from a table's metadata when rows arrived, from whichever replica or engine. Rewritten rows do not count. */
public final class AppendHistory {
    private static final String LAST_APPEND = "last-append";

    private AppendHistory() {}

    /** The rows that a snapshot of this table appended or upserted. */
    public static long rows(TableMetadata table, Snapshot snapshot) {
        if (snapshot.summary() == null) {
            return 0;
        }
        boolean upsert = UpsertKey.isUpsertMode(table.properties())
                && DataOperations.OVERWRITE.equals(snapshot.operation())
                && !snapshot.summary().containsKey(DeleteFileRewriter.REWRITE_MARK);
        return upsert || DataOperations.APPEND.equals(snapshot.operation())
                ? PropertyUtil.propertyAsLong(snapshot.summary(), SnapshotSummary.ADDED_RECORDS_PROP, 0)
                : 0;
    }

    /** When rows last arrived. If another engine has expired that snapshot, this is too early or empty. */
    public static Optional<Instant> lastAt(TableMetadata table) {
        Snapshot current = table.currentSnapshot();
        if (current == null) {
            return Optional.empty();
        }
        for (Snapshot snapshot : SnapshotUtil.ancestorsOf(current.snapshotId(), table::snapshot)) {
            if (rows(table, snapshot) > 0) {
                return Optional.of(Instant.ofEpochMilli(snapshot.timestampMillis()));
            }
        }
        long kept = StateProperties.number(table, LAST_APPEND);
        return kept == 0 ? Optional.empty() : Optional.of(Instant.ofEpochMilli(kept));
    }

    /** Stores {@link #lastAt} in the table's state, as this attempt may expire the snapshot that it is read from. */
    public static void keepLast(CommitAttempt attempt) {
        lastAt(attempt.base()).ifPresent(at -> attempt.setState(LAST_APPEND, at.toEpochMilli()));
    }
}
