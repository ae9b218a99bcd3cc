package dev.firn.table.upsert;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.scan.DataFileReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.types.Types;

/** Makes the rows whose last change is a patch. It reads each data file once, and holds a bounded number of bytes. */
final class PatchedRows implements AutoCloseable {
    // Reading one row costs as much as reading its whole page, so rows that are closer than a page are read together.
    private static final int MAX_GAP_ROWS = TableProperties.PARQUET_PAGE_ROW_LIMIT_DEFAULT;

    private static final String OVERSIZED =
            "Cannot patch a row that would take over a quarter of firn.limits.buffer: send the whole record, or raise that limit";

    private final Table table;
    private final Schema schema;
    private final ChangeSet changes;
    private final AppliedChanges applied;
    private final CurrentRows current;
    private final MemoryBudget budget;
    private final long stepBytes;
    private final PartitionCheck partitions;
    private final Consumer<ColumnBatch> action;

    private ReservedBatch merged;
    private boolean hasRefusals;

    /** The action takes each batch of rows, and keeps none. */
    PatchedRows(
            Table table,
            ChangeSet changes,
            AppliedChanges applied,
            CurrentRows current,
            UpsertService service,
            Consumer<ColumnBatch> action) {
        this.table = table;
        this.schema = table.schema();
        this.changes = changes;
        this.applied = applied;
        this.current = current;
        this.budget = service.budget;
        this.partitions = new PartitionCheck(schema, table.spec(), service.limits);
        this.action = action;
        this.stepBytes = OfBudget.UPSERT_STEP.of(budget);
        this.merged = newBatch();
    }

    /** Throws {@link RefusedPatchException} if some of the rows cannot be stored. */
    void mergeAll() {
        Map<LiveFile, List<Integer>> keysByFile = new LinkedHashMap<>();
        applied.lastChanges().filter(applied::isPatch).map(changes::keyOf).forEach(key -> {
            List<RowMerger.Source> sources = changesOf(key);
            if (sources.get(sources.size() - 1).given() == null) {
                add(key, sources);
            } else {
                keysByFile
                        .computeIfAbsent(current.file(baseKey(key)), file -> new ArrayList<>())
                        .add(key);
            }
        });
        keysByFile.forEach(this::patchRowsOf);
        if (hasRefusals) {
            throw new RefusedPatchException();
        }
        flush();
    }

    @Override
    public void close() {
        merged.close();
    }

    /** A key's patches from last to first, then the upsert before them if this commit has one. */
    private List<RowMerger.Source> changesOf(int key) {
        List<RowMerger.Source> sources = new ArrayList<>();
        int change = applied.lastChange(key);
        for (; change != AppliedChanges.BASE && applied.isPatch(change); change = before(change)) {
            sources.add(changes.source(change));
        }
        if (change != AppliedChanges.BASE) {
            sources.add(changes.source(change));
        }
        return sources;
    }

    /** The change whose row a patch applies to. */
    private int before(int patch) {
        return applied.previousChange(applied.originOf(patch));
    }

    /** The key under which the base has the row that this key's patches apply to. It differs if one of them has moved the row. */
    private int baseKey(int key) {
        int baseKey = key;
        for (int change = applied.lastChange(key); change != AppliedChanges.BASE; change = before(change)) {
            baseKey = changes.keyOf(applied.originOf(change));
        }
        return baseKey;
    }

    private int position(int key) {
        return current.position(baseKey(key));
    }

    private void patchRowsOf(LiveFile file, List<Integer> keys) {
        keys.sort(Comparator.comparingInt(this::position));
        int[] kept = keptColumns(keys);
        Schema projection =
                new Schema(Arrays.stream(kept).mapToObj(schema.columns()::get).toList());
        try (DataFileReader.LiveRows rows =
                new DataFileReader(table, projection, budget).open(file.withoutDeletes(table))) {
            int lastOfRange = -1;
            for (int next = 0; next < keys.size(); ) {
                lastOfRange = lastOfRange >= next ? lastOfRange : lastOfRange(keys, next);
                int first = position(keys.get(next));
                rows.seek(first);
                long end = position(keys.get(lastOfRange)) + 1L;
                try (ReservedBatch read =
                        forRowOf(keys.get(next), () -> Objects.requireNonNull(rows.next(end, stepBytes)))) {
                    StructVector old = widen(read, kept);
                    for (; next < keys.size() && position(keys.get(next)) - first < read.rows(); next++) {
                        List<RowMerger.Source> sources = changesOf(keys.get(next));
                        sources.add(new RowMerger.Source(old, position(keys.get(next)) - first, null));
                        add(keys.get(next), sources);
                    }
                }
            }
        }
    }

    /** The last of the keys from this one on whose rows lie close together. */
    private int lastOfRange(List<Integer> keys, int first) {
        int last = first;
        while (last + 1 < keys.size() && position(keys.get(last + 1)) - position(keys.get(last)) <= MAX_GAP_ROWS) {
            last++;
        }
        return last;
    }

    /** The positions of the columns in which these keys' rows may keep a value. */
    private int[] keptColumns(List<Integer> keys) {
        Set<Set<Integer>> patches = Collections.newSetFromMap(new IdentityHashMap<>());
        for (int key : keys) {
            patches.add(Objects.requireNonNull(
                    changes.source(applied.lastChange(key)).given()));
        }
        return IntStream.range(0, schema.columns().size())
                .filter(position -> {
                    Types.NestedField column = schema.columns().get(position);
                    return column.type().isStructType()
                            || RowMerger.isRescuedColumn(column)
                            || !patches.stream().allMatch(given -> given.contains(column.fieldId()));
                })
                .toArray();
    }

    /** The same vectors, in the places that they have in the table's schema. */
    private StructVector widen(ReservedBatch read, int[] positions) {
        StructVector wide = ColumnBatch.empty(schema, read.memory()).root();
        wide.addDense(read.rows());
        for (int i = 0; i < positions.length; i++) {
            wide.replace(positions[i], read.batch().root().field(i));
        }
        return wide;
    }

    private <T> T forRowOf(int key, Supplier<T> work) {
        try {
            return work.get();
        } catch (TooLargeException e) {
            changes.refuse(applied.lastChange(key), OVERSIZED);
            throw new RefusedPatchException();
        }
    }

    private ReservedBatch newBatch() {
        Reservation memory = budget.reserve(OfBudget.PATCHED_ROW.of(budget));
        try {
            return new ReservedBatch(ColumnBatch.empty(schema, memory), memory);
        } catch (RuntimeException e) {
            memory.close();
            throw e;
        }
    }

    private void add(int key, List<RowMerger.Source> sources) {
        int row = forRowOf(key, () -> RowMerger.add(merged.batch(), sources, merged.memory()));
        String fault = partitions.faultOfLast(merged.batch().root());
        if (fault != null) {
            merged.batch().root().truncate(row);
            refusePatchesOf(key, "Cannot patch a row from before the table's partitioning. " + fault);
        }
        if (merged.bytes() > 2 * stepBytes) {
            flush();
        }
    }

    /**
     * Refuses all patches of a key. Their own values were checked when they were decoded, so the fault is in a stored
     * value that none of them replaces.
     */
    private void refusePatchesOf(int key, String reason) {
        hasRefusals = true;
        for (int change = applied.lastChange(key);
                change != AppliedChanges.BASE && applied.isPatch(change);
                change = before(change)) {
            changes.refuse(change, reason);
        }
    }

    private void flush() {
        if (merged.rows() > 0) {
            if (!hasRefusals) {
                action.accept(merged.batch());
            }
            merged.close();
            merged = newBatch();
        }
    }
}
