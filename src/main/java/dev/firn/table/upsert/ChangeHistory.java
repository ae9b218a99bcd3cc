package dev.firn.table.upsert;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.model.table.UpsertKey;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.deletes.DeleteFileRewriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.LongPredicate;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.SnapshotUtil;

/**
 * What an upsert table remembers of its changes as a whole. A commit is given by its sequence number, or 0 for none.
 *
 * @param lastDelete the last commit that may have deleted a row
 * @param lastUnversioned the last commit with a change that versions cannot order: a patch, or one without a version
 * @param lastUnwatched the last commit up to which rows may have changed unknown to {@link WatchedKeys}: another
 *     engine's, or one that changed the key
 * @param through the last commit that these numbers cover. It is 0 in the state of earlier releases, which kept only the
 *     first of them
 * @param truncated the arrival of the last truncate, or 0
 * @param earlierTruncates the arrivals of the truncates before it that a rollback can make the last again, oldest first
 * @param rolledBack the commits that no longer count, oldest first
 */
public record ChangeHistory(
        long lastDelete,
        long lastUnversioned,
        long lastUnwatched,
        long through,
        long truncated,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<Long> earlierTruncates,
        List<ChangeHistory.Range> rolledBack) {

    private static final String STATE = "changes";
    private static final int MAX_RANGES = 64;
    private static final ChangeHistory NONE = new ChangeHistory(0, 0, 0, 0, 0, List.of(), List.of());

    /** The commits with a sequence number above {@code after} and up to {@code through}. */
    record Range(long after, long through) {}

    public ChangeHistory {
        earlierTruncates = Objects.requireNonNullElse(earlierTruncates, List.of());
    }

    /** The stored history, and what the snapshots since then add to it. */
    static ChangeHistory of(TableMetadata table) {
        Optional<ChangeHistory> found = stored(table);
        ChangeHistory stored = found.orElse(NONE);
        boolean isOfEarlierRelease = found.isPresent() && stored.through == 0;
        long deleted = stored.lastDelete;
        long unversioned = stored.lastUnversioned;
        long unwatched = stored.lastUnwatched;
        for (Snapshot snapshot : ancestors(table)) {
            long commit = snapshot.sequenceNumber();
            if (commit <= stored.through) {
                break;
            }
            boolean isAppend = DataOperations.APPEND.equals(snapshot.operation());
            if (isForeignChange(snapshot)) {
                unwatched = Math.max(unwatched, commit);
                deleted = Math.max(deleted, isAppend ? 0 : commit);
                unversioned = Math.max(unversioned, isAppend ? 0 : commit);
            } else if (isOfEarlierRelease && StateProperties.isCounted(snapshot) && !isAppend) {
                unversioned = Math.max(unversioned, commit);
            }
            if (isOfEarlierRelease && isOldestKept(snapshot, table)) {
                unversioned = Math.max(unversioned, commit - 1);
            }
        }
        return new ChangeHistory(
                deleted,
                unversioned,
                unwatched,
                table.lastSequenceNumber(),
                stored.truncated,
                stored.earlierTruncates,
                stored.rolledBack);
    }

    /** Stores what an upsert table's snapshots tell of its changes, as this attempt may expire those snapshots. */
    public static void keep(CommitAttempt attempt) {
        stored(attempt.base()).ifPresent(stored -> {
            ChangeHistory followed = of(attempt.base());
            if (stored.through == 0 || followed.lastUnwatched != stored.lastUnwatched) {
                followed.stage(attempt);
            }
        });
    }

    /** Stages that the commits after the standing one no longer count. */
    static void rolledBack(CommitAttempt attempt, long standingCommit) {
        TableMetadata table = attempt.base();
        // A table whose key is off for now still has its key logs, and may get the key back.
        if (!UpsertKey.isUpsertMode(table.properties()) && stored(table).isEmpty()) {
            return;
        }
        long standing = standingCommit == 0
                ? 0
                : StateProperties.standingSnapshot(table)
                        .map(Snapshot::sequenceNumber)
                        .orElse(0L);
        ChangeHistory history = of(table);
        // The table may also have been set forward, to a snapshot that was rolled back before. The commits up to that
        // one then count again.
        List<Range> ranges = new ArrayList<>(history.rolledBack);
        ranges.removeIf(range -> range.through >= standing);
        ranges.add(new Range(standing, table.lastSequenceNumber()));
        ranges.subList(0, Math.max(0, ranges.size() - MAX_RANGES)).clear();
        new ChangeHistory(
                        history.lastDelete,
                        history.lastUnversioned,
                        history.lastUnwatched,
                        history.through,
                        history.truncated,
                        history.earlierTruncates,
                        ranges)
                .stage(attempt);
    }

    ChangeHistory withDelete(long commit) {
        return new ChangeHistory(
                commit, lastUnversioned, lastUnwatched, through, truncated, earlierTruncates, rolledBack);
    }

    ChangeHistory withUnversioned(long commit) {
        return new ChangeHistory(lastDelete, commit, lastUnwatched, through, truncated, earlierTruncates, rolledBack);
    }

    ChangeHistory withUnwatched(long commit) {
        return new ChangeHistory(
                lastDelete,
                lastUnversioned,
                Math.max(lastUnwatched, commit),
                through,
                truncated,
                earlierTruncates,
                rolledBack);
    }

    /** With a truncate in the table's next commit. An earlier one is kept while it is the last before some snapshot. */
    ChangeHistory withTruncate(long arrival, TableMetadata table) {
        NavigableSet<Long> snapshots = new TreeSet<>();
        table.snapshots().forEach(snapshot -> snapshots.add(snapshot.sequenceNumber()));
        List<Long> kept = new ArrayList<>();
        long nextStanding = Long.MAX_VALUE;
        for (long earlier : truncatesNewestFirst()) {
            long commit = Arrivals.sequenceNumber(earlier);
            if (!snapshots.subSet(commit, nextStanding).isEmpty()) {
                kept.add(0, earlier);
            }
            nextStanding = stands(commit) ? commit : nextStanding;
        }
        return new ChangeHistory(lastDelete, lastUnversioned, lastUnwatched, through, arrival, kept, rolledBack);
    }

    /** Whether the commit with this sequence number is still in the table. */
    boolean stands(long sequenceNumber) {
        for (Range range : rolledBack) {
            if (sequenceNumber > range.after && sequenceNumber <= range.through) {
                return false;
            }
        }
        return true;
    }

    /** Tests whether a commit stands, and no truncate that stands has come after it. */
    LongPredicate standingSinceTruncate() {
        long truncate = Arrivals.sequenceNumber(standingTruncate());
        return commit -> commit >= truncate && stands(commit);
    }

    /** Whether a truncate is known to have come after the dead letter with this arrival. */
    boolean truncatedSince(long arrival) {
        return Arrivals.isBefore(arrival, standingTruncate());
    }

    /** The arrival from which on no row was removed. */
    long nothingRemovedSince() {
        return Math.max(Arrivals.afterCommit(lastDelete), truncated);
    }

    void stage(CommitAttempt attempt) {
        attempt.setState(STATE, List.of(this));
    }

    /** The arrival of the last truncate that was not rolled back, or 0. */
    private long standingTruncate() {
        if (stands(Arrivals.sequenceNumber(truncated))) {
            return truncated;
        }
        return truncatesNewestFirst().stream()
                .filter(arrival -> stands(Arrivals.sequenceNumber(arrival)))
                .findFirst()
                .orElse(0L);
    }

    private List<Long> truncatesNewestFirst() {
        List<Long> all = new ArrayList<>(earlierTruncates);
        if (truncated != 0) {
            all.add(truncated);
        }
        Collections.reverse(all);
        return all;
    }

    private static Optional<ChangeHistory> stored(TableMetadata table) {
        return StateProperties.list(table, STATE, ChangeHistory.class).stream().findFirst();
    }

    private static Iterable<Snapshot> ancestors(TableMetadata table) {
        Snapshot head = table.currentSnapshot();
        return head == null ? List.of() : SnapshotUtil.ancestorsOf(head.snapshotId(), table::snapshot);
    }

    private static boolean isOldestKept(Snapshot snapshot, TableMetadata table) {
        return snapshot.parentId() == null || table.snapshot(snapshot.parentId()) == null;
    }

    private static boolean isForeignChange(Snapshot snapshot) {
        return !StateProperties.isCounted(snapshot)
                && !DataOperations.REPLACE.equals(snapshot.operation())
                && (snapshot.summary() == null || !snapshot.summary().containsKey(DeleteFileRewriter.REWRITE_MARK));
    }
}
