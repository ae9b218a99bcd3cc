package dev.firn.table.upsert;

import dev.firn.table.commit.CommitAttempt;
import java.util.HashMap;
import java.util.Map;
import java.util.function.ToLongFunction;

/**
 * The {@link Watch} of each of an attempt's keys. Rows do not say when and how they last changed, and a replayed dead
 * letter must know. So the commit that stores a letter begins to watch its key, in a key log for each number of the watch.
 */
final class WatchedKeys {

    // Marks in the log of unchanged keys. Only earlier releases wrote the first two, whose value is the arrival of a
    // change.
    /** The key has not changed since any letter that came after that change and has {@link Arrivals#WATCHED}. */
    private static final long QUIET_SINCE_LETTERS = 1;
    /** That change is the key's last. */
    private static final long LAST_CHANGE = 2;
    /** The value is {@link Watch#unchangedSince}. */
    private static final long UNCHANGED_SINCE = 3;

    /** The mark for {@link Watch#awaitsReplacement}, in the log of replaced keys. */
    private static final long AWAITED = 1;

    /** The logs of a table. */
    record Logs(KeyLog unchanged, KeyLog versioned, KeyLog replaced) {

        Logs(ScratchFile scratch) {
            this(
                    new KeyLog("watched-keys", scratch),
                    new KeyLog("versioned-keys", scratch),
                    new KeyLog("replaced-keys", scratch));
        }
    }

    private final CommitAttempt attempt;
    private final ChangeSet changes;
    private final CurrentRows current;
    private final AppliedChanges applied;
    private final ChangeHistory history;
    private final Logs logs;
    private final KeyLog.Values unchanged;
    private final KeyLog.Values versioned;
    private final KeyLog.Values replaced;
    private final long completeSince;

    // By key: the watches that the accepted batches have changed, and those that the present batch has.
    private final Map<Integer, Watch> accepted = new HashMap<>();
    private final Map<Integer, Watch> tentative = new HashMap<>();

    WatchedKeys(
            CommitAttempt attempt,
            ChangeSet changes,
            CurrentRows current,
            AppliedChanges applied,
            ChangeHistory history,
            Logs logs) {
        this.attempt = attempt;
        this.changes = changes;
        this.current = current;
        this.applied = applied;
        this.history = history;
        this.logs = logs;
        this.unchanged = logs.unchanged.lookUp(attempt, history::stands, changes.keys());
        this.versioned = logs.versioned.lookUp(attempt, history::stands, changes.keys());
        this.replaced = logs.replaced.lookUp(attempt, history::stands, changes.keys());
        this.completeSince = logs.unchanged.completeSince(attempt);
    }

    /**
     * The watch of a replayed letter's key. If the attempt has not changed that key, the watch includes what the table
     * itself proves: the key has had no change since its row's file was written, or if it has no row, since the last
     * delete.
     */
    Watch forReplay(int change) {
        int key = changes.keyOf(change);
        if (applied.lastChange(key) != AppliedChanges.BASE) {
            return of(key);
        }
        long rowAge = current.has(key)
                ? Arrivals.afterCommit(current.file(key).dataSequenceNumber())
                : history.nothingRemovedSince();
        return of(key).knowing(
                        Math.min(rowAge, unlessUnwatched(byEarlierRelease(key, changes.arrival(change)))),
                        Arrivals.afterCommit(history.lastUnversioned()));
    }

    /** Takes note of a new bad record that has a key. */
    void addLetter(int change) {
        int key = changes.keyOf(change);
        tentative.put(key, of(key).withLetter(arrivalInAttempt(change)));
    }

    /** Takes note of a new change that was applied. */
    void addChange(int change) {
        int key = changes.keyOf(change);
        if (isLogged(key) || isChanged(key)) {
            add(change, of(key).withChange(Arrivals.NEVER, applied.isVersioned(change)), arrivalInAttempt(change));
        }
    }

    /** Takes note of a replayed letter that was applied. The watch is the one by which it was judged. */
    void addReplay(int change, Watch watch) {
        long arrival = Arrivals.withoutMarks(changes.arrival(change));
        add(change, watch.withChange(Arrivals.next(arrival), applied.isVersioned(change)), arrival);
    }

    /** Keeps what the present batch has added. */
    void accept() {
        accepted.putAll(tentative);
        tentative.clear();
    }

    /** Forgets what the present batch has added. */
    void undo() {
        tentative.clear();
    }

    void stage(long nowMillis) {
        if (accepted.isEmpty()) {
            return;
        }
        stage(logs.unchanged, unchanged, watch -> watch.unchangedSince() | UNCHANGED_SINCE, nowMillis);
        stage(
                logs.replaced,
                replaced,
                watch -> watch.replacedAt() | (watch.awaitsReplacement() ? AWAITED : 0),
                nowMillis);
        if (changes.key().versionId() != null) {
            stage(logs.versioned, versioned, Watch::versionedSince, nowMillis);
        }
    }

    private void stage(KeyLog log, KeyLog.Values logged, ToLongFunction<Watch> encoder, long nowMillis) {
        log.stage(
                attempt,
                history,
                KeyLog.entriesOf(changes.keys(), key -> {
                    Watch watch = accepted.get(key);
                    return watch == null || encoder.applyAsLong(watch) == logged.of(key)
                            ? KeyLog.ABSENT
                            : encoder.applyAsLong(watch);
                }),
                nowMillis,
                Long.MIN_VALUE);
    }

    private void add(int change, Watch watch, long arrival) {
        tentative.put(
                changes.keyOf(change),
                applied.isPatch(change) ? watch : watch.withReplacement(arrival, changes.isReplayed(change)));
    }

    private Watch of(int key) {
        Watch changed = tentative.getOrDefault(key, accepted.get(key));
        if (changed != null) {
            return changed;
        }
        long mark = Arrivals.marks(unchanged.of(key));
        long arrival = Arrivals.withoutMarks(unchanged.of(key));
        return new Watch(
                unlessUnwatched(
                        mark == UNCHANGED_SINCE
                                ? arrival
                                : mark == LAST_CHANGE ? Arrivals.next(arrival) : Arrivals.NEVER),
                unlessUnwatched(versioned.has(key) ? versioned.of(key) : Arrivals.NEVER),
                Arrivals.withoutMarks(replaced.of(key)),
                !replaced.has(key) || Arrivals.marks(replaced.of(key)) == AWAITED);
    }

    /** The letter's own arrival, if the log of an earlier release proves that its key has not changed since. */
    private long byEarlierRelease(int key, long letter) {
        long commit = Arrivals.sequenceNumber(letter);
        return Arrivals.marks(unchanged.of(key)) == QUIET_SINCE_LETTERS
                        && Arrivals.marks(letter) == Arrivals.WATCHED
                        && Arrivals.withoutMarks(unchanged.of(key)) <= Arrivals.withoutMarks(letter)
                        && commit >= completeSince
                        && history.stands(commit)
                ? Arrivals.withoutMarks(letter)
                : Arrivals.NEVER;
    }

    /**
     * Moves an arrival past the last commit whose changes the logs may have missed, as they prove nothing before that.
     */
    private long unlessUnwatched(long since) {
        return Math.max(since, Arrivals.afterCommit(history.lastUnwatched()));
    }

    private boolean isLogged(int key) {
        return unchanged.has(key) || versioned.has(key) || replaced.has(key);
    }

    private boolean isChanged(int key) {
        return !(tentative.isEmpty() && accepted.isEmpty())
                && (tentative.containsKey(key) || accepted.containsKey(key));
    }

    private long arrivalInAttempt(int change) {
        return Arrivals.of(attempt.base().nextSequenceNumber(), change);
    }
}
