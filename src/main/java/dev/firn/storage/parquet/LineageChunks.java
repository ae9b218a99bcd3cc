package dev.firn.storage.parquet;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.reader.StoredChunk;
import dev.firn.storage.parquet.reader.StoredPage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.parquet.format.DataPageHeader;
import org.apache.parquet.format.Encoding;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.PageType;

/** Makes the row lineage columns for a row group whose rows have inherited theirs from their file. */
final class LineageChunks {
    private LineageChunks() {}

    /** A top-level, optional column of longs that begin at {@code first} and rise by {@code step}. */
    static StoredChunk of(Leaf leaf, long rows, long first, int step, WriteSettings settings, Reservation memory) {
        int pageRows = (int) Math.max(1, Math.min(settings.pageRows(), settings.pageBytes() / Long.BYTES));
        List<StoredPage> pages = new ArrayList<>();
        try (PageBuffers buffers = PageBuffers.take()) {
            for (long row = 0; row < rows; row += pageRows) {
                LongVector values = (LongVector) ColumnVector.of(leaf.type(), MemoryBudget.unlimited());
                for (int i = 0; i < Math.min(pageRows, rows - row); i++) {
                    values.add(i, first + step * (row + i));
                }
                pages.add(stored(encode(leaf, values, settings, buffers), memory));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new StoredChunk(settings.compression().codec().getParquetCompressionCodec(), null, pages);
    }

    private static DataPage encode(Leaf leaf, LongVector values, WriteSettings settings, PageBuffers buffers)
            throws IOException {
        ValuesEncoder encoder = ValuesEncoder.of(leaf, buffers, null);
        buffers.definitions.reset(1);
        buffers.definitions.add(1, values.size());
        buffers.levels.writeWithLength(buffers.definitions.finish());
        encoder.add(values, 0, values.size());
        return DataPage.of(encoder, values.size(), values.size(), settings.compression(), new ColumnMetrics(leaf));
    }

    private static StoredPage stored(DataPage page, Reservation memory) {
        int length = page.bytes().size();
        memory.grow(length);
        PageHeader header = new PageHeader(PageType.DATA_PAGE, page.rawBytes(), length)
                .setData_page_header(new DataPageHeader(page.entries(), Encoding.PLAIN, Encoding.RLE, Encoding.RLE));
        return new StoredPage(header, Arrays.copyOf(page.bytes().array(), length), page.rows(), page.statistics());
    }
}
