package dev.firn.ingest.mirror;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.ColumnUses;
import dev.firn.model.schema.EvolutionMode;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.model.table.TableRows;
import dev.firn.record.column.TargetTable;
import dev.firn.record.debezium.Mirror;
import dev.firn.record.debezium.SchemaChange;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.debezium.SourceColumn;
import dev.firn.record.debezium.SourceSchema;
import dev.firn.table.conversion.ConversionRules;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Answers the questions that planning a migration has about a mirror. Column names are folded to lower case. */
final class MirrorMetadata {
    final TableName name;
    final TableMetadata metadata;
    final Mirror mirror;

    final FieldRules rules;

    MirrorMetadata(TableName name, TableMetadata metadata) {
        this.name = name;
        this.metadata = metadata;
        this.mirror = new Mirror(TargetTable.of(name.toString(), metadata));
        this.rules = mirror.rules();
    }

    boolean hasRows() {
        return !TableRows.areNone(metadata);
    }

    Types.@Nullable NestedField column(String column) {
        return mirror.column(column);
    }

    /** Whether the values of a source's column would be kept. */
    boolean stores(String column) {
        return !rules.fateOf(column).isIgnored()
                && !rules.computes(column)
                && (column(column) != null || EvolutionMode.of(metadata.properties()) == EvolutionMode.ADD);
    }

    /** Whether Firn may change a column's type. It may if the column is inferred, or has exactly the source's former type. */
    boolean followsSource(Types.NestedField column, SourceColumn source) {
        return column.type().equals(source.icebergType())
                || mirror.target().inferred().contains(column.fieldId());
    }

    /** Whether the column came from the source's rows. Columns of Firn and of Debezium's transforms begin with an underscore. */
    boolean isFromRecords(Types.NestedField column) {
        return mirror.target().inferred().contains(column.fieldId())
                && !column.name().startsWith("_")
                && !rules.computes(rules.sentNameOf(column.name()));
    }

    /** Whether the table's key must be that of these events' messages. */
    boolean takesKeyFrom(SchemaRun run) {
        return mirror.checksKey() && !run.key().isEmpty() && !mirror.key().isEmpty();
    }

    boolean canConvert(Types.NestedField column) {
        return ConversionRules.obstacle(metadata, column.fieldId()).isEmpty();
    }

    /** Whether the column could be dropped, leaving aside that it may be in the key. */
    boolean canDrop(Types.NestedField column) {
        return ColumnUses.of(new Schema(metadata.schema().columns()), metadata.specs(), metadata.sortOrder(), column)
                .isEmpty();
    }

    /** Whether the table's owner has taken this name from a column, by a drop or a rename. */
    boolean hasLost(String column) {
        return column(column) == null && metadata.schemas().stream().anyMatch(schema -> find(schema, column) != null);
    }

    /** The name that the table's owner has given to the column that last had this one, or null. */
    @Nullable
    String newNameOf(String column) {
        if (column(column) != null) {
            return null;
        }
        Types.NestedField former = null;
        String renamed = null;
        for (Schema schema : metadata.schemas().stream()
                .sorted(Comparator.comparingInt(Schema::schemaId))
                .toList()) {
            Types.NestedField holder = find(schema, column);
            if (holder != null) {
                former = holder;
                renamed = null;
            } else if (former != null && schema.findField(former.fieldId()) != null) {
                renamed = schema.findField(former.fieldId()).name();
            }
        }
        return renamed;
    }

    /**
     * Guesses the source's earlier schema from the table's columns, for a table that got rows before it recorded that schema.
     * It takes the columns that came from records, and those that this event has too.
     */
    SourceSchema impliedSchema(SourceSchema event) {
        Map<String, SourceColumn> sent = SchemaChange.byName(event);
        List<SourceColumn> columns = new ArrayList<>();
        for (Types.NestedField column : metadata.schema().columns()) {
            String sentName = rules.sentSpellingOf(column.name());
            boolean isSent = sent.containsKey(ColumnNames.fold(sentName));
            if (isSent && showsSourceType(column)) {
                columns.add(new SourceColumn(sentName, column.type().toString(), SourceColumn.OldRows.NULL, null));
            } else if (isSent || isFromRecords(column)) {
                columns.add(SourceColumn.named(sentName));
            }
        }
        return SourceSchema.of(columns);
    }

    /** Whether a column's type tells the source's. A string may be a converted column, and times of day now arrive as text. */
    private boolean showsSourceType(Types.NestedField column) {
        // A template may have declared the key's type, so Firn changes it only in the common case of an int that grows.
        boolean isFromMessageKey = metadata.propertyAsBoolean(FirnTableProperties.AUTO_CREATED, false)
                && mirror.key().contains(rules.sentNameOf(column.name()))
                && column.type().typeId() == Type.TypeID.INTEGER;
        Type type = column.type();
        return (isFromRecords(column) || isFromMessageKey)
                && type.isPrimitiveType()
                && type.typeId() != Type.TypeID.STRING
                && type.typeId() != Type.TypeID.TIME;
    }

    private static Types.@Nullable NestedField find(Schema schema, String column) {
        return schema.columns().stream()
                .filter(field -> ColumnNames.fold(field.name()).equals(column))
                .findFirst()
                .orElse(null);
    }
}
