package dev.firn.ingest.mirror;

import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.TableDefinition;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The changes of a mirror's columns and key that one migration makes. */
final class MirrorEdits {
    private final List<ColumnDefinition> dropped = new ArrayList<>();
    private final List<ColumnDefinition> renamed = new ArrayList<>();
    private final List<ColumnDefinition> typed = new ArrayList<>();
    private final List<ColumnDefinition> optional = new ArrayList<>();
    private final Map<Integer, Type> conversions = new HashMap<>();
    private @Nullable List<String> key;

    void drop(Types.NestedField column) {
        dropped.add(new ColumnDefinition(column.name(), null, null, null, null, null, true));
    }

    void rename(Types.NestedField column, String name) {
        renamed.add(new ColumnDefinition(name, null, null, column.name(), null, null, null));
    }

    /** Adds a column, or widens it in place. The name is the one that it has after the renames. */
    void setType(String name, Type type) {
        typed.add(new ColumnDefinition(name, type.toString(), null, null, null, null, null));
    }

    void convert(Types.NestedField column, Type type) {
        conversions.put(column.fieldId(), type);
    }

    void makeOptional(String name) {
        optional.add(new ColumnDefinition(name, null, false, null, null, null, null));
    }

    /** With no column, the table is left without a key, and takes that of the next message. */
    void setKey(List<String> columns) {
        key = columns;
    }

    boolean isEmpty() {
        return declarations().isEmpty() && conversions.isEmpty();
    }

    /** The edits as declarations, to be applied in this order. */
    List<TableDefinition> declarations() {
        return Stream.of(
                        keyOf(key == null ? null : List.of()),
                        columnsOf(dropped),
                        columnsOf(renamed),
                        columnsOf(typed),
                        columnsOf(optional),
                        keyOf(key == null || key.isEmpty() ? null : key))
                .flatMap(List::stream)
                .toList();
    }

    /** The new types by field id. */
    Map<Integer, Type> conversions() {
        return conversions;
    }

    private static List<TableDefinition> columnsOf(List<ColumnDefinition> columns) {
        return columns.isEmpty() ? List.of() : List.of(TableDefinition.of(columns));
    }

    private static List<TableDefinition> keyOf(@Nullable List<String> columns) {
        return columns == null ? List.of() : List.of(new TableDefinition(null, null, null, columns, null));
    }
}
