package dev.firn.table.upsert;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.SideFileList;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntToLongFunction;
import java.util.function.LongPredicate;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.OutputFile;

/**
 * A stored map from keys to numbers, for what must be known of a key apart from its row. It lies in a {@link
 * SideFileList}, and the newest entry of a key counts. A commit writes at most one file. To be searched, the files are
 * loaded into scratch pages.
 */
final class KeyLog implements AutoCloseable {
    /** The value of a key that the log does not have. */
    static final long ABSENT = KeyHasher.NO_VERSION;

    private static final int VALUE = 2;
    private static final int SEQUENCE = 3;
    static final int MAX_MERGED_ENTRIES = 1 << 20;
    private static final int MAX_FILES = 100;

    /** One file in the stored list. */
    record Listed(String path, long count, long firstSequence, long newestMillis) implements SideFileList.Entry {}

    /** Takes entries. */
    interface Sink {
        void add(long high, long low, long value);
    }

    /** The entries that count in an attempt's base. They can be read until the log is staged or closed. */
    record Entries(List<KeyRun> oldestFirst, LongPredicate counts) {
        boolean isEmpty() {
            return oldestFirst.isEmpty();
        }
    }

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

    /** The file that one commit adds, while it is put together in scratch pages. */
    private final class NewFile implements Sink, AutoCloseable {
        private final CommitAttempt attempt;
        private final ChangeHistory history;
        private KeyRun run = new KeyRun(scratch, KeyLogFile.WIDTH);
        private long firstSequence;

        NewFile(CommitAttempt attempt, ChangeHistory history) {
            this.attempt = attempt;
            this.history = history;
            this.firstSequence = attempt.base().nextSequenceNumber();
        }

        /** Keys are added in the order of their prefixes, and before any merge. */
        @Override
        public void add(long high, long low, long value) {
            run.add(high);
            run.add(low);
            run.add(value);
            run.add(firstSequence);
        }

        long size() {
            return run.size();
        }

        /**
         * Merges an older file in. An entry that a newer one of its key has replaced is kept while the table has a
         * snapshot from before that, as a rollback would make it count again.
         */
        boolean merge(Listed file) {
            long oldestSnapshot = attempt.base().snapshots().stream()
                    .mapToLong(Snapshot::sequenceNumber)
                    .min()
                    .orElse(0);
            KeyRun older = load(attempt, file);
            BitSet kept = new BitSet();
            for (int entry = 0; entry < older.size(); entry++) {
                long hiddenSince = hiddenSince(older, entry, run);
                kept.set(
                        entry,
                        history.stands(older.get(entry, SEQUENCE))
                                && (hiddenSince > oldestSnapshot || !history.stands(hiddenSince)));
            }
            loaded.remove(file.path());
            run = KeyRun.merge(older, entry -> kept.get((int) entry), run, entry -> true);
            firstSequence = file.firstSequence();
            return true;
        }

        /** Writes the file, and keeps its entries loaded. */
        Listed write(long nowMillis) {
            OutputFile file = list.newFile(attempt);
            KeyLogFile.write(file, run);
            // If this replica's clock is slow, the others would otherwise drop the file too early.
            long millis = Math.max(nowMillis, attempt.base().lastUpdatedMillis());
            loaded.put(file.location(), run);
            return new Listed(file.location(), run.size(), firstSequence, millis);
        }

        @Override
        public void close() {
            if (!loaded.containsValue(run)) {
                run.close();
            }
        }
    }

    private final SideFileList<Listed> list;
    private final ScratchFile scratch;
    private final Map<String, KeyRun> loaded = new HashMap<>();

    KeyLog(String state, ScratchFile scratch) {
        this.list = new SideFileList<>(state, Listed.class, KeyLogFile.EXTENSION);
        this.scratch = scratch;
    }

    /** The entries for these keys. {@code values} gives a key's new value, or {@link #ABSENT} to leave it. */
    static Consumer<Sink> entriesOf(Digests keys, IntToLongFunction values) {
        return file -> {
            for (int key = 0; key < keys.size(); key++) {
                long value = values.applyAsLong(key);
                if (value != ABSENT) {
                    file.add(keys.high(key), keys.low(key), value);
                }
            }
        };
    }

    /** Loads the files of the attempt's base. {@code counts} tests the sequence number of an entry's commit. */
    Entries open(CommitAttempt attempt, LongPredicate counts) {
        List<Listed> files = list.of(attempt.base());
        keepOnly(files);
        return new Entries(files.stream().map(file -> load(attempt, file)).toList(), counts);
    }

    /** The value of each of these keys, which are sorted by prefix, in the attempt's base. */
    Values lookUp(CommitAttempt attempt, LongPredicate counts, Digests keys) {
        Entries entries = open(attempt, counts);
        Values found = new Values(entries.isEmpty() ? 0 : keys.size());
        for (KeyRun run : entries.oldestFirst) {
            run.forEachMatch(keys, (key, entry) -> {
                if (counts.test(run.get(entry, SEQUENCE))) {
                    found.values[key] = run.get(entry, VALUE);
                }
            });
        }
        return found;
    }

    /** No entry of this sequence number or a later one has been dropped. */
    long completeSince(CommitAttempt attempt) {
        return list.of(attempt.base()).stream()
                .mapToLong(Listed::firstSequence)
                .min()
                .orElse(Long.MAX_VALUE);
    }

    /**
     * Stages new values, and drops the files whose newest entry is from before {@code keepSinceMillis}.
     *
     * @param entries adds the new entries, in the order of their prefixes
     */
    void stage(
            CommitAttempt attempt,
            ChangeHistory history,
            Consumer<Sink> entries,
            long nowMillis,
            long keepSinceMillis) {
        List<Listed> kept = list.of(attempt.base());
        while (!kept.isEmpty() && (kept.size() >= MAX_FILES || kept.get(0).newestMillis() < keepSinceMillis)) {
            kept.remove(0);
        }
        try (NewFile next = new NewFile(attempt, history)) {
            entries.accept(next);
            SideFileList.mergeNewest(kept, next::size, MAX_MERGED_ENTRIES, next::merge);
            if (next.size() > 0) {
                kept.add(next.write(nowMillis));
            }
        }
        list.stage(attempt, kept);
    }

    long sizeBytes() {
        return loaded.values().stream().mapToLong(KeyRun::sizeBytes).sum();
    }

    /** Frees the scratch pages. Files are loaded again when they are needed. */
    @Override
    public void close() {
        keepOnly(List.of());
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
        String remedy = "restore it, or remove its entry from the table property " + list.property();
        try {
            KeyLogFile.read(attempt.io().newInputFile(file.path()), file.count(), run::add);
            loaded.put(file.path(), run);
            return run;
        } catch (NotFoundException e) {
            // Another writer may have replaced the file meanwhile. The committer checks that, and then repeats this
            // attempt.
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
