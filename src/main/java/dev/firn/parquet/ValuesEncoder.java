package dev.firn.parquet;

import dev.firn.vector.ColumnVector;
import org.apache.parquet.column.statistics.Statistics;
import org.jspecify.annotations.Nullable;

/** Encodes the values of one page, which leaves out nulls, and finds their bounds as it goes. */
abstract sealed class ValuesEncoder permits NumberEncoder, BinaryValuesEncoder {
    final PageBuffers buffers;
    final @Nullable Dictionary dictionary;
    int count;
    int nanCount;
    /** Whether {@link #bound} found no upper bound that is short enough to keep. */
    boolean unbounded;
    /** What the values take, or would take, in PLAIN encoding. */
    long plainBytes;

    ValuesEncoder(PageBuffers buffers, @Nullable Dictionary dictionary) {
        this.buffers = buffers;
        this.dictionary = dictionary;
        buffers.page.clear();
    }

    static ValuesEncoder of(Leaf leaf, PageBuffers buffers, @Nullable Dictionary dictionary) {
        return switch (leaf.parquetType().getPrimitiveTypeName()) {
            case BINARY, FIXED_LEN_BYTE_ARRAY -> new BinaryValuesEncoder(leaf, buffers, dictionary);
            default -> new NumberEncoder(leaf, buffers, dictionary);
        };
    }

    /** Adds the column's values from one index up to another. */
    abstract void add(ColumnVector column, int from, int to);

    /** Widens the statistics to hold every value but NaN. */
    abstract void bound(Statistics<?> statistics);

    /** Completes the values section in the page buffer. */
    final void finish() {
        if (dictionary != null) {
            buffers.page.write(buffers.encodedIds.reset(Math.max(0, dictionary.size() - 1)));
            buffers.encodedIds.addAll(buffers.ids(count), count);
            ByteBuilder ids = buffers.encodedIds.finish();
            buffers.page.write(ids.array(), 0, ids.size());
        }
    }
}
