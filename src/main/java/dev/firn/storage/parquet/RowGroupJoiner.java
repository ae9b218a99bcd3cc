package dev.firn.storage.parquet;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.reader.StoredChunk;
import dev.firn.storage.parquet.reader.StoredFile;
import dev.firn.storage.parquet.reader.StoredPageDecoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.types.Types;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/**
 * Moves the rows of whole data files into new ones without decoding them. It gathers their row groups as they are stored, and
 * writes several as one: see {@link ChunkJoiner}. It takes only files that Firn's encoder wrote, with the same schema and
 * settings, so it can trust their statistics and knows how large their pages can be.
 */
public final class RowGroupJoiner implements AutoCloseable {
    // A copied page stays as small as it is. Pages under these parts of the table's sizes are worth encoding again.
    private static final int PARTS_OF_PAGE_ROWS = 5;
    private static final int PARTS_OF_PAGE_BYTES = 8;
    // The heap that a page takes beside its bytes: its header and its statistics.
    private static final int PAGE_OVERHEAD_BYTES = 600;
    private static final List<Types.NestedField> LINEAGE =
            List.of(MetadataColumns.ROW_ID, MetadataColumns.LAST_UPDATED_SEQUENCE_NUMBER);

    private final RollingFileWriter writer;
    private final FileLayout layout;
    private final @Nullable MessageType withoutLineage;
    private final WriteSettings settings;
    private final MemoryBudget budget;
    private final long maxBytes;
    private final StoredPageDecoder decoder = new StoredPageDecoder();
    private final List<StoredRowGroup> held = new ArrayList<>();

    /**
     * Prepares to write with a writer of this schema, which may end with the row lineage columns.
     *
     * @param maxBytes about the most that it holds of the budget
     */
    public RowGroupJoiner(
            RollingFileWriter writer, Schema schema, WriteSettings settings, MemoryBudget budget, long maxBytes) {
        this.writer = writer;
        this.layout = FileLayout.of(schema, settings.metricsProperties());
        this.settings = settings;
        this.budget = budget;
        this.maxBytes = maxBytes;
        MessageType all = layout.message();
        this.withoutLineage = schema.columns().containsAll(LINEAGE)
                ? new MessageType(all.getName(), all.getFields().subList(0, all.getFieldCount() - LINEAGE.size()))
                : null;
    }

    /** Whether the manifest entry leaves it possible that {@link #open} takes the file. */
    public static boolean mayTake(DataFile file, WriteSettings settings) {
        return file.format() == FileFormat.PARQUET
                && settings.bloomFilters().isEmpty()
                && (file.recordCount() >= settings.pageRows() / PARTS_OF_PAGE_ROWS
                        || file.fileSizeInBytes() >= settings.pageBytes() / PARTS_OF_PAGE_BYTES);
    }

    /**
     * Reads a file's footer. It is empty if the file must be decoded.
     *
     * @throws InvalidParquetException here or later, if the file is damaged
     */
    public Optional<Input> open(DataFile file, FileIO io) {
        StoredFile stored = new StoredFile(io.newInputFile(file.location(), file.fileSizeInBytes()), budget);
        Optional<Input> input = Optional.empty();
        try {
            if (stored.footer().rows() == file.recordCount()
                    && stored.footer().property(WriteSettings.PAGES_KEY).equals(Optional.of(settings.pageFormat()))) {
                input = Optional.of(new Input(file, stored)).filter(Input::isCopyable);
            }
            return input;
        } finally {
            if (input.isEmpty()) {
                stored.close();
            }
        }
    }

    /** Writes the row groups that it holds, and so frees their memory. */
    public void flush() {
        if (!held.isEmpty()) {
            writer.join(held, decoder);
        }
        close();
    }

    /** Frees its memory without writing. */
    @Override
    public void close() {
        held.forEach(group -> group.memory().close());
        held.clear();
    }

    /** A file whose pages can be copied. */
    public final class Input implements AutoCloseable {
        private final DataFile file;
        private final StoredFile stored;
        private final MessageType schema;
        private final boolean inheritsLineage;
        private List<StoredFile.Extent> rowGroups = List.of();
        private int next;
        private long nextRow;

        private Input(DataFile file, StoredFile stored) {
            this.file = file;
            this.stored = stored;
            this.schema = stored.footer().schema();
            this.inheritsLineage =
                    schema.equals(withoutLineage) && file.firstRowId() != null && file.dataSequenceNumber() != null;
        }

        public boolean hasNext() {
            return next < rowGroups.size();
        }

        /** Writes what the joiner holds if the next row group would not fit in with it. */
        public void makeRoom() {
            List<StoredFile.Extent> joined = Stream.concat(
                            held.stream().map(StoredRowGroup::extent), Stream.of(rowGroups.get(next)))
                    .toList();
            // Room is left so that the result, which may be a little larger than its parts, can be copied in its turn.
            if (!fit(joined, maxBytes / 4 * 3)
                    || sum(joined, StoredFile.Extent::pages) > WriteSettings.MAX_PAGES_A_WRITE) {
                flush();
            }
        }

        /** Adds the next row group to those that the joiner holds. If memory is short, it may be called again. */
        public void loadNext() {
            StoredFile.Extent extent = rowGroups.get(next);
            Reservation memory = budget.reserve();
            try {
                memory.grow(workingBytes(extent));
                List<StoredChunk> chunks = new ArrayList<>(stored.load(next, schema.getColumns(), decoder, memory));
                if (inheritsLineage) {
                    List<Leaf> lineage = layout.leaves()
                            .subList(chunks.size(), layout.leaves().size());
                    chunks.add(LineageChunks.of(
                            lineage.get(0), extent.rows(), file.firstRowId() + nextRow, 1, settings, memory));
                    chunks.add(LineageChunks.of(
                            lineage.get(1), extent.rows(), file.dataSequenceNumber(), 0, settings, memory));
                }
                held.add(new StoredRowGroup(extent, chunks, memory));
            } catch (RuntimeException e) {
                memory.close();
                throw e;
            }
            next++;
            nextRow += extent.rows();
        }

        @Override
        public void close() {
            stored.close();
        }

        private boolean isCopyable() {
            if (!(inheritsLineage || schema.equals(layout.message()))
                    || !stored.hasOnlyCopyablePages(
                            schema.getColumns(), settings.compression().codec())) {
                return false;
            }
            rowGroups = stored.rowGroups();
            return !rowGroups.isEmpty()
                    && (withoutLineage == null || inheritsLineage || hasLineageInEachRow())
                    && rowGroups.stream().allMatch(group -> fit(List.of(group), maxBytes))
                    && (file.recordCount()
                                    >= sum(rowGroups, StoredFile.Extent::fewestPages)
                                            * (settings.pageRows() / PARTS_OF_PAGE_ROWS)
                            || sum(rowGroups, StoredFile.Extent::rawBytes)
                                    >= sum(rowGroups, StoredFile.Extent::pages)
                                            * (settings.pageBytes() / PARTS_OF_PAGE_BYTES));
        }

        private boolean hasLineageInEachRow() {
            return IntStream.range(
                            layout.leaves().size() - LINEAGE.size(),
                            layout.leaves().size())
                    .allMatch(stored::hasNoNulls);
        }
    }

    private boolean fit(List<StoredFile.Extent> groups, long heapBytes) {
        return sum(groups, group -> group.storedBytes() + workingBytes(group)) <= heapBytes
                && sum(groups, StoredFile.Extent::plainBytes)
                        <= Math.min(settings.rowGroupBytes(), settings.fileBytes());
    }

    /** A column's pages of ids wait in memory until its dictionary is complete. */
    private static long workingBytes(StoredFile.Extent group) {
        return Integer.BYTES * group.mostEntries() + PAGE_OVERHEAD_BYTES * group.pages();
    }

    private static long sum(List<StoredFile.Extent> groups, ToLongFunction<StoredFile.Extent> measure) {
        return groups.stream().mapToLong(measure).sum();
    }
}
