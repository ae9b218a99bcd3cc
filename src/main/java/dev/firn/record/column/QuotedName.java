package dev.firn.record.column;

import dev.firn.record.tape.ByteWords;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * A field's name as JSON spells it, with its quotes and the colon, to be recognised in two comparisons. It is part of the
 * compiled schema, so that no batch pays for making it.
 */
public final class QuotedName {
    private static final int SPAN = 2 * Long.BYTES;

    public final int length;

    private final byte[] bytes;
    // How many bytes a comparison reads. No array is that long if the name must not be compared.
    private final int reach;
    private final long head;
    private final long headMask;
    private final long tail;
    private final long tailMask;

    public QuotedName(String name) {
        this.bytes = ('"' + name + "\":").getBytes(StandardCharsets.UTF_8);
        this.length = bytes.length;
        // JSON must escape quotes and backslashes, so only a name of plain ASCII without them is compared byte for
        // byte.
        boolean plain = name.chars().allMatch(each -> each >= ' ' && each < 0x80 && each != '"' && each != '\\');
        this.reach = plain ? Math.max(length, SPAN) : Integer.MAX_VALUE;
        byte[] padded = Arrays.copyOf(bytes, SPAN);
        byte[] mask = new byte[SPAN];
        Arrays.fill(mask, 0, Math.min(length, SPAN), (byte) -1);
        this.head = ByteWords.word(padded, 0);
        this.headMask = ByteWords.word(mask, 0);
        this.tail = ByteWords.word(padded, Long.BYTES);
        this.tailMask = ByteWords.word(mask, Long.BYTES);
    }

    /**
     * Whether the quoted name and its colon begin at this position. False does not rule the name out: it may be written
     * with escapes, or lie too near the end of the array to be compared.
     */
    public boolean isAt(byte[] in, int at) {
        return in.length - at >= reach
                && (ByteWords.word(in, at) & headMask) == head
                && (ByteWords.word(in, at + Long.BYTES) & tailMask) == tail
                && (length <= SPAN || Arrays.equals(bytes, 0, length, in, at, at + length));
    }
}
