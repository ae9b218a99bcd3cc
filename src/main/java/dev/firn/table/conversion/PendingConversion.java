package dev.firn.table.conversion;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.model.table.InferredColumns;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * A conversion that has begun, as the table's state holds it. Each column gets a replacement with a new field id, and
 * so does {@code _rescued}. Rewritten files hold the old columns and the new ones side by side, and no schema that a
 * reader uses has the new ones. Once every file has them, one commit, the switch, gives them the old columns' names and
 * places.
 *
 * @param token a random text in the name of each file that has the new columns. A file that another engine rewrites
 *     loses the columns and this name together
 * @param automatic whether Firn began it by itself. If so, Firn gives it up when an old value does not fit the new type
 * @param filled the columns that it adds
 * @param rescuedId the field id of the next {@code _rescued}
 * @param progress as of the last step
 */
public record PendingConversion(
        String token,
        boolean automatic,
        List<Replacement> replacements,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<FilledColumn> filled,
        int rescuedId,
        Progress progress) {
    private static final String KEY = "conversion";
    private static final Pattern HIDDEN_NAME = Pattern.compile("_firn_[0-9a-z]+_[0-9]+");

    /**
     * One column's replacement.
     *
     * @param oldField a schema of the old field alone as it was at the start, in Iceberg's JSON
     * @param field the same of the new field
     */
    public record Replacement(int oldId, String oldField, String field) {

        static Replacement of(Types.NestedField old, Types.NestedField field) {
            return new Replacement(
                    old.fieldId(), SchemaParser.toJson(new Schema(old)), SchemaParser.toJson(new Schema(field)));
        }

        /** The new type, with the fields that have since been added, renamed or dropped within the old one. */
        Type typeFor(Schema schema) {
            return SchemaEdits.rebased(
                    newField().type(), SchemaParser.fromJson(oldField).findType(oldId), schema.findType(oldId));
        }

        public Types.NestedField newField() {
            return SchemaParser.fromJson(field).columns().get(0);
        }
    }

    /**
     * What the rewritten files hold, and what is left.
     *
     * @param rescuedValues how many old values did not fit
     * @param nulls whether any old value is null in its replacement
     * @param remainingBytes the size of the files that lacked the new columns
     */
    public record Progress(long rescuedValues, boolean nulls, long remainingBytes) {
        public Progress plus(Progress later) {
            return new Progress(rescuedValues + later.rescuedValues, nulls || later.nulls, later.remainingBytes);
        }
    }

    public PendingConversion {
        // The stored form leaves an empty list out.
        filled = Objects.requireNonNullElse(filled, List.of());
    }

    public static Optional<PendingConversion> of(TableMetadata table) {
        return StateProperties.list(table, KEY, PendingConversion.class).stream()
                .findFirst();
    }

    /** Stages the end of whichever conversion is pending, and leaves the columns as they are. */
    public static void cancel(CommitAttempt attempt) {
        attempt.setState(KEY, List.of());
    }

    /**
     * Whether a column of this name in a data file is one that a conversion has added. A replacement directly follows
     * the column that it replaces.
     */
    public static boolean isHiddenName(String name) {
        return HIDDEN_NAME.matcher(name).matches();
    }

    public void stage(CommitAttempt attempt) {
        attempt.setState(KEY, List.of(this));
    }

    public PendingConversion with(Progress now) {
        return new PendingConversion(token, automatic, replacements, filled, rescuedId, now);
    }

    /** The name for a file that has the new columns. */
    public String marked(String fileName) {
        return fileName.replace(".parquet", suffix());
    }

    public boolean hasConverted(DataFile file) {
        return file.location().endsWith(suffix());
    }

    /** Whether an equality delete of this file compares a column that the switch takes out of the schema. */
    public boolean deletesByOldColumn(FileScanTask file, Schema schema) {
        return file.deletes().stream()
                .filter(deletes -> deletes.content() == FileContent.EQUALITY_DELETES)
                .flatMap(deletes -> deletes.equalityFieldIds().stream())
                .anyMatch(id -> RescuedColumn.NAME.equals(schema.findColumnName(id))
                        || newFields(schema).keySet().stream()
                                .anyMatch(old ->
                                        SchemaEdits.idsIn(schema.findField(old)).contains(id)));
    }

    /** The new fields, by the ids of those old ones that this schema still has. */
    public Map<Integer, Types.NestedField> newFields(Schema schema) {
        return replacements.stream()
                .filter(replacement -> schema.findField(replacement.oldId()) != null)
                .collect(Collectors.toMap(Replacement::oldId, Replacement::newField));
    }

    /** The columns to add, without those whose names this schema has got in another way. */
    public List<FilledColumn> filledColumns(Schema schema) {
        return filled.stream().filter(column -> column.isAbsentFrom(schema)).toList();
    }

    /** The types that the columns should get as this schema stands, by their field ids. */
    Map<Integer, Type> types(Schema schema) {
        return replacements.stream()
                .filter(replacement -> schema.findField(replacement.oldId()) != null)
                .collect(Collectors.toMap(Replacement::oldId, replacement -> replacement.typeFor(schema)));
    }

    /** Whether fields within a column have changed since the conversion began. The switch would undo those changes. */
    public boolean isBehind(Schema schema) {
        Map<Integer, Type> types = types(schema);
        return newFields(schema).entrySet().stream()
                .anyMatch(field -> !SchemaEdits.isSameApartFromIds(
                        field.getValue().type(), Objects.requireNonNull(types.get(field.getKey()))));
    }

    /**
     * The table's properties for the new schema. The new fields count as inferred, unless someone has declared the
     * conversion.
     */
    public Map<String, String> propertiesFor(TableMetadata table) {
        List<Integer> newIds = replacements.stream()
                .flatMap(replacement -> SchemaEdits.idsIn(replacement.newField()).stream())
                .toList();
        return automatic
                ? InferredColumns.of(table.properties()).with(newIds).addTo(table.properties())
                : table.properties();
    }

    /** The schema with each replacement after its old column, and the next {@code _rescued} and the filled columns first. */
    public Schema sideBySide(Schema schema) {
        Map<Integer, Types.NestedField> newFields = newFields(schema);
        List<Types.NestedField> columns = new ArrayList<>();
        columns.add(Types.NestedField.optional(rescuedId, hiddenName(rescuedId), Types.StringType.get()));
        filledColumns(schema).stream()
                .map(FilledColumn::newField)
                .forEach(field -> columns.add(
                        Types.NestedField.optional(field.fieldId(), hiddenName(field.fieldId()), field.type())));
        columns.addAll(SchemaEdits.replaceFields(
                        schema,
                        old -> Stream.concat(
                                        Stream.of(old),
                                        Stream.ofNullable(newFields.get(old.fieldId()))
                                                .map(next -> Types.NestedField.optional(
                                                        next.fieldId(), hiddenName(next.fieldId()), next.type())))
                                .toList())
                .columns());
        return new Schema(columns);
    }

    /** Stages the schema in which the replacements stand for the old columns. Every file must have them by then. */
    public void stageSwitch(CommitAttempt attempt) {
        Schema before = attempt.base().schema();
        Map<Integer, Types.NestedField> newFields = new HashMap<>(newFields(before));
        Types.NestedField rescued = before.asStruct().field(RescuedColumn.NAME);
        Types.NestedField nextRescued =
                Types.NestedField.optional(rescuedId, RescuedColumn.NAME, Types.StringType.get());
        if (rescued != null) {
            newFields.put(rescued.fieldId(), nextRescued);
        }
        List<Types.NestedField> columns = new ArrayList<>(SchemaEdits.replaceFields(before, old -> {
                    Types.NestedField next = newFields.get(old.fieldId());
                    return List.of(
                            next == null
                                    ? old
                                    : Types.NestedField.from(SchemaEdits.retyped(old, next.type()))
                                            .withId(next.fieldId())
                                            .isOptional(old.isOptional() || progress.nulls())
                                            .build());
                })
                .columns());
        filledColumns(before).forEach(column -> columns.add(column.newField()));
        if (rescued == null && progress.rescuedValues() > 0) {
            columns.add(nextRescued);
        }
        Schema after = new Schema(columns, before.identifierFieldIds());
        attempt.setSchema(after, newFields);
        ConvertedColumns.record(attempt, after, newFields);
        carryOverInferred(attempt, before, after);
        cancel(attempt);
    }

    private void carryOverInferred(CommitAttempt attempt, Schema before, Schema after) {
        InferredColumns inferred = InferredColumns.of(attempt.base().properties());
        inferred.with(before.idToName().entrySet().stream()
                        .filter(old -> inferred.contains(old.getKey()))
                        .flatMap(old -> Stream.ofNullable(after.findField(old.getValue())))
                        .map(Types.NestedField::fieldId)
                        .toList())
                .with(filledColumns(before).stream()
                        .flatMap(column -> SchemaEdits.idsIn(column.newField()).stream())
                        .toList())
                .commitTo(attempt.table());
    }

    private String hiddenName(int fieldId) {
        return "_firn_" + token + "_" + fieldId;
    }

    private String suffix() {
        return "-" + token + ".parquet";
    }
}
