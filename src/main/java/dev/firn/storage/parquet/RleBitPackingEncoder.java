package dev.firn.storage.parquet;

import dev.firn.model.vector.ColumnVector;
import java.util.Arrays;
import org.apache.parquet.bytes.BytesUtils;

/** Parquet's mix of run-length and bit-packed runs, which holds levels and dictionary ids. */
final class RleBitPackingEncoder {
    private static final int GROUP = 8;
    // As many groups as a one-byte header can count.
    private static final int MAX_LITERALS = 63 * GROUP;
    // The fewest repeats that are written as a run. Once the page is compressed, a shorter run saves less than it costs
    // to interrupt the bit-packing.
    private static final int MIN_RUN = 24;

    private final ByteBuilder encoded = new ByteBuilder();
    private final int[] literals = new int[MAX_LITERALS];
    private int literalCount;
    private int bitWidth;
    private int runValue;
    private int runLength;

    /** Starts over, for values from 0 to this one, and returns their width in bits. */
    int reset(int largest) {
        encoded.clear();
        literalCount = 0;
        runLength = 0;
        bitWidth = Math.max(1, BytesUtils.getWidthFromMaxInt(largest));
        return bitWidth;
    }

    void add(int value, int count) {
        if (value != runValue) {
            endRun();
            runValue = value;
        }
        runLength += count;
    }

    /**
     * Adds values that seldom repeat. They are taken {@code MAX_LITERALS} at a time, and such a stretch becomes a run
     * only if all of its values are equal.
     */
    void addAll(int[] values, int count) {
        for (int from = 0; from < count; from += MAX_LITERALS) {
            int length = Math.min(MAX_LITERALS, count - from);
            if (Arrays.equals(values, from, from + length - 1, values, from + 1, from + length)) {
                writeRun(values[from], length);
            } else {
                System.arraycopy(values, from, literals, 0, length);
                literalCount = length;
                packLiterals();
            }
        }
    }

    /**
     * Adds one level for each of the column's slots in a range, as bit-packed values. That is quicker than finding runs where
     * they are short.
     */
    void addSlots(ColumnVector column, int fromSlot, int toSlot, int nullLevel, int presentLevel) {
        endRun();
        int index = column.indexFrom(fromSlot);
        for (int slot = fromSlot; slot < toSlot; ) {
            int count = Math.min(toSlot - slot, MAX_LITERALS - literalCount);
            int shift = literalCount - slot;
            Arrays.fill(literals, literalCount, literalCount + count, nullLevel);
            slot += count;
            for (int end = column.indexFrom(slot); index < end; index++) {
                literals[column.slot(index) + shift] = presentLevel;
            }
            literalCount += count;
            if (literalCount == MAX_LITERALS) {
                packLiterals();
            }
        }
    }

    ByteBuilder finish() {
        if (literalCount == 0 && runLength > 0) {
            writeRun(runValue, runLength);
            runLength = 0;
        }
        endRun();
        packLiterals();
        return encoded;
    }

    private void endRun() {
        if (runLength < MIN_RUN) {
            addLiterals(runLength);
        } else {
            // Bit-packed values come in groups of eight, and only a page's last group may be padded. So fill the open
            // group with values from this run.
            int borrowed = -literalCount & (GROUP - 1);
            addLiterals(borrowed);
            packLiterals();
            writeRun(runValue, runLength - borrowed);
        }
        runLength = 0;
    }

    private void addLiterals(int count) {
        for (int i = 0; i < count; i++) {
            literals[literalCount++] = runValue;
            if (literalCount == MAX_LITERALS) {
                packLiterals();
            }
        }
    }

    private void writeRun(int value, int length) {
        long header = (long) length << 1;
        for (; header >= 0x80; header >>>= 7) {
            encoded.write((int) header | 0x80);
        }
        encoded.write((int) header);
        writeBits(value, bitWidth);
    }

    private void packLiterals() {
        if (literalCount == 0) {
            return;
        }
        int groups = (literalCount + GROUP - 1) / GROUP;
        Arrays.fill(literals, literalCount, groups * GROUP, 0);
        encoded.write(groups << 1 | 1);
        long pending = 0;
        int bits = 0;
        for (int i = 0; i < groups * GROUP; i++) {
            pending |= (long) literals[i] << bits;
            bits += bitWidth;
            if (bits >= Integer.SIZE) {
                encoded.writeInt((int) pending);
                pending >>>= Integer.SIZE;
                bits -= Integer.SIZE;
            }
        }
        writeBits((int) pending, bits);
        literalCount = 0;
    }

    private void writeBits(int value, int bits) {
        for (int shift = 0; shift < bits; shift += Byte.SIZE) {
            encoded.write(value >>> shift);
        }
    }
}
