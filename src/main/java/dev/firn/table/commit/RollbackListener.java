package dev.firn.table.commit;

/** Keeps state that must follow a table when the table is rolled back. */
public interface RollbackListener {
    /**
     * Stages the changes to that state.
     *
     * @param standingCommit the number of the newest commit whose rows are still in the table
     */
    void rolledBack(CommitAttempt attempt, long standingCommit);
}
