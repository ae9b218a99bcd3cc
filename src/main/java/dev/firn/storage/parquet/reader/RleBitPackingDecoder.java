package dev.firn.storage.parquet.reader;

import java.util.Arrays;

/** Reads Parquet's mix of run-length and bit-packed runs, which holds levels and dictionary ids. */
final class RleBitPackingDecoder {
    private final PageBytes in;
    private final int width;
    private long left;
    private int repeated;
    // Where the packed run starts, or -1 within a repeated one.
    private int packedAt = -1;
    private long bit;
    private boolean highBitFirst;

    RleBitPackingDecoder(PageBytes in, int width) {
        InvalidParquetException.check(width <= Integer.SIZE, "a page has values of over 32 bits where none can be");
        this.in = in;
        this.width = width;
    }

    /** For levels in the deprecated BIT_PACKED encoding, which is one run without a header. */
    static RleBitPackingDecoder ofBitPacked(PageBytes page, int width, int count) {
        RleBitPackingDecoder decoder = new RleBitPackingDecoder(page.section(0), width);
        decoder.packedAt = page.take(((long) count * width + 7) / 8);
        decoder.left = count;
        decoder.highBitFirst = true;
        return decoder;
    }

    /** Skips the next values if one run has this value for all of them, and returns whether it has. */
    boolean skipIfAll(int value, int count) {
        if (left == 0) {
            nextRun();
        }
        if (packedAt >= 0 || repeated != value || left < count) {
            return false;
        }
        left -= count;
        return true;
    }

    void read(int[] target, int count) {
        int at = 0;
        while (at < count) {
            if (left == 0) {
                nextRun();
            }
            int end = at + (int) Math.min(left, count - at);
            left -= end - at;
            if (packedAt < 0) {
                Arrays.fill(target, at, end, repeated);
            } else if (highBitFirst) {
                unpackHighBitFirst(target, at, end);
            } else {
                unpack(target, at, end);
            }
            at = end;
        }
    }

    private void unpack(int[] target, int from, int to) {
        byte[] array = in.array;
        long next = bit;
        for (int i = from; i < to; i++, next += width) {
            target[i] = (int) PageBytes.bitsAt(array, packedAt, next, width);
        }
        bit = next;
    }

    private void unpackHighBitFirst(int[] target, int from, int to) {
        for (int i = from; i < to; i++, bit += width) {
            long word = Long.reverseBytes(PageBytes.longAt(in.array, packedAt + (int) (bit >>> 3)));
            target[i] = (int) (word << (bit & 7) >>> (Long.SIZE - width));
        }
    }

    private void nextRun() {
        long header = in.readVarLong() & 0xffff_ffffL;
        if ((header & 1) == 0) {
            left = header >>> 1;
            packedAt = -1;
            repeated = (int) PageBytes.bitsAt(in.array, in.take((width + 7) / 8), 0, width);
        } else {
            // Some writers leave out the padding of the last group.
            long bytes = Math.min((header >>> 1) * width, in.remaining());
            left = width == 0 ? (header >>> 1) * 8 : bytes * 8 / width;
            packedAt = in.take(bytes);
            bit = 0;
        }
    }
}
