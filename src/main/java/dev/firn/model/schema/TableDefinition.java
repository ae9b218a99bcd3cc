package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.UpsertKey;
import dev.firn.runtime.memory.Limits;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.UpdateProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * What a user says that a table should look like. What it leaves out stays as it is, and applying it a second time
 * changes nothing.
 *
 * @param partitionBy all partition fields, such as {@code day(ts)}; an empty list means none
 * @param sortBy the order in which compaction puts rows, such as {@code ts desc}; an empty list means none
 * @param key the columns that identify a row, which turns upserts on; an empty list turns them off
 * @param properties table properties to set; a null value removes one
 * @param onDuplicates what to do if several rows have the same key; by default a new key is refused
 */
public record TableDefinition(
        @Nullable List<ColumnDefinition> columns,
        @Nullable List<String> partitionBy,
        @Nullable List<String> sortBy,
        @Nullable List<String> key,
        @Nullable Map<String, String> properties,
        @Nullable OnDuplicates onDuplicates) {

    /** A declaration that deletes no row. */
    public TableDefinition(
            @Nullable List<ColumnDefinition> columns,
            @Nullable List<String> partitionBy,
            @Nullable List<String> sortBy,
            @Nullable List<String> key,
            @Nullable Map<String, String> properties) {
        this(columns, partitionBy, sortBy, key, properties, null);
    }
    /** Declares these columns, and nothing else. */
    public static TableDefinition of(List<ColumnDefinition> columns) {
        return new TableDefinition(columns, null, null, null, null);
    }

    /**
     * The table to create, which Iceberg is known to accept.
     *
     * @throws InvalidDeclarationException if there can be no such table
     */
    public NewTable newTable(Limits limits) {
        List<Types.NestedField> fields = ResolvedColumn.all(columns, limits).stream()
                .filter(column -> !column.drop())
                .map(column -> column.asNewField(column.name()))
                .toList();
        Map<String, String> set = checkedProperties();
        set.values().removeIf(Objects::isNull);
        Schema schema =
                new Schema(TypeUtil.assignFreshIds(Types.StructType.of(fields), new AtomicInteger()::incrementAndGet)
                        .asStructType()
                        .fields());
        if (key != null) {
            schema = TableKeys.withKey(schema, key);
        }
        PartitionSpec spec = PartitionSpecs.spec(schema, partitionBy == null ? List.of() : partitionBy);
        SortOrder order = SortOrders.order(schema, sortBy == null ? List.of() : sortBy);
        try {
            TableMetadata table = TableMetadata.newTableMetadata(schema, spec, order, "unused", set);
            TablePropertyValidator.requireUsable(schema, set, table.formatVersion());
        } catch (IllegalArgumentException | IllegalStateException | ValidationException e) {
            throw new InvalidDeclarationException("Cannot create the table as declared: " + e.getMessage());
        }
        return new NewTable(schema, spec, order, Map.copyOf(set));
    }

    /**
     * Commits each difference to the table. Several commits may be needed and a later one may be refused, so the table
     * must be a staged one whose changes are published together or not at all. A key makes its columns required, and
     * the caller checks that the rows have them.
     *
     * @throws InvalidDeclarationException if the declaration is wrong in itself
     * @throws IncompatibleDeclarationException if Iceberg cannot make such a change to this table
     */
    public void applyTo(Table table, Limits limits) {
        List<ResolvedColumn> declared = ResolvedColumn.all(columns, limits);
        Map<String, String> set = checkedProperties();
        try {
            // New types may need the new version, and other properties may name the new columns.
            String version = set.remove(TableProperties.FORMAT_VERSION);
            if (version != null && Integer.parseInt(version) != TableUtil.formatVersion(table)) {
                table.updateProperties()
                        .set(TableProperties.FORMAT_VERSION, version)
                        .commit();
            }
            SchemaUpdater.apply(table, key == null ? declared : TableKeys.withoutRequired(declared, key));
            if (key != null) {
                TableKeys.apply(table, key);
            }
            if (partitionBy != null) {
                PartitionSpecs.apply(table, partitionBy);
            }
            if (sortBy != null) {
                SortOrders.apply(table, sortBy);
            }
            SchemaUpdater.drop(table, declared);
            setProperties(table, set);
            markDeclared(table, declared);
            TablePropertyValidator.requireUsable(table.schema(), table.properties(), TableUtil.formatVersion(table));
        } catch (IllegalArgumentException | IllegalStateException | ValidationException e) {
            throw new IncompatibleDeclarationException("Cannot change the table as declared: " + e.getMessage());
        }
    }

    /** Whether any column is to be converted, which {@link #applyTo} leaves to its caller. */
    public boolean converts() {
        return columns != null
                && columns.stream().anyMatch(column -> column != null && Boolean.TRUE.equals(column.convert()));
    }

    /** The types that columns are to be converted to, by their field ids in a schema to which this was applied. */
    public Map<Integer, Type> conversions(Schema schema, Limits limits) {
        Map<Integer, Type> types = new HashMap<>();
        ColumnIndex index = new ColumnIndex(schema);
        for (ResolvedColumn column : ResolvedColumn.all(columns, limits)) {
            Types.NestedField field = index.find(column.name());
            if (column.convert() && field != null && column.type() != null) {
                types.put(field.fieldId(), column.type());
            }
        }
        return types;
    }

    /** A column whose type a user has stated no longer counts as inferred, and nor does any within it. */
    private static void markDeclared(Table table, List<ResolvedColumn> declared) {
        ColumnIndex index = new ColumnIndex(table.schema());
        InferredColumns.of(table.properties())
                .without(declared.stream()
                        .filter(column -> column.type() != null)
                        .flatMap(column -> Stream.ofNullable(index.find(column.name())))
                        .flatMap(field -> TypeUtil.indexById(Types.StructType.of(field)).keySet().stream())
                        .toList())
                .commitTo(table);
    }

    private Map<String, String> checkedProperties() {
        Map<String, String> set = new HashMap<>(properties == null ? Map.of() : properties);
        TablePropertyValidator.check(set);
        if (key != null && !set.containsKey(FirnTableProperties.WRITE_MODE)) {
            set.put(FirnTableProperties.WRITE_MODE, key.isEmpty() ? null : UpsertKey.UPSERT_MODE);
        }
        return set;
    }

    private static void setProperties(Table table, Map<String, String> set) {
        set.entrySet()
                .removeIf(entry ->
                        Objects.equals(entry.getValue(), table.properties().get(entry.getKey())));
        if (set.isEmpty()) {
            return;
        }
        UpdateProperties update = table.updateProperties();
        set.forEach((key, value) -> {
            if (value == null) {
                update.remove(key);
            } else {
                update.set(key, value);
            }
        });
        update.commit();
    }
}
