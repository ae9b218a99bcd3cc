package dev.firn.source.files;

import dev.firn.record.format.MalformedInputException;
import java.io.IOException;

/**
 * Reads one file from a place to its end. A fault of the file is an {@link IOException}, a {@link MalformedInputException} or a
 * {@link TooLargeException}.
 */
interface PieceReader extends AutoCloseable {
    /** The next piece. That with which the file is done is the last, and there is always one. */
    FilePiece next() throws IOException;

    @Override
    void close();

    /** The error for a file whose loaded part is no longer what it was. */
    static MalformedInputException beginsOtherwise() {
        return new MalformedInputException(
                "The part of it that the table has is no longer the same. Put that part back,"
                        + " or delete its rows and retry the file from its start");
    }
}
