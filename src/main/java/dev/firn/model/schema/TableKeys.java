package dev.firn.model.schema;

import dev.firn.model.table.UpsertKey;
import dev.firn.runtime.text.Excerpts;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** Turns a declared key into Iceberg's identifier fields, which must be required, as must the structs around them. */
public final class TableKeys {
    private TableKeys() {}

    /**
     * The schema of a table that is yet to be created, with this key.
     *
     * @throws InvalidDeclarationException if these columns cannot be its key
     */
    public static Schema withKey(Schema schema, List<String> key) {
        Set<Integer> ids = fieldIds(schema, key);
        return new Schema(required(schema.asStruct(), withParents(schema, ids)).fields(), ids);
    }

    static void apply(Table table, List<String> key) {
        Schema schema = table.schema();
        Set<Integer> ids = fieldIds(schema, key);
        if (!ids.equals(schema.identifierFieldIds())) {
            UpdateSchema update = table.updateSchema().allowIncompatibleChanges();
            withParents(schema, ids).forEach(id -> update.requireColumn(schema.findColumnName(id)));
            update.setIdentifierFields(ids.stream().map(schema::findColumnName).toList())
                    .commit();
        }
    }

    /**
     * Clears {@code required} in the declarations of key columns. Setting the key makes them required, and is the only
     * change that may do so in a table that has rows.
     */
    static List<ResolvedColumn> withoutRequired(List<ResolvedColumn> columns, List<String> key) {
        Set<String> names = key.stream()
                .filter(Objects::nonNull)
                .map(name -> ColumnNames.fold(name.strip()))
                .collect(Collectors.toSet());
        return columns.stream()
                .map(column -> names.contains(ColumnNames.fold(column.name()))
                        ? new ResolvedColumn(
                                column.name(),
                                column.type(),
                                null,
                                column.renamedFrom(),
                                column.doc(),
                                column.convert(),
                                column.drop())
                        : column)
                .toList();
    }

    /** Throws if the table is in upsert mode and could take no upsert. */
    static void requireUsable(Schema schema, Map<String, String> properties, int formatVersion) {
        ValidationException.check(
                UpsertKey.of(schema, properties).isEmpty() || formatVersion >= 2,
                "Cannot delete rows in format version 1: declare the property format-version as 2 or 3");
    }

    private static Set<Integer> fieldIds(Schema schema, List<String> key) {
        ColumnIndex index = new ColumnIndex(schema);
        Set<Integer> ids = new HashSet<>();
        for (String name : key) {
            Types.NestedField field = name == null ? null : index.find(name.strip());
            if (field == null) {
                throw new InvalidDeclarationException("Cannot find key column %s: declare it in columns"
                        .formatted(Excerpts.of(String.valueOf(name))));
            }
            Type.TypeID type = field.type().typeId();
            if (!field.type().isPrimitiveType()
                    || type == Type.TypeID.FLOAT
                    || type == Type.TypeID.DOUBLE
                    || schema.accessorForField(field.fieldId()) == null) {
                throw new InvalidDeclarationException(
                        "Cannot use %s column %s in a key: use a primitive column outside lists and maps that is no float or double"
                                .formatted(TypeParser.shortName(field.type()), index.path(field)));
            }
            ids.add(field.fieldId());
        }
        return ids;
    }

    private static Set<Integer> withParents(Schema schema, Set<Integer> ids) {
        Map<Integer, Integer> parents = TypeUtil.indexParents(schema.asStruct());
        return ids.stream()
                .flatMap(id -> Stream.iterate(id, Objects::nonNull, parents::get))
                .collect(Collectors.toSet());
    }

    private static Types.StructType required(Types.StructType struct, Set<Integer> ids) {
        return Types.StructType.of(struct.fields().stream()
                .map(field -> !ids.contains(field.fieldId())
                        ? field
                        : Types.NestedField.from(field)
                                .asRequired()
                                .ofType(
                                        field.type().isStructType()
                                                ? required(field.type().asStructType(), ids)
                                                : field.type())
                                .build())
                .toList());
    }
}
