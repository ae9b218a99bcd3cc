package dev.firn.storage.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.MetricsModes;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.BinaryUtil;
import org.apache.iceberg.util.UnicodeUtil;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.io.api.Binary;
import org.jspecify.annotations.Nullable;

/** What one file holds in one column, gathered page by page for its manifest entry. */
final class ColumnMetrics {
    static final int MAX_CHARACTER_BYTES = 4;

    private final Leaf leaf;
    private final Statistics<?> statistics;
    private long entries;
    private long nanCount;
    private long storedBytes;
    private boolean unbounded;

    ColumnMetrics(Leaf leaf) {
        this.leaf = leaf;
        this.statistics = Statistics.createStats(leaf.parquetType());
    }

    static Metrics metrics(long rowCount, List<ColumnMetrics> columns) {
        Map<Integer, Type> types = new HashMap<>();
        Metrics metrics = new Metrics(
                rowCount,
                new HashMap<>(),
                new HashMap<>(),
                new HashMap<>(),
                new HashMap<>(),
                new HashMap<>(),
                new HashMap<>(),
                types);
        for (ColumnMetrics column : columns) {
            column.addTo(metrics, types);
        }
        return metrics;
    }

    Leaf leaf() {
        return leaf;
    }

    /** Returns the statistics that the file may show for the page. Its bounds must leave out NaN. */
    Statistics<?> addPage(int pageEntries, int pageNanCount, Statistics<?> page, boolean pageUnbounded) {
        entries += pageEntries;
        nanCount += pageNanCount;
        statistics.mergeStatistics(page);
        unbounded |= pageUnbounded;
        // Parquet allows no NaN as a bound, and bounds without it would hide rows from engines that sort it last.
        // One page without statistics leaves its whole chunk without them.
        return pageNanCount > 0 || omitsBounds()
                ? Statistics.getBuilderForReading(leaf.parquetType()).build()
                : page;
    }

    /**
     * Whether the column's bounds must be left out, as they would mislead a reader. Parquet orders UUIDs as unsigned
     * bytes and Iceberg's Java library as signed numbers, so the library skips a file or row group whose upper bound it
     * sees below the lower one. The bounds of geometry and geography must be bounding boxes, not the least and greatest
     * bytes. And a long value may have no upper bound that is short enough to keep.
     */
    private boolean omitsBounds() {
        return switch (leaf.type().typeId()) {
            case UUID ->
                statistics.hasNonNullValue()
                        && (statistics.getMinBytes()[0] ^ statistics.getMaxBytes()[0]) < 0;
            case GEOMETRY, GEOGRAPHY -> true;
            default -> unbounded;
        };
    }

    void addStoredBytes(long bytes) {
        storedBytes += bytes;
    }

    private void addTo(Metrics metrics, Map<Integer, Type> types) {
        if (leaf.metrics() instanceof MetricsModes.None) {
            return;
        }
        Integer id = leaf.fieldId();
        metrics.columnSizes().put(id, storedBytes);
        if (leaf.repeated()) {
            // Like Iceberg's writer, record no counts or bounds inside a list or map, as scans cannot prune by them.
            return;
        }
        metrics.valueCounts().put(id, entries);
        metrics.nullValueCounts().put(id, statistics.getNumNulls());
        if (leaf.type() instanceof Types.FloatType || leaf.type() instanceof Types.DoubleType) {
            metrics.nanValueCounts().put(id, nanCount);
        }
        if (statistics.hasNonNullValue() && !(leaf.metrics() instanceof MetricsModes.Counts) && !omitsBounds()) {
            types.put(id, leaf.type());
            metrics.lowerBounds().compute(id, (key, absent) -> bound(false));
            metrics.upperBounds().compute(id, (key, absent) -> bound(true));
        }
    }

    /**
     * The lower or upper bound, in Iceberg's single-value serialization. Null for an upper bound if no value of the
     * truncated length is greater than it.
     */
    private @Nullable ByteBuffer bound(boolean upper) {
        Object value = upper ? statistics.genericGetMax() : statistics.genericGetMin();
        if (leaf.type() instanceof Types.DecimalType) {
            BigInteger unscaled = value instanceof Binary bytes
                    ? new BigInteger(bytes.getBytes())
                    : BigInteger.valueOf(((Number) value).longValue());
            return ByteBuffer.wrap(unscaled.toByteArray());
        }
        if (value instanceof Binary bytes
                && leaf.metrics() instanceof MetricsModes.Truncate mode
                && (leaf.type() instanceof Types.StringType || leaf.type() instanceof Types.BinaryType)) {
            return truncate(leaf.type(), bytes.toByteBuffer(), mode.length(), upper);
        }
        return ByteBuffer.wrap(upper ? statistics.getMaxBytes() : statistics.getMinBytes());
    }

    /** A bound of at most this many characters or bytes, or null for an upper bound that has none. */
    static @Nullable ByteBuffer truncate(Type type, ByteBuffer value, int length, boolean upper) {
        if (type instanceof Types.StringType) {
            String text = UTF_8.decode(value).toString();
            return Conversions.toByteBuffer(
                    type,
                    upper ? UnicodeUtil.truncateStringMax(text, length) : UnicodeUtil.truncateStringMin(text, length));
        }
        return upper ? BinaryUtil.truncateBinaryMax(value, length) : BinaryUtil.truncateBinaryMin(value, length);
    }
}
