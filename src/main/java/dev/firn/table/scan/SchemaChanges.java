package dev.firn.table.scan;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.rescued.RescuedPointers.Change;
import dev.firn.record.rescued.RescuedPointers.Kept;
import dev.firn.table.conversion.PendingConversion;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** What has become of the columns that a data file was written with. The file's own field ids and names tell it. */
final class SchemaChanges {
    private final TableMetadata table;
    private final StoredSchema stored;
    private final Set<Integer> storedIds;
    // The present id of each converted column, by the other one that the file has.
    private final Map<Integer, Integer> presentIds = new HashMap<>();
    private final Map<Integer, Integer> unconverted = new HashMap<>();
    private final Change row;

    /** {@code otherIds} are those of {@link ConvertedColumns#otherIds}. */
    SchemaChanges(TableMetadata table, Map<Integer, List<Integer>> otherIds, StoredSchema stored) {
        this.table = table;
        this.stored = stored;
        this.storedIds = stored.ids();
        otherIds.forEach((id, others) -> others.stream()
                .filter(storedIds::contains)
                .findFirst()
                .ifPresent(other -> {
                    presentIds.put(other, id);
                    if (!storedIds.contains(id)) {
                        unconverted.put(id, other);
                    }
                }));
        this.row = changeOf(null, ofFields(stored.columns()));
    }

    /** The converted columns that the file has only as they were before: the ids that it has, by the present ones. */
    Map<Integer, Integer> unconverted() {
        return unconverted;
    }

    /** The type of a field that the table no longer has. */
    Type storedType(int id) {
        return table.schemas().stream()
                .sorted(Comparator.comparingInt(Schema::schemaId).reversed())
                .flatMap(schema ->
                        Stream.ofNullable(TypeUtil.indexById(schema.asStruct()).get(id)))
                .findFirst()
                .map(Types.NestedField::type)
                .orElseGet(() -> stored.types().apply(id));
    }

    /** The renames and drops that the file's rescued values have yet to follow, if there are any. */
    Optional<Kept> renamesAndDrops() {
        return row instanceof Kept kept && !row.equals(Change.NONE) ? Optional.of(kept) : Optional.empty();
    }

    /** Whether the file has a column that the table has dropped or replaced, or may have one. */
    boolean hasFormerColumns() {
        return storedIds.isEmpty() || storedIds.stream().anyMatch(this::isFormer);
    }

    private boolean isFormer(int id) {
        // Higher ids are those of row lineage and the like.
        return id <= table.lastColumnId() && table.schema().findField(id) == null;
    }

    /** Null if nothing has changed within the struct. */
    private @Nullable Function<String, Change> ofFields(List<StoredSchema.Field> fields) {
        Map<String, Change> byName = new HashMap<>();
        for (int i = 0; i < fields.size(); i++) {
            StoredSchema.Field field = fields.get(i);
            if (!PendingConversion.isHiddenName(field.name())) {
                boolean replaced = isFormer(field.id())
                        && i + 1 < fields.size()
                        && PendingConversion.isHiddenName(fields.get(i + 1).name())
                        && !isFormer(fields.get(i + 1).id());
                byName.put(field.name(), changeOf(field, replaced ? fields.get(i + 1) : field));
            }
        }
        if (byName.values().stream().allMatch(Change.NONE::equals)) {
            return null;
        }
        // A rescued value's pointer has the name as the record spelled it, so names are compared in their folded form.
        Map<String, Change> byFoldedName = new HashMap<>();
        byName.forEach((name, change) -> byFoldedName.put(ColumnNames.fold(name), change));
        return name -> {
            String folded = ColumnNames.fold(name);
            return Stream.of(
                            byName.get(name),
                            byName.get(StoredSchema.spelled(name)),
                            byFoldedName.get(folded),
                            byFoldedName.get(ColumnNames.fold(StoredSchema.spelled(folded))))
                    .filter(Objects::nonNull)
                    .findFirst()
                    .orElse(Change.NONE);
        };
    }

    /** {@code values} is the field itself, or the one that a conversion wrote beside it. */
    private Change changeOf(StoredSchema.Field field, StoredSchema.Field values) {
        Types.NestedField now = table.schema().findField(presentIds.getOrDefault(values.id(), values.id()));
        if (now == null) {
            return isFormer(values.id()) ? Change.DROPPED : Change.NONE;
        }
        return changeOf(field.hasName(now.name()) ? null : now.name(), ofParts(values));
    }

    private @Nullable Function<String, Change> ofParts(StoredSchema.Field field) {
        Type type = table.schema().findType(field.id());
        if (type == null || field.parts().isEmpty()) {
            return null;
        }
        if (type.isStructType()) {
            return ofFields(field.parts());
        }
        // A list's element, or a map's value.
        Function<String, Change> within =
                ofParts(field.parts().get(field.parts().size() - 1));
        if (within == null) {
            return null;
        }
        Change part = new Kept(null, within);
        // One object may have been sent in the place of a list of them.
        return step -> type.isMapType() || step.chars().allMatch(Character::isDigit) ? part : within.apply(step);
    }

    private static Change changeOf(@Nullable String newName, @Nullable Function<String, Change> parts) {
        return newName == null && parts == null
                ? Change.NONE
                : new Kept(newName, Objects.requireNonNullElse(parts, name -> Change.NONE));
    }
}
