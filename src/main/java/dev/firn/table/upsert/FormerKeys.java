package dev.firn.table.upsert;

import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.RowChanges;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.CommitAttempt;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntToLongFunction;

/**
 * What a table's former keys say of an attempt's changes. Side files hold only digests of keys, so nothing in them can be
 * carried over to a new key. But a record mostly still has the former key's fields, and can be looked up by those.
 */
final class FormerKeys {
    private final CommitAttempt attempt;
    private final ChangeSet changes;
    private final KeyHistory keys;
    private final BitSet olderThanADelete = new BitSet();

    FormerKeys(
            CommitAttempt attempt,
            ChangeSet changes,
            KeyHistory keys,
            KeyVersions.Logs logs,
            ChangeHistory history,
            MemoryBudget budget) {
        this.attempt = attempt;
        this.changes = changes;
        this.keys = keys;
        if (changes.key().versionId() == null) {
            return;
        }
        for (UpsertKey former : keys.formerKeysSince(logs.oldestCommit(attempt))) {
            if (former.versionId() != null && former.isUsableIn(attempt.base().schema())) {
                try (Reservation memory = budget.reserve()) {
                    memory.grow((long) RowChanges.COMMIT_BYTES_PER_ROW * changes.size());
                    ChangeSet asBefore = changes.under(former);
                    markOlder(asBefore, logs.lookUp(attempt, history, asBefore.keys()));
                }
            }
        }
    }

    /** Whether this is an upsert that a delete would have superseded, had the table kept a former key. */
    boolean isOlderThanADelete(int change) {
        return olderThanADelete.get(change);
    }

    /**
     * Whether a replayed dead letter came under another key, and may have named another row by that.
     *
     * @param hasRow whether it names a row by the present key
     */
    boolean mayBeForAnotherRow(int change, boolean hasRow) {
        long arrival = changes.arrival(change);
        if (arrival == RowChanges.UNSTAMPED) {
            return false;
        }
        UpsertKey former = keys.keyAt(Arrivals.sequenceNumber(arrival)).orElse(null);
        if (former == null) {
            return true;
        }
        // Rows that agree in all fields of one key also agree in a part of them.
        List<Integer> present = changes.key().fieldIds();
        if (hasRow ? present.containsAll(former.fieldIds()) : former.fieldIds().containsAll(present)) {
            return false;
        }
        // A record that lacks the former key has named no row so far.
        return Arrivals.marks(arrival) != Arrivals.KEYLESS || hasAll(change, former.fieldIds());
    }

    private boolean hasAll(int change, List<Integer> fieldIds) {
        return fieldIds.stream().allMatch(id -> {
            FieldAccessor field = FieldAccessor.of(attempt.base().schema(), id);
            return field != null && field.locate(changes.batch(change).rows().root(), changes.row(change)) >= 0;
        });
    }

    private void markOlder(ChangeSet asBefore, IntToLongFunction removedVersions) {
        for (int change = 0; change < changes.size(); change++) {
            if (changes.kind(change) == RowChanges.Kind.UPSERT
                    && asBefore.keyOf(change) != ChangeSet.NO_KEY
                    && asBefore.version(change) != KeyHasher.NO_VERSION
                    && asBefore.version(change) < removedVersions.applyAsLong(asBefore.keyOf(change))) {
                olderThanADelete.set(change);
            }
        }
    }
}
