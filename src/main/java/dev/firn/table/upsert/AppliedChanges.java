package dev.firn.table.upsert;

import dev.firn.model.vector.RowChanges;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.IntStream;
import org.apache.iceberg.TableMetadata;

/** The changes that one attempt has applied so far, in a chain for each key, and the row and version that each key is left with. */
final class AppliedChanges {
    /** In place of a change: the row that the base has, if it has one. */
    static final int BASE = -1;

    private final ChangeSet changes;
    private final CurrentRows current;
    private final KeyVersions baseVersions;
    // For each key, the last change that was applied.
    private final int[] lastChanges;
    // For each change that was applied: the one before it for its key, and the key's version after it.
    private final int[] previousChanges;
    private final long[] versions;
    private final BitSet applied = new BitSet();

    private int lastTruncate = BASE;

    AppliedChanges(ChangeSet changes, CurrentRows current, KeyVersions baseVersions) {
        this.changes = changes;
        this.current = current;
        this.baseVersions = baseVersions;
        this.lastChanges = new int[changes.keys().size()];
        this.previousChanges = new int[changes.size()];
        this.versions = new long[changes.size()];
        Arrays.fill(lastChanges, BASE);
    }

    void add(int change) {
        int key = changes.keyOf(change);
        versions[change] = Math.max(changes.version(change), version(key));
        previousChanges[change] = lastChanges[key];
        lastChanges[key] = change;
        applied.set(change);
    }

    void addTruncate(int change) {
        lastTruncate = change;
    }

    /** Forgets this change and all later ones. Before them, {@link #lastTruncate} was {@code truncateBefore}. */
    void undoFrom(int first, int truncateBefore) {
        for (int change = applied.length() - 1; change >= first; change = applied.length() - 1) {
            lastChanges[changes.keyOf(change)] = previousChanges[change];

            applied.clear(change);
        }
        lastTruncate = truncateBefore;
    }

    /** The last change that was applied to a key since any truncate, or {@link #BASE}. */
    int lastChange(int key) {
        return sinceTruncate(lastChanges[key]);
    }

    /** The change of the same key that was applied before this one and since any truncate, or {@link #BASE}. */
    int previousChange(int change) {
        return sinceTruncate(previousChanges[change]);
    }

    /** For a patch, the change at whose key it finds its row: the delete before it if it moves a row, and otherwise itself. */
    int originOf(int patch) {
        return changes.batch(patch).changes().isMove(changes.row(patch)) ? patch - 1 : patch;
    }

    /** Whether this delete was applied, and its key had a row until then. */
    boolean removedRow(int delete) {
        return applied.get(delete) && hasRowAfter(previousChange(delete), changes.keyOf(delete));
    }

    /** The last change of each key that has one. */
    IntStream lastChanges() {
        return IntStream.range(0, lastChanges.length).map(this::lastChange).filter(change -> change != BASE);
    }

    boolean hasRow(int key) {
        return hasRowAfter(lastChange(key), key);
    }

    private boolean hasRowAfter(int change, int key) {
        return change != BASE ? changes.kind(change) != RowChanges.Kind.DELETE : !truncates() && current.has(key);
    }

    long version(int key) {
        int change = lastChange(key);
        if (change != BASE) {
            return versions[change];
        }
        return truncates() ? KeyHasher.NO_VERSION : baseVersions.of(key);
    }

    /** Whether the change was applied to some fields of a row, and has left the others. */
    boolean isPatch(int change) {
        return changes.kind(change) == RowChanges.Kind.PATCH;
    }

    /** Whether its version alone decides what the change leaves of others: it has one, and is no patch. */
    boolean isVersioned(int change) {
        return changes.version(change) != KeyHasher.NO_VERSION && !isPatch(change);
    }

    int lastTruncate() {
        return lastTruncate;
    }

    boolean truncates() {
        return lastTruncate != BASE;
    }

    /** The history of the attempt's base, with these changes. */
    ChangeHistory addTo(ChangeHistory history, TableMetadata base) {
        long commit = base.nextSequenceNumber();
        ChangeHistory next = truncates() ? history.withTruncate(Arrivals.of(commit, lastTruncate), base) : history;
        if (applied.stream().anyMatch(change -> changes.kind(change) == RowChanges.Kind.DELETE)) {
            next = next.withDelete(commit);
        }
        return applied.stream().allMatch(this::isVersioned) ? next : next.withUnversioned(commit);
    }

    private int sinceTruncate(int change) {
        return change > lastTruncate ? change : BASE;
    }
}
