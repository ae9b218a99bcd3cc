package dev.firn.model.vector;

import dev.firn.runtime.memory.Reservation;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Structs. Value i of this column is slot i of each of its fields. */
public final class StructVector extends ColumnVector {
    private final Types.StructType type;
    private final @Nullable ColumnVector[] fields;

    StructVector(Types.StructType type, Reservation memory) {
        super(memory);
        int width = type.fields().size();
        memory.grow((long) width * Integer.BYTES);
        this.type = type;
        this.fields = new ColumnVector[width];
    }

    /** Adds a struct whose fields are all null so far, and returns the slot for them. */
    public int add(int slot) {
        return occupy(slot);
    }

    /** Adds a struct whose fields are all null in each of the first {@code count} of these slots. */
    public void addAll(int[] slots, int count) {
        occupyAll(slots, 0, count);
    }

    /** Adds {@code count} structs whose fields are all null, in the next slots. The vector must have no null slots. */
    public void addDense(int count) {
        size += count;
    }

    /** Puts a vector of the field's type in place of the one that it has. */
    public void replace(int position, ColumnVector field) {
        fields[position] = field;
    }

    /** The column to fill for the field at this position. */
    public ColumnVector field(int position) {
        ColumnVector field = fields[position];
        if (field == null) {
            field = ColumnVector.of(type.fields().get(position).type(), memory);
            fields[position] = field;
        }
        return field;
    }

    /** The column to read for the field at this position, or null if it was never given a value. */
    public @Nullable ColumnVector filled(int position) {
        return fields[position];
    }

    @Override
    void expectValues(double times) {
        for (ColumnVector field : fields) {
            if (field != null) {
                field.expect(times);
            }
        }
    }

    @Override
    void recycleValues() {
        for (ColumnVector field : fields) {
            if (field != null) {
                field.recycle();
            }
        }
    }

    @Override
    void truncated() {
        for (ColumnVector field : fields) {
            if (field != null) {
                field.truncate(size);
            }
        }
    }

    @Override
    void copyValues(ColumnVector source, int from, int to, int shift) {
        int first = size;
        for (int i = from; i < to; i++) {
            add(source.slot(i) + shift);
        }
        for (int position = 0; position < fields.length; position++) {
            ColumnVector values = ((StructVector) source).fields[position];
            if (values != null) {
                field(position).copySlots(values, from, to, first);
            }
        }
    }
}
