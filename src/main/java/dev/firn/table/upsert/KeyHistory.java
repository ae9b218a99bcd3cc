package dev.firn.table.upsert;

import dev.firn.model.table.UpsertKey;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * The keys and version columns under which a table has taken changes, oldest first. A commit of changes adds its own
 * key, so this also tells of a key that another engine has set.
 */
record KeyHistory(List<KeyHistory.Period> periods) {
    private static final String STATE = "keys";
    private static final int MAX_PERIODS = 32;

    /** A key, and the sequence number of the first commit under it. That is 0 for the first key that is known. */
    record Period(UpsertKey key, long since) {}

    /** The table's history, which ends with this key. */
    static KeyHistory of(TableMetadata table, UpsertKey key) {
        List<Period> periods = new ArrayList<>(StateProperties.list(table, STATE, Period.class));
        if (periods.isEmpty()) {
            periods.add(new Period(key, 0));
        } else if (!periods.get(periods.size() - 1).key.equals(key)) {
            periods.add(new Period(key, table.nextSequenceNumber()));
        }
        return new KeyHistory(periods.subList(Math.max(0, periods.size() - MAX_PERIODS), periods.size()));
    }

    /** Stages the key that the attempt is about to change. Earlier releases did not store it with their commits. */
    static void keepKeyOfBase(CommitAttempt attempt) {
        TableMetadata table = attempt.base();
        if (StateProperties.list(table, STATE, Period.class).isEmpty()) {
            usableKey(table).ifPresent(key -> of(table, key).stage(attempt));
        }
    }

    /** The sequence number of the first commit under the present key. */
    long currentSince() {
        return periods.get(periods.size() - 1).since;
    }

    /** The key under which the commit with this sequence number was made, unless that is forgotten. */
    Optional<UpsertKey> keyAt(long commit) {
        for (int index = periods.size() - 1; index >= 0; index--) {
            if (periods.get(index).since <= commit) {
                return Optional.of(periods.get(index).key);
            }
        }
        return Optional.empty();
    }

    /** The keys, other than the present one, under which this commit or a later one was made. */
    Set<UpsertKey> formerKeysSince(long commit) {
        Set<UpsertKey> keys = new HashSet<>();
        for (int index = periods.size() - 1; index > 0 && periods.get(index).since > commit; index--) {
            keys.add(periods.get(index - 1).key);
        }
        keys.remove(periods.get(periods.size() - 1).key);
        return keys;
    }

    void stage(CommitAttempt attempt) {
        attempt.setState(STATE, periods);
    }

    private static Optional<UpsertKey> usableKey(TableMetadata table) {
        try {
            return UpsertKey.of(table.schema(), table.properties());
        } catch (ValidationException e) {
            // Another engine has dropped one of its columns, and the attempt may be the one that mends that.
            return Optional.empty();
        }
    }
}
