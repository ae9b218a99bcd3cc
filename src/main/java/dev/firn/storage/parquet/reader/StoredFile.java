package dev.firn.storage.parquet.reader;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.io.InputFile;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.PageEncodingStats;
import org.apache.parquet.format.PageType;
import org.apache.parquet.format.RowGroup;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;

/** A file whose row groups are loaded as they are stored, so that their pages can be copied. */
public final class StoredFile implements AutoCloseable {
    /** The key under which a footer lists the {@link Extent#plainBytes} of its row groups, with commas between them. */
    public static final String PLAIN_BYTES_KEY = "firn.plain-bytes";

    private static final int MAX_SHORT_VALUE_BYTES = 16;

    private final FileInput in;
    private final Reservation memory;
    private final ParquetFooter footer;

    /**
     * What the footer says of a row group.
     *
     * @param rawBytes before compression
     * @param plainBytes before encoding too, and so about what a reader makes of it
     * @param mostEntries the values and nulls of the column that has most
     * @param pages the data pages of all columns
     * @param fewestPages those of the column that has fewest
     */
    public record Extent(
            long rows,
            long storedBytes,
            long rawBytes,
            long plainBytes,
            long mostEntries,
            long pages,
            long fewestPages) {}

    /** Reads the footer. Here and later, a damaged file gives an {@link InvalidParquetException}. */
    public StoredFile(InputFile file, MemoryBudget budget) {
        this.in = new FileInput(file);
        this.memory = budget.reserve();
        try {
            this.footer = ParquetFooter.read(in, memory);
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    public ParquetFooter footer() {
        return footer;
    }

    /**
     * Whether each column has version 1 pages in this codec, and statistics for them. A flat column of short values may lack
     * the statistics, as they can be worked out again in little memory. Firn omits them for NaN and for most UUIDs.
     */
    public boolean hasOnlyCopyablePages(List<ColumnDescriptor> columns, CompressionCodecName codec) {
        return footer.rowGroups().stream()
                .allMatch(group -> group.getNum_rows() > 0
                        && group.getColumnsSize() == columns.size()
                        && IntStream.range(0, columns.size())
                                .allMatch(i -> isCopyable(group.getColumns().get(i), columns.get(i), codec)));
    }

    /** Whether the footer shows that this column has a value in each row. */
    public boolean hasNoNulls(int column) {
        return footer.rowGroups().stream()
                .map(group -> group.getColumns().get(column))
                .allMatch(chunk -> StoredChunkReader.hasStatistics(chunk)
                        && chunk.getMeta_data().getStatistics().getNull_count() == 0);
    }

    /** Only for a file that {@link #hasOnlyCopyablePages}. It is empty unless the footer has the plain size of each. */
    public List<Extent> rowGroups() {
        List<Long> plainBytes = Stream.of(
                        footer.property(PLAIN_BYTES_KEY).orElse("").split(","))
                .filter(size -> size.matches("[0-9]{1,15}"))
                .map(Long::valueOf)
                .toList();
        return plainBytes.size() != footer.rowGroups().size()
                ? List.of()
                : IntStream.range(0, plainBytes.size())
                        .mapToObj(i -> extentOf(footer.rowGroups().get(i), plainBytes.get(i)))
                        .toList();
    }

    /** Loads all columns of a row group, and charges for their pages. */
    public List<StoredChunk> load(
            int rowGroup, List<ColumnDescriptor> columns, StoredPageDecoder decoder, Reservation pages) {
        RowGroup group = footer.rowGroups().get(rowGroup);
        List<StoredChunkReader> readers = IntStream.range(0, columns.size())
                .mapToObj(i -> new StoredChunkReader(
                        in, group.getColumns().get(i), columns.get(i).getPrimitiveType()))
                .toList();
        List<StoredChunk> chunks = readers.stream()
                .map(reader -> reader.read(group.getNum_rows(), pages))
                .toList();
        for (int i = 0; i < chunks.size(); i++) {
            decoder.checkDictionary(chunks.get(i), columns.get(i));
        }
        return chunks;
    }

    @Override
    public void close() {
        memory.close();
        in.close();
    }

    private static boolean isCopyable(ColumnChunk chunk, ColumnDescriptor column, CompressionCodecName codec) {
        int width = PlainDecoder.width(column.getPrimitiveType());
        return chunk.isSetMeta_data()
                && chunk.isSetOffset_index_offset()
                && chunk.getMeta_data().getCodec() == codec.getParquetCompressionCodec()
                && chunk.getMeta_data().isSetEncoding_stats()
                && chunk.getMeta_data().getEncoding_stats().stream().allMatch(StoredFile::isCopyable)
                && (StoredChunkReader.hasStatistics(chunk)
                        || (column.getMaxRepetitionLevel() == 0 && width > 0 && width <= MAX_SHORT_VALUE_BYTES));
    }

    private static boolean isCopyable(PageEncodingStats pages) {
        return pages.getPage_type() != PageType.DATA_PAGE_V2
                && (pages.getEncoding() == org.apache.parquet.format.Encoding.PLAIN
                        || pages.getEncoding() == org.apache.parquet.format.Encoding.PLAIN_DICTIONARY);
    }

    private static Extent extentOf(RowGroup group, long plainBytes) {
        List<ColumnMetaData> chunks =
                group.getColumns().stream().map(ColumnChunk::getMeta_data).toList();
        LongSummaryStatistics pages =
                chunks.stream().mapToLong(StoredFile::dataPages).summaryStatistics();
        return new Extent(
                group.getNum_rows(),
                chunks.stream()
                        .mapToLong(ColumnMetaData::getTotal_compressed_size)
                        .sum(),
                group.getTotal_byte_size(),
                plainBytes,
                chunks.stream().mapToLong(ColumnMetaData::getNum_values).max().orElse(0),
                pages.getSum(),
                pages.getMin());
    }

    private static long dataPages(ColumnMetaData chunk) {
        return chunk.getEncoding_stats().stream()
                .filter(pages -> pages.getPage_type() == PageType.DATA_PAGE)
                .mapToLong(PageEncodingStats::getCount)
                .sum();
    }
}
