package dev.firn.record.inference;

import dev.firn.record.tape.TokenType;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** What is known so far of a field that has no column yet. */
final class InferredField {
    /** How the field nests. The first value settles it. */
    enum Form {
        SCALAR("single values"),
        STRUCT("objects"),
        LIST("arrays"),
        MAP("maps");

        final String plural;

        Form(String plural) {
            this.plural = plural;
        }

        static Form of(Type type) {
            return type.isStructType() ? STRUCT : type.isListType() ? LIST : type.isMapType() ? MAP : SCALAR;
        }

        static Form of(TokenType kind) {
            return kind == TokenType.OBJECT ? STRUCT : kind == TokenType.ARRAY ? LIST : SCALAR;
        }
    }

    final String name;
    final String path;
    Form form;
    /** By folded name: a struct's fields, a list's element, or a map's key and value. */
    final Map<String, InferredField> parts = new LinkedHashMap<>();
    /** The kinds of all scalars seen. The set is replaced and never changed, so that a record can be undone. */
    Set<ScalarKind> kinds = EnumSet.noneOf(ScalarKind.class);

    final ValueSample sample = new ValueSample();

    /** The narrowest type that holds them. */
    @Nullable
    Type seen;
    /** The type that a writer schema gave it, which counts for more than any value. */
    @Nullable
    Type declared;
    /** Its place in a CSV header. Other fields keep the order in which they first had a value. */
    int place = Integer.MAX_VALUE;

    InferredField(String name, String path, Form form) {
        this.name = name;
        this.path = path;
        this.form = form;
    }

    /** Whether it will be a string column, whatever values follow. */
    boolean takesAnything() {
        return form == Form.SCALAR && Types.StringType.get().equals(declared != null ? declared : seen);
    }

    /** Whether it has seen only values that stand for null, and so may still take any form. */
    boolean isOpen() {
        return form == Form.SCALAR && kinds.isEmpty() && declared == null;
    }

    /** Whether it has the parts that its form needs. */
    boolean isComplete() {
        return parts.size() >= (form == Form.SCALAR ? 0 : form == Form.MAP ? 2 : 1);
    }

    void setKinds(Set<ScalarKind> all) {
        kinds = all;
        seen = ScalarKind.typeOf(all);
    }

    /** Its parts, in the order of their columns. */
    List<InferredField> orderedParts() {
        return parts.values().stream()
                .sorted(Comparator.comparingInt(part -> part.place))
                .toList();
    }

    /** The type of its column, with all field ids 0. */
    Type type() {
        return switch (form) {
            case SCALAR -> declared != null ? declared : Objects.requireNonNullElse(seen, Types.StringType.get());
            case STRUCT -> Types.StructType.of(fields());
            case LIST -> Types.ListType.ofOptional(0, fields().get(0).type());
            case MAP ->
                Types.MapType.ofOptional(
                        0, 0, fields().get(0).type(), fields().get(1).type());
        };
    }

    private List<Types.NestedField> fields() {
        return orderedParts().stream()
                .map(part -> Types.NestedField.optional(0, part.name, part.type()))
                .toList();
    }
}
