package dev.firn.source.files;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import org.jspecify.annotations.Nullable;

/**
 * Whole records of a file, as one message.
 *
 * @param unwrap the table's array, if the file may have been cut within it
 */
record FilePiece(Payload message, Extent extent, @Nullable String unwrap) {
    /**
     * Where a piece lies in its file. It is all that a batch keeps once the records are rows.
     *
     * @param firstLine in a format without lines, the number of the first record
     * @param openingBytes how many bytes at the start of the message are repeated from earlier in the file
     * @param bytesDone about how many of the file's stored bytes lie before the piece's end
     */
    record Extent(FoundFile file, FilePlace from, FilePlace to, long firstLine, int openingBytes, long bytesDone) {}

    /** A piece without records, which only says that the file ends at this place. */
    static FilePiece end(FoundFile file, FilePlace at) {
        FilePlace done = new FilePlace(file.version(), at.offset(), at.checksum(), true);
        return new FilePiece(
                Payload.of(InputFormat.JSON, new byte[0]), new Extent(file, at, done, 1, 0, file.size()), null);
    }
}
