package dev.firn.model.schema;

import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Finds columns by the full names that users type: exactly, else ignoring case and surrounding spaces. */
final class ColumnIndex {
    private final Schema schema;
    private final Map<String, Integer> byFoldedName = new HashMap<>();

    ColumnIndex(Schema schema) {
        this.schema = schema;
        schema.idToName().forEach((id, name) -> byFoldedName.merge(ColumnNames.fold(name), id, Math::min));
    }

    Types.@Nullable NestedField find(String name) {
        Types.NestedField exact = name.isEmpty() ? null : schema.findField(name);
        Integer id = byFoldedName.get(ColumnNames.fold(name));
        return exact != null || id == null ? exact : schema.findField(id);
    }

    String path(Types.NestedField field) {
        return schema.findColumnName(field.fieldId());
    }
}
