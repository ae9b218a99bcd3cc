package dev.firn.maintenance;

import java.util.Locale;

/** The tasks of maintenance, in an order in which it makes sense to run them. */
public enum TaskType {
    /** Delivers the dead letters that a crash has left pending. */
    DEAD_LETTERS,
    /** Drops an idle table's old receipts, and its record of dead letters that are delivered. */
    RECEIPTS,
    /** Merges, clusters and repairs manifests. */
    MANIFESTS,
    /** Merges small data files, and applies delete files. */
    COMPACTION,
    /** Removes old snapshots, and lists the files that this frees. */
    EXPIRY,
    /** Deletes the freed files whose reader grace is over. */
    CLEANUP,
    /** Deletes old files that the table has never referred to. */
    ORPHANS;

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
