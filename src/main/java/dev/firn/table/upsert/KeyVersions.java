package dev.firn.table.upsert;

import dev.firn.table.commit.CommitAttempt;
import java.time.Duration;
import java.util.function.IntToLongFunction;

/**
 * The version that each of an attempt's keys has in its base. A key keeps its version for a while after its row is deleted
 * or has expired, so that a late update does not bring it back. Without a version column, every key has {@link
 * KeyHasher#NO_VERSION}.
 */
final class KeyVersions {
    static final String EXPIRED_STATE = "expired-keys";
    static final Duration RETENTION = Duration.ofDays(7);

    /** A table's logs of keys without a row. Expired keys have their own, as they may be many enough to crowd out the others. */
    record Logs(KeyLog deleted, KeyLog expired) {
        Logs(ScratchFile scratch) {
            this(new KeyLog("deleted-keys", scratch), new KeyLog(EXPIRED_STATE, scratch));
        }

        /** By a key's number, the version with which its row was last removed. */
        IntToLongFunction lookUp(CommitAttempt attempt, ChangeHistory history, Digests keys) {
            KeyLog.Values ofDeleted = deleted.lookUp(attempt, history.standingSinceTruncate(), keys);
            KeyLog.Values ofExpired = expired.lookUp(attempt, history.standingSinceTruncate(), keys);
            return key -> Math.max(ofDeleted.of(key), ofExpired.of(key));
        }

        /** The sequence number of the oldest commit that either log still tells of. */
        long oldestCommit(CommitAttempt attempt) {
            return Math.min(deleted.completeSince(attempt), expired.completeSince(attempt));
        }
    }

    private final CommitAttempt attempt;
    private final ChangeSet changes;
    private final CurrentRows current;
    private final ChangeHistory history;
    private final Logs logs;
    private final IntToLongFunction removedVersions;

    KeyVersions(CommitAttempt attempt, ChangeSet changes, CurrentRows current, ChangeHistory history, Logs logs) {
        this.attempt = attempt;
        this.changes = changes;
        this.current = current;
        this.history = history;
        this.logs = logs;
        this.removedVersions = logs.lookUp(attempt, history, changes.keys());
    }

    long of(int key) {
        return current.has(key) ? current.version(key) : removedVersions.applyAsLong(key);
    }

    /** Stages the versions of the keys that these changes leave deleted, and drops those from before {@code keepSinceMillis}. */
    void stage(AppliedChanges applied, long nowMillis, long keepSinceMillis) {
        IntToLongFunction deleted = key -> applied.lastChange(key) != AppliedChanges.BASE && !applied.hasRow(key)
                ? applied.version(key)
                : KeyLog.ABSENT;
        logs.deleted.stage(attempt, history, KeyLog.entriesOf(changes.keys(), deleted), nowMillis, keepSinceMillis);
        logs.expired.stage(attempt, history, file -> {}, nowMillis, keepSinceMillis);
    }
}
