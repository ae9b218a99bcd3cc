package dev.firn.table.conversion;

import dev.firn.model.table.NestedTypes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** Rebuilds schemas and types with some fields replaced. Iceberg's own API cannot give a name a new field id. */
final class SchemaEdits {
    private SchemaEdits() {}

    /**
     * Replaces each field outside lists and maps by what the function gives for it. It also visits the fields of each
     * struct that is kept.
     */
    static Schema replaceFields(Schema schema, Function<Types.NestedField, List<Types.NestedField>> replacement) {
        return new Schema(replaceFields(schema.asStruct(), replacement), schema.identifierFieldIds());
    }

    /** The field itself, or the outermost list or map that holds it. */
    static Types.NestedField replaceableFieldOf(Schema schema, int fieldId) {
        Map<Integer, Integer> parents = TypeUtil.indexParents(schema.asStruct());
        int outermost = fieldId;
        for (Integer id = parents.get(fieldId); id != null; id = parents.get(id)) {
            outermost = schema.findType(id).isStructType() ? outermost : id;
        }
        return schema.findField(outermost);
    }

    /** The names that lead from one field down to another within it. */
    static List<String> namesBetween(Schema schema, int outerId, int innerId) {
        Map<Integer, Integer> parents = TypeUtil.indexParents(schema.asStruct());
        List<String> names = new ArrayList<>();
        for (int id = innerId; id != outerId; id = Objects.requireNonNull(parents.get(id))) {
            names.add(0, schema.findField(id).name());
        }
        return names;
    }

    /** The type with another in place of the one that these names lead to. */
    static Type withType(Type outer, List<String> names, Type inner) {
        if (names.isEmpty() || !outer.isNestedType()) {
            return names.isEmpty() ? inner : outer;
        }
        List<Types.NestedField> fields = outer.asNestedType().fields().stream()
                .map(field -> field.name().equals(names.get(0))
                        ? retyped(field, withType(field.type(), names.subList(1, names.size()), inner))
                        : field)
                .toList();
        return NestedTypes.withFields(outer, fields);
    }

    /**
     * The wanted type, brought up to date. It was meant to replace {@code then}, whose fields have since changed to
     * those of {@code now}, and it gets the same changes.
     */
    static Type rebased(Type wanted, Type then, Type now) {
        if (isSameApartFromIds(wanted, then)) {
            return now;
        }
        if (!wanted.isNestedType() || wanted.typeId() != then.typeId() || then.equals(now)) {
            return wanted;
        }
        Map<String, Types.NestedField> unmatched = new LinkedHashMap<>();
        wanted.asNestedType().fields().forEach(field -> unmatched.put(field.name(), field));
        Map<Integer, Types.NestedField> wantedById = new HashMap<>();
        for (Types.NestedField old : then.asNestedType().fields()) {
            Optional.ofNullable(unmatched.remove(old.name())).ifPresent(field -> wantedById.put(old.fieldId(), field));
        }
        List<Types.NestedField> fields = new ArrayList<>();
        for (Types.NestedField field : now.asNestedType().fields()) {
            Types.NestedField old = then.asNestedType().field(field.fieldId());
            Types.NestedField next = wantedById.get(field.fieldId());
            if (next != null) {
                fields.add(retyped(field, rebased(next.type(), old.type(), field.type())));
            } else if (old == null && !unmatched.containsKey(field.name())) {
                fields.add(field);
            }
        }
        fields.addAll(unmatched.values());
        return fields.isEmpty() ? wanted : NestedTypes.withFields(now, fields);
    }

    /** The field with another type. It loses its default, which was a value of the old type. */
    static Types.NestedField retyped(Types.NestedField field, Type type) {
        return Types.NestedField.builder()
                .withId(field.fieldId())
                .withName(field.name())
                .isOptional(field.isOptional())
                .withDoc(field.doc())
                .ofType(type)
                .build();
    }

    static boolean isSameApartFromIds(Type one, Type other) {
        return withFreshIds(one, new AtomicInteger()).equals(withFreshIds(other, new AtomicInteger()));
    }

    static Type withFreshIds(Type type, AtomicInteger lastId) {
        return TypeUtil.assignFreshIds(type, lastId::incrementAndGet);
    }

    /** The ids of a field and of all within it. */
    static Set<Integer> idsIn(Types.NestedField field) {
        return TypeUtil.indexById(Types.StructType.of(field)).keySet();
    }

    private static List<Types.NestedField> replaceFields(
            Types.StructType struct, Function<Types.NestedField, List<Types.NestedField>> replacement) {
        List<Types.NestedField> fields = new ArrayList<>();
        for (Types.NestedField field : struct.fields()) {
            for (Types.NestedField each : replacement.apply(field)) {
                fields.add(
                        each.fieldId() == field.fieldId() && each.type().isStructType()
                                ? Types.NestedField.from(each)
                                        .ofType(Types.StructType.of(
                                                replaceFields(each.type().asStructType(), replacement)))
                                        .build()
                                : each);
            }
        }
        return fields;
    }
}
