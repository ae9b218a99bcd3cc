package dev.firn.storage.parquet.reader;

import org.apache.parquet.io.api.Binary;
import org.apache.parquet.schema.PrimitiveType;

/** Reads values that stand one after another. */
final class PlainDecoder implements ValuesDecoder {
    private static final int INT96_BYTES = 12;

    private final PrimitiveType type;
    private final PageBytes in;
    private int bits;
    private int bitsLeft;

    PlainDecoder(PrimitiveType type, PageBytes in) {
        this.type = type;
        this.in = in;
    }

    /** The bytes that each value takes, or 0 for booleans and for values that have their own length. */
    static int width(PrimitiveType type) {
        return switch (type.getPrimitiveTypeName()) {
            case BOOLEAN, BINARY -> 0;
            case INT32, FLOAT -> Integer.BYTES;
            case INT64, DOUBLE -> Long.BYTES;
            case INT96 -> INT96_BYTES;
            case FIXED_LEN_BYTE_ARRAY -> type.getTypeLength();
        };
    }

    /** Whether the values go into a buffer's ranges, and not its numbers. */
    static boolean isBytes(PrimitiveType type) {
        return type.getPrimitiveTypeName().javaType == Binary.class;
    }

    @Override
    public int read(ValueBuffer out, int count) {
        out.array = in.array;
        switch (type.getPrimitiveTypeName()) {
            case BOOLEAN -> readBooleans(out.numbers, count);
            case INT32, FLOAT -> readInts(out.numbers, count);
            case INT64, DOUBLE -> readLongs(out.numbers, count);
            case BINARY -> readWithLengths(out, count);
            case INT96, FIXED_LEN_BYTE_ARRAY -> readFixed(out, count, width(type));
        }
        return count;
    }

    private void readBooleans(long[] out, int count) {
        for (int i = 0; i < count; i++, bits >>= 1, bitsLeft--) {
            if (bitsLeft == 0) {
                bits = in.readByte();
                bitsLeft = Byte.SIZE;
            }
            out[i] = bits & 1;
        }
    }

    private void readInts(long[] out, int count) {
        int start = in.take((long) count * Integer.BYTES);
        for (int i = 0; i < count; i++) {
            out[i] = PageBytes.intAt(in.array, start + i * Integer.BYTES);
        }
    }

    private void readLongs(long[] out, int count) {
        int start = in.take((long) count * Long.BYTES);
        for (int i = 0; i < count; i++) {
            out[i] = PageBytes.longAt(in.array, start + i * Long.BYTES);
        }
    }

    private void readWithLengths(ValueBuffer out, int count) {
        for (int i = 0; i < count; i++) {
            out.lengths[i] = in.readInt();
            out.starts[i] = in.take(out.lengths[i]);
        }
    }

    private void readFixed(ValueBuffer out, int count, int width) {
        int start = in.take((long) count * width);
        for (int i = 0; i < count; i++) {
            out.starts[i] = start + i * width;
            out.lengths[i] = width;
        }
    }
}
