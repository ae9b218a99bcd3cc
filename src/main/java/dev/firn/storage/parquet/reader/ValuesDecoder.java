package dev.firn.storage.parquet.reader;

import org.apache.parquet.format.Encoding;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/**
 * Reads the values of one page. parquet-java's readers are not used even for rare encodings, as they allocate whatever a
 * page claims to hold.
 */
interface ValuesDecoder {
    /** Puts the next values in the buffer, and returns how many: all if they are numbers, and else at least one. */
    int read(ValueBuffer out, int count);

    static ValuesDecoder of(Encoding encoding, PrimitiveType type, PageBytes in, @Nullable DictionaryPage dictionary) {
        PrimitiveTypeName physical = type.getPrimitiveTypeName();
        boolean integers = physical == PrimitiveTypeName.INT32 || physical == PrimitiveTypeName.INT64;
        boolean arrays = physical == PrimitiveTypeName.BINARY || physical == PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY;
        ValuesDecoder decoder = switch (encoding) {
            case PLAIN -> new PlainDecoder(type, in);
            case PLAIN_DICTIONARY, RLE_DICTIONARY -> dictionary == null ? null : dictionary.decoder(in);
            case RLE -> physical == PrimitiveTypeName.BOOLEAN ? booleans(in) : null;
            case DELTA_BINARY_PACKED -> integers ? new DeltaDecoder(in, physical == PrimitiveTypeName.INT32) : null;
            case DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY ->
                arrays ? new DeltaBytesDecoder(in, encoding == Encoding.DELTA_BYTE_ARRAY) : null;
            case BYTE_STREAM_SPLIT ->
                PlainDecoder.width(type) > 0 ? new PlainDecoder(type, joinStreams(in, PlainDecoder.width(type))) : null;
            default -> null;
        };
        if (decoder == null) {
            throw new InvalidParquetException("a page of %s has the encoding %s".formatted(physical, encoding));
        }
        return decoder;
    }

    private static ValuesDecoder booleans(PageBytes in) {
        RleBitPackingDecoder bits = new RleBitPackingDecoder(in.section(in.readInt()), 1);
        return (out, count) -> {
            bits.read(out.ids, count);
            for (int i = 0; i < count; i++) {
                out.numbers[i] = out.ids[i];
            }
            return count;
        };
    }

    /** The page holds the first byte of every value, then every second byte, and so on. */
    private static PageBytes joinStreams(PageBytes in, int width) {
        int count = in.remaining() / width;
        int start = in.take((long) count * width);
        byte[] plain = new byte[count * width + Long.BYTES];
        for (int i = 0; i < count * width; i++) {
            plain[i % count * width + i / count] = in.array[start + i];
        }
        return new PageBytes(plain, 0, count * width);
    }
}
