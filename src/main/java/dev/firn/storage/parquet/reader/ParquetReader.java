package dev.firn.storage.parquet.reader;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.IcebergValues;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.types.Types;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.format.SchemaElement;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/**
 * Reads Parquet files as one schema, in batches whose size in bytes the caller bounds. It holds one page and one
 * dictionary at a time, however wide a file is. One thread at a time may use it and its files.
 */
public final class ParquetReader {
    // Large batches are cut to a multiple of this, the usual number of rows in a page. Each batch then begins with a
    // new page, and no page is decompressed twice.
    private static final int USUAL_PAGE_ROWS = TableProperties.PARQUET_PAGE_ROW_LIMIT_DEFAULT;
    private static final int MAX_BATCH_ROWS = 1 << 20;
    private static final int GUESSED_BYTES_A_VALUE = 16;
    private static final double FILL = 0.85;

    private final Schema schema;
    private final @Nullable NameMapping mapping;
    private final MemoryBudget budget;
    private final PageDecompressor.Buffers buffers = new PageDecompressor.Buffers();
    private final ColumnChunkReader.Scratch scratch = new ColumnChunkReader.Scratch();
    // The last file's plan and row size are kept for the next, as files that are read together mostly share both.
    private List<SchemaElement> plannedFor = List.of();
    private @Nullable ReadPlan lastPlan;
    private double bytesPerRow;

    /** The mapping gives ids to the columns of files that have none. */
    public ParquetReader(Schema schema, @Nullable NameMapping mapping, MemoryBudget budget) {
        this.schema = schema;
        this.mapping = mapping;
        this.budget = budget;
    }

    /**
     * Reads a file's footer.
     *
     * @param constants the values of top-level fields, by id, that hold for all rows if the file lacks the field
     * @throws InvalidParquetException here or later, if the file is damaged or its columns have other types
     */
    public OpenFile open(InputFile file, Map<Integer, ?> constants) {
        return open(file, constants, this::planFor);
    }

    /**
     * Opens a file that belongs to no table, to read its values as they are stored. This reader's schema must have all
     * of the file's fields in the file's order, each with its physical type. Field ids and logical types play no part.
     */
    public OpenFile openAsStored(InputFile file) {
        return open(file, Map.of(), footer -> new ReadPlan(footer.schema(), schema));
    }

    private OpenFile open(InputFile file, Map<Integer, ?> constants, Function<ParquetFooter, ReadPlan> planner) {
        FileInput in = new FileInput(file);
        Reservation memory = budget.reserve();
        try {
            ParquetFooter footer = ParquetFooter.read(in, memory);
            return new OpenFile(in, footer, planner.apply(footer), constants, memory);
        } catch (RuntimeException e) {
            memory.close();
            in.close();
            throw e;
        }
    }

    private ReadPlan planFor(ParquetFooter footer) {
        if (lastPlan == null || !plannedFor.equals(footer.schemaKey())) {
            try {
                lastPlan = new ReadPlan(footer.schema(), schema, mapping);
            } catch (InvalidParquetException e) {
                throw e;
            } catch (RuntimeException e) {
                // Iceberg's schema visitors assume well-formed lists and maps.
                throw new InvalidParquetException("its schema is not valid", e);
            }
            plannedFor = footer.schemaKey();
        }
        return lastPlan;
    }

    /** One file, whose rows can be read in any order. Reading on where the last batch ended is cheapest. */
    public final class OpenFile implements AutoCloseable {
        private final FileInput in;
        private final ParquetFooter footer;
        private final ReadPlan plan;
        private final Map<Integer, ?> constants;
        private final Reservation memory;
        private final PageLoader pages;
        private int group;
        private long groupStart;
        private ColumnChunkReader.@Nullable Bookmark[] bookmarks;

        private OpenFile(
                FileInput in, ParquetFooter footer, ReadPlan plan, Map<Integer, ?> constants, Reservation memory) {
            this.in = in;
            this.footer = footer;
            this.plan = plan;
            this.constants = constants;
            this.memory = memory;
            this.pages = new PageLoader(in, new PageDecompressor(buffers, memory, budget.capacityBytes()));
            this.bookmarks = new ColumnChunkReader.Bookmark[plan.columns.size()];
        }

        public long rows() {
            return footer.rows();
        }

        /** The file's own schema, with the field ids that it has or is given. */
        public MessageType storedSchema() {
            return plan.identified;
        }

        /** Reads all page headers, or as many as it takes to know that the pages expand past this size. */
        public PageSizes pageSizes(long limitBytes) {
            return PageSizes.of(footer, pages, limitBytes);
        }

        /** Whether a variant is spread over typed columns, which this reader cannot put together. */
        public boolean hasShreddedVariant() {
            return plan.hasShreddedVariant;
        }

        /**
         * Reads at least the row at {@code from}, and as many of those up to {@code to} as its row group has and as fit in
         * {@code maxBytes}.
         *
         * @throws TooLargeException if that one row does not fit in the whole budget
         * @throws BudgetFullException if the memory is not free now
         */
        public ReservedBatch read(long from, long to, long maxBytes) {
            RowGroup rows = moveTo(from);
            long available = Math.min(to, groupStart + rows.getNum_rows()) - from;
            double guess = bytesPerRow > 0
                    ? bytesPerRow
                    : (double) GUESSED_BYTES_A_VALUE * plan.columns.size()
                            + (double) rows.getTotal_byte_size() / rows.getNum_rows();
            int count = (int) Math.max(1, Math.min(MAX_BATCH_ROWS, FILL * maxBytes / Math.max(1, guess)));
            while (true) {
                count = count >= available
                        ? (int) available
                        : count > USUAL_PAGE_ROWS ? count - count % USUAL_PAGE_ROWS : count;
                Reservation batchMemory = count == 1 ? budget.reserve() : budget.reserve(maxBytes);
                try {
                    ReservedBatch batch =
                            new ReservedBatch(read(rows, from - groupStart, count, batchMemory), batchMemory);
                    batchMemory.liftBound();
                    bytesPerRow = (double) batch.bytes() / count;
                    return batch;
                } catch (RuntimeException e) {
                    batchMemory.close();
                    if (count == 1 || !(e instanceof TooLargeException)) {
                        throw e;
                    }
                    count /= 2;
                } finally {
                    pages.release();
                    scratch.values.array = ValueBuffer.NO_BYTES;
                }
            }
        }

        @Override
        public void close() {
            memory.close();
            in.close();
        }

        private RowGroup moveTo(long row) {
            int before = group;
            if (row < groupStart) {
                group = 0;
                groupStart = 0;
            }
            while (row >= groupStart + footer.rowGroups().get(group).getNum_rows()) {
                groupStart += footer.rowGroups().get(group++).getNum_rows();
            }
            if (group != before) {
                Arrays.fill(bookmarks, null);
            }
            return footer.rowGroups().get(group);
        }

        private ColumnBatch read(RowGroup rows, long from, int count, Reservation batchMemory) {
            ColumnBatch batch = ColumnBatch.empty(schema, batchMemory);
            batch.root().addDense(count);
            ColumnChunkReader.@Nullable Bookmark[] next = bookmarks.clone();
            for (int i = 0; i < next.length; i++) {
                ColumnPlan column = plan.columns.get(i);
                ColumnChunk chunk = column.column() < rows.getColumnsSize()
                        ? rows.getColumns().get(column.column())
                        : null;
                if (chunk == null || !chunk.isSetMeta_data() || chunk.isSetFile_path()) {
                    throw new InvalidParquetException("a column is missing, encrypted or in another file");
                }
                next[i] = new ColumnChunkReader(pages, chunk.getMeta_data(), column, scratch, batch.root(), from)
                        .read(next[i]);
                pages.release();
            }
            plan.absent.forEach(field -> fill(field, batch.root()));
            bookmarks = next;
            return batch;
        }

        private void fill(ReadPlan.Absent absent, StructVector root) {
            Types.NestedField field = absent.field();
            Object value = absent.parent().isEmpty() && constants.containsKey(field.fieldId())
                    ? constants.get(field.fieldId())
                    : field.initialDefault();
            if (value == null && field.isOptional()) {
                return;
            }
            ColumnVector parent = root;
            for (int position : absent.parent()) {
                parent = SlotAssembler.partOf(parent, position);
            }
            InvalidParquetException.check(value != null || parent.size() == 0, "it lacks a required column");
            for (int slot = 0; slot < parent.size(); slot++) {
                IcebergValues.add(field.type(), ((StructVector) parent).field(absent.position()), slot, value);
            }
        }
    }
}
