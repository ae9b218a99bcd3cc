package dev.firn.storage.parquet;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import java.io.IOException;
import java.io.OutputStream;
import org.apache.parquet.column.statistics.Statistics;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/** Encodes one page of booleans, integers or floating-point numbers. */
final class NumberEncoder extends ValuesEncoder {
    private static final int VALUES_A_WRITE = 8192;

    private final PrimitiveTypeName type;
    private final int width;
    // For floats and doubles, min and max hold integers that sort as the numbers do: see the method ordered.
    private long min = Long.MAX_VALUE;
    private long max = Long.MIN_VALUE;

    NumberEncoder(Leaf leaf, PageBuffers buffers, @Nullable Dictionary dictionary) {
        super(buffers, dictionary);
        this.type = leaf.parquetType().getPrimitiveTypeName();
        this.width = leaf.bytesPerValue();
    }

    @Override
    void add(ColumnVector column, int from, int to) {
        long[] values = ((LongVector) column).values();
        switch (type) {
            case DOUBLE ->
                boundFloats(values, from, to, Long.MAX_VALUE, Double.doubleToRawLongBits(Double.POSITIVE_INFINITY));
            case FLOAT ->
                boundFloats(values, from, to, Integer.MAX_VALUE, Float.floatToRawIntBits(Float.POSITIVE_INFINITY));
            default -> boundIntegers(values, from, to);
        }
        if (dictionary != null) {
            int[] ids = buffers.ids(count + to - from);
            for (int i = from; i < to; i++) {
                ids[count + i - from] = dictionary.idOf(values, i, width);
            }
        } else if (type == PrimitiveTypeName.BOOLEAN) {
            packBooleans(values, from, to);
        } else if (!tryDefer(column, from, to, (long) (to - from) * width)) {
            buffers.page.writeNumbers(values, from, to, width);
        }
        count += to - from;
        plainBytes += (long) (to - from) * width;
    }

    @Override
    void writePlain(ColumnVector column, int from, int to, OutputStream target) throws IOException {
        ByteBuilder part = new ByteBuilder();
        for (int start = from; start < to; start += VALUES_A_WRITE) {
            part.clear();
            part.writeNumbers(((LongVector) column).values(), start, Math.min(to, start + VALUES_A_WRITE), width);
            part.writeTo(target);
        }
    }

    @Override
    void bound(Statistics<?> statistics) {
        if (count > nanCount) {
            include(statistics, min);
            include(statistics, max);
        }
    }

    private void include(Statistics<?> statistics, long bound) {
        switch (type) {
            case BOOLEAN -> statistics.updateStats(bound != 0);
            case INT32 -> statistics.updateStats((int) bound);
            case FLOAT -> statistics.updateStats(Float.intBitsToFloat((int) ordered(bound, Integer.MAX_VALUE)));
            case DOUBLE -> statistics.updateStats(Double.longBitsToDouble(ordered(bound, Long.MAX_VALUE)));
            default -> statistics.updateStats(bound);
        }
    }

    private void boundIntegers(long[] values, int from, int to) {
        long least = min;
        long most = max;
        for (int i = from; i < to; i++) {
            least = Math.min(least, values[i]);
            most = Math.max(most, values[i]);
        }
        min = least;
        max = most;
    }

    private void boundFloats(long[] values, int from, int to, long magnitude, long infinity) {
        for (int i = from; i < to; i++) {
            if ((values[i] & magnitude) > infinity) {
                nanCount++;
            } else {
                long value = ordered(values[i], magnitude);
                min = Math.min(min, value);
                max = Math.max(max, value);
            }
        }
    }

    /** Maps floating-point bits to an integer that sorts as the number does, with -0.0 before 0.0, and back. */
    private static long ordered(long bits, long magnitude) {
        return bits ^ ((bits >> (Long.SIZE - 1)) & magnitude);
    }

    private void packBooleans(long[] values, int from, int to) {
        ByteBuilder page = buffers.page;
        for (int i = from, bit = count; i < to; i++, bit++) {
            if (bit % Byte.SIZE == 0) {
                page.write(0);
            }
            page.array()[bit / Byte.SIZE] |= (byte) (values[i] << (bit % Byte.SIZE));
        }
    }
}
