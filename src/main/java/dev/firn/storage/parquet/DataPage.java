package dev.firn.storage.parquet;

import java.io.IOException;
import org.apache.parquet.column.statistics.Statistics;

/**
 * A version 1 data page that is ready for its file.
 *
 * @param entries values and nulls
 */
record DataPage(
        int rows, int entries, int rawBytes, ByteBuilder bytes, Statistics<?> statistics, boolean usesDictionary) {
    /**
     * Compresses the finished values with their levels, and counts them in the file's totals. The
     * result is valid until the next page begins.
     */
    static DataPage of(ValuesEncoder values, int rows, int entries, PageCodec compression, ColumnMetrics totals)
            throws IOException {
        Statistics<?> statistics = Statistics.createStats(totals.leaf().parquetType());
        values.bound(statistics);
        statistics.incrementNumNulls(entries - values.count);
        return new DataPage(
                rows,
                entries,
                values.size(),
                compression.compress(values, values.buffers.compressed),
                totals.addPage(entries, values.nanCount, statistics, values.unbounded),
                values.dictionary != null);
    }

    /** Returns the page with bytes of its own, which stay valid when the next page overwrites the shared buffers. */
    DataPage detached() {
        return rawBytes > PageCodec.MAX_SCRATCH_BYTES
                ? this
                : new DataPage(rows, entries, rawBytes, bytes.copy(), statistics, usesDictionary);
    }
}
