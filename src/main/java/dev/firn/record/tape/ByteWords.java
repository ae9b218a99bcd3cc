package dev.firn.record.tape;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Reads text eight bytes at a time, for the parsers that test all eight with one operation. */
public final class ByteWords {
    /** The top bit of each byte. A word has none of them set if all its bytes are ASCII. */
    public static final long TOP_BITS = 0x8080808080808080L;

    private static final long ONES = 0x0101010101010101L;
    private static final long SPACES = ' ' * ONES;
    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private ByteWords() {}

    /** Eight bytes, with the first in the lowest bits. */
    public static long word(byte[] in, int at) {
        return (long) WORDS.get(in, at);
    }

    public static void putWord(byte[] out, int at, long word) {
        WORDS.set(out, at, word);
    }

    /** A word with this ASCII character in each byte. */
    public static long repeated(char ascii) {
        return ascii * ONES;
    }

    /**
     * Has the top bit set in the first byte that is a control character or one of two {@linkplain #repeated repeated}
     * characters, and in none before it.
     */
    public static long marks(long word, long one, long other) {
        // Each term sets the top bit of the bytes it looks for. Borrows disturb only bytes after the first of them.
        return (((word ^ one) - ONES) | ((word ^ other) - ONES) | (word - SPACES)) & ~word & TOP_BITS;
    }

    /** The place in its word of the first byte that has a bit set. */
    public static int firstByte(long found) {
        return Long.numberOfTrailingZeros(found) >>> 3;
    }

    /** One byte, or zero outside the array. */
    public static int byteAt(byte[] in, int at) {
        // C2 sees that this comparison covers the array's own check.
        return Integer.compareUnsigned(at, in.length) < 0 ? in[at] : 0;
    }
}
