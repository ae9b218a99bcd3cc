package dev.firn.commit;

import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.mapping.MappedField;
import org.apache.iceberg.mapping.MappedFields;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a table's name mapping in step with its schema. Imported files have no field ids, so a column that the mapping
 * lacks reads as null, and compaction makes that permanent.
 */
final class NameMappings {
    private static final Logger LOG = LoggerFactory.getLogger(NameMappings.class);

    private NameMappings() {}

    /** The mapping that {@code staged} needs, if it has one and that is not it. A name never maps to two ids. */
    static Optional<String> updated(Schema before, TableMetadata staged) {
        String json = staged.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
        if (json == null) {
            return Optional.empty();
        }
        try {
            MappedFields stored = NameMappingParser.fromJson(json).asMappedFields();
            MappedFields merged = merge(stored, staged.schema().columns(), before);
            return merged.equals(stored)
                    ? Optional.empty()
                    : Optional.of(NameMappingParser.toJson(NameMapping.of(merged)));
        } catch (IllegalArgumentException | IllegalStateException | UncheckedIOException e) {
            // As in Iceberg: no reader can use such a mapping, and Firn's own files do not need it.
            LOG.debug("Cannot update the invalid name mapping of the table at {}", staged.location(), e);
            return Optional.empty();
        }
    }

    /** A field that is new or renamed takes its name from any other. The rest get theirs only if no other has it. */
    private static MappedFields merge(MappedFields stored, List<NestedField> fields, Schema before) {
        Map<Integer, NestedField> unmapped = new LinkedHashMap<>();
        Map<String, Integer> assigned = new HashMap<>();
        Set<String> taken = new HashSet<>();
        stored.fields().forEach(mapped -> taken.addAll(mapped.names()));
        for (NestedField field : fields) {
            unmapped.put(field.fieldId(), field);
            NestedField old = before.findField(field.fieldId());
            if (old == null || !old.name().equals(field.name()) || !taken.contains(field.name())) {
                assigned.put(field.name(), field.fieldId());
            }
        }

        List<MappedField> merged = new ArrayList<>();
        for (MappedField mapped : stored.fields()) {
            NestedField field = unmapped.remove(mapped.id());
            Set<String> names = new LinkedHashSet<>(mapped.names());
            names.removeIf(assigned::containsKey);
            if (field != null) {
                merged.add(map(field, names, mapped.nestedMapping(), assigned, before));
            } else if (!names.isEmpty()) {
                merged.add(MappedField.of(mapped.id(), names, mapped.nestedMapping()));
            }
        }
        unmapped.values().forEach(field -> merged.add(map(field, new HashSet<>(), null, assigned, before)));
        return MappedFields.of(merged);
    }

    private static MappedField map(
            NestedField field,
            Set<String> names,
            @Nullable MappedFields nested,
            Map<String, Integer> assigned,
            Schema before) {
        if (assigned.containsKey(field.name())) {
            names.add(field.name());
        }
        Type type = field.type();
        return MappedField.of(
                field.fieldId(),
                names,
                type.isNestedType()
                        ? merge(
                                nested == null ? MappedFields.of() : nested,
                                type.asNestedType().fields(),
                                before)
                        : nested);
    }
}
