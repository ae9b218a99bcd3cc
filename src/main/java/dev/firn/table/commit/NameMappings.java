package dev.firn.table.commit;

import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.mapping.MappedField;
import org.apache.iceberg.mapping.MappedFields;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a table's name mapping in step with its schema. Imported files have no field ids, so a column that the mapping
 * lacks reads as null, and compaction makes that permanent. For the same reason a name stays with its field after a
 * rename or a drop: given to another, it would move the values that those files hold under it.
 */
public final class NameMappings {
    private static final Logger LOG = LoggerFactory.getLogger(NameMappings.class);

    private final Schema before;
    private final Map<Integer, Integer> replacedIds;

    private NameMappings(Schema before, Map<Integer, Integer> replacedIds) {
        this.before = before;
        this.replacedIds = replacedIds;
    }

    /**
     * The new name mapping for {@code staged}. It is empty if the table has no mapping, or if its mapping is up to
     * date. A name never maps to two ids.
     *
     * @param replacedIds the fields that a conversion has put in the places of others, by the ids of those
     */
    static Optional<String> updated(TableMetadata base, TableMetadata staged, Map<Integer, Integer> replacedIds) {
        return parse(staged).flatMap(stored -> {
            MappedFields merged = new NameMappings(base.schema(), replacedIds)
                    .merge(stored, parse(base).orElse(null), staged.schema().columns());
            return merged.equals(stored)
                    ? Optional.empty()
                    : Optional.of(NameMappingParser.toJson(NameMapping.of(merged)));
        });
    }

    /** The names of the top-level columns in which a field has a name that the mapping gives to another. */
    public static Set<String> columnsWithReusedNames(TableMetadata table) {
        return parse(table).stream()
                .flatMap(mapping -> withReusedNames(mapping, table.schema().columns()))
                .map(NestedField::name)
                .collect(Collectors.toSet());
    }

    private static Stream<NestedField> withReusedNames(@Nullable MappedFields mapping, List<NestedField> fields) {
        Map<String, MappedField> owners = byName(mapping);
        return fields.stream().filter(field -> {
            MappedField owner = owners.get(field.name());
            return owner != null
                    && (!Objects.equals(owner.id(), field.fieldId())
                            || (field.type().isNestedType()
                                    && withReusedNames(
                                                    owner.nestedMapping(),
                                                    field.type().asNestedType().fields())
                                            .findAny()
                                            .isPresent()));
        });
    }

    private static Optional<MappedFields> parse(TableMetadata table) {
        try {
            return Optional.ofNullable(table.properties().get(TableProperties.DEFAULT_NAME_MAPPING))
                    .map(json -> NameMappingParser.fromJson(json).asMappedFields());
        } catch (IllegalArgumentException | IllegalStateException | UncheckedIOException e) {
            // As in Iceberg: no reader can use such a mapping, and Firn's own files do not need it.
            LOG.debug("Cannot update the invalid name mapping of the table at {}", table.location(), e);
            return Optional.empty();
        }
    }

    /** Maps the fields of one struct, list or map. Each gets its name unless another has it. */
    private MappedFields merge(
            @Nullable MappedFields staged, @Nullable MappedFields earlier, List<NestedField> fields) {
        Map<String, MappedField> owners = byName(staged);
        Map<String, MappedField> earlierOwners = byName(earlier);
        Map<Integer, NestedField> byId = new HashMap<>();
        for (NestedField field : fields) {
            byId.put(field.fieldId(), field);
            NestedField old = before.findField(field.fieldId());
            MappedField earlierOwner = earlierOwners.get(field.name());
            if (earlierOwner != null && (old == null || !old.name().equals(field.name()))) {
                // Iceberg's schema update has moved this name to a new or renamed field. It goes back to the field that
                // had it.
                owners.put(field.name(), earlierOwner);
            }
            owners.putIfAbsent(field.name(), MappedField.of(field.fieldId(), field.name()));
        }
        Map<@Nullable Integer, Set<String>> names = new LinkedHashMap<>();
        owners.forEach((name, owner) -> names.computeIfAbsent(
                        replacedIds.getOrDefault(owner.id(), owner.id()), id -> new LinkedHashSet<>())
                .add(name));
        List<MappedField> merged = new ArrayList<>();
        names.forEach((id, ofField) -> {
            NestedField field = byId.get(id);
            MappedFields nested = nested(staged, id);
            merged.add(MappedField.of(
                    id,
                    ofField,
                    field != null && field.type().isNestedType()
                            ? merge(
                                    nested,
                                    nested(earlier, id),
                                    field.type().asNestedType().fields())
                            : nested));
        });
        return MappedFields.of(merged);
    }

    private static Map<String, MappedField> byName(@Nullable MappedFields mapping) {
        Map<String, MappedField> owners = new LinkedHashMap<>();
        if (mapping != null) {
            mapping.fields().forEach(field -> field.names().forEach(name -> owners.put(name, field)));
        }
        return owners;
    }

    private static @Nullable MappedFields nested(@Nullable MappedFields mapping, @Nullable Integer id) {
        MappedField field = mapping == null || id == null ? null : mapping.field(id);
        return field == null ? null : field.nestedMapping();
    }
}
