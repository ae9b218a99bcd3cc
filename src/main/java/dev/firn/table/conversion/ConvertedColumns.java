package dev.firn.table.conversion;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Remembers the field ids that converted columns had before. The files of an earlier snapshot have only those, so after a
 * rollback the columns would read as null unless they get their earlier ids and types back.
 */
public final class ConvertedColumns {
    private static final Logger LOG = LoggerFactory.getLogger(ConvertedColumns.class);
    private static final String KEY = "converted";
    private static final int MAX_EARLIER_IDS = 32;

    /** The stored form. The latest of the earlier ids comes first. */
    record Converted(int id, List<Integer> earlierIds) {}

    private ConvertedColumns() {}

    /**
     * After a rollback to before a conversion, stages a schema in which the converted columns have their earlier ids
     * and types again.
     */
    public static void restore(CommitAttempt attempt) {
        TableMetadata table = attempt.base();
        // The schema must come from Firn's own last snapshot. A rollback does not change the current schema, so
        // snapshots that another engine has added since name the converted one.
        Schema written = StateProperties.standingSnapshot(table)
                .map(Snapshot::schemaId)
                .map(table.schemasById()::get)
                .orElse(null);
        if (written == null) {
            return;
        }
        Map<Integer, List<Integer>> earlier = earlierIds(table);
        Map<Integer, Types.NestedField> replacements = new HashMap<>();
        table.schema()
                .idToName()
                .keySet()
                .forEach(id -> otherIds(earlier, id)
                        .map(written::findField)
                        .filter(Objects::nonNull)
                        .findFirst()
                        .ifPresent(field -> replacements.put(id, field)));
        Schema restored = SchemaEdits.replaceFields(
                new Schema(table.schema().columns()),
                field -> List.of(Types.NestedField.from(replacements.getOrDefault(field.fieldId(), field))
                        .withName(field.name())
                        .build()));
        if (!restored.asStruct().equals(table.schema().asStruct())) {
            LOG.warn(
                    "{} was rolled back across a conversion, so its columns get the types of that snapshot back",
                    attempt.table().name());
            endUsesOfOtherColumns(attempt, restored);
            Set<Integer> key = table.schema().identifierFieldIds();
            attempt.setSchema(
                    restored.idToName().keySet().containsAll(key) ? new Schema(restored.columns(), key) : restored,
                    replacements);
            PendingConversion.cancel(attempt);
        }
    }

    /** The other field ids that each of the table's converted columns has had, by its present one. */
    public static Map<Integer, List<Integer>> otherIds(TableMetadata table) {
        Map<Integer, List<Integer>> earlier = earlierIds(table);
        return earlier.entrySet().stream()
                .flatMap(column -> Stream.concat(Stream.of(column.getKey()), column.getValue().stream()))
                .filter(id -> table.schema().findField(id) != null)
                .distinct()
                .collect(Collectors.toMap(id -> id, id -> otherIds(earlier, id).toList()));
    }

    /** Stages the record that these new fields have replaced the old ones, by whose ids they are given. */
    static void record(CommitAttempt attempt, Schema after, Map<Integer, Types.NestedField> newFields) {
        Map<Integer, List<Integer>> earlier = earlierIds(attempt.base());
        newFields.forEach((oldId, field) -> earlier.put(
                field.fieldId(),
                Stream.concat(Stream.of(oldId), earlier.getOrDefault(oldId, List.of()).stream())
                        .limit(MAX_EARLIER_IDS)
                        .toList()));
        // A replaced column keeps its own entry: one rollback can bring it back, and a second may then need the ids
        // before it.
        Set<Integer> reachable = new HashSet<>();
        earlier.forEach((id, ids) -> {
            if (after.findField(id) != null) {
                reachable.add(id);
                reachable.addAll(ids);
            }
        });
        attempt.setState(
                KEY,
                earlier.entrySet().stream()
                        .filter(entry -> reachable.contains(entry.getKey()))
                        .map(entry -> new Converted(entry.getKey(), entry.getValue()))
                        .toList());
    }

    /** The ids that a column had before, and those that it had after, for when a rollback is undone. */
    private static Stream<Integer> otherIds(Map<Integer, List<Integer>> earlier, int id) {
        return Stream.concat(
                earlier.getOrDefault(id, List.of()).stream(),
                earlier.entrySet().stream()
                        .filter(later -> later.getValue().contains(id))
                        .map(Map.Entry::getKey));
    }

    /** Iceberg refuses a schema that lacks a column of the table's sort order or partition spec. */
    private static void endUsesOfOtherColumns(CommitAttempt attempt, Schema restored) {
        if (attempt.base().sortOrder().fields().stream()
                .anyMatch(field -> restored.findField(field.sourceId()) == null)) {
            attempt.table().replaceSortOrder().commit();
        }
        for (PartitionField field : attempt.base().spec().fields()) {
            if (!field.transform().isVoid() && restored.findField(field.sourceId()) == null) {
                attempt.table().updateSpec().removeField(field.name()).commit();
            }
        }
    }

    private static Map<Integer, List<Integer>> earlierIds(TableMetadata table) {
        Map<Integer, List<Integer>> earlier = new TreeMap<>();
        StateProperties.list(table, KEY, Converted.class)
                .forEach(column -> earlier.put(column.id(), column.earlierIds()));
        return earlier;
    }
}
