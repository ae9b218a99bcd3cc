package dev.firn.maintenance;

/** The parts of a request to maintain a table, in the order in which they run. */
public enum RequestPhase {
    /**
     * Leaves the table with little state and few manifests, so that the later commits hold ingestion up only briefly.
     */
    PREPARE,
    /** Replaces data files and delete files. */
    REWRITE,
    /**
     * Merges the manifests that the rewrites have made, and removes the snapshots and files that they have replaced.
     */
    CLEAN_UP
}
