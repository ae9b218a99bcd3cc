package dev.firn.record.format.piece;

import dev.firn.record.format.Lines;
import dev.firn.record.tape.ByteWords;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.zip.CRC32C;

/** The part of a stream that a cutter is looking at. It counts the lines and the checksum of what has gone by. */
public final class StreamWindow {
    private static final long EACH_BYTE = 0x0101010101010101L;

    private final InputStream in;
    private final int maxBytes;
    private final CRC32C checksum = new CRC32C();
    private final byte lineEnd;
    private byte[] bytes;
    private boolean isLast;
    private long offset;
    // The checksum and the line are those at this index.
    private int counted;
    private long line = 1;

    public StreamWindow(InputStream in, PieceSizes sizes) throws IOException {
        this.in = in;
        this.maxBytes = Math.max(sizes.recordBytes(), sizes.windowBytes());
        this.bytes = in.readNBytes(sizes.windowBytes());
        this.isLast = bytes.length < sizes.windowBytes();
        int first = Lines.end(bytes, 0);
        boolean endsInReturns = first + 1 < bytes.length && bytes[first] == '\r' && bytes[first + 1] != '\n';
        this.lineEnd = (byte) (endsInReturns ? '\r' : '\n');
    }

    /** The window fills this array, until the next {@link #slide}. */
    public byte[] bytes() {
        return bytes;
    }

    /** Where the window begins in the stream. */
    public long offset() {
        return offset;
    }

    /** Whether the stream ends where the window does. */
    public boolean isLast() {
        return isLast;
    }

    /** Whether a {@link #slide} that keeps the bytes from this index on could show more of the stream. */
    public boolean canSlide(int keepFrom) {
        return !isLast && (keepFrom > 0 || bytes.length < maxBytes);
    }

    /** Makes the byte at this index the first, and reads more. The window grows if it keeps most of its bytes. */
    public void slide(int keepFrom) throws IOException {
        count(Math.max(counted, keepFrom));
        int kept = bytes.length - keepFrom;
        boolean grows = kept > bytes.length / 2 && bytes.length < maxBytes;
        byte[] next = grows ? new byte[(int) Math.min(maxBytes, 2L * bytes.length)] : bytes;
        System.arraycopy(bytes, keepFrom, next, 0, kept);
        int length = kept + in.readNBytes(next, kept, next.length - kept);
        isLast = length < next.length;
        bytes = isLast ? Arrays.copyOf(next, length) : next;
        offset += keepFrom;
        counted -= keepFrom;
    }

    /** The place of this index, which must not be before the last one that was marked. */
    public StreamMark mark(int index) {
        count(index);
        return new StreamMark(offset + index, line, (int) checksum.getValue());
    }

    /** The line of any index. */
    public long lineAt(int index) {
        return index < counted ? line - lineEnds(index, counted) : line + lineEnds(counted, index);
    }

    private void count(int to) {
        checksum.update(bytes, counted, to - counted);
        line += lineEnds(counted, to);
        counted = to;
    }

    private int lineEnds(int from, int to) {
        int count = 0;
        int at = from;
        for (; at <= to - Long.BYTES; at += Long.BYTES) {
            // A byte that equals the line end becomes zero, and only a zero byte ends up with its top bit clear.
            long other = ByteWords.word(bytes, at) ^ (EACH_BYTE * lineEnd);
            count += Long.bitCount(
                    ~(((other & ~ByteWords.TOP_BITS) + ~ByteWords.TOP_BITS) | other) & ByteWords.TOP_BITS);
        }
        for (; at < to; at++) {
            count += bytes[at] == lineEnd ? 1 : 0;
        }
        return count;
    }
}
