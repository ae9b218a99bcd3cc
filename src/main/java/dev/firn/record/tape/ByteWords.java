package dev.firn.record.tape;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Reads text eight bytes at a time, for the parsers that test all eight with one operation. */
public final class ByteWords {
    /** The top bit of each byte. A word has none of them set if all its bytes are ASCII. */
    public static final long TOP_BITS = 0x8080808080808080L;

    private static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private ByteWords() {}

    /** Eight bytes, with the first in the lowest bits. */
    public static long word(byte[] in, int at) {
        return (long) WORDS.get(in, at);
    }

    /** One byte, or zero past the end. */
    public static int byteAt(byte[] in, int at) {
        return at < in.length ? in[at] : 0;
    }
}
