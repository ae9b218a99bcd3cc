package dev.firn.storage.parquet.reader;

import org.apache.parquet.schema.PrimitiveType;

/** The dictionary of a column chunk. */
final class DictionaryPage {
    static final int BYTES_AN_ENTRY = Long.BYTES;

    private final boolean bytes;
    private final byte[] array;
    // By id: the value itself if it is a number. For bytes, their start in array in the high 32 bits, and their length
    // in the low 32.
    private final long[] entries;

    DictionaryPage(PrimitiveType type, PageBytes in, int size, ValueBuffer scratch) {
        this.bytes = PlainDecoder.isBytes(type);
        this.array = in.array;
        this.entries = new long[size];
        PlainDecoder plain = new PlainDecoder(type, in);
        for (int at = 0; at < size; at += ValueBuffer.CAPACITY) {
            int count = plain.read(scratch, Math.min(ValueBuffer.CAPACITY, size - at));
            for (int i = 0; i < count; i++) {
                entries[at + i] =
                        bytes ? (long) scratch.starts[i] << Integer.SIZE | scratch.lengths[i] : scratch.numbers[i];
            }
        }
    }

    /** Reads a page of ids into this dictionary. */
    ValuesDecoder decoder(PageBytes in) {
        RleBitPackingDecoder ids = new RleBitPackingDecoder(in, in.readByte());
        return (out, count) -> {
            ids.read(out.ids, count);
            try {
                if (bytes) {
                    lookUpRanges(out, count);
                } else {
                    lookUpNumbers(out, count);
                }
            } catch (IndexOutOfBoundsException e) {
                throw new InvalidParquetException("a page names a value that its dictionary lacks", e);
            }
            return count;
        };
    }

    private void lookUpNumbers(ValueBuffer out, int count) {
        for (int i = 0; i < count; i++) {
            out.numbers[i] = entries[out.ids[i]];
        }
    }

    private void lookUpRanges(ValueBuffer out, int count) {
        out.array = array;
        for (int i = 0; i < count; i++) {
            long range = entries[out.ids[i]];
            out.starts[i] = (int) (range >>> Integer.SIZE);
            out.lengths[i] = (int) range;
        }
    }
}
