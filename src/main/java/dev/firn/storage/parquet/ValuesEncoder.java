package dev.firn.storage.parquet;

import dev.firn.model.vector.ColumnVector;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.parquet.column.statistics.Statistics;
import org.jspecify.annotations.Nullable;

/**
 * Encodes the values of one page, which leaves out nulls, and finds their bounds as it goes. The page is the buffer of levels,
 * the page buffer, and any {@linkplain #deferRest deferred} values.
 */
abstract sealed class ValuesEncoder implements PageContent permits NumberEncoder, BinaryValuesEncoder {
    final PageBuffers buffers;
    final @Nullable Dictionary dictionary;
    int count;
    int nanCount;
    /** Whether {@link #bound} found no upper bound that is short enough to keep. */
    boolean unbounded;
    /** What the values take, or would take, in PLAIN encoding. */
    long plainBytes;

    private boolean defers;
    private @Nullable ColumnVector deferred;
    private int deferredFrom;
    private int deferredTo;
    private long deferredBytes;

    ValuesEncoder(PageBuffers buffers, @Nullable Dictionary dictionary) {
        this.buffers = buffers;
        this.dictionary = dictionary;
        buffers.levels.clear();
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

    /** Writes those values in PLAIN encoding, without holding many of them at once. */
    abstract void writePlain(ColumnVector column, int from, int to, OutputStream target) throws IOException;

    /** Leaves all further values in their vector until the page is compressed. They must be neighbours in it. */
    final void deferRest() {
        defers = true;
    }

    /** Returns whether these values, of this PLAIN size, are deferred. If not, the caller puts them in the page buffer. */
    final boolean tryDefer(ColumnVector column, int from, int to, long bytes) {
        if (defers) {
            deferredFrom = deferred == null ? from : deferredFrom;
            deferred = column;
            deferredTo = to;
            deferredBytes += bytes;
        }
        return defers;
    }

    @Override
    public final int size() {
        return Math.toIntExact(deferredBytes + buffers.levels.size() + buffers.page.size());
    }

    @Override
    public final void writeTo(OutputStream target) throws IOException {
        buffers.levels.writeTo(target);
        buffers.page.writeTo(target);
        if (deferred != null) {
            writePlain(deferred, deferredFrom, deferredTo, target);
        }
    }

    /** Widens the statistics to hold every value but NaN. */
    abstract void bound(Statistics<?> statistics);

    /** Completes the values section in the page buffer. */
    final void finish() {
        if (dictionary != null) {
            buffers.writeIds(count);
        }
    }
}
