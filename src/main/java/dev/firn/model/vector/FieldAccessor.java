package dev.firn.model.vector;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Finds a row's value of one field that lies at the top level or within structs. One thread at a time may use it. */
public final class FieldAccessor {
    private final int[] path;
    private final Type type;
    private @Nullable ColumnVector vector;

    private FieldAccessor(List<Integer> path, Type type) {
        this.path = path.stream().mapToInt(Integer::intValue).toArray();
        this.type = type;
    }

    /** Null if the schema has no such field outside lists and maps. */
    public static @Nullable FieldAccessor of(Schema schema, int fieldId) {
        List<Integer> path = new ArrayList<>();
        return find(schema.asStruct(), fieldId, path) ? new FieldAccessor(path, schema.findType(fieldId)) : null;
    }

    public Type type() {
        return type;
    }

    /** The index of the row's value in {@link #vector}, or -1 if it is null. */
    public int locate(StructVector root, int row) {
        ColumnVector column = root;
        int index = row;
        for (int position : path) {
            column = ((StructVector) column).filled(position);
            if (column == null) {
                return -1;
            }
            index = column.indexOf(index);
            if (index < 0) {
                return -1;
            }
        }
        vector = column;
        return index;
    }

    /** The vector that holds the value which was located last. */
    public ColumnVector vector() {
        return Objects.requireNonNull(vector);
    }

    private static boolean find(Types.StructType struct, int fieldId, List<Integer> path) {
        List<Types.NestedField> fields = struct.fields();
        for (int position = 0; position < fields.size(); position++) {
            Types.NestedField field = fields.get(position);
            if (field.fieldId() == fieldId
                    || (field.type().isStructType() && find(field.type().asStructType(), fieldId, path))) {
                path.add(0, position);
                return true;
            }
        }
        return false;
    }
}
