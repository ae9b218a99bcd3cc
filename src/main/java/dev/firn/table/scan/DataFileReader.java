package dev.firn.table.scan;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.PartitionUtil;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table's data files as one schema, which may be a projection and may have the row lineage columns. All that it
 * holds is charged to the memory budget. One thread at a time may use it and its files.
 *
 * <p>Its methods throw {@link UnreadableFileException} for a damaged file, {@link TooLargeException} for a row that does
 * not fit in the whole budget, and {@link BudgetFullException} if memory is short now, after which the call may be repeated.
 */
public final class DataFileReader {
    private final Table table;
    private final Schema schema;
    private final MemoryBudget budget;
    private final CurrentSchemaOpener opener;

    public DataFileReader(Table table, Schema schema, MemoryBudget budget) {
        this.table = table;
        this.schema = schema;
        this.budget = budget;
        this.opener = new CurrentSchemaOpener(table, schema, budget);
    }

    /** Opens a whole file, and loads its deletes. */
    public LiveRows open(FileScanTask task) {
        Reservation memory = budget.reserve();
        try {
            BitSet deleted = DeletedRows.of(table, task, task.deletes(), budget, memory);
            return new LiveRows(task.file(), opener.open(task.file(), constantsOf(task)), deleted, memory);
        } catch (RuntimeException e) {
            memory.close();
            throw e;
        }
    }

    /** What a file's entry says of all its rows: its lineage, and the partition's columns, which an imported file may lack. */
    static Map<Integer, ?> constantsOf(FileScanTask task) {
        Map<Integer, Object> constants = new HashMap<>(PartitionUtil.constantsMap(task));
        // Iceberg's library gives the file's sequence number here, and its specification the data's.
        constants.replace(
                MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER.fieldId(),
                task.file().dataSequenceNumber());
        // A partition column within a struct is read from the file, as a constant could not tell whether that struct is
        // null.
        constants
                .keySet()
                .removeIf(id ->
                        task.spec().schema().asStruct().field(id) == null && !MetadataColumns.isMetadataColumn(id));
        return constants;
    }

    /** The rows of one file that are not deleted. */
    public final class LiveRows implements AutoCloseable {
        private final DataFile file;
        private final RowSource rows;
        private final BitSet deleted;
        private final Reservation memory;
        private long position;

        private LiveRows(DataFile file, RowSource rows, BitSet deleted, Reservation memory) {
            this.file = file;
            this.rows = rows;
            this.deleted = deleted;
            this.memory = memory;
        }

        /** The position in the file from which {@link #next} reads. */
        public long position() {
            return position;
        }

        public void seek(long newPosition) {
            position = newPosition;
        }

        /** The position after the last row before this one that is not deleted, or 0. */
        public long endOfLiveRows(long before) {
            return before > deleted.length() ? before : deleted.previousClearBit((int) before - 1) + 1L;
        }

        /** The next rows of the file, as {@link #next(long, long)} gives them. */
        public @Nullable ReservedBatch next(long maxBytes) {
            return next(file.recordCount(), maxBytes);
        }

        /**
         * The next rows before a position, or null if there are none. They take at most {@code maxBytes}, unless they are
         * one row, and for a moment twice that if some are deleted.
         */
        public @Nullable ReservedBatch next(long end, long maxBytes) {
            long from = position < deleted.length() ? deleted.nextClearBit((int) position) : position;
            if (from >= end) {
                position = Math.max(position, end);
                return null;
            }
            ReservedBatch stored = rows.read(from, end, maxBytes);
            try {
                inheritLineage(stored, from);
                ReservedBatch live = withoutDeleted(stored, from);
                position = from + stored.rows();
                return live;
            } catch (RuntimeException e) {
                stored.close();
                throw e;
            }
        }

        @Override
        public void close() {
            memory.close();
            rows.close();
        }

        /** A row that has no id or sequence number of its own takes them from its place in the file. */
        private void inheritLineage(ReservedBatch stored, long from) {
            if (file.firstRowId() != null) {
                inherit(stored, MetadataColumns.ROW_ID, file.firstRowId() + from, 1);
                inherit(stored, MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER, file.dataSequenceNumber(), 0);
            }
        }

        private void inherit(ReservedBatch stored, Types.NestedField field, @Nullable Long first, int step) {
            Types.NestedField wanted = schema.asStruct().field(field.fieldId());
            if (wanted == null || first == null) {
                return;
            }
            int column = schema.columns().indexOf(wanted);
            LongVector own = (LongVector) stored.batch().root().field(column);
            if (own.size() < stored.rows()) {
                LongVector all = (LongVector) ColumnVector.of(field.type(), stored.memory());
                for (int row = 0; row < stored.rows(); row++) {
                    int index = own.indexOf(row);
                    all.add(row, index < 0 ? first + (long) step * row : own.values()[index]);
                }
                stored.batch().root().replace(column, all);
            }
        }

        private ReservedBatch withoutDeleted(ReservedBatch stored, long first) {
            int firstDeleted = first < deleted.length() ? deleted.nextSetBit((int) first) : -1;
            if (firstDeleted < 0 || firstDeleted >= first + stored.rows()) {
                return stored;
            }
            Reservation liveMemory = budget.reserve();
            try {
                ColumnBatch live = ColumnBatch.empty(schema, liveMemory);
                int end = (int) first + stored.rows();
                for (int from = (int) first; from < end; from = deleted.nextClearBit(from)) {
                    int to = deleted.nextSetBit(from) < 0 ? end : Math.min(end, deleted.nextSetBit(from));
                    live.addRows(stored.batch(), from - (int) first, to - (int) first);
                    from = to;
                }
                stored.close();
                return new ReservedBatch(live, liveMemory);
            } catch (RuntimeException e) {
                liveMemory.close();
                throw e;
            }
        }
    }
}
