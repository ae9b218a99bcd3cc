package dev.firn.storage.parquet;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.iceberg.MetricsModes;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.parquet.bytes.BytesUtils;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.io.api.Binary;
import org.jspecify.annotations.Nullable;

/** Encodes one page of strings, binary values, UUIDs or decimals of more than 18 digits. */
final class BinaryValuesEncoder extends ValuesEncoder {
    private static final int MAX_BOUND_BYTES = 256;
    private static final int MAX_FULL_BOUND_BYTES = 4096;
    private static final int ID_BITS_A_WORD = Integer.numberOfTrailingZeros(Long.SIZE);

    private final Leaf leaf;
    private final boolean withLength;
    private final long signFlip;
    private final Bound min = new Bound();
    private final Bound max = new Bound();
    // One bit for each dictionary id whose value is already within the bounds.
    private long[] bounded = new long[0];
    private boolean empty = true;

    BinaryValuesEncoder(Leaf leaf, PageBuffers buffers, @Nullable Dictionary dictionary) {
        super(buffers, dictionary);
        this.leaf = leaf;
        this.withLength = leaf.bytesPerValue() > 0;
        // Decimals sort as signed numbers, and all else as unsigned bytes.
        this.signFlip = leaf.type().typeId() == Type.TypeID.DECIMAL ? 0 : Long.MIN_VALUE;
    }

    @Override
    void add(ColumnVector column, int from, int to) {
        BytesVector values = (BytesVector) column;
        long length = values.start(to) - values.start(from) + (withLength ? (long) Integer.BYTES * (to - from) : 0);
        if (dictionary != null) {
            addIds(dictionary, values, from, to);
        } else if (tryDefer(column, from, to, length)) {
            for (int i = from; i < to; i++) {
                include(values.data(), values.start(i), values.end(i));
            }
        } else {
            buffers.page.reserve(Math.toIntExact(length));
            addPlain(values, from, to);
        }
        count += to - from;
        plainBytes += length;
    }

    @Override
    void writePlain(ColumnVector column, int from, int to, OutputStream target) throws IOException {
        BytesVector values = (BytesVector) column;
        OutputStream buffered = new BufferedOutputStream(target);
        for (int i = from; i < to; i++) {
            int length = values.end(i) - values.start(i);
            if (withLength) {
                BytesUtils.writeIntLittleEndian(buffered, length);
            }
            buffered.write(values.data(), values.start(i), length);
        }
        buffered.flush();
    }

    @Override
    void bound(Statistics<?> statistics) {
        if (!empty) {
            ByteBuffer upper = copy(max, true);
            unbounded = upper == null;
            for (ByteBuffer bound : Arrays.asList(copy(min, false), upper)) {
                if (bound != null) {
                    statistics.updateStats(Binary.fromConstantByteArray(ByteBuffers.toByteArray(bound)));
                }
            }
        }
    }

    /**
     * Copies a bound, and truncates it if it is long, as the footer keeps bounds long after their batch is gone.
     * Returns null for an upper bound if no value of the truncated length is greater than it.
     */
    private @Nullable ByteBuffer copy(Bound bound, boolean upper) {
        int limit = leaf.metrics() instanceof MetricsModes.Full ? MAX_FULL_BOUND_BYTES : MAX_BOUND_BYTES;
        ByteBuffer value = ByteBuffer.wrap(Arrays.copyOfRange(
                bound.data, bound.start, withLength ? Math.min(bound.end, bound.start + limit + 1) : bound.end));
        if (!withLength || value.remaining() <= limit) {
            return value;
        }
        boolean text = leaf.type().typeId() == Type.TypeID.STRING;
        return ColumnMetrics.truncate(
                leaf.type(), value, text ? limit / ColumnMetrics.MAX_CHARACTER_BYTES : limit, upper);
    }

    private void addPlain(BytesVector values, int from, int to) {
        ByteBuilder page = buffers.page;
        byte[] data = values.data();
        int start = values.start(from);
        for (int i = from; i < to; i++) {
            int end = values.end(i);
            if (withLength) {
                page.writeInt(end - start);
            }
            page.write(data, start, end - start);
            include(data, start, end);
            start = end;
        }
    }

    private void addIds(Dictionary known, BytesVector values, int from, int to) {
        int[] ids = buffers.ids(count + to - from);
        int words = (known.size() + to - from) / Long.SIZE + 1;
        if (words > bounded.length) {
            bounded = Arrays.copyOf(bounded, 2 * words);
        }
        known.idsOf(values, from, to, withLength, ids, count);
        // Whether a value is new to the page cannot be predicted, so the new ones are listed without a branch.
        int[] fresh = buffers.indexes(to - from);
        int freshCount = 0;
        for (int i = from; i < to; i++) {
            int id = ids[count + i - from];
            long word = bounded[id >>> ID_BITS_A_WORD];
            bounded[id >>> ID_BITS_A_WORD] = word | 1L << id;
            fresh[freshCount] = i;
            freshCount += (int) (~word >>> id) & 1;
        }
        for (int i = 0; i < freshCount; i++) {
            include(values.data(), values.start(fresh[i]), values.end(fresh[i]));
        }
    }

    private void include(byte[] data, int start, int end) {
        long prefix = Long.reverseBytes(ByteBuilder.prefixAt(data, start, end - start)) ^ signFlip;
        if (empty || min.compareTo(prefix, data, start, end) > 0) {
            min.set(prefix, data, start, end);
        }
        if (empty || max.compareTo(prefix, data, start, end) < 0) {
            max.set(prefix, data, start, end);
        }
        empty = false;
    }

    /** A value where it lies in its batch, with its first eight bytes as a number that settles most comparisons. */
    private static final class Bound {
        private long prefix;
        private byte[] data = {};
        private int start;
        private int end;

        void set(long newPrefix, byte[] newData, int newStart, int newEnd) {
            prefix = newPrefix;
            data = newData;
            start = newStart;
            end = newEnd;
        }

        int compareTo(long otherPrefix, byte[] other, int otherStart, int otherEnd) {
            return prefix != otherPrefix
                    ? Long.compare(prefix, otherPrefix)
                    : Arrays.compareUnsigned(data, start, end, other, otherStart, otherEnd);
        }
    }
}
