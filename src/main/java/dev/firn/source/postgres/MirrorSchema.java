package dev.firn.source.postgres;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.ColumnUses;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.TablePropertyValidator;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.format.postgres.CopyColumns;
import dev.firn.record.rescued.RescuedColumn;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Gives a mirror the columns and the key of its source table. A column keeps its field id where it can, so partitioning and
 * comments follow it through a rename. A column that a user has declared keeps its type.
 */
final class MirrorSchema {
    private final TableMetadata table;
    private final Schema before;
    private final InferredColumns inferred;
    private final FieldRules rules;
    private final AtomicInteger lastId;
    private final Set<Integer> taken = new HashSet<>();

    private MirrorSchema(TableMetadata table) {
        this.table = table;
        this.before = table.schema();
        this.inferred = InferredColumns.of(table.properties());
        this.rules = new FieldRules(table.properties());
        this.lastId = new AtomicInteger(table.lastColumnId());
    }

    /** The mirror as it is to be once all its rows are replaced. */
    static TableMetadata forCopy(TableMetadata table, TableLayout layout) {
        return new MirrorSchema(table).plan(layout, true);
    }

    /** The mirror with new and renamed columns. Its rows stay, so no column goes or changes its type. */
    static TableMetadata inPlace(TableMetadata table, TableLayout layout) {
        return new MirrorSchema(table).plan(layout, false);
    }

    /** Why a mirror must be copied again for what its owner, or another engine, has changed in it since its copy. */
    static Optional<String> whyCopy(TableMetadata table) {
        Optional<TableLayout> layout = MirrorState.layoutOf(table);
        if (layout.isEmpty() || MirrorState.hasNewTransform(table)) {
            return layout.map(known -> "The mirror's transform or its ignored fields have changed");
        }
        FieldRules rules = new FieldRules(table.properties());
        List<String> names = layout.get().mirrorNames();
        Set<Integer> key = new HashSet<>();
        for (int index = 0; index < names.size(); index++) {
            String name = names.get(index);
            Types.NestedField field = table.schema().asStruct().caseInsensitiveField(rules.columnNameOf(name));
            if (field == null && !rules.computes(name) && !rules.fateOf(name).isIgnored()) {
                return Optional.of("The mirror has lost a column of its source");
            } else if (field != null
                    && layout.get().isKey(layout.get().columns().get(index))) {
                key.add(field.fieldId());
            }
        }
        boolean keepsKey = key.equals(table.schema().identifierFieldIds())
                && UpsertKey.isUpsertMode(table.properties()) != key.isEmpty()
                && !table.properties().containsKey(FirnTableProperties.VERSION_COLUMN);
        return keepsKey ? Optional.empty() : Optional.of("The mirror's key was changed");
    }

    /** The schema of a new table with these properties, which may rename and mask columns. */
    static Schema of(List<CopyColumns.Cell> cells, Map<String, String> properties) {
        FieldRules rules = new FieldRules(properties);
        Type struct = Types.StructType.of(cells.stream()
                .filter(cell -> !rules.computes(cell.name()))
                .flatMap(cell -> rules.columnFor(cell.name(), cell.type().toIceberg()).stream())
                .toList());
        return new Schema(TypeUtil.assignFreshIds(struct, new AtomicInteger()::incrementAndGet)
                .asStructType()
                .fields());
    }

    /** The properties that a route's table needs. A value without a place in its column is rescued, unless the user says otherwise. */
    static Map<String, String> forRoute(Map<String, String> properties) {
        Map<String, String> needed = new HashMap<>(properties);
        needed.putIfAbsent(FirnTableProperties.ON_MISMATCH, "adapt");
        needed.remove(FirnTableProperties.SOURCE_TABLE);
        // The log orders the changes.
        needed.remove(FirnTableProperties.VERSION_COLUMN);
        return needed;
    }

    /** Names that a table can have side by side. One that it cannot, as when two differ only in case, gets underscores. */
    static List<String> usableNames(List<String> names, List<String> reserved) {
        ColumnNames used = new ColumnNames(Types.StructType.of(), Set.of());
        Stream.concat(reserved.stream(), Stream.of(RescuedColumn.NAME)).forEach(name -> used.add("", name));
        List<String> usable = new ArrayList<>();
        for (String name : names) {
            String free = name.strip();
            while (used.problem("", free) != null) {
                free += "_";
            }
            used.add("", free);
            usable.add(free);
        }
        return usable;
    }

    private TableMetadata plan(TableLayout layout, boolean replacesRows) {
        List<String> sentNames = layout.mirrorNames();
        List<String> names = sentNames.stream().map(rules::columnNameOf).toList();
        List<Types.@Nullable NestedField> matches = match(layout, names);
        List<Types.NestedField> fields = new ArrayList<>();
        Set<Integer> key = new HashSet<>();
        for (int index = 0; index < names.size(); index++) {
            TableLayout.Column column = layout.columns().get(index);
            boolean isKey = layout.isKey(column);
            FieldRules.Fate fate = rules.fateOf(sentNames.get(index));
            Types.NestedField match = matches.get(index);
            // The records give a computed column its type.
            boolean isComputed = !isKey && rules.computes(sentNames.get(index));
            if (isComputed && match != null) {
                taken.remove(match.fieldId());
            } else if (!isComputed && (isKey || match != null || !fate.isIgnored())) {
                Types.NestedField field = fieldFor(
                        names.get(index), rules.typeAfter(fate, column.type().toIceberg()), match, replacesRows);
                fields.add(isKey ? field.asRequired() : field);
                if (isKey) {
                    requireDistinctKeys(
                            field, rules.typeAfter(fate, column.type().toIceberg()), sentNames.get(index));
                    key.add(field.fieldId());
                }
            }
        }
        Set<String> formerNames = MirrorState.layoutOf(table).stream()
                .flatMap(former -> former.mirrorNames().stream())
                .collect(Collectors.toSet());
        before.columns().stream()
                .filter(field -> !taken.contains(field.fieldId()))
                .filter(field -> !replacesRows
                        || isUsed(field)
                        || !(isChosenByFirn(field) || formerNames.contains(field.name())))
                .forEach(field -> fields.add(field.asOptional()));
        return withSchema(new Schema(fields, key));
    }

    /** Two of the source's keys must not become one, as the texts 1 and 01 would in a long. */
    private void requireDistinctKeys(Types.NestedField field, Type sent, String sentName) {
        Type type = field.type();
        boolean keepsApart = type.typeId() == Type.TypeID.STRING
                || type.equals(sent)
                || (type.isPrimitiveType() && TypeUtil.isPromotionAllowed(sent, type.asPrimitiveType()));
        if (!keepsApart || rules.computes(sentName)) {
            throw new ValidationException(
                    "Cannot mirror the key column %s, as different keys might become one: let it have the type %s, and do not compute it",
                    field.name(), sent);
        }
    }

    /** The mirror's field for each column: the one that had the column before, or else the one with its name. */
    private List<Types.@Nullable NestedField> match(TableLayout layout, List<String> names) {
        Map<Integer, String> formerNames = new HashMap<>();
        MirrorState.layoutOf(table)
                .filter(former -> former.oid() == layout.oid())
                .ifPresent(former -> {
                    List<String> had = former.mirrorNames();
                    IntStream.range(0, had.size())
                            .forEach(i ->
                                    formerNames.put(former.columns().get(i).number(), rules.columnNameOf(had.get(i))));
                });
        List<Types.@Nullable NestedField> matches = new ArrayList<>();
        layout.columns().forEach(column -> matches.add(take(formerNames.get(column.number()))));
        for (int index = 0; index < names.size(); index++) {
            if (matches.get(index) == null) {
                matches.set(index, take(names.get(index)));
            }
        }
        return matches;
    }

    private Types.@Nullable NestedField take(@Nullable String name) {
        Types.NestedField field = name == null ? null : before.asStruct().caseInsensitiveField(name);
        return field != null && taken.add(field.fieldId()) ? field : null;
    }

    private Types.NestedField fieldFor(String name, Type type, Types.@Nullable NestedField old, boolean replacesRows) {
        if (old == null) {
            return newField(name, type);
        }
        Types.NestedField.Builder kept = Types.NestedField.from(old)
                .withName(name)
                .isOptional(old.isOptional() || before.identifierFieldIds().contains(old.fieldId()));
        if (!replacesRows || !isChosenByFirn(old) || old.type().toString().equals(type.toString())) {
            return kept.build();
        } else if (type.isPrimitiveType() && TypeUtil.isPromotionAllowed(old.type(), type.asPrimitiveType())) {
            return kept.ofType(type).build();
        }
        return isUsed(old) ? kept.build() : newField(name, type);
    }

    private Types.NestedField newField(String name, Type type) {
        return Types.NestedField.optional(
                lastId.incrementAndGet(), name, TypeUtil.assignFreshIds(type, lastId::incrementAndGet));
    }

    private boolean isChosenByFirn(Types.NestedField field) {
        return inferred.contains(field.fieldId());
    }

    /** Whether the table is or was partitioned by the field, or is sorted by it, so that it cannot go. */
    private boolean isUsed(Types.NestedField field) {
        return ColumnUses.of(new Schema(), table.specs(), table.sortOrder(), field)
                .isPresent();
    }

    private TableMetadata withSchema(Schema schema) {
        Map<String, String> properties =
                inferred.withAdded(table.lastColumnId(), schema).addTo(forRoute(table.properties()));
        properties.compute(
                FirnTableProperties.WRITE_MODE,
                (key, mode) -> schema.identifierFieldIds().isEmpty() ? null : UpsertKey.UPSERT_MODE);
        TablePropertyValidator.requireUsable(schema, properties, table.formatVersion());
        return TableMetadata.buildFrom(table)
                .setCurrentSchema(schema, lastId.get())
                .build()
                .replaceProperties(properties);
    }
}
