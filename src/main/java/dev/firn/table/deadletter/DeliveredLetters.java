package dev.firn.table.deadletter;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.scan.DataFileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.LongPredicate;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a dead-letter table at one moment, by id. Files and rows may be in any order, as any engine may compact
 * them. A file's ids are read first, to find the rows that are wanted. One thread at a time may use this.
 */
final class DeliveredLetters {
    private static final long BATCH_BYTES = 128 << 10;

    /**
     * A data file, with bounds on its ids. {@code position} and {@code passedId} remember the last search in it: no row before
     * that position has an id above that id.
     */
    private static final class LetterFile {
        final FileScanTask task;
        final long firstId;
        final long lastId;
        long position;
        long passedId;

        LetterFile(FileScanTask task, int idField) {
            this.task = task;
            this.firstId = bound(task.file().lowerBounds(), idField, 0);
            this.lastId = bound(task.file().upperBounds(), idField, Long.MAX_VALUE);
        }

        private static long bound(@Nullable Map<Integer, ByteBuffer> bounds, int field, long fallback) {
            return bounds == null || !bounds.containsKey(field)
                    ? fallback
                    : Conversions.<Long>fromByteBuffer(Types.LongType.get(), bounds.get(field));
        }
    }

    private final Table table;
    private final List<LetterFile> files = new ArrayList<>();

    /** Lists the files that may have ids in this range. */
    DeliveredLetters(Table table, Expression ids) {
        this.table = table;
        int idField = table.schema().findField(DeadLetterSchema.ID).fieldId();
        try (CloseableIterable<FileScanTask> tasks = table.newScan()
                .filter(ids)
                .includeColumnStats(List.of(DeadLetterSchema.ID))
                .planWith(ThreadPools.SAME_THREAD)
                .planFiles()) {
            tasks.forEach(task -> files.add(new LetterFile(task, idField)));
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot list the files of " + table.name(), e);
        }
        files.sort(Comparator.comparingLong(file -> file.firstId));
    }

    boolean isEmpty() {
        return files.isEmpty();
    }

    /** How many letters have an id up to this one. A file is read only if its metrics do not tell. */
    long countThrough(long id, MemoryBudget budget) {
        return files.stream()
                .mapToLong(file -> file.lastId <= id && file.task.deletes().isEmpty()
                        ? file.task.file().recordCount()
                        : ids(file, LetterChoice.through(id).test(), budget).getCount())
                .sum();
    }

    long count(LetterChoice choice, MemoryBudget budget) {
        return files.stream()
                .mapToLong(file -> ids(file, choice.test(), budget).getCount())
                .sum();
    }

    /** The lowest id among the rows that pass the test, or {@link Long#MAX_VALUE}. */
    long lowestId(BiPredicate<ColumnBatch, Integer> test, MemoryBudget budget) {
        long lowest = Long.MAX_VALUE;
        for (LetterFile file : files) {
            if (file.firstId < lowest) {
                lowest = Math.min(lowest, ids(file, test, budget).getMin());
            }
        }
        return lowest;
    }

    /** Sums up the ids of the file's rows that pass a test of their id and commit. */
    private LongSummaryStatistics ids(LetterFile file, BiPredicate<ColumnBatch, Integer> test, MemoryBudget budget) {
        LongSummaryStatistics ids = new LongSummaryStatistics();
        forEachRow(
                table,
                file.task,
                table.schema().select(DeadLetterSchema.ID, DeadLetterSchema.COMMIT),
                budget,
                (batch, row) -> {
                    if (test.test(batch, row)) {
                        ids.accept(DeadLetterSchema.id(batch, row));
                    }
                });
        return ids;
    }

    /** Adds the letters of the page's range. */
    void fill(DeadLetterPage page, MemoryBudget budget) {
        DataFileReader reader = new DataFileReader(table, DeadLetterSchema.project(table.schema()), budget);
        for (LetterFile file : files) {
            if (page.hasAll(file.firstId, file.lastId)) {
                continue;
            }
            try (DataFileReader.LiveRows rows = reader.open(file.task)) {
                rows.seek(advancePast(file, page.after(), budget));
                forEachBatch(rows, batch -> {
                    for (int row = 0; row < batch.rows(); row++) {
                        long id = DeadLetterSchema.id(batch, row);
                        if (page.wants(id)) {
                            page.add(DeadLetterSchema.read(batch, row), DeadLetterSchema.contextId(batch, row));
                        }
                    }
                    return !page.hasAll(file.firstId, file.lastId);
                });
            }
        }
        page.resolveContexts(id -> contextOf(id, budget));
    }

    /** The lowest id above this one that a file may hold, going by the files' bounds. Empty if there is no later letter. */
    Optional<Long> firstIdAbove(long id) {
        return files.stream()
                .filter(file -> file.lastId > id)
                .map(file -> Math.max(file.firstId, id + 1))
                .findFirst();
    }

    @Nullable
    String contextOf(long id, MemoryBudget budget) {
        DataFileReader reader =
                new DataFileReader(table, table.schema().select(DeadLetterSchema.ID, DeadLetterSchema.CONTEXT), budget);
        List<String> found = new ArrayList<>();
        for (LetterFile file : files) {
            if (found.isEmpty() && file.firstId <= id && id <= file.lastId) {
                try (DataFileReader.LiveRows rows = reader.open(file.task)) {
                    rows.seek(positionPast(file, id - 1, budget));
                    forEachBatch(rows, batch -> {
                        for (int row = 0; row < batch.rows(); row++) {
                            if (DeadLetterSchema.id(batch, row) == id) {
                                Optional.ofNullable(DeadLetterSchema.context(batch, row))
                                        .ifPresent(found::add);
                            }
                        }
                        return found.isEmpty();
                    });
                }
            }
        }
        return found.isEmpty() ? null : found.get(0);
    }

    /** As {@link #positionPast}, but remembers the result for the next search, so that a replay reads a file's ids only once. */
    private long advancePast(LetterFile file, long id, MemoryBudget budget) {
        file.position = positionPast(file, id, budget);
        file.passedId = id;
        return file.position;
    }

    /** A position in the file from which to read to find all ids above this one. No row before it has such an id. */
    private long positionPast(LetterFile file, long id, MemoryBudget budget) {
        return id < file.firstId
                ? 0
                : firstPosition(table, file.task, id >= file.passedId ? file.position : 0, other -> other > id, budget);
    }

    /** The position of the first row, from {@code from} on, whose id passes the test. Deleted rows can make it an earlier one. */
    static long firstPosition(Table table, FileScanTask task, long from, LongPredicate test, MemoryBudget budget) {
        try (DataFileReader.LiveRows rows =
                new DataFileReader(table, table.schema().select(DeadLetterSchema.ID), budget).open(task)) {
            rows.seek(from);
            while (true) {
                long start = rows.position();
                try (ReservedBatch ids = rows.next(BATCH_BYTES)) {
                    if (ids == null) {
                        return start;
                    }
                    for (int row = 0; row < ids.rows(); row++) {
                        if (test.test(DeadLetterSchema.id(ids.batch(), row))) {
                            return start + row;
                        }
                    }
                }
            }
        }
    }

    /** Reads these columns of a file's live rows. */
    static void forEachRow(
            Table table, FileScanTask task, Schema columns, MemoryBudget budget, ObjIntConsumer<ColumnBatch> action) {
        try (DataFileReader.LiveRows rows = new DataFileReader(table, columns, budget).open(task)) {
            forEachBatch(rows, batch -> {
                IntStream.range(0, batch.rows()).forEach(row -> action.accept(batch, row));
                return true;
            });
        }
    }

    /** Reads on for as long as {@code each} returns true. */
    static void forEachBatch(DataFileReader.LiveRows rows, Predicate<ColumnBatch> each) {
        boolean more = true;
        while (more) {
            try (ReservedBatch next = rows.next(BATCH_BYTES)) {
                more = next != null && each.test(next.batch());
            }
        }
    }
}
