package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Renames, adds, widens and drops a table's columns as declared. It commits nothing where nothing differs. */
final class SchemaUpdater {
    private final ColumnIndex index;
    private final UpdateSchema update;
    private final Table table;

    private SchemaUpdater(Table table) {
        this.index = new ColumnIndex(table.schema());
        this.update = table.updateSchema();
        this.table = table;
    }

    static void apply(Table table, List<ResolvedColumn> columns) {
        Schema before = table.schema();
        ColumnRenamer.apply(table, columns);
        SchemaUpdater changes = new SchemaUpdater(table);
        columns.stream().filter(column -> !column.drop()).forEach(changes::declare);
        Schema after = changes.update.apply();
        requireNames(before, after, table);
        if (!after.sameSchema(table.schema())) {
            changes.update.commit();
        }
    }

    /**
     * Drops the columns that are declared as dropped. Call it after the declaration's other changes, as those may take
     * such a column out of the sort order.
     */
    static void drop(Table table, List<ResolvedColumn> columns) {
        for (ResolvedColumn column : columns) {
            ColumnIndex index = new ColumnIndex(table.schema());
            Types.NestedField field = column.drop() ? index.find(column.name()) : null;
            if (field != null) {
                ColumnUses.of(table.schema(), table.specs().values(), table.sortOrder(), field)
                        .ifPresent(why -> {
                            throw new IncompatibleDeclarationException(
                                    "Cannot drop column %s, as %s".formatted(index.path(field), why));
                        });
                table.updateSchema().deleteColumn(index.path(field)).commit();
            }
        }
    }

    private void declare(ResolvedColumn column) {
        Types.NestedField existing = index.find(column.name());
        if (existing == null) {
            addByPath(column);
            return;
        }
        String path = index.path(existing);
        if (column.type() != null && (!column.convert() || widensInPlace(existing, column.type()))) {
            changeType(existing, column.type());
        }
        if (Boolean.TRUE.equals(column.required())) {
            requireRequired(existing);
        } else if (column.required() != null) {
            update.makeColumnOptional(path);
        }
        if (column.doc() != null) {
            update.updateColumnDoc(path, column.doc());
        }
    }

    /** A name such as geo.alt goes into struct geo if there is one, and else is a column with a dot in its name. */
    private void addByPath(ResolvedColumn column) {
        String name = column.name();
        for (int dot = name.lastIndexOf('.'); dot > 0; dot = name.lastIndexOf('.', dot - 1)) {
            Types.NestedField parent = index.find(name.substring(0, dot));
            if (parent != null && parent.type().isListType()) {
                parent = parent.type().asListType().fields().get(0);
            }
            if (parent != null && parent.type().isStructType()) {
                add(index.path(parent), column.asNewField(name.substring(dot + 1)));
                return;
            }
        }
        add(null, column.asNewField(name));
    }

    private void add(@Nullable String parent, Types.NestedField field) {
        if (field.isRequired()) {
            throw new IncompatibleDeclarationException(
                    "Cannot add required column %s, as earlier rows have no value for it: declare it optional"
                            .formatted(ColumnNames.join(parent == null ? "" : parent, field.name())));
        }
        update.addColumn(parent, field.name(), field.type(), field.doc());
    }

    /**
     * Whether a column that is declared with {@code convert} is widened in place instead. That is done for a key, sort,
     * partition or version column, which cannot be converted, if Iceberg allows the widening.
     */
    private boolean widensInPlace(Types.NestedField existing, Type wanted) {
        if (!wanted.isPrimitiveType() || !TypeUtil.isPromotionAllowed(existing.type(), wanted.asPrimitiveType())) {
            return false;
        }
        return ColumnUses.of(table.schema(), table.specs().values(), table.sortOrder(), existing)
                        .isPresent()
                || index.path(existing).equalsIgnoreCase(table.properties().get(FirnTableProperties.VERSION_COLUMN));
    }

    private void changeType(Types.NestedField existing, Type wanted) {
        String path = index.path(existing);
        Type type = existing.type();
        if (wanted.isPrimitiveType() && TypeUtil.isPromotionAllowed(type, wanted.asPrimitiveType())) {
            update.updateColumn(path, wanted.asPrimitiveType());
        } else if (wanted.isNestedType() && wanted.typeId() == type.typeId()) {
            wanted.asNestedType().fields().forEach(part -> changePart(path, part));
        } else {
            throw new IncompatibleDeclarationException(
                    ("Cannot change column %s from %s to %s: Iceberg only widens int to"
                                    + " long, float to double and a decimal's precision. Add \"convert\": true, and Firn rewrites its values")
                            .formatted(path, TypeParser.shortName(type), TypeParser.shortName(wanted)));
        }
    }

    private void changePart(String parent, Types.NestedField wanted) {
        Types.NestedField existing = index.find(ColumnNames.join(parent, wanted.name()));
        if (existing == null) {
            add(parent, wanted);
            return;
        }
        changeType(existing, wanted.type());
        if (wanted.isRequired()) {
            requireRequired(existing);
        }
    }

    private void requireRequired(Types.NestedField existing) {
        if (existing.isOptional()) {
            throw new IncompatibleDeclarationException(
                    "Cannot make column %s required, as earlier rows may have no value for it: leave it optional"
                            .formatted(index.path(existing)));
        }
    }

    /** Checks only the names that are new, so that what another engine has allowed does not block a change. */
    private static void requireNames(Schema before, Schema after, Table table) {
        Set<Integer> changed = new HashSet<>();
        after.idToName().forEach((id, path) -> {
            if (!path.equals(before.findColumnName(id))) {
                changed.add(id);
            }
        });
        Set<String> partitionNames = table.specs().values().stream()
                .flatMap(spec -> spec.fields().stream())
                // Renaming a column back to the name of its identity partition is no clash.
                .filter(field -> !field.name().equals(after.findColumnName(field.sourceId())))
                .map(PartitionField::name)
                .collect(Collectors.toSet());
        ColumnNames names = new ColumnNames(Types.StructType.of(), partitionNames);
        Map<Integer, Integer> parents = TypeUtil.indexParents(after.asStruct());
        for (boolean isNew : new boolean[] {false, true}) {
            for (int id : after.idToName().keySet()) {
                Integer parentId = parents.get(id);
                String parent = parentId == null ? "" : after.findColumnName(parentId);
                if (changed.contains(id) == isNew) {
                    claim(names, parent, after.findField(id).name(), isNew);
                }
            }
        }
    }

    private static void claim(ColumnNames names, String parent, String name, boolean isNew) {
        String problem = names.claim(parent, name, Types.StringType.get());
        if (problem != null && isNew) {
            throw new IncompatibleDeclarationException(problem);
        }
    }
}
