package dev.firn.maintenance.cleanup;

import dev.firn.table.commit.MetadataSize;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;

/** How much history a table keeps if its properties do not say: a day, as far as that is affordable. */
final class DefaultHistory {
    /** This many snapshots are kept whatever their age, unless the metadata passes its limit. */
    static final int MIN_SNAPSHOTS = 1000;

    static final Duration AGE = Duration.ofDays(1);

    // Leaves room for the snapshots that come between two expiries.
    private static final long MAX_METADATA_BYTES = MetadataSize.SOFT_LIMIT_BYTES - 100_000;

    // Every commit writes all of metadata.json. A table that makes MIN_SNAPSHOTS commits in less than this time would
    // pay for a large one all the time, and still fit only a small part of a day into it.
    private static final Duration FAST_TABLE = Duration.ofHours(1);
    private static final long MAX_METADATA_BYTES_OF_FAST_TABLE = 1_300_000;

    // The files that only old snapshots have may take either this many bytes, or this many times the table's size.
    private static final long OLD_FILES_BYTES = 1L << 30;
    private static final int OLD_FILES_IN_TABLE_SIZES = 4;

    private DefaultHistory() {}

    /** How many of the newest snapshots to keep, the one that an expiry adds included. */
    static int snapshotsToKeep(TableMetadata table, long nowMillis) {
        List<Snapshot> newestFirst = Stream.iterate(
                        table.currentSnapshot(),
                        Objects::nonNull,
                        snapshot -> snapshot.parentId() == null ? null : table.snapshot(snapshot.parentId()))
                .toList();
        if (newestFirst.size() < MIN_SNAPSHOTS) {
            return MIN_SNAPSHOTS;
        }
        Snapshot current = newestFirst.get(0);
        boolean isFast =
                current.timestampMillis() - newestFirst.get(MIN_SNAPSHOTS - 1).timestampMillis()
                        < FAST_TABLE.toMillis();
        long metadataRoom =
                (isFast ? MAX_METADATA_BYTES_OF_FAST_TABLE : MAX_METADATA_BYTES) - MetadataSize.schemaBytes(table);
        double oldFilesRoom = Math.max(
                OLD_FILES_BYTES, OLD_FILES_IN_TABLE_SIZES * bytes(current, SnapshotSummary.TOTAL_FILE_SIZE_PROP));
        int kept = 0;
        for (Snapshot snapshot : newestFirst) {
            metadataRoom -= MetadataSize.bytes(snapshot);
            if (metadataRoom < 0 || oldFilesRoom < 0) {
                break;
            }
            kept++;
            // The first snapshot that is older than a day stays, as it shows the table as it was a day ago.
            if (snapshot.timestampMillis() <= nowMillis - AGE.toMillis()) {
                break;
            }
            // The files that this snapshot removed stay on disk for as long as its parent is kept.
            oldFilesRoom -= bytes(snapshot, SnapshotSummary.REMOVED_FILE_SIZE_PROP);
        }
        return Math.max(MIN_SNAPSHOTS, kept + 1);
    }

    /** A size in the summary, or 0 if the snapshot's writer has left it out or has written no number. */
    private static double bytes(Snapshot snapshot, String key) {
        Map<String, String> summary = Objects.requireNonNullElse(snapshot.summary(), Map.of());
        try {
            return Long.parseLong(summary.getOrDefault(key, "0"));
        } catch (NumberFormatException e) {
            return 0;
        }
    }
}
