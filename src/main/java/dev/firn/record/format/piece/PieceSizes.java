package dev.firn.record.format.piece;

import dev.firn.runtime.memory.TooLargeException;

/**
 * The sizes by which a stream is cut.
 *
 * @param pieceBytes a piece ends with the record that takes it to this size
 * @param windowBytes how much is read at a time
 * @param recordBytes the longest record
 * @param listBytes the most that the list of one stream's pieces may take
 */
public record PieceSizes(int pieceBytes, int windowBytes, int recordBytes, long listBytes) {
    /** The error for a record that is longer than {@link #recordBytes}. */
    public TooLargeException recordTooLarge(long line) {
        return new TooLargeException(
                "Cannot hold the record that begins near line %d, which has more than %d bytes: split it, or raise firn.limits.buffer"
                        .formatted(line, recordBytes));
    }
}
