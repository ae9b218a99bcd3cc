package dev.firn.table.upsert;

import dev.firn.model.vector.RowChanges;
import dev.firn.table.dedup.ValidationResult;
import java.util.SortedMap;
import java.util.TreeMap;

/** Plays batches of changes against the rows of an attempt's base, and decides what becomes of each change. It does no I/O. */
final class ChangeResolver {
    private static final Verdict NO_ROW =
            new Verdict.Refuse("Cannot patch a row that the table does not have: send the whole record");
    private static final Verdict SEVERAL_ROWS = new Verdict.Refuse(
            "Cannot patch a key that has several rows: send the whole record, or declare \"onDuplicates\": \"keep-newest\" and replay");
    private static final Verdict MAY_BE_OLD = new Verdict.Refuse(
            "Cannot tell whether this record would undo a change that came after it: send what is still current again, and discard it");
    private static final Verdict OTHER_KEY = new Verdict.Refuse(
            "Cannot tell which row this record is for, as the table had another key when it came: declare that key again and replay, or send what is still current again and discard it");
    private static final Verdict DELETED_UNDER_FORMER_KEY = new Verdict.Refuse(
            "Cannot tell whether this record would bring back a row that was deleted with a higher version, under the table's former key or version column: discard it if it is late, or else send it with a version that is not below that delete's");

    private final ChangeSet changes;
    private final CurrentRows current;
    private final AppliedChanges applied;
    private final ChangeHistory history;
    private final WatchedKeys watched;

    private final FormerKeys formerKeys;

    ChangeResolver(
            ChangeSet changes,
            CurrentRows current,
            AppliedChanges applied,
            ChangeHistory history,
            WatchedKeys watched,
            FormerKeys formerKeys) {
        this.changes = changes;
        this.current = current;
        this.applied = applied;
        this.history = history;
        this.watched = watched;

        this.formerKeys = formerKeys;
    }

    /** Applies a batch whole, or refuses it. Batches come in the order that the change set has. */
    ValidationResult apply(ChangeBatch batch, long snapshotId) {
        int truncateBefore = applied.lastTruncate();
        ValidationResult result = play(batch, snapshotId);
        if (result instanceof ValidationResult.Accepted) {
            watched.accept();
        } else {
            undo(batch, truncateBefore);
        }
        return result;
    }

    /** What {@link #apply} would refuse of a batch. If that is nothing, {@code whileApplied} sees the batch applied. */
    ValidationResult.Refused tryOut(ChangeBatch batch, Runnable whileApplied) {
        int truncateBefore = applied.lastTruncate();
        try {
            if (play(batch, 0) instanceof ValidationResult.Refused refused) {
                return refused;
            }
            whileApplied.run();
            return new ValidationResult.Refused(new TreeMap<>());
        } finally {
            undo(batch, truncateBefore);
        }
    }

    private ValidationResult play(ChangeBatch batch, long snapshotId) {
        int first = changes.firstChange(batch);
        SortedMap<Integer, String> refusals = new TreeMap<>();
        int deleted = 0;
        int superseded = 0;
        for (int row = 0; row < batch.rows().rows(); row++) {
            int change = first + row;
            RowChanges.Kind kind = changes.kind(change);
            if (kind == RowChanges.Kind.REJECTED) {
                if (!changes.isReplayed(change) && changes.keyOf(change) != ChangeSet.NO_KEY) {
                    watched.addLetter(change);
                }
            } else if (kind == RowChanges.Kind.TRUNCATE && !changes.isReplayed(change)) {
                applied.addTruncate(change);
            } else {
                Verdict verdict = judge(change);
                if (verdict instanceof Verdict.Supersede) {
                    superseded++;
                } else if (verdict instanceof Verdict.Refuse refusal) {
                    refusals.put(row, refusal.reason());
                } else {
                    apply(change);
                    deleted += kind == RowChanges.Kind.DELETE ? 1 : 0;
                }
            }
        }
        return refusals.isEmpty()
                ? new ValidationResult.Accepted(snapshotId, deleted, superseded)
                : new ValidationResult.Refused(refusals);
    }

    /** Judges a change by its order first, and then by whether its key has the row that it needs. */
    private Verdict judge(int change) {
        Verdict verdict = changes.isReplayed(change) ? judgeReplay(change) : byVersion(change);
        if (verdict instanceof Verdict.Supersede || verdict instanceof Verdict.Refuse) {
            return verdict;
        }
        int key = changes.keyOf(change);
        if (changes.kind(change) != RowChanges.Kind.PATCH) {
            return formerKeys.isOlderThanADelete(change) && !applied.hasRow(key) && !applied.truncates()
                    ? DELETED_UNDER_FORMER_KEY
                    : verdict;
        }
        int origin = applied.originOf(change);
        if (origin == change ? !applied.hasRow(key) : !applied.removedRow(origin)) {
            return NO_ROW;
        }
        if (applied.lastChange(key) == AppliedChanges.BASE && current.hasSeveral(key)) {
            return SEVERAL_ROWS;
        }
        String fault = changes.refusal(change);
        return fault == null ? verdict : new Verdict.Refuse(fault);
    }

    private Verdict byVersion(int change) {
        long version = changes.version(change);
        return version == KeyHasher.NO_VERSION || version >= applied.version(changes.keyOf(change))
                ? Verdict.APPLY
                : Verdict.SUPERSEDE;
    }

    /** A replay must leave the row that the letter would have led to, had it been applied when it came. */
    private Verdict judgeReplay(int change) {
        int key = changes.keyOf(change);
        long arrival = changes.arrival(change);
        if (key == ChangeSet.NO_KEY) {
            return MAY_BE_OLD;
        }
        if (applied.truncates() || history.truncatedSince(arrival)) {
            return Verdict.SUPERSEDE;
        }
        if (formerKeys.mayBeForAnotherRow(change, applied.hasRow(key))) {
            return OTHER_KEY;
        }
        int last = applied.lastChange(key);
        Watch watch = watched.forReplay(change);
        // Letters that share an arrival, as those from before the key do, are replayed in the order in which they came.
        long place = last != AppliedChanges.BASE && changes.arrival(last) == arrival
                ? Arrivals.next(arrival)
                : Arrivals.withoutMarks(arrival);
        if (watch.unchangedSince() <= place) {
            return byVersion(change);
        }
        if (changes.version(change) != KeyHasher.NO_VERSION) {
            if (watch.versionedSince() > place || applied.version(key) == KeyHasher.NO_VERSION) {
                return MAY_BE_OLD;
            }
            if (changes.version(change) != applied.version(key)) {
                return byVersion(change);
            }
        }
        // An upsert or a delete leaves nothing of the letter, but a patch may have left some of its fields.
        return Arrivals.isBefore(arrival, watch.replacedAt()) ? Verdict.SUPERSEDE : MAY_BE_OLD;
    }

    private void apply(int change) {
        Watch before = changes.isReplayed(change) ? watched.forReplay(change) : null;
        applied.add(change);
        if (before != null) {
            watched.addReplay(change, before);
        } else {
            watched.addChange(change);
        }
    }

    private void undo(ChangeBatch batch, int truncateBefore) {
        applied.undoFrom(changes.firstChange(batch), truncateBefore);
        watched.undo();
    }
}
