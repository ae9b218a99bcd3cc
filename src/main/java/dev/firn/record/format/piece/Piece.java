package dev.firn.record.format.piece;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.apache.commons.io.IOUtils;

/**
 * Whole records of a stream.
 *
 * @param beginsIn its opening goes before the piece's own bytes
 * @param endsIn its closing goes after them
 */
public record Piece(long from, long firstLine, StreamMark end, Enclosure beginsIn, Enclosure endsIn) {
    /** Reads the piece as a whole message, from a stream that stands at {@link #from}. */
    public byte[] read(InputStream in) throws IOException {
        int length = (int) (end.offset() - from);
        int start = beginsIn.opening().length;
        byte[] message = Arrays.copyOf(beginsIn.opening(), start + length + endsIn.closing().length);
        IOUtils.readFully(in, message, start, length);
        System.arraycopy(endsIn.closing(), 0, message, start + length, endsIn.closing().length);
        return message;
    }
}
