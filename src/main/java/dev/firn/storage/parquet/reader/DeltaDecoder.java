package dev.firn.storage.parquet.reader;

/** Reads DELTA_BINARY_PACKED: a first value, then blocks of differences, each in bit-packed miniblocks. */
final class DeltaDecoder implements ValuesDecoder {
    private final PageBytes in;
    private final boolean narrow;
    private final int miniblocks;
    private final int miniblockValues;
    private long left;
    private long value;
    private boolean first = true;

    private long minDelta;
    private int widthsAt;
    private int miniblock;
    private int width;
    private int packedAt;
    private int index;

    /** {@code narrow} values have 32 bits, and wrap around there. */
    DeltaDecoder(PageBytes in, boolean narrow) {
        this.in = in;
        this.narrow = narrow;
        int blockValues = (int) in.readVarLong();
        this.miniblocks = (int) in.readVarLong();
        InvalidParquetException.check(
                miniblocks > 0 && blockValues >= miniblocks && blockValues / miniblocks % Byte.SIZE == 0,
                "a page's blocks of differences have no valid size");
        this.miniblockValues = blockValues / miniblocks;
        this.left = in.readVarLong();
        this.value = in.readZigZag();
        this.miniblock = miniblocks;
        this.index = miniblockValues;
    }

    @Override
    public int read(ValueBuffer out, int count) {
        for (int i = 0; i < count; i++) {
            out.numbers[i] = next();
        }
        return count;
    }

    long next() {
        InvalidParquetException.check(left-- > 0, "a page ends within its values");
        if (first) {
            first = false;
        } else {
            if (index == miniblockValues) {
                nextMiniblock();
            }
            long bit = (long) index++ * width;
            int low = Math.min(width, Integer.SIZE);
            value += minDelta
                    + (PageBytes.bitsAt(in.array, packedAt, bit, low)
                            | PageBytes.bitsAt(in.array, packedAt, bit + low, width - low) << low);
        }
        return narrow ? (int) value : value;
    }

    /** Moves the input of a new decoder past all of its values. */
    void skipAll() {
        for (long values = 1; values < left; values += miniblockValues) {
            nextMiniblock();
        }
    }

    private void nextMiniblock() {
        if (miniblock == miniblocks) {
            minDelta = in.readZigZag();
            widthsAt = in.take(miniblocks);
            miniblock = 0;
        }
        width = in.array[widthsAt + miniblock++] & 0xff;
        InvalidParquetException.check(width <= Long.SIZE, "a page has differences of over 64 bits");
        packedAt = in.take((long) miniblockValues / Byte.SIZE * width);
        index = 0;
    }
}
