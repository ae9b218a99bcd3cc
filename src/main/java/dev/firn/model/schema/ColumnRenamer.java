package dev.firn.model.schema;

import dev.firn.runtime.text.Excerpts;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateSchema;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Makes the renames of a declaration, all at once, leaving out those that an earlier PUT has made. */
final class ColumnRenamer {
    private final Table table;
    private final ColumnIndex index;
    private final List<ResolvedColumn> columns;

    private record Rename(Types.NestedField field, String from, String to) {}

    private ColumnRenamer(Table table, List<ResolvedColumn> columns) {
        this.table = table;
        this.index = new ColumnIndex(table.schema());
        this.columns = columns;
    }

    static void apply(Table table, List<ResolvedColumn> columns) {
        new ColumnRenamer(table, columns).apply();
    }

    private void apply() {
        List<Rename> renames = new ArrayList<>();
        for (ResolvedColumn column : columns) {
            Rename rename = column.renamedFrom() == null ? null : pending(column.renamedFrom(), column.name());
            if (rename != null) {
                renames.add(rename);
            }
        }
        if (renames.isEmpty()) {
            return;
        }
        UpdateSchema update = table.updateSchema();
        for (Rename rename : renames) {
            Types.NestedField holder = index.find(rename.to);
            if (holder != null && renames.stream().noneMatch(other -> other.field.fieldId() == holder.fieldId())) {
                throw cannot(rename.from, rename.to, "a column has that name already, so choose another");
            }
            String parent = rename.from.substring(
                    0, rename.from.length() - rename.field.name().length());
            if (!rename.to.startsWith(parent)) {
                throw cannot(rename.from, rename.to, "a field stays in its struct, so start the name with " + parent);
            }
            update.renameColumn(rename.from, rename.to.substring(parent.length()));
        }
        update.commit();
    }

    private @Nullable Rename pending(String from, String to) {
        Types.NestedField source = index.find(from);
        Types.NestedField holder = index.find(to);
        if (source == null && holder == null) {
            throw cannot(from, to, "the table has neither column, so correct renamedFrom");
        }
        if (source == null) {
            return null;
        }
        String sourcePath = index.path(source);
        if (holder != null && holder.fieldId() != source.fieldId() && isMade(source, holder)) {
            return null;
        }
        return sourcePath.equals(to) ? null : new Rename(source, sourcePath, to);
    }

    /**
     * Whether a rename is done already although its old and its new name are both in use. That is so if this
     * declaration was applied before, or created the table.
     */
    private boolean isMade(Types.NestedField source, Types.NestedField holder) {
        String from = index.path(source);
        Collection<Schema> history = table.schemas().values();
        if (history.stream().anyMatch(schema -> from.equals(schema.findColumnName(holder.fieldId())))) {
            return true;
        }
        // Expiry keeps the schema with which the table was created.
        Schema first = Collections.min(history, Comparator.comparingInt(Schema::schemaId));
        return columns.stream()
                        .anyMatch(column -> Objects.equals(index.find(column.name()), source)
                                && (column.renamedFrom() == null || index.find(column.renamedFrom()) == null))
                && first.findField(source.fieldId()) != null
                && first.findField(holder.fieldId()) != null;
    }

    private static IncompatibleDeclarationException cannot(String from, String to, String why) {
        return new IncompatibleDeclarationException(
                "Cannot rename column %s to %s: %s".formatted(Excerpts.of(from), to, why));
    }
}
