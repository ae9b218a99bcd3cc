package dev.firn.model.vector;

import dev.firn.runtime.memory.Reservation;

/**
 * Values of up to 64 bits: booleans as 0 or 1; ints and longs; floats and doubles as their raw bits (a float's as a
 * sign-extended int); dates, times and timestamps in Iceberg's units; decimals of up to 18 digits unscaled.
 */
public final class LongVector extends ColumnVector {
    private long[] values = new long[0];

    LongVector(Reservation memory) {
        super(memory);
    }

    public void add(int slot, long value) {
        if (size == values.length) {
            values = grown(values, size + 1L);
        }
        values[occupy(slot)] = value;
    }

    /** Adds the first {@code count} values of {@code source}. Value i goes into slot {@code slots[i]}. */
    public void addAll(int[] slots, long[] source, int count) {
        if (count > values.length - size) {
            values = grown(values, (long) size + count);
        }
        System.arraycopy(source, 0, values, occupyAll(slots, 0, count), count);
    }

    /** The backing array, valid up to {@link #size()}. */
    public long[] values() {
        return values;
    }

    @Override
    void expectValues(double times) {
        if (size * times > values.length) {
            values = grown(values, (long) (size * times));
        }
    }

    @Override
    void recycleValues() {
        values = VectorArrays.LONGS.recycle(values);
    }

    @Override
    void truncated() {}

    @Override
    void copyValues(ColumnVector source, int from, int to, int shift) {
        for (int i = from; i < to; i++) {
            add(source.slot(i) + shift, ((LongVector) source).values[i]);
        }
    }
}
