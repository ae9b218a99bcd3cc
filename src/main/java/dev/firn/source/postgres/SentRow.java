package dev.firn.source.postgres;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** A row as the stream sends it. It points into the stream's buffer, and is used again for the next change. */
final class SentRow {
    private static final int NULL = -1;
    private static final int UNCHANGED = -2;

    private byte[] bytes = {};
    private int[] starts = {};
    private int[] lengths = {};
    private int size;

    /** Reads pgoutput's TupleData from a buffer that wraps a whole array. */
    @SuppressWarnings("ByteBufferBackingArray")
    void read(ByteBuffer message) {
        bytes = message.array();
        size = message.getShort();
        if (size > starts.length) {
            starts = new int[size];
            lengths = new int[size];
        }
        for (int cell = 0; cell < size; cell++) {
            byte kind = message.get();
            lengths[cell] = kind == 'n' ? NULL : kind == 'u' ? UNCHANGED : message.getInt();
            starts[cell] = message.position();
            message.position(starts[cell] + Math.max(0, lengths[cell]));
        }
    }

    /** Makes this a row that was not sent. */
    void clear() {
        size = 0;
    }

    int size() {
        return size;
    }

    boolean hasValue(int cell) {
        return cell < size && lengths[cell] >= 0;
    }

    /** Whether the cell is a large value that an update has left as it was, and that the server therefore leaves out. */
    boolean isUnchanged(int cell) {
        return lengths[cell] == UNCHANGED;
    }

    boolean hasUnchanged() {
        for (int cell = 0; cell < size; cell++) {
            if (isUnchanged(cell)) {
                return true;
            }
        }
        return false;
    }

    /** Takes the unchanged values that the former row of the same message has. */
    void fillFrom(SentRow former) {
        for (int cell = 0; cell < size; cell++) {
            if (isUnchanged(cell) && former.hasValue(cell)) {
                starts[cell] = former.starts[cell];
                lengths[cell] = former.lengths[cell];
            }
        }
    }

    boolean isSame(int cell, SentRow other) {
        return lengths[cell] == other.lengths[cell]
                && (!hasValue(cell)
                        || Arrays.equals(
                                bytes,
                                starts[cell],
                                starts[cell] + lengths[cell],
                                other.bytes,
                                other.starts[cell],
                                other.starts[cell] + lengths[cell]));
    }

    void addTo(CopyLine line) {
        for (int cell = 0; cell < size; cell++) {
            if (hasValue(cell)) {
                line.add(bytes, starts[cell], lengths[cell]);
            } else if (isUnchanged(cell)) {
                line.addUnchanged();
            } else {
                line.addNull();
            }
        }
    }
}
