package dev.firn.model.schema;

import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.text.Excerpts;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A column's declaration with its type parsed. It is valid by itself, but not yet checked against a table. */
record ResolvedColumn(
        String name,
        @Nullable Type type,
        @Nullable Boolean required,
        @Nullable String renamedFrom,
        @Nullable String doc,
        boolean convert,
        boolean drop) {

    // Bounds a declared table's width, as each commit rewrites the schema and each data file has statistics for every
    // column.
    private static final int MAX_LEAVES = 10_000;

    static List<ResolvedColumn> all(@Nullable List<ColumnDefinition> columns, Limits limits) {
        List<ResolvedColumn> all = new ArrayList<>();
        ColumnNames names = new ColumnNames(Types.StructType.of(), Set.of());
        Set<String> renamed = new HashSet<>();
        int maxLeaves = Math.max(MAX_LEAVES, limits.columns());
        for (ColumnDefinition column : columns == null ? List.<ColumnDefinition>of() : columns) {
            ResolvedColumn declared = of(column, limits);
            String problem =
                    names.claim("", declared.name, declared.type == null ? Types.StringType.get() : declared.type);
            if (problem != null) {
                throw new InvalidDeclarationException(problem);
            }
            if (declared.renamedFrom != null && !renamed.add(ColumnNames.fold(declared.renamedFrom))) {
                throw new InvalidDeclarationException("Cannot rename column %s twice: give it one new name"
                        .formatted(Excerpts.of(declared.renamedFrom)));
            }
            if (names.leaves() > maxLeaves) {
                throw new InvalidDeclarationException(
                        "Cannot declare more than %d columns: use a map for varying names".formatted(maxLeaves));
            }
            all.add(declared);
        }
        return all;
    }

    private static ResolvedColumn of(@Nullable ColumnDefinition column, Limits limits) {
        if (column == null || column.name() == null) {
            throw new InvalidDeclarationException(
                    "Invalid column without a name: declare it as {\"name\": \"id\", \"type\": \"long\"}");
        }
        boolean convert = Boolean.TRUE.equals(column.convert());
        boolean drop = Boolean.TRUE.equals(column.drop());
        if (convert && column.type() == null) {
            throw new InvalidDeclarationException(
                    "Cannot convert column %s without a type: give the one that it is to get"
                            .formatted(Excerpts.of(column.name())));
        }
        if (drop && (column.type() != null || column.renamedFrom() != null)) {
            throw new InvalidDeclarationException("Cannot both drop and declare column %s: give only its name and drop"
                    .formatted(Excerpts.of(column.name())));
        }
        return new ResolvedColumn(
                column.name().strip(),
                column.type() == null ? null : TypeParser.parse(column.name(), column.type(), limits.depth()),
                column.required(),
                column.renamedFrom(),
                column.doc(),
                convert,
                drop);
    }

    /** As a new field with this name and id 0. */
    Types.NestedField asNewField(String fieldName) {
        if (type == null) {
            throw new InvalidDeclarationException(
                    "Cannot add column %s without a type: give one, such as \"string\"".formatted(name));
        }
        return Boolean.TRUE.equals(required)
                ? Types.NestedField.required(0, fieldName, type, doc)
                : Types.NestedField.optional(0, fieldName, type, doc);
    }
}
