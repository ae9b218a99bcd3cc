package dev.firn.table.upsert;

import dev.firn.runtime.concurrent.ClockJumps;
import dev.firn.table.commit.CommitAttempt;
import java.time.Duration;

/**
 * The version that each of an attempt's keys has in its base. A deleted key's version is kept, so that a late update does
 * not bring it back. Without a version column, every key has {@link KeyHasher#NO_VERSION}.
 */
final class KeyVersions {

    static final String STATE = "deleted-keys";
    static final Duration RETENTION = Duration.ofDays(7);

    private final CommitAttempt attempt;
    private final ChangeSet changes;
    private final CurrentRows current;
    private final ChangeHistory history;
    private final KeyLog deletedKeys;
    private final KeyLog.Values deletedVersions;

    KeyVersions(
            CommitAttempt attempt, ChangeSet changes, CurrentRows current, ChangeHistory history, KeyLog deletedKeys) {
        this.attempt = attempt;
        this.changes = changes;
        this.current = current;
        this.history = history;
        this.deletedKeys = deletedKeys;
        this.deletedVersions = deletedKeys.lookUp(attempt, history, changes.keys());
    }

    long of(int key) {
        return current.has(key) ? current.version(key) : deletedVersions.of(key);
    }

    /** Stages the versions of the keys that these changes leave deleted. */
    void stage(ChangeResolver resolved, long nowMillis, ClockJumps jumps) {
        deletedKeys.stage(
                attempt,
                history,
                changes.keys(),
                key -> resolved.lastChange(key) >= 0 && !resolved.hasRow(key) ? resolved.version(key) : KeyLog.ABSENT,
                nowMillis,
                resolved.truncates() ? Long.MAX_VALUE : nowMillis - jumps.apparentMillis(RETENTION));
    }
}
