package dev.firn.convert;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Looks at JSON text eight bytes at a time. */
public final class JsonBytes {
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final long ONES = 0x0101010101010101L;
    private static final long QUOTES = '"' * ONES;
    private static final long BACKSLASHES = '\\' * ONES;
    private static final long SPACES = ' ' * ONES;
    private static final long TOP_BITS = ONES << 7;

    private JsonBytes() {}

    /** The first position from here of a quote, a backslash, a control character or a byte outside ASCII. */
    public static int plainRun(byte[] in, int from) {
        int position = from;
        while (position <= in.length - Long.BYTES) {
            long word = word(in, position);
            // Each term sets the top bit of the bytes it looks for. Borrows disturb only bytes after the first of them.
            long found = (((word ^ QUOTES) - ONES) | ((word ^ BACKSLASHES) - ONES) | (word - SPACES) | word) & TOP_BITS;
            if (found != 0) {
                return position + (Long.numberOfTrailingZeros(found) >>> 3);
            }
            position += Long.BYTES;
        }
        while (position < in.length && in[position] >= ' ' && in[position] != '"' && in[position] != '\\') {
            position++;
        }
        return position;
    }

    static boolean startsWith(byte[] in, int at, byte[] word) {
        boolean same = in.length - at >= word.length;
        for (int i = 0; same && i < word.length; i++) {
            same = in[at + i] == word[i];
        }
        return same;
    }

    /** Eight bytes, with the first in the lowest bits. */
    static long word(byte[] in, int at) {
        return (long) WORDS.get(in, at);
    }
}
