package dev.firn.table.upsert;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntToLongFunction;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.OutputFile;

/**
 * A number for each of some keys, which must outlast their rows. A table's state lists immutable files, oldest first, and
 * the newest entry of a key counts. A commit writes at most one file: its own entries, merged with the newest files while
 * those are small. The files are searched in scratch pages.
 */
final class KeyLog implements AutoCloseable {
    /** The value of a key that the log does not have. */
    static final long ABSENT = KeyHasher.NO_VERSION;

    private static final int VALUE = 2;
    private static final int SEQUENCE = 3;
    private static final int MAX_MERGED_ENTRIES = 1 << 20;
    private static final int MAX_FILES = 100;

    /** One file in the stored list. */
    record Listed(String path, long count, long firstSequence, long newestMillis) {}

    /** The values of an attempt's keys, by their numbers. */
    static final class Values {

        private final long[] values;

        private Values(int keys) {
            values = new long[keys];
            Arrays.fill(values, ABSENT);
        }

        long of(int key) {
            return key < values.length ? values[key] : ABSENT;
        }

        boolean has(int key) {
            return of(key) != ABSENT;
        }
    }

    private final String state;
    private final ScratchFile scratch;
    private final Map<String, KeyRun> loaded = new HashMap<>();

    KeyLog(String state, ScratchFile scratch) {
        this.state = state;
        this.scratch = scratch;
    }

    /** The value of each of these keys, which are sorted by prefix, in the attempt's base. */
    Values lookUp(CommitAttempt attempt, ChangeHistory history, Digests keys) {
        List<Listed> files = listed(attempt, state);
        keepOnly(files);
        Values found = new Values(files.isEmpty() ? 0 : keys.size());
        for (Listed file : files) {
            KeyRun run = load(attempt, file);
            run.forEachMatch(keys, (key, entry) -> {
                if (history.stands(run.get(entry, SEQUENCE))) {
                    found.values[key] = run.get(entry, VALUE);
                }
            });
        }
        return found;
    }

    /** No entry of this sequence number or a later one has been dropped. */
    long completeSince(CommitAttempt attempt) {
        return listed(attempt, state).stream()
                .mapToLong(Listed::firstSequence)
                .min()
                .orElse(Long.MAX_VALUE);
    }

    /**
     * Stages new values, and drops the files whose newest entry is from before {@code keepSinceMillis}.
     *
     * @param values gives a key's new value, or {@link #ABSENT} to leave it
     */
    void stage(
            CommitAttempt attempt,
            ChangeHistory history,
            Digests keys,
            IntToLongFunction values,
            long nowMillis,
            long keepSinceMillis) {
        List<Listed> kept = new ArrayList<>(listed(attempt, state));
        while (!kept.isEmpty() && (kept.size() >= MAX_FILES || kept.get(0).newestMillis() < keepSinceMillis)) {
            attempt.deleteAfterCommit(kept.remove(0).path());
        }
        long firstSequence = attempt.base().nextSequenceNumber();
        KeyRun run = new KeyRun(scratch, KeyLogFile.WIDTH);
        try {
            for (int key = 0; key < keys.size(); key++) {
                long value = values.applyAsLong(key);
                if (value != ABSENT) {
                    run.add(keys.high(key));
                    run.add(keys.low(key));
                    run.add(value);
                    run.add(firstSequence);
                }
            }
            while (!kept.isEmpty() && joins(kept.get(kept.size() - 1), run)) {
                Listed newest = kept.remove(kept.size() - 1);
                run = merge(attempt, history, newest, run);
                firstSequence = newest.firstSequence();
                attempt.deleteAfterCommit(newest.path());
            }
            if (run.size() > 0) {
                OutputFile file = attempt.newSideFile(state, KeyLogFile.EXTENSION);
                KeyLogFile.write(file, run);
                // One that a slow clock dated would have expired for the other replicas.
                long millis = Math.max(nowMillis, attempt.base().lastUpdatedMillis());
                kept.add(new Listed(file.location(), run.size(), firstSequence, millis));
                loaded.put(file.location(), run);
            }
        } catch (RuntimeException e) {
            run.close();
            throw e;
        }
        attempt.setState(state, kept);
    }

    long sizeBytes() {
        return loaded.values().stream().mapToLong(KeyRun::sizeBytes).sum();
    }

    /** Frees the scratch pages. Files are loaded again when they are needed. */
    @Override
    public void close() {
        keepOnly(List.of());
    }

    private static boolean joins(Listed file, KeyRun run) {
        return file.count() <= 2 * run.size() && file.count() + run.size() <= MAX_MERGED_ENTRIES;
    }

    /** An entry that a newer one hides stays for as long as the table can be rolled back to between the two. */
    private KeyRun merge(CommitAttempt attempt, ChangeHistory history, Listed file, KeyRun newer) {
        long oldestSnapshot = attempt.base().snapshots().stream()
                .mapToLong(Snapshot::sequenceNumber)
                .min()
                .orElse(0);
        KeyRun older = load(attempt, file);
        BitSet kept = new BitSet();
        for (int entry = 0; entry < older.size(); entry++) {
            long hiddenSince = hiddenSince(older, entry, newer);
            kept.set(
                    entry,
                    history.stands(older.get(entry, SEQUENCE))
                            && (hiddenSince > oldestSnapshot || !history.stands(hiddenSince)));
        }
        loaded.remove(file.path());
        return KeyRun.merge(older, entry -> kept.get((int) entry), newer, entry -> true);
    }

    /** The sequence number of the next entry with the same key. A key's entries lie in the order of their commits. */
    private static long hiddenSince(KeyRun older, long entry, KeyRun newer) {
        long high = older.get(entry, KeyRun.HIGH);
        long low = older.get(entry, KeyRun.LOW);
        long next = older.find(high, low, entry + 1);
        if (next >= 0) {
            return older.get(next, SEQUENCE);
        }
        next = newer.find(high, low, 0);
        return next < 0 ? Long.MAX_VALUE : newer.get(next, SEQUENCE);
    }

    static List<Listed> listed(CommitAttempt attempt, String state) {
        return StateProperties.list(attempt.base(), state, Listed.class);
    }

    private void keepOnly(List<Listed> files) {
        Set<String> unlisted = new HashSet<>(loaded.keySet());
        files.forEach(file -> unlisted.remove(file.path()));
        unlisted.forEach(path -> Objects.requireNonNull(loaded.remove(path)).close());
    }

    private KeyRun load(CommitAttempt attempt, Listed file) {
        KeyRun known = loaded.get(file.path());
        if (known != null) {
            return known;
        }
        KeyRun run = new KeyRun(scratch, KeyLogFile.WIDTH);
        String remedy =
                "restore it, or remove its entry from the table property " + FirnTableProperties.STATE_PREFIX + state;
        try {
            KeyLogFile.read(attempt.io().newInputFile(file.path()), file.count(), run::add);
            loaded.put(file.path(), run);
            return run;
        } catch (NotFoundException e) {
            // If a later commit has replaced the file, the committer repeats this attempt.
            throw new NotFoundException(e, "Cannot find key log %s: %s", file.path(), remedy);
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot read key log %s. If verify finds it damaged, %s".formatted(file.path(), remedy), e);
        } finally {
            if (!loaded.containsKey(file.path())) {
                run.close();
            }
        }
    }
}
