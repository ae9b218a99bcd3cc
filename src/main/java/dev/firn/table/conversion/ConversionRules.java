package dev.firn.table.conversion;

import dev.firn.model.schema.ColumnUses;
import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.PropertyUtil;

/** Which columns can be converted, and how a conversion begins. */
public final class ConversionRules {
    private static final String NOT_WIDENED = "not-widened";
    private static final String RESCUED_COLUMN_TAKEN =
            "Firn keeps values that do not fit in a string column " + RescuedColumn.NAME + ": rename that column first";

    private ConversionRules() {}

    /** Why this column cannot be converted, and what to do about that. */
    public static Optional<String> obstacle(TableMetadata table, int fieldId) {
        Schema schema = table.schema();
        Types.NestedField field = SchemaEdits.replaceableFieldOf(schema, fieldId);
        Types.NestedField rescued = schema.asStruct().field(RescuedColumn.NAME);
        Optional<String> ofTable = field.equals(rescued) ? Optional.of(RESCUED_COLUMN_TAKEN) : obstacle(table);
        if (ofTable.isPresent()) {
            return ofTable;
        }
        if (TypeUtil.indexById(Types.StructType.of(field)).values().stream()
                .anyMatch(part -> part.writeDefault() != null)) {
            return Optional.of("it has a default: remove that first");
        }
        if (UpsertKey.of(schema, table.properties())
                .map(UpsertKey::versionId)
                .filter(SchemaEdits.idsIn(field)::contains)
                .isPresent()) {
            return Optional.of("it holds the rows' version: remove " + FirnTableProperties.VERSION_COLUMN + " first");
        }
        if (Optional.ofNullable(table.properties().get(FirnTableProperties.RETENTION_COLUMN))
                .filter(name -> SchemaEdits.idsIn(field).stream()
                        .map(schema::findColumnName)
                        .anyMatch(name::equals))
                .isPresent()) {
            return Optional.of("rows expire by it: remove " + FirnTableProperties.RETENTION_COLUMN + " and "
                    + FirnTableProperties.RETENTION_AGE + " first");
        }
        return ColumnUses.of(schema, table.specs(), table.sortOrder(), field);
    }

    /** Why a conversion that has begun cannot be finished. */
    public static Optional<String> obstacle(TableMetadata table, PendingConversion conversion) {
        if (conversion.automatic() && hasTagsOrBranches(table)) {
            return Optional.of("the table has a tag or a branch");
        }
        return conversion.newFields(table.schema()).keySet().stream()
                .flatMap(id -> obstacle(table, id).stream())
                .findFirst()
                .or(() -> obstacle(table));
    }

    private static Optional<String> obstacle(TableMetadata table) {
        Types.NestedField rescued = table.schema().asStruct().field(RescuedColumn.NAME);
        if (rescued != null && rescued.type().typeId() != Type.TypeID.STRING) {
            return Optional.of(RESCUED_COLUMN_TAKEN);
        }
        if (table.refs().entrySet().stream()
                .anyMatch(ref -> ref.getValue().isBranch() && !ref.getKey().equals(SnapshotRef.MAIN_BRANCH))) {
            return Optional.of("the table's other branches would read it as null: merge or drop them first");
        }
        return Optional.empty();
    }

    private static boolean hasTagsOrBranches(TableMetadata table) {
        return !table.refs().keySet().stream().allMatch(SnapshotRef.MAIN_BRANCH::equals);
    }

    /** Whether Firn may convert this column to a wider type by itself. */
    public static boolean mayWiden(TableMetadata table, int fieldId) {
        return table.schema().findField(fieldId) != null
                && !hasTagsOrBranches(table)
                && PendingConversion.of(table).isEmpty()
                && !StateProperties.list(table, NOT_WIDENED, Integer.class)
                        .contains(SchemaEdits.replaceableFieldOf(table.schema(), fieldId)
                                .fieldId())
                && obstacle(table, fieldId).isEmpty();
    }

    /** Stages the end of a conversion that cannot be finished, and keeps Firn from beginning it again by itself. */
    public static void giveUp(CommitAttempt attempt, PendingConversion conversion) {
        attempt.setState(
                NOT_WIDENED,
                Stream.concat(
                                StateProperties.list(attempt.base(), NOT_WIDENED, Integer.class).stream(),
                                conversion.replacements().stream().map(PendingConversion.Replacement::oldId))
                        .filter(id -> attempt.base().schema().findField(id) != null)
                        .toList());
        PendingConversion.cancel(attempt);
    }

    /**
     * Stages the conversion of these columns, by field id, together with those that are being converted already. A column
     * that has its type already is left as it is. The table is taken with what the attempt has staged so far.
     *
     * @throws IncompatibleDeclarationException if one of them cannot be converted
     */
    public static void begin(CommitAttempt attempt, Map<Integer, Type> types, boolean automatic) {
        TableMetadata table = attempt.staged();
        Schema schema = table.schema();
        Optional<PendingConversion> pending = PendingConversion.of(table);
        Map<Integer, Type> before =
                pending.map(conversion -> conversion.types(schema)).orElse(Map.of());
        Map<Integer, Type> wanted = wanted(schema, before, types);
        requireConvertible(table, wanted);
        boolean same = wanted.keySet().equals(before.keySet())
                && wanted.entrySet().stream()
                        .allMatch(type -> SchemaEdits.isSameApartFromIds(
                                type.getValue(), Objects.requireNonNull(before.get(type.getKey()))));
        // The files that are rewritten so far cannot be used after a rename or a drop, as they hold the old names in
        // rescued values and in JSON text. Those of an automatic conversion also lack the values that a declared one
        // rescues.
        boolean reusable = schema.idToName()
                        .entrySet()
                        .containsAll(attempt.base().schema().idToName().entrySet())
                && pending.filter(conversion -> conversion.automatic() && !types.isEmpty())
                        .isEmpty();
        List<FilledColumn> filled =
                pending.map(conversion -> conversion.filledColumns(schema)).orElse(List.of());
        if (wanted.isEmpty() && filled.isEmpty()) {
            PendingConversion.cancel(attempt);
        } else if (!same || !reusable) {
            start(
                    attempt,
                    wanted,
                    filled,
                    types.isEmpty() ? pending.orElseThrow().automatic() : automatic);
        }
    }

    /**
     * Stages a conversion that adds these columns, apart from those that the table has or is getting already. It stages
     * nothing while Firn is widening columns by itself, which it may give up: call it again once that has ended.
     *
     * @throws IncompatibleDeclarationException if the table's rows cannot be rewritten for it
     */
    public static void addFilled(CommitAttempt attempt, List<FilledColumn> columns) {
        Schema schema = attempt.staged().schema();
        Optional<PendingConversion> pending = PendingConversion.of(attempt.staged());
        List<FilledColumn> earlier =
                pending.map(conversion -> conversion.filledColumns(schema)).orElse(List.of());
        Schema coming = new Schema(earlier.stream().map(FilledColumn::newField).toList());
        List<FilledColumn> added = columns.stream()
                .filter(column -> column.isAbsentFrom(schema) && column.isAbsentFrom(coming))
                .toList();
        if (added.isEmpty() || pending.filter(PendingConversion::automatic).isPresent()) {
            return;
        }
        obstacle(attempt.staged()).ifPresent(why -> {
            throw new IncompatibleDeclarationException("Cannot give earlier rows a value in column %s, as %s"
                    .formatted(added.get(0).newField().name(), why));
        });
        start(
                attempt,
                new TreeMap<>(
                        pending.map(conversion -> conversion.types(schema)).orElse(Map.of())),
                Stream.concat(earlier.stream(), added.stream()).toList(),
                false);
    }

    /**
     * The conversion of these columns alone, by field id, for trying it on the rows. It is not staged.
     *
     * @throws IncompatibleDeclarationException if one of them cannot be converted
     */
    public static PendingConversion draft(TableMetadata table, Map<Integer, Type> types) {
        Map<Integer, Type> wanted = wanted(table.schema(), Map.of(), types);
        requireConvertible(table, wanted);
        return withNewIds(table, wanted, List.of(), false);
    }

    private static void requireConvertible(TableMetadata table, Map<Integer, Type> wanted) {
        for (int id : wanted.keySet()) {
            obstacle(table, id).ifPresent(why -> {
                throw new IncompatibleDeclarationException("Cannot convert column %s, as %s"
                        .formatted(table.schema().findColumnName(id), why));
            });
        }
    }

    /** Stages the same conversion anew, so that no file counts as converted. */
    public static void restart(CommitAttempt attempt, PendingConversion conversion) {
        Schema schema = attempt.base().schema();
        start(
                attempt,
                new TreeMap<>(conversion.types(schema)),
                conversion.filledColumns(schema),
                conversion.automatic());
    }

    /**
     * The types of the fields to replace. A field within a list or map is converted by replacing that whole list or
     * map, because a list that does not fit is rescued whole.
     */
    private static Map<Integer, Type> wanted(Schema schema, Map<Integer, Type> pending, Map<Integer, Type> types) {
        Map<Integer, Type> wanted = new TreeMap<>(pending);
        types.forEach((id, type) -> {
            Types.NestedField outer = SchemaEdits.replaceableFieldOf(schema, id);
            wanted.put(
                    outer.fieldId(),
                    SchemaEdits.withType(
                            wanted.getOrDefault(outer.fieldId(), outer.type()),
                            SchemaEdits.namesBetween(schema, outer.fieldId(), id),
                            type));
        });
        wanted.entrySet()
                .removeIf(type -> SchemaEdits.isSameApartFromIds(type.getValue(), schema.findType(type.getKey())));
        for (int id : wanted.keySet()) {
            for (int inner : SchemaEdits.idsIn(schema.findField(id))) {
                if (inner != id && wanted.containsKey(inner)) {
                    throw new IncompatibleDeclarationException(
                            "Cannot convert both %s and %s within it at once: convert one, and the other when that is done"
                                    .formatted(schema.findColumnName(id), schema.findColumnName(inner)));
                }
            }
        }
        return wanted;
    }

    private static void start(
            CommitAttempt attempt, Map<Integer, Type> types, List<FilledColumn> filled, boolean automatic) {
        TableMetadata table = attempt.staged();
        PendingConversion conversion = withNewIds(table, types, filled, automatic);
        attempt.reserveFieldIds(conversion.sideBySide(table.schema()));
        conversion.stage(attempt);
    }

    private static PendingConversion withNewIds(
            TableMetadata table, Map<Integer, Type> types, List<FilledColumn> filled, boolean automatic) {
        AtomicInteger lastId = new AtomicInteger(table.lastColumnId());
        List<PendingConversion.Replacement> replacements = new ArrayList<>();
        types.forEach((id, type) -> replacements.add(PendingConversion.Replacement.of(
                table.schema().findField(id),
                Types.NestedField.optional(
                        lastId.incrementAndGet(),
                        table.schema().findField(id).name(),
                        SchemaEdits.withFreshIds(type, lastId)))));
        Map<String, String> summary = table.currentSnapshot() == null
                ? Map.of()
                : table.currentSnapshot().summary();
        return new PendingConversion(
                Long.toUnsignedString(UUID.randomUUID().getLeastSignificantBits(), Character.MAX_RADIX),
                automatic,
                replacements,
                filled.stream().map(column -> column.numberedAfter(lastId)).toList(),
                lastId.incrementAndGet(),
                new PendingConversion.Progress(
                        0, false, PropertyUtil.propertyAsLong(summary, SnapshotSummary.TOTAL_FILE_SIZE_PROP, 0)));
    }
}
