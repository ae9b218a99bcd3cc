package dev.firn.vector;

import dev.firn.memory.Reservation;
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
    public void expect(double times) {
        for (ColumnVector field : fields) {
            if (field != null) {
                field.expect(times);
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
}
