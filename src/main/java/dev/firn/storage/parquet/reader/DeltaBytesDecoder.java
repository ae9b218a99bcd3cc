package dev.firn.storage.parquet.reader;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads DELTA_LENGTH_BYTE_ARRAY, and DELTA_BYTE_ARRAY, in which each value also has a prefix of the one before. */
final class DeltaBytesDecoder implements ValuesDecoder {
    private final PageBytes in;
    private final @Nullable DeltaDecoder prefixes;
    private final DeltaDecoder lengths;
    // The previous value. It cannot outgrow the page, as no value is longer than all of the page's suffixes together.
    private byte[] last = {};
    private int lastLength;

    DeltaBytesDecoder(PageBytes in, boolean prefixed) {
        this.in = in;
        this.prefixes = prefixed ? nextNumbers(in) : null;
        this.lengths = nextNumbers(in);
    }

    @Override
    public int read(ValueBuffer out, int count) {
        if (prefixes == null) {
            out.array = in.array;
            for (int i = 0; i < count; i++) {
                out.lengths[i] = (int) lengths.next();
                out.starts[i] = in.take(out.lengths[i]);
            }
            return count;
        }
        int prefix = (int) prefixes.next();
        int suffix = (int) lengths.next();
        int start = in.take(suffix);
        InvalidParquetException.check(
                prefix >= 0 && prefix <= lastLength, "a value's prefix is longer than the value before");
        lastLength = prefix + suffix;
        if (lastLength > last.length) {
            last = Arrays.copyOf(last, lastLength);
        }
        System.arraycopy(in.array, start, last, prefix, suffix);
        out.array = last;
        out.starts[0] = 0;
        out.lengths[0] = lastLength;
        return 1;
    }

    private static DeltaDecoder nextNumbers(PageBytes in) {
        DeltaDecoder numbers = new DeltaDecoder(in.copy(), true);
        new DeltaDecoder(in, true).skipAll();
        return numbers;
    }
}
