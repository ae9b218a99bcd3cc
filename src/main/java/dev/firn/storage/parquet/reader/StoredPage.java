package dev.firn.storage.parquet.reader;

import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.format.PageHeader;
import org.jspecify.annotations.Nullable;

/**
 * A version 1 data page or a dictionary, still compressed.
 *
 * @param rows those that begin in it
 * @param statistics null if its file has none for it. If there are any, the page holds no NaN
 */
@SuppressWarnings("ArrayRecordComponent") // Pages are too large to copy, and are never compared.
public record StoredPage(
        PageHeader header, byte[] bytes, int rows, @Nullable Statistics<?> statistics) {
    /** Its values and nulls. */
    public int entries() {
        return ColumnChunkReader.entriesOf(header);
    }

    /** Its size before compression. */
    public int rawBytes() {
        return header.getUncompressed_page_size();
    }

    public boolean usesDictionary() {
        return header.getData_page_header().getEncoding() != org.apache.parquet.format.Encoding.PLAIN;
    }
}
