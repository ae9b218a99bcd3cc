package dev.firn.storage.parquet.reader;

import dev.firn.runtime.memory.HeapRegions;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnIndex;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.OffsetIndex;
import org.apache.parquet.format.PageEncodingStats;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageLocation;
import org.apache.parquet.format.PageType;
import org.apache.parquet.schema.PrimitiveType;
import org.jspecify.annotations.Nullable;

/** Loads the pages of one column chunk without decompressing them, and gives each its rows and statistics from the indexes. */
final class StoredChunkReader {
    private final FileInput in;
    private final ColumnMetaData chunk;
    private final PrimitiveType type;
    private final List<PageLocation> locations;
    private final @Nullable ColumnIndex index;

    /** Reads the indexes. They lie together at the end of the file, so those of all columns are best read before any page. */
    StoredChunkReader(FileInput in, ColumnChunk column, PrimitiveType type) {
        this.in = in;
        this.chunk = column.getMeta_data();
        this.type = type;
        in.seek(column.getOffset_index_offset());
        this.locations = ThriftStructs.read(
                        new OffsetIndex(), in, Math.min(column.getOffset_index_length(), in.length()))
                .getPage_locations();
        if (hasStatistics(column)) {
            in.seek(column.getColumn_index_offset());
            this.index =
                    ThriftStructs.read(new ColumnIndex(), in, Math.min(column.getColumn_index_length(), in.length()));
            InvalidParquetException.check(
                    IntStream.of(
                                    index.getNull_pagesSize(),
                                    index.getNull_countsSize(),
                                    index.getMin_valuesSize(),
                                    index.getMax_valuesSize())
                            .allMatch(size -> size == locations.size()),
                    "the indexes of a column differ in their pages");
        } else {
            this.index = null;
        }
    }

    static boolean hasStatistics(ColumnChunk column) {
        ColumnMetaData chunk = column.getMeta_data();
        return column.isSetColumn_index_offset()
                && chunk.isSetStatistics()
                && chunk.getStatistics().isSetNull_count()
                && (chunk.getStatistics().getNull_count() == chunk.getNum_values()
                        || (chunk.getStatistics().isSetMin_value()
                                && chunk.getStatistics().isSetMax_value()));
    }

    /** Checks each page's checksum. Headers have none, so all that they say is compared with the footer. */
    StoredChunk read(long rows, Reservation memory) {
        long offset = ColumnChunkReader.firstPage(chunk);
        long end = offset + chunk.getTotal_compressed_size();
        long rawBytes = 0;
        StoredPage dictionary = null;
        List<StoredPage> pages = new ArrayList<>();
        for (; offset < end; offset = in.position()) {
            PageHeader header = PageLoader.header(in, offset, end - offset);
            rawBytes += in.position() - offset + header.getUncompressed_page_size();
            byte[] bytes = readContent(header, end, memory);
            if (header.isSetDictionary_page_header() && dictionary == null && pages.isEmpty()) {
                dictionary = new StoredPage(header, bytes, 0, null);
                continue;
            }
            int page = pages.size();
            InvalidParquetException.check(
                    header.isSetData_page_header()
                            && page < locations.size()
                            && locations.get(page).getOffset() == offset,
                    "a page is not where its index says");
            long pageRows =
                    (page + 1 < locations.size() ? locations.get(page + 1).getFirst_row_index() : rows)
                            - locations.get(page).getFirst_row_index();
            InvalidParquetException.check(
                    pageRows > 0 && pageRows <= ColumnChunkReader.entriesOf(header),
                    "a page has not the rows that its index says");
            pages.add(new StoredPage(header, bytes, (int) pageRows, index == null ? null : statisticsOf(index, page)));
        }
        InvalidParquetException.check(
                pages.stream().mapToLong(StoredPage::entries).sum() == chunk.getNum_values()
                        && pages.stream().mapToLong(StoredPage::rows).sum() == rows
                        && rawBytes == chunk.getTotal_uncompressed_size()
                        && pages.stream().filter(StoredPage::usesDictionary).count() == pagesOfIds()
                        && (dictionary != null || pagesOfIds() == 0)
                        && (index == null
                                || index.getNull_counts().stream()
                                                .mapToLong(Long::longValue)
                                                .sum()
                                        == chunk.getStatistics().getNull_count()),
                "the pages of a column are not as its footer says");
        return new StoredChunk(chunk.getCodec(), dictionary, pages);
    }

    private long pagesOfIds() {
        return chunk.getEncoding_stats().stream()
                .filter(pages -> pages.getPage_type() == PageType.DATA_PAGE
                        && pages.getEncoding() != org.apache.parquet.format.Encoding.PLAIN)
                .mapToLong(PageEncodingStats::getCount)
                .sum();
    }

    private byte[] readContent(PageHeader header, long end, Reservation memory) {
        int length = header.getCompressed_page_size();
        InvalidParquetException.check(length <= end - in.position(), "a page does not fit in its column");
        memory.grow(HeapRegions.arrayBytes(length, memory));
        byte[] bytes = new byte[length];
        for (int at = 0; at < length; ) {
            at += in.read(bytes, at, length - at);
        }
        CRC32 checksum = new CRC32();
        checksum.update(bytes);
        InvalidParquetException.check(
                header.isSetCrc() && (int) checksum.getValue() == header.getCrc(), "a page fails its checksum");
        return bytes;
    }

    /** The index truncates long bounds. Narrowed to those of the chunk, the pages' bounds add up to exactly these again. */
    private Statistics<?> statisticsOf(ColumnIndex pages, int page) {
        Statistics<?> statistics = Statistics.createStats(type);
        if (!pages.getNull_pages().get(page)) {
            try {
                Statistics<?> own = bounded(
                        ByteBuffers.toByteArray(pages.getMin_values().get(page)),
                        ByteBuffers.toByteArray(pages.getMax_values().get(page)));
                Statistics<?> all = bounded(
                        chunk.getStatistics().getMin_value(),
                        chunk.getStatistics().getMax_value());
                Comparator<Object> order = type.comparator();
                statistics = bounded(
                        (order.compare(own.genericGetMin(), all.genericGetMin()) > 0 ? own : all).getMinBytes(),
                        (order.compare(own.genericGetMax(), all.genericGetMax()) < 0 ? own : all).getMaxBytes());
            } catch (RuntimeException e) {
                throw new InvalidParquetException("a bound is no value of its column", e);
            }
        }
        statistics.incrementNumNulls(pages.getNull_counts().get(page));
        return statistics;
    }

    @SuppressWarnings("deprecation") // The builder that replaces this method would widen bounds at zero.
    private Statistics<?> bounded(byte[] min, byte[] max) {
        Statistics<?> statistics = Statistics.createStats(type);
        statistics.setMinMaxFromBytes(min, max);
        return statistics;
    }
}
