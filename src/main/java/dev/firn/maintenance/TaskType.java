package dev.firn.maintenance;

import dev.firn.table.status.Activity;
import java.util.Locale;

/** The tasks of maintenance, in an order in which it makes sense to run them. */
public enum TaskType {
    /** Delivers the dead letters that a crash has left pending. */
    DEAD_LETTERS,
    /** Drops an idle table's old receipts, and its record of dead letters that are delivered. */
    RECEIPTS,
    /** Merges, clusters and repairs manifests. */
    MANIFESTS,
    /** Rewrites data files for a change of a column's type, and then makes that change. */
    CONVERSION,
    /** Rewrites the data files that a conversion, a rename or a drop has left behind. */
    OUTDATED_FILES,
    /** Removes the rows and dead letters that are past their retention. */
    RETENTION,
    /** Merges small data files, and applies delete files. */
    COMPACTION,
    /** Does the same for the smallest files of an upsert table, which cannot wait for a long compaction to end. */
    MINOR_COMPACTION,
    /** Folds the delete files of an upsert table, and drops those that apply to nothing. */
    DELETES,
    /** Removes old snapshots, and lists the files that this frees. */
    EXPIRY,
    /** Deletes the freed files whose reader grace is over. */
    CLEANUP,
    /** Deletes old files that the table has never referred to. */
    ORPHANS;

    /** Whether it replaces manifests, which two tasks on one table cannot usefully do at once. */
    boolean rewrites() {
        return this == MANIFESTS
                || this == CONVERSION
                || this == OUTDATED_FILES
                || this == RETENTION
                || this == COMPACTION;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** What a failure of this task counts as in the table's status. Writers deliver dead letters too. */
    Activity activity() {
        return this == DEAD_LETTERS ? Activity.DEAD_LETTERS : Activity.MAINTENANCE.task(label());
    }
}
