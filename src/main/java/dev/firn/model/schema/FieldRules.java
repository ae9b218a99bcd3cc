package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.NestedTypes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/** What a table does to fields by their names: which it renames, ignores and hashes. Immutable. */
public final class FieldRules {
    /**
     * What becomes of one field.
     *
     * @param sentPath its folded dotted name as it was sent
     * @param newPath the same after all renames
     * @param newName null unless it is renamed
     */
    public record Fate(
            String sentPath, String newPath, @Nullable String newName, boolean isIgnored, boolean isHashed) {
        /** That of a record itself. */
        public static final Fate ROOT = new Fate("", "", null, false, false);
    }

    private final IgnoredNames ignored;
    private final FieldGlobs hashed;
    // By folded dotted names.
    private final Map<String, String> newNames = new HashMap<>();
    private final Map<String, String> sentPaths = new HashMap<>();
    private final Map<String, String> spellings = new HashMap<>();
    private final Set<String> computed = new HashSet<>();

    public FieldRules(Map<String, String> properties) {
        this.ignored = new IgnoredNames(properties);
        this.hashed = new FieldGlobs(properties, FirnTableProperties.HASH);
        PropertyUtil.propertiesWithPrefix(properties, FirnTableProperties.SET_PREFIX)
                .keySet()
                .forEach(column -> computed.add(ColumnNames.fold(column)));
        PropertyUtil.propertiesWithPrefix(properties, FirnTableProperties.RENAME_PREFIX)
                .forEach((field, name) -> {
                    String sent = ColumnNames.fold(field);
                    newNames.put(sent, name.strip());
                    spellings.put(sent, field);
                    sentPaths.put(sent.substring(0, sent.lastIndexOf('.') + 1) + ColumnNames.fold(name), sent);
                });
    }

    /** The properties that say how a table reshapes and masks its records. */
    public static SortedMap<String, String> propertiesIn(Map<String, String> properties) {
        SortedMap<String, String> found = new TreeMap<>();
        properties.forEach((key, value) -> {
            if (key.startsWith(FirnTableProperties.TRANSFORM_PREFIX) || key.equals(FirnTableProperties.IGNORE_FIELDS)) {
                found.put(key, value);
            }
        });
        return found;
    }

    /** Whether a table with these properties keeps some values out of all that it stores and shows. */
    public static boolean masksAny(Map<String, String> properties) {
        return !new FieldGlobs(properties, FirnTableProperties.IGNORE_FIELDS).isEmpty()
                || !new FieldGlobs(properties, FirnTableProperties.HASH).isEmpty();
    }

    public boolean hashesAny() {
        return !hashed.isEmpty();
    }

    public boolean masksAny() {
        return hashesAny() || !ignored.isEmpty();
    }

    /** A glob counts if it matches the field's sent name or its new one, under whichever of the two the field comes. */
    public Fate fateOf(Fate parent, String name) {
        String folded = ColumnNames.fold(name);
        String sent = ColumnNames.join(parent.sentPath(), folded);
        String newName = newNames.get(sent);
        String renamed = ColumnNames.join(parent.newPath(), newName == null ? folded : ColumnNames.fold(newName));
        String former = newName == null ? sentPaths.getOrDefault(sent, sent) : sent;
        return new Fate(
                sent,
                renamed,
                newName,
                ignored.matches(sent) || ignored.matches(renamed) || ignored.matches(former),
                hashed.matches(sent) || hashed.matches(renamed) || hashed.matches(former));
    }

    public Fate fateOf(String topLevelName) {
        return fateOf(Fate.ROOT, topLevelName);
    }

    /** Whether the top-level field is ignored or hashed. */
    public boolean masks(String name) {
        Fate fate = fateOf(name);
        return fate.isIgnored() || fate.isHashed();
    }

    /** Whether the field with this dotted name is ignored or hashed, or one around it is. */
    public boolean masksPath(String dottedName) {
        return anyAlong(dottedName, fate -> fate.isIgnored() || fate.isHashed());
    }

    /** The same for hashes alone. */
    public boolean hashesPath(String dottedName) {
        return anyAlong(dottedName, Fate::isHashed);
    }

    private boolean anyAlong(String dottedName, Predicate<Fate> test) {
        Fate fate = Fate.ROOT;
        for (String name : dottedName.split("\\.", -1)) {
            fate = fateOf(fate, name);
            if (test.test(fate)) {
                return true;
            }
        }
        return false;
    }

    /** The folded name under which a column's values are sent. */
    public String sentNameOf(String column) {
        return sentPaths.getOrDefault(ColumnNames.fold(column), ColumnNames.fold(column));
    }

    /** False for a top-level column whose name the table takes from every field that has it. */
    public boolean holdsSentValues(String column) {
        return fateOf(sentNameOf(column)).newPath().equals(ColumnNames.fold(column));
    }

    /** The name of the column for a top-level field. */
    public String columnNameOf(String field) {
        return Objects.requireNonNullElse(fateOf(field).newName(), field);
    }

    /** Whether an expression computes the top-level field. */
    public boolean computes(String field) {
        return computed.contains(ColumnNames.fold(field));
    }

    /** Whether a top-level field reaches a column only as a hash, or is replaced by a computed one. */
    public boolean replaces(String field) {
        return fateOf(field).isHashed() || computes(field);
    }

    /** The same as its rename spells it, or the column's own name. */
    public String sentSpellingOf(String column) {
        return spellings.getOrDefault(sentNameOf(column), column);
    }

    /** The column for a top-level field of this type, unless it is ignored. Its field ids mean nothing. */
    public Optional<Types.NestedField> columnFor(String name, Type type) {
        return columnFor(Fate.ROOT, Types.NestedField.optional(0, name, type));
    }

    /** The type of a field's values once they are hashed, and once what lies within them is renamed and masked. */
    public Type typeAfter(Fate fate, Type type) {
        if (type.isListType()) {
            Types.NestedField element = type.asListType().fields().get(0);
            return NestedTypes.withFields(
                    type,
                    List.of(Types.NestedField.from(element)
                            .ofType(typeAfter(fate, element.type()))
                            .build()));
        } else if (fate.isHashed()) {
            return Types.StringType.get();
        } else if (type.isStructType()) {
            return Types.StructType.of(type.asStructType().fields().stream()
                    .flatMap(part -> columnFor(fate, part).stream())
                    .toList());
        }
        return type;
    }

    /** The full names of the columns that get hashes, and that are not text. */
    public List<String> hashedColumnsWithoutText(Schema schema) {
        List<String> found = new ArrayList<>();
        addWithoutText(Fate.ROOT, schema.asStruct(), found);
        return found;
    }

    private void addWithoutText(Fate fate, Type type, List<String> found) {
        if (type.isListType()) {
            addWithoutText(fate, type.asListType().elementType(), found);
        } else if (fate.isHashed() && type.typeId() != Type.TypeID.STRING) {
            found.add(fate.sentPath());
        } else if (type.isStructType()) {
            for (Types.NestedField field : type.asStructType().fields()) {
                Fate own = fateOf(fate, field.name());
                if (!own.isIgnored() && own.newName() == null) {
                    addWithoutText(own, field.type(), found);
                }
            }
        }
    }

    private Optional<Types.NestedField> columnFor(Fate parent, Types.NestedField field) {
        Fate fate = fateOf(parent, field.name());
        return fate.isIgnored()
                ? Optional.empty()
                : Optional.of(Types.NestedField.from(field)
                        .withName(Objects.requireNonNullElse(fate.newName(), field.name()))
                        .ofType(typeAfter(fate, field.type()))
                        .build());
    }
}
