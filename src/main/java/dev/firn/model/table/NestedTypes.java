package dev.firn.model.table;

import java.util.List;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Builds structs, lists and maps alike from their fields. */
public final class NestedTypes {
    private NestedTypes() {}

    /** A type of the same kind as this one, with these as its fields, its element, or its key and value. */
    public static Type withFields(Type type, List<Types.NestedField> fields) {
        if (type.isStructType()) {
            return Types.StructType.of(fields);
        }
        Types.NestedField first = fields.get(0);
        if (type.isListType()) {
            return first.isOptional()
                    ? Types.ListType.ofOptional(first.fieldId(), first.type())
                    : Types.ListType.ofRequired(first.fieldId(), first.type());
        }
        Types.NestedField value = fields.get(1);
        return value.isOptional()
                ? Types.MapType.ofOptional(first.fieldId(), value.fieldId(), first.type(), value.type())
                : Types.MapType.ofRequired(first.fieldId(), value.fieldId(), first.type(), value.type());
    }
}
