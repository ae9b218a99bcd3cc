package dev.firn.model.vector;

import dev.firn.runtime.memory.Reservation;

/**
 * Values as bytes, end to end in one array: strings as valid UTF-8; binary and fixed as they are; UUIDs as 16 bytes,
 * big-endian; decimals of more than 18 digits unscaled, big-endian, sign-extended to Iceberg's fixed length.
 */
public final class BytesVector extends ColumnVector {
    private byte[] data = new byte[0];
    private int[] ends = new int[0];
    private int used;

    BytesVector(Reservation memory) {
        super(memory);
    }

    public void add(int slot, byte[] source, int offset, int length) {
        if (length > data.length - used) {
            data = grown(data, (long) used + length);
        }
        if (size == ends.length) {
            ends = grown(ends, size + 1);
        }
        int index = occupy(slot);
        System.arraycopy(source, offset, data, used, length);
        used += length;
        ends[index] = used;
    }

    /** Adds the value that the caller has written into {@link #data}, from {@link #used} up to this position. */
    public void addWritten(int slot, int end) {
        if (size == ends.length) {
            ends = grown(ends, size + 1);
        }
        ends[occupy(slot)] = end;
        used = end;
    }

    /** Adds {@code count} ranges of {@code source} as values. Value i goes into slot {@code slots[firstSlot + i]}. */
    public void addAll(int[] slots, int firstSlot, byte[] source, int[] starts, int[] lengths, int count) {
        long needed = used;
        for (int i = 0; i < count; i++) {
            needed += lengths[i];
        }
        if (needed > data.length) {
            data = grown(data, needed);
        }
        if (count > ends.length - size) {
            ends = grown(ends, size + count);
        }
        int first = occupyAll(slots, firstSlot, count);
        int end = used;
        for (int i = 0; i < count; i++) {
            System.arraycopy(source, starts[i], data, end, lengths[i]);
            end += lengths[i];
            ends[first + i] = end;
        }
        used = end;
    }

    /** The backing array. A value is the range from {@link #start} to {@link #end}. */
    public byte[] data() {
        return data;
    }

    /** Where the last value ends. */
    public int used() {
        return used;
    }

    public int start(int index) {
        return index == 0 ? 0 : ends[index - 1];
    }

    public int end(int index) {
        return ends[index];
    }

    @Override
    void expectValues(double times) {
        if (used * times > data.length) {
            data = grown(data, (long) (used * times));
        }
        if (size * times > ends.length) {
            ends = grown(ends, (int) (size * times));
        }
    }

    @Override
    void recycleValues() {
        data = VectorArrays.BYTES.recycle(data);
        ends = VectorArrays.INTS.recycle(ends);
    }

    @Override
    void truncated() {
        used = start(size);
    }

    @Override
    void copyValues(ColumnVector source, int from, int to, int shift) {
        BytesVector values = (BytesVector) source;
        for (int i = from; i < to; i++) {
            add(values.slot(i) + shift, values.data, values.start(i), values.end(i) - values.start(i));
        }
    }
}
