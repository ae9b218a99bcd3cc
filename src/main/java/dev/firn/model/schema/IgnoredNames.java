package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.UpsertKey;
import dev.firn.runtime.text.Excerpts;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** The dotted names that a table's {@code firn.schema.ignore-fields} matches. Arrays add nothing to a dotted name. */
public final class IgnoredNames {
    private final Map<String, String> properties;
    private final FieldGlobs globs;

    public IgnoredNames(Map<String, String> properties) {
        this.properties = properties;
        this.globs = new FieldGlobs(properties, FirnTableProperties.IGNORE_FIELDS);
    }

    public boolean isEmpty() {
        return globs.isEmpty();
    }

    public boolean matches(String dottedName) {
        return globs.matches(dottedName);
    }

    /** Whether this dotted name matches, or that of a field around it does. */
    public boolean covers(String dottedName) {
        for (int dot = dottedName.indexOf('.'); dot >= 0; dot = dottedName.indexOf('.', dot + 1)) {
            if (matches(dottedName.substring(0, dot))) {
                return true;
            }
        }
        return matches(dottedName);
    }

    /**
     * Refuses a table that ignores a column which its records need. Such records would all be bad ones, and as their dead
     * letters would lack the value too, no replay could store them.
     *
     * @throws ValidationException if a key column, the version column or a required column without a default is ignored
     */
    public void requireNoneNeededBy(Schema schema) {
        if (isEmpty()) {
            return;
        }
        UpsertKey.of(schema, properties).ifPresent(key -> {
            key.fieldIds().forEach(id -> requireKept("key", schema, id));
            if (key.versionId() != null) {
                requireKept("version", schema, key.versionId());
            }
        });
        requireRequiredKept("", schema.asStruct());
    }

    /** Throws if this column, or a struct around it, is ignored. The column must not be inside a list or map. */
    private void requireKept(String role, Schema schema, int fieldId) {
        Map<Integer, Integer> parents =
                schema.asStruct().field(fieldId) != null ? Map.of() : TypeUtil.indexParents(schema.asStruct());
        for (Integer id = fieldId; id != null; id = parents.get(id)) {
            if (matches(schema.findColumnName(id))) {
                throw needed(role, schema.findColumnName(fieldId));
            }
        }
    }

    private void requireRequiredKept(String path, Type type) {
        if (type.isListType()) {
            requireRequiredKept(path, type.asListType().elementType());
        } else if (type.isMapType()) {
            // Records choose a map's keys, so only a glob that matches every key is sure to match.
            requireRequiredKept(ColumnNames.join(path, "*"), type.asMapType().valueType());
        } else if (type.isStructType()) {
            for (Types.NestedField field : type.asStructType().fields()) {
                String name = ColumnNames.join(path, field.name());
                if (!matches(name)) {
                    requireRequiredKept(name, field.type());
                } else if (field.isRequired() && field.writeDefault() == null) {
                    throw needed("required", name);
                }
            }
        }
    }

    private static ValidationException needed(String role, String column) {
        return new ValidationException(
                "Cannot ignore %s column %s, as no record can be stored without it: change %s so that it does not match, or make it an ordinary optional column",
                role, Excerpts.of(column), FirnTableProperties.IGNORE_FIELDS);
    }
}
