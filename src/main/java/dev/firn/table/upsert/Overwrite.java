package dev.firn.table.upsert;

import dev.firn.table.commit.CommitAttempt;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.expressions.Expressions;

/** Replaces all rows of a table in one snapshot, as a new copy of its source does. */
public final class Overwrite {
    /** In the summary of each such snapshot, which a reader could not otherwise tell from one of upserts. */
    public static final String SUMMARY_MARK = "firn.replaces-all-rows";

    private Overwrite() {}

    /**
     * Stages the snapshot, after any change of the schema or the key. No two of the new rows may have the same key. Earlier
     * dead letters are superseded.
     *
     * @return the arrival for dead letters that come with the new rows
     */
    public static long stage(CommitAttempt attempt, List<DataFile> files) {
        Truncation.requireRoom(attempt.baseTable());
        long commit = attempt.staged().nextSequenceNumber();
        OverwriteFiles overwrite = attempt.table().newOverwrite().overwriteByRowFilter(Expressions.alwaysTrue());
        files.forEach(overwrite::addFile);
        attempt.stage(overwrite.set(SUMMARY_MARK, "true"));
        KeyHistory.keepKeyOfBase(attempt);
        ChangeHistory.of(attempt.base())
                .withTruncate(Arrivals.of(commit, 0), attempt.base())
                .withUnwatched(commit)
                .stage(attempt);
        return Arrivals.afterCommit(commit);
    }
}
