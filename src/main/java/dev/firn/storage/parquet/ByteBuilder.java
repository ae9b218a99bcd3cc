package dev.firn.storage.parquet;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.parquet.bytes.BytesInput;

/** A little-endian buffer that starts empty and grows with its content. */
final class ByteBuilder extends OutputStream implements PageContent {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int MAX_ARRAY_LENGTH = Integer.MAX_VALUE - 8;
    private static final int MIN_GROWTH = 64;

    private byte[] array = new byte[0];
    private int size;

    /** Holds these bytes themselves. */
    static ByteBuilder of(byte[] content) {
        ByteBuilder builder = new ByteBuilder();
        builder.array = content;
        builder.size = content.length;
        return builder;
    }

    /** Up to eight bytes as a little-endian number. */
    static long prefixAt(byte[] source, int offset, int length) {
        if (offset <= source.length - Long.BYTES) {
            long word = (long) LONG.get(source, offset);
            return length >= Long.BYTES ? word : word & ((1L << (length * Byte.SIZE)) - 1);
        }
        long word = 0;
        for (int i = 0; i < length; i++) {
            word |= (source[offset + i] & 0xFFL) << (i * Byte.SIZE);
        }
        return word;
    }

    byte[] array() {
        return array;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public void writeTo(OutputStream target) throws IOException {
        target.write(array, 0, size);
    }

    void clear() {
        size = 0;
    }

    ByteBuilder copy() {
        ByteBuilder copy = new ByteBuilder();
        copy.write(array, 0, size);
        return copy;
    }

    BytesInput asInput() {
        return BytesInput.from(array, 0, size);
    }

    /** Makes room for this many more bytes. */
    void reserve(int more) {
        if (more > array.length - size) {
            grow(more);
        }
    }

    // Apart from reserve, so that C2 finds that small enough to inline.
    private void grow(int more) {
        int doubled = (int) Math.min(MAX_ARRAY_LENGTH, 2L * array.length);
        array = Arrays.copyOf(array, Math.max(doubled, Math.addExact(size, more + MIN_GROWTH)));
    }

    @Override
    public void write(int value) {
        reserve(1);
        array[size++] = (byte) value;
    }

    @Override
    public void write(byte[] source, int offset, int length) {
        reserve(length);
        System.arraycopy(source, offset, array, size, length);
        size += length;
    }

    void writeInt(int value) {
        reserve(Integer.BYTES);
        INT.set(array, size, value);
        size += Integer.BYTES;
    }

    /** Writes each number as four or as eight bytes. */
    void writeNumbers(long[] values, int from, int to, int width) {
        reserve(Math.multiplyExact(to - from, width));
        byte[] target = array;
        int start = size;
        if (width == Long.BYTES) {
            for (int i = 0; i < to - from; i++) {
                LONG.set(target, start + i * Long.BYTES, values[from + i]);
            }
        } else {
            for (int i = 0; i < to - from; i++) {
                INT.set(target, start + i * Integer.BYTES, (int) values[from + i]);
            }
        }
        size += (to - from) * width;
    }

    void writeWithLength(ByteBuilder section) {
        writeInt(section.size);
        write(section.array, 0, section.size);
    }
}
