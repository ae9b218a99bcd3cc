package dev.firn.storage.parquet;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.RepeatedVector;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** One version 1 data page in the making. Turns rows into levels and values, a run of neighbours at a time. */
final class DataPageBuilder {
    private static final int LONG_RUN = 32;

    private final Leaf leaf;
    private final Leaf.Step[] path;
    private final LeafColumns columns;
    private final PageBuffers buffers;
    private final ValuesEncoder values;
    private final int presentLevel;
    private final boolean repeated;
    private int rows;
    private int entries;
    private int nextRepetition;

    DataPageBuilder(Leaf leaf, LeafColumns columns, PageBuffers buffers, @Nullable Dictionary dictionary) {
        this.leaf = leaf;
        this.path = leaf.path().toArray(new Leaf.Step[0]);
        this.columns = columns;
        this.buffers = buffers;
        this.values = ValuesEncoder.of(leaf, buffers, dictionary);
        this.presentLevel = leaf.descriptor().getMaxDefinitionLevel();
        this.repeated = leaf.repeated();
        buffers.definitions.reset(presentLevel);
        buffers.repetitions.reset(leaf.descriptor().getMaxRepetitionLevel());
    }

    int rows() {
        return rows;
    }

    int valueCount() {
        return values.count;
    }

    long valueBytes() {
        return values.plainBytes;
    }

    /** Estimates the page's size without a dictionary or compression, counting one bit for the levels of each entry. */
    long plainBytes() {
        return values.plainBytes + entries / Byte.SIZE;
    }

    /** Adds a range of rows from the batch that {@link LeafColumns#moveTo} was last given. */
    void add(int from, int to) {
        rows += to - from;
        addSlots(0, from, to);
    }

    /** Adds a large row as the page's last. Its values stay in their vector until the page is compressed. */
    void addLarge(int row) {
        values.deferRest();
        add(row, row + 1);
    }

    /** Compresses the page, and counts it in the file's totals. The result is valid until the next page begins. */
    DataPage finish(PageCodec compression, ColumnMetrics totals) throws IOException {
        values.finish();
        if (repeated) {
            buffers.levels.writeWithLength(buffers.repetitions.finish());
        }
        if (presentLevel > 0) {
            buffers.levels.writeWithLength(buffers.definitions.finish());
        }
        return DataPage.of(values, rows, entries, compression, totals);
    }

    private void addSlots(int depth, int from, int to) {
        ColumnVector column = columns.at(depth);
        if (column == null) {
            addNulls(depth, to - from);
            return;
        }
        int first = column.indexFrom(from);
        int end = column.indexFrom(to);
        if (end - first == to - from) {
            addPresent(depth, column, first, end);
        } else if (depth == path.length - 1
                && !repeated
                && path[depth].optional()
                && areMixed(end - first, to - from)) {
            entries = Math.addExact(entries, to - from);
            buffers.definitions.addSlots(column, from, to, path[depth].nullLevel(), presentLevel);
        } else {
            addWithGaps(depth, column, from, to, first, end);
        }
        if (depth == path.length - 1 && first < end) {
            values.add(column, first, end);
        }
    }

    /** Whether neither values nor nulls are so rare that the others form long runs. */
    private static boolean areMixed(int values, int slots) {
        return Math.min(values, slots - values) > slots / LONG_RUN;
    }

    private void addWithGaps(int depth, ColumnVector column, int from, int to, int first, int end) {
        int slot = from;
        int index = first;
        while (index < end) {
            int runSlot = column.slot(index);
            int runEnd = index + 1;
            while (runEnd < end && column.slot(runEnd) - runSlot == runEnd - index) {
                runEnd++;
            }
            addNulls(depth, runSlot - slot);
            addPresent(depth, column, index, runEnd);
            slot = runSlot + runEnd - index;
            index = runEnd;
        }
        addNulls(depth, to - slot);
    }

    private void addPresent(int depth, ColumnVector column, int from, int to) {
        if (depth == path.length - 1) {
            addLevels(depth, presentLevel, to - from);
        } else if (column instanceof RepeatedVector lists) {
            for (int index = from; index < to; index++) {
                if (lists.start(index) == lists.end(index)) {
                    addLevels(depth, path[depth + 1].nullLevel() - 1, 1);
                } else {
                    addSlots(depth + 1, lists.start(index), lists.end(index));
                    nextRepetition = path[depth].repetitionLevel();
                }
            }
        } else {
            addSlots(depth + 1, from, to);
        }
    }

    private void addNulls(int depth, int count) {
        if (count == 0) {
            return;
        }
        if (!path[depth].optional()) {
            // Definition levels cannot express a null in a required field, so readers would take later rows' values for
            // the missing ones.
            throw new IllegalArgumentException("Cannot write null in a required field of " + leaf.descriptor());
        }
        addLevels(depth, path[depth].nullLevel(), count);
    }

    private void addLevels(int depth, int definition, int count) {
        entries = Math.addExact(entries, count);
        buffers.definitions.add(definition, count);
        if (repeated) {
            buffers.repetitions.add(nextRepetition, 1);
            nextRepetition = path[depth].repetitionLevel();
            if (count > 1) {
                buffers.repetitions.add(nextRepetition, count - 1);
            }
        }
    }
}
