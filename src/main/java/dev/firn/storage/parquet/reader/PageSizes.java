package dev.firn.storage.parquet.reader;

import org.apache.parquet.format.ColumnChunk;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.PageHeader;
import org.apache.parquet.format.RowGroup;

/**
 * The work and the memory that reading a file takes, according to its page headers. The footer has sizes too, but
 * nothing makes the pages keep to those.
 *
 * @param expandedBytes all pages after decompression, with at least one byte for each value or null
 * @param bufferBytes the most that the reader's page buffers hold
 */
public record PageSizes(long expandedBytes, long bufferBytes) {
    // A buffer may have grown to twice its page, and one encoding makes a copy.
    private static final int COPIES_OF_A_PAGE = 2;

    static PageSizes of(ParquetFooter footer, PageLoader pages, long limitBytes) {
        long expanded = 0;
        long largestData = 0;
        long largestDictionary = 0;
        long largestStored = 0;
        for (RowGroup group : footer.rowGroups()) {
            for (ColumnChunk column : group.getColumns()) {
                InvalidParquetException.check(column.isSetMeta_data(), "a column is encrypted");
                ColumnMetaData chunk = column.getMeta_data();
                long offset = ColumnChunkReader.firstPage(chunk);
                long entries = 0;
                while (group.getNum_rows() > 0 && entries < chunk.getNum_values() && expanded <= limitBytes) {
                    PageHeader header = pages.header(offset);
                    long end = pages.endOf(header);
                    int count = ColumnChunkReader.entriesOf(header);
                    int bytes = header.getUncompressed_page_size();
                    expanded += Math.max(end - offset, Math.max(bytes, count));
                    if (header.isSetDictionary_page_header()) {
                        largestDictionary = Math.max(largestDictionary, bytes);
                    } else {
                        largestData = Math.max(largestData, bytes);
                    }
                    largestStored = Math.max(largestStored, header.getCompressed_page_size());
                    entries += count;
                    offset = end;
                }
            }
        }
        return new PageSizes(expanded, COPIES_OF_A_PAGE * largestData + largestDictionary + largestStored);
    }
}
