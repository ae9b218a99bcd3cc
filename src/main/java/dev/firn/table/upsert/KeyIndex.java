package dev.firn.table.upsert;

import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.scan.DataFileReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.TypeUtil;

/**
 * Finds the rows that hold a key. An entry says only that a data file holds that key at a position, which never becomes
 * false; whether the row is live is for the snapshot to say. So the index is a cache, which is filled in one way: by
 * reading the key columns of each live file that it does not cover yet, Firn's own files included.
 */
final class KeyIndex implements AutoCloseable {
    // After the digest: the file's number with the row's position, and the version if the table has one.
    private static final int ROW = 2;
    private static final int VERSION = 3;

    private static final int MAX_SORTED_ENTRIES = 1 << 18;
    private static final int SORTED_ENTRY_BYTES = Digests.BYTES + 2 * Long.BYTES;
    private static final int STALE_PARTS = 10;

    private final ScratchFile scratch;
    private final UpsertKey key;
    private final MemoryBudget budget;
    // Oldest first, each over twice as large as the next.
    private final List<KeyRun> runs = new ArrayList<>();
    private final Map<LiveFile, Integer> covered = new HashMap<>();
    private int nextNumber;
    // The live files, by their ascending numbers.
    private int[] numbers = {};
    private LiveFile[] files = {};

    /** Takes a row, live or deleted, that holds the key of this index. */
    interface Row {
        void accept(int key, LiveFile file, int position, long version);
    }

    /** Takes a row, live or deleted, with the digest of its key. */
    interface Entry {
        void accept(long high, long low, StoredRow row);
    }

    KeyIndex(ScratchFile scratch, UpsertKey key, MemoryBudget budget) {
        this.scratch = scratch;
        this.key = key;
        this.budget = budget;
    }

    /** How many rows {@link #cover} would have to read. */
    long uncoveredRows(Collection<LiveFile> live) {
        return live.stream()
                .filter(file -> !covered.containsKey(file))
                .mapToLong(file -> file.recordCount())
                .sum();
    }

    /** Covers exactly these files from now on. If this fails, the next call goes on from the last whole file. */
    void cover(Table table, Collection<LiveFile> live) {
        if (nextNumber > Integer.MAX_VALUE - live.size()) {
            close();
        }
        covered.keySet().retainAll(new HashSet<>(live));
        long uncoveredRows = uncoveredRows(live);
        SortedMap<Integer, LiveFile> byNumber = new TreeMap<>();
        int firstNew = nextNumber;
        live.forEach(file -> byNumber.put(Objects.requireNonNullElseGet(covered.get(file), () -> nextNumber++), file));
        numbers = byNumber.keySet().stream().mapToInt(Integer::intValue).toArray();
        files = byNumber.values().toArray(LiveFile[]::new);
        if (nextNumber > firstNew) {
            try (Reservation memory = budget.reserve()) {
                Loader loader = new Loader(table, uncoveredRows, memory);
                byNumber.tailMap(firstNew).forEach(loader::read);
                loader.flush();
            }
        }
        long rows = live.stream().mapToLong(file -> file.recordCount()).sum();
        if (entries() > rows + rows / STALE_PARTS + ScratchFile.PAGE_LONGS) {
            mergeAllRuns();
        }
    }

    /** Finds all rows of the covered files that hold these keys, which are sorted by prefix. */
    void forEachRow(Digests keys, Row action) {
        for (KeyRun run : runs) {
            run.forEachMatch(keys, (index, entry) -> {
                int file = fileOf(run, entry);
                if (file >= 0) {
                    action.accept(index, files[file], (int) run.get(entry, ROW), versionOf(run, entry));
                }
            });
        }
    }

    /** Gives all rows of the covered files, in the order of their keys' prefixes. */
    void forEachEntry(Entry action) {
        mergeAllRuns();
        KeyRun run = runs.get(0);
        for (long entry = 0; entry < run.size(); entry++) {
            action.accept(
                    run.get(entry, KeyRun.HIGH),
                    run.get(entry, KeyRun.LOW),
                    new StoredRow(files[fileOf(run, entry)], (int) run.get(entry, ROW), versionOf(run, entry)));
        }
    }

    long entries() {
        return runs.stream().mapToLong(KeyRun::size).sum();
    }

    long sizeBytes() {
        return runs.stream().mapToLong(KeyRun::sizeBytes).sum();
    }

    /** Empties the index, which may then be filled again. */
    @Override
    public void close() {
        runs.forEach(KeyRun::close);
        runs.clear();
        covered.clear();
        nextNumber = 0;
    }

    private KeyRun newRun() {
        return new KeyRun(scratch, (key.versionId() == null ? ROW : VERSION) + 1);
    }

    /** The place in {@link #files} of an entry's file, or less than 0 if that is gone. */
    private int fileOf(KeyRun run, long entry) {
        return Arrays.binarySearch(numbers, (int) (run.get(entry, ROW) >>> Integer.SIZE));
    }

    private long versionOf(KeyRun run, long entry) {
        return key.versionId() == null ? KeyHasher.NO_VERSION : run.get(entry, VERSION);
    }

    /** Leaves one run, without the entries of files that are gone. */
    private void mergeAllRuns() {
        runs.add(newRun());
        while (runs.size() > 1) {
            mergeLastRuns();
        }
    }

    private void mergeLastRuns() {
        KeyRun newer = runs.remove(runs.size() - 1);
        KeyRun older = runs.remove(runs.size() - 1);
        try {
            runs.add(
                    KeyRun.merge(older, entry -> fileOf(older, entry) >= 0, newer, entry -> fileOf(newer, entry) >= 0));
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    /** Reads the keys of files, and adds them as sorted runs. */
    private final class Loader {
        private final Table table;
        private final long stepBytes = OfBudget.UPSERT_STEP.of(budget);
        private final DataFileReader reader;
        private final KeyHasher hasher;
        private final Digests digests;
        private final long[] rows;
        private final long[] versions;
        private final Map<LiveFile, Integer> read = new HashMap<>();

        Loader(Table table, long rowsToRead, Reservation memory) {
            Schema schema = TypeUtil.select(table.schema(), Set.copyOf(key.keyAndVersionIds()));
            int capacity = (int)
                    Math.max(1, Math.min(rowsToRead, Math.min(MAX_SORTED_ENTRIES, 2 * stepBytes / SORTED_ENTRY_BYTES)));
            memory.grow((long) capacity * SORTED_ENTRY_BYTES);
            this.table = table;
            this.reader = new DataFileReader(table, schema, budget);
            this.hasher = new KeyHasher(schema, key);
            this.digests = new Digests(capacity);
            this.rows = new long[capacity];
            this.versions = new long[capacity];
        }

        void read(int number, LiveFile file) {
            ValidationException.check(
                    file.recordCount() <= Integer.MAX_VALUE,
                    "Cannot index %s, which has over 2^31 rows: rewrite it as smaller files",
                    file.location());
            try (DataFileReader.LiveRows source = reader.open(file.withoutDeletes(table))) {
                while (source.position() < file.recordCount()) {
                    long first = (long) number << Integer.SIZE | source.position();
                    try (ReservedBatch batch = Objects.requireNonNull(source.next(stepBytes))) {
                        add(batch.batch().root(), first);
                    }
                }
            }
            read.put(file, number);
        }

        void flush() {
            KeyRun run = newRun();
            runs.add(run);
            try {
                for (int index : digests.order()) {
                    run.add(digests.high(index));
                    run.add(digests.low(index));
                    run.add(rows[index]);
                    if (key.versionId() != null) {
                        run.add(versions[index]);
                    }
                }
            } catch (RuntimeException | Error e) {
                close();
                throw e;
            }
            digests.clear();
            covered.putAll(read);
            read.clear();
            while (runs.size() > 1
                    && runs.get(runs.size() - 2).size()
                            <= 2 * runs.get(runs.size() - 1).size()) {
                mergeLastRuns();
            }
        }

        private void add(StructVector root, long firstRow) {
            for (int row = 0; row < root.size(); row++) {
                if (digests.size() == rows.length) {
                    flush();
                }
                // A rollback may bring back rows from before the table had its key.
                if (hasher.hash(root, row)) {
                    int index = digests.add(hasher.high(), hasher.low());
                    rows[index] = firstRow + row;
                    versions[index] = hasher.version(root, row);
                }
            }
        }
    }
}
