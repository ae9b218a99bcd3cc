package dev.firn.table.upsert;

import dev.firn.model.vector.RowChanges;
import dev.firn.table.dedup.ValidationResult;
import java.util.Arrays;
import java.util.BitSet;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Plays batches of changes against the rows of an attempt's base, and knows what becomes of each key. It does no I/O. */
final class ChangeResolver {
    /** In place of a change: the row that the base has, if it has one. */
    static final int BASE = -1;

    private static final String NO_ROW = "Cannot patch a row that the table does not have: send the whole record";
    private static final String SEVERAL_ROWS =
            "Cannot patch a key that has several rows: send the whole record, or declare \"onDuplicates\": \"keep-newest\" and replay";
    private static final String MAY_BE_OLD =
            "Cannot tell whether this record would undo a change that came after it: send what is still current again, and discard it";

    /** What becomes of a change, given the others of its key. */
    private enum Standing {
        CURRENT,
        SUPERSEDED,
        UNKNOWN
    }

    private final ChangeSet changes;
    private final CurrentRows current;
    private final KeyVersions baseVersions;
    private final WatchedKeys watched;
    private final ChangeHistory history;
    // For each key, the last change that was applied.
    private final int[] lastChanges;
    // For each change that was applied: the one before it for its key, and the key's version after it.
    private final int[] previousChanges;
    private final long[] versions;
    private final BitSet applied = new BitSet();
    private int lastTruncate = BASE;

    ChangeResolver(
            ChangeSet changes,
            CurrentRows current,
            KeyVersions baseVersions,
            WatchedKeys watched,
            ChangeHistory history) {
        this.changes = changes;
        this.current = current;
        this.baseVersions = baseVersions;
        this.watched = watched;
        this.history = history;
        this.lastChanges = new int[changes.keys().size()];
        this.previousChanges = new int[changes.size()];
        this.versions = new long[changes.size()];
        Arrays.fill(lastChanges, BASE);
    }

    /** Applies a batch whole, or refuses it. Batches come in the order that the change set has. */
    ValidationResult apply(ChangeBatch batch, long snapshotId) {
        int truncateBefore = lastTruncate;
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
        int truncateBefore = lastTruncate;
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

    /** The last change that was applied to a key since any truncate, or {@link #BASE}. */
    int lastChange(int key) {
        return lastChanges[key] > lastTruncate ? lastChanges[key] : BASE;
    }

    /** The change whose row a patch was applied to, or {@link #BASE}. */
    int previousChange(int patch) {
        return previousChanges[patch];
    }

    /** The last change of each key that has one. */
    IntStream lastChanges() {
        return IntStream.range(0, lastChanges.length).map(this::lastChange).filter(change -> change != BASE);
    }

    boolean hasRow(int key) {
        int change = lastChange(key);
        return change != BASE ? changes.kind(change) != RowChanges.Kind.DELETE : !truncates() && current.has(key);
    }

    long version(int key) {
        int change = lastChange(key);
        if (change != BASE) {
            return versions[change];
        }
        return truncates() ? KeyHasher.NO_VERSION : baseVersions.of(key);
    }

    boolean truncates() {
        return lastTruncate != BASE;
    }

    /** The table's history with these changes, in a commit with this sequence number. */
    ChangeHistory history(long commit) {
        ChangeHistory next = truncates() ? history.withTruncate(Arrivals.of(commit, lastTruncate)) : history;
        if (applied.stream().anyMatch(change -> changes.kind(change) == RowChanges.Kind.DELETE)) {
            next = next.withDelete(commit);
        }
        return applied.stream().allMatch(changes::isVersioned) ? next : next.withUnversioned(commit);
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
                lastTruncate = change;
            } else {
                Standing standing = changes.isReplayed(change) ? standingOfReplay(change) : byVersion(change);
                String refusal = standing == Standing.UNKNOWN ? MAY_BE_OLD : refusalOf(change);
                if (standing == Standing.SUPERSEDED) {
                    superseded++;
                } else if (refusal != null) {
                    refusals.put(row, refusal);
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

    private Standing byVersion(int change) {
        long version = changes.version(change);
        return version != KeyHasher.NO_VERSION && version < version(changes.keyOf(change))
                ? Standing.SUPERSEDED
                : Standing.CURRENT;
    }

    /** A replay must leave the row that the letter would have led to, had it been applied when it came. */
    private Standing standingOfReplay(int change) {
        int key = changes.keyOf(change);
        long arrival = changes.arrival(change);
        if (key == ChangeSet.NO_KEY) {
            return Standing.UNKNOWN;
        }
        if (truncates() || history.truncatedSince(arrival)) {
            return Standing.SUPERSEDED;
        }
        int last = lastChange(key);
        Watch watch = watched.forReplay(change, last != BASE);
        // Letters that share an arrival, as those from before the key do, are replayed in the order in which they came.
        long place = last != BASE && changes.arrival(last) == arrival
                ? Arrivals.next(arrival)
                : Arrivals.withoutMarks(arrival);
        if (watch.unchangedSince() <= place) {
            return byVersion(change);
        }
        if (changes.version(change) != KeyHasher.NO_VERSION) {
            if (watch.versionedSince() > place || version(key) == KeyHasher.NO_VERSION) {
                return Standing.UNKNOWN;
            }
            if (changes.version(change) != version(key)) {
                return byVersion(change);
            }
        }
        // An upsert or a delete leaves nothing of the letter, but a patch may have left some of its fields.
        return Arrivals.isBefore(arrival, watch.replacedAt()) ? Standing.SUPERSEDED : Standing.UNKNOWN;
    }

    private @Nullable String refusalOf(int change) {
        if (changes.kind(change) != RowChanges.Kind.PATCH) {
            return null;
        }
        int key = changes.keyOf(change);
        if (!hasRow(key)) {
            return NO_ROW;
        }
        return lastChange(key) == BASE && current.hasSeveral(key) ? SEVERAL_ROWS : changes.refusal(change);
    }

    private void apply(int change) {
        int key = changes.keyOf(change);
        if (changes.isReplayed(change)) {
            watched.addReplay(change, watched.forReplay(change, lastChange(key) != BASE));
        } else {
            watched.addChange(change);
        }
        versions[change] = Math.max(changes.version(change), version(key));
        previousChanges[change] = lastChanges[key];
        lastChanges[key] = change;
        applied.set(change);
    }

    private void undo(ChangeBatch batch, int truncateBefore) {
        int first = changes.firstChange(batch);
        for (int change = applied.length() - 1; change >= first; change = applied.length() - 1) {
            lastChanges[changes.keyOf(change)] = previousChanges[change];
            applied.clear(change);
        }
        watched.undo();
        lastTruncate = truncateBefore;
    }
}
