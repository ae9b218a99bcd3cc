package dev.firn.model.vector;

import dev.firn.runtime.memory.HeapRegions;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.util.Arrays;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * The values of one field. Nulls are not stored, so a wide table with few fields in each record stays small.
 *
 * <p>The parent offers <em>slots</em>: a struct one for each of its own values, a list or map one for each of its
 * elements. Each value here sits in one slot, in ascending order, and a slot with no value is null.
 *
 * <p>A column is filled by one thread, and is read-only from when its batch is handed on.
 */
public abstract sealed class ColumnVector permits LongVector, BytesVector, StructVector, RepeatedVector {
    /** A variant is held as Parquet stores one that is not shredded. */
    public static final Types.StructType VARIANT_PARTS = Types.StructType.of(
            Types.NestedField.required(0, "metadata", Types.BinaryType.get()),
            Types.NestedField.required(1, "value", Types.BinaryType.get()));

    private static final int OVERHEAD_BYTES = 96;
    private static final int MAX_ARRAY_LENGTH = Integer.MAX_VALUE - 8;
    private static final int MAX_LONG_DECIMAL_PRECISION = 18;

    final Reservation memory;
    int size;
    // Null while value i sits in slot i, which is the usual case.
    private int @Nullable [] slots;

    ColumnVector(Reservation memory) {
        memory.grow(OVERHEAD_BYTES);
        this.memory = memory;
    }

    /** An empty column of the kind that holds this type. */
    public static ColumnVector of(Type type, Reservation memory) {
        return switch (type.typeId()) {
            case STRUCT -> new StructVector(type.asStructType(), memory);
            case VARIANT -> new StructVector(VARIANT_PARTS, memory);
            case LIST, MAP -> new RepeatedVector(type.asNestedType(), memory);
            case BOOLEAN, INTEGER, LONG, FLOAT, DOUBLE, DATE, TIME, TIMESTAMP, TIMESTAMP_NANO -> new LongVector(memory);
            case DECIMAL -> fitsLong((Types.DecimalType) type) ? new LongVector(memory) : new BytesVector(memory);
            default -> new BytesVector(memory);
        };
    }

    /** Whether decimals of this type are held in a {@link LongVector}. */
    public static boolean fitsLong(Types.DecimalType type) {
        return type.precision() <= MAX_LONG_DECIMAL_PRECISION;
    }

    /** The number of values, which leaves out nulls. */
    public final int size() {
        return size;
    }

    /** The slot in which a value sits. */
    public final int slot(int index) {
        return slots == null ? index : slots[index];
    }

    /** The slot of the last value, or -1. */
    public final int lastSlot() {
        return size == 0 ? -1 : slot(size - 1);
    }

    /** The index of the first value in this slot or a later one, or {@link #size()}. */
    public final int indexFrom(int slot) {
        if (slots == null) {
            return Math.min(slot, size);
        }
        int found = Arrays.binarySearch(slots, 0, size, slot);
        return found >= 0 ? found : -found - 1;
    }

    /** The index of the value in this slot, or -1 if it is null. */
    public final int indexOf(int slot) {
        int index = indexFrom(slot);
        return index < size && slot(index) == slot ? index : -1;
    }

    /** Forgets the values in this slot and all later ones, nested values too. */
    public final void truncate(int slot) {
        if (lastSlot() >= slot) {
            size = indexFrom(slot);
            truncated();
        }
    }

    /** Grows the arrays, nested ones too, to hold {@code times} the present number of values. */
    public final void expect(double times) {
        if (slots != null && size * times > slots.length) {
            slots = grown(slots, (int) (size * times));
        }
        expectValues(times);
    }

    /**
     * Adds the values that a vector of the same type has from one slot up to another.
     *
     * @param firstSlot the slot here that stands for {@code fromSlot}
     */
    public final void copySlots(ColumnVector source, int fromSlot, int toSlot, int firstSlot) {
        int from = source.indexFrom(fromSlot);
        int to = source.indexFrom(toSlot);
        if (from < to) {
            copyValues(source, from, to, firstSlot - fromSlot);
        }
    }

    /**
     * Gives the arrays, nested ones too, to later vectors. No thread may be reading them. The vector keeps its size, so that
     * reading a value afterwards fails.
     */
    public final void recycle() {
        if (slots != null) {
            slots = VectorArrays.INTS.recycle(slots);
        }
        recycleValues();
    }

    abstract void recycleValues();

    /** Adds the values with these indexes, each in its own slot plus the shift. */
    abstract void copyValues(ColumnVector source, int from, int to, int shift);

    abstract void expectValues(double times);

    /** Lets a subclass drop what belongs to values from {@code size} on. */
    abstract void truncated();

    /** Places the next value in a slot after all used ones, and returns its index. */
    final int occupy(int slot) {
        if (slots != null || slot != size) {
            remember(slot);
        }
        return size++;
    }

    /** Places the next values in these slots, which ascend, and returns the index of the first. */
    final int occupyAll(int[] newSlots, int from, int count) {
        int first = size;
        if (slots == null && (count == 0 || newSlots[from + count - 1] == size + count - 1)) {
            size += count;
            return first;
        }
        if (slots == null) {
            slots = grown(new int[0], size + count);
            for (int i = 0; i < size; i++) {
                slots[i] = i;
            }
        } else if (size + count > slots.length) {
            slots = grown(slots, size + count);
        }
        System.arraycopy(newSlots, from, slots, size, count);
        size += count;
        return first;
    }

    private void remember(int slot) {
        if (slots == null) {
            slots = grown(new int[0], size + 1);
            Arrays.setAll(slots, i -> i);
        } else if (size == slots.length) {
            slots = grown(slots, size + 1);
        }
        slots[size] = slot;
    }

    final int[] grown(int[] array, long needed) {
        return grown(array, array.length, needed, VectorArrays.INTS);
    }

    final long[] grown(long[] array, long needed) {
        return grown(array, array.length, needed, VectorArrays.LONGS);
    }

    final byte[] grown(byte[] array, long needed) {
        return grown(array, array.length, needed, VectorArrays.BYTES);
    }

    /** A longer copy of an array. The heap holds both until the copy is made, so the budget pays for both until then. */
    private <A> A grown(A array, int length, long needed, VectorArrays<A> arrays) {
        if (needed > MAX_ARRAY_LENGTH) {
            throw new TooLargeException("Cannot hold more than 2 GB in one column: send smaller batches");
        }
        int longer =
                arrays.lengthFor((int) Math.min(MAX_ARRAY_LENGTH, Math.max(needed, length + (long) (length >> 1) + 2)));
        memory.grow(HeapRegions.arrayBytes((long) longer * arrays.elementBytes, memory));
        A copy = arrays.copyOf(array, longer);
        if (length > 0) {
            memory.shrink(HeapRegions.arrayBytes((long) length * arrays.elementBytes, memory));
        }
        return copy;
    }
}
