package dev.firn.record.format.protobuf;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.text.Excerpts;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A message type with those that it uses, and the Iceberg types that its new fields get. Immutable once built. */
public final class CompiledProtobufSchema {
    /** The writer type, as a place in the tape's list of them, that marks a field which the message's schema lacks. */
    static final int UNKNOWN_TYPE = 1;

    private static final int MAX_MESSAGES = 2000;
    // A message type can be used many times, so a short schema can expand to a huge one. This bounds the expansion.
    private static final int MAX_COLUMNS = 30_000;
    private static final Type UNSIGNED_LONG = Types.DecimalType.of(20, 0);
    // A duration has at most 10,000 years.
    private static final Type SECONDS = Types.DecimalType.of(21, 9);

    /** A field, with the place of its type among the writer's types, or 0 if it can have no column. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Field(FieldDescriptor descriptor, byte[] name, int type) {}

    /** A message's fields, and the numbers of each oneof's members. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Layout(
            Descriptor message,
            List<Field> fields,
            int[][] oneofs,
            @Nullable WellKnownType wellKnown) {}

    /** A type, how many fields it has in all, and how deep they nest. A message without fields has no type. */
    private record Column(@Nullable Type type, long fields, int depth) {
        Column(Type type) {
            this(type, 1, 0);
        }

        Column inside(UnaryOperator<Type> container) {
            return new Column(type == null ? null : container.apply(type), fields + 1, depth + 1);
        }
    }

    private final Descriptor root;
    private final int maxDepth;
    private final int weight;
    private final List<Type> fieldTypes = new ArrayList<>(List.of(Types.UnknownType.get()));
    private final Map<Descriptor, Layout> layouts = new HashMap<>();

    /** Compiles what {@link ProtobufSchemas#messageType} gave, or throws {@link MalformedInputException}. */
    public CompiledProtobufSchema(String messageType, Limits limits) {
        this.root = ProtobufSchemas.descriptorOf(messageType);
        this.maxDepth = limits.depth();
        this.weight = 12 * messageType.length();
        Compiler compiler = new Compiler();
        compiler.struct(root, 1);
        // Recursive and well-known message types get no struct column, but still need a layout to be read by.
        compiler.usedBy(root).forEach(message -> compiler.struct(message, 1));
    }

    /** Roughly the bytes that this holds. */
    public int weight() {
        return weight;
    }

    /** Puts a message on the tape, with its fault if it has one. The memory is for working space. */
    public void read(Payload message, Tape tape, ScopedReservation memory) {
        tape.begin(fieldTypes);
        try (WireMessage fields = new WireFields(message.array(), memory).open(message.from(), message.to())) {
            new MessageTokenizer(this, tape, maxDepth, memory).object(layoutOf(root), fields, 1);
        } catch (MalformedInputException e) {
            tape.reject("Invalid Protobuf message of type %s: %s. Send it with the schema that wrote it"
                    .formatted(Excerpts.of(root.getFullName()), e.reason()));
        }
    }

    Layout layoutOf(Descriptor message) {
        return Objects.requireNonNull(layouts.get(message));
    }

    private final class Compiler {
        private final Map<Descriptor, Column> structs = new HashMap<>();
        private final Map<Descriptor, BitSet> reachable = new HashMap<>();
        private final Map<Descriptor, Integer> numbers = new HashMap<>();
        private final List<Descriptor> messages = new ArrayList<>();

        Column struct(Descriptor message, int depth) {
            Column struct = structs.get(message);
            if (struct == null && depth <= maxDepth) {
                struct = compile(message, depth);
                structs.put(message, struct);
            }
            if (struct == null || struct.depth > maxDepth) {
                throw cannotHold(
                        "it nests deeper than the " + maxDepth + " levels of firn.limits.depth, so flatten it");
            }
            return struct;
        }

        List<Descriptor> usedBy(Descriptor message) {
            return reachableFrom(message).stream().mapToObj(messages::get).toList();
        }

        private Column compile(Descriptor message, int depth) {
            List<Field> fields = new ArrayList<>();
            List<Types.NestedField> columns = new ArrayList<>();
            long count = 1;
            int deepest = 0;
            for (FieldDescriptor field : message.getFields()) {
                Column column = field(field, depth);
                if (column.type != null) {
                    fieldTypes.add(column.type);
                    columns.add(Types.NestedField.optional(0, field.getName(), column.type));
                }
                fields.add(
                        new Field(field, field.getName().getBytes(UTF_8), column.type == null ? 0 : fieldTypes.size()));
                count += column.fields;
                deepest = Math.max(deepest, column.depth);
            }
            if (count > MAX_COLUMNS) {
                throw cannotHold("it has more than " + MAX_COLUMNS + " fields in all, so send a smaller schema");
            }
            int[][] oneofs = message.getRealOneofs().stream()
                    .map(oneof -> oneof.getFields().stream()
                            .mapToInt(FieldDescriptor::getNumber)
                            .toArray())
                    .toArray(int[][]::new);
            layouts.put(message, new Layout(message, fields, oneofs, WellKnownType.of(message)));
            return new Column(columns.isEmpty() ? null : Types.StructType.of(columns), count, deepest + 1);
        }

        private Column field(FieldDescriptor field, int depth) {
            // Iceberg has no recursive types, and a string column takes any value as JSON text.
            if (isMessage(field) && reachableFrom(field.getMessageType()).get(numberOf(field.getContainingType()))) {
                return new Column(Types.StringType.get());
            }
            if (field.isMapField()) {
                FieldDescriptor key = field.getMessageType().findFieldByNumber(1);
                FieldDescriptor value = field.getMessageType().findFieldByNumber(2);
                return value(value, depth + 1).inside(type -> Types.MapType.ofOptional(0, 0, scalar(key), type));
            }
            return field.isRepeated()
                    ? value(field, depth + 1).inside(type -> Types.ListType.ofOptional(0, type))
                    : value(field, depth);
        }

        private Column value(FieldDescriptor field, int depth) {
            if (!isMessage(field)) {
                return new Column(scalar(field));
            }
            WellKnownType known = WellKnownType.of(field.getMessageType());
            if (known == null) {
                return struct(field.getMessageType(), depth + 1);
            }
            return new Column(
                    switch (known) {
                        case TIMESTAMP -> Types.TimestampType.withZone();
                        case DURATION -> SECONDS;
                        case WRAPPER -> scalar(field.getMessageType().findFieldByNumber(1));
                        case EMPTY -> Types.BooleanType.get();
                        case DATE -> Types.DateType.get();
                        case TIME_OF_DAY, STRUCT, VALUE, LIST_VALUE, DECIMAL -> Types.StringType.get();
                    });
        }

        /** The numbers of a message and of all that its fields lead to. */
        private BitSet reachableFrom(Descriptor start) {
            return reachable.computeIfAbsent(start, key -> {
                BitSet found = new BitSet();
                found.set(numberOf(start));
                Deque<Descriptor> open = new ArrayDeque<>(List.of(start));
                while (!open.isEmpty()) {
                    for (FieldDescriptor field : open.pop().getFields()) {
                        requireSoundMap(field);
                        if (isMessage(field) && !found.get(numberOf(field.getMessageType()))) {
                            found.set(numberOf(field.getMessageType()));
                            open.push(field.getMessageType());
                        }
                    }
                }
                return found;
            });
        }

        private int numberOf(Descriptor message) {
            return numbers.computeIfAbsent(message, key -> {
                if (messages.size() == MAX_MESSAGES) {
                    throw cannotHold("it uses more than " + MAX_MESSAGES + " messages, so send a smaller schema");
                }
                messages.add(message);
                return messages.size() - 1;
            });
        }
    }

    /**
     * Refuses a map field without a valid key and value. protobuf-java does not check a message that is marked as a
     * map's entry.
     */
    private void requireSoundMap(FieldDescriptor field) {
        if (field.isMapField()) {
            FieldDescriptor key = field.getMessageType().findFieldByNumber(1);
            FieldDescriptor value = field.getMessageType().findFieldByNumber(2);
            boolean sound = key != null
                    && value != null
                    && !key.isRepeated()
                    && !value.isRepeated()
                    && switch (key.getJavaType()) {
                        case STRING, INT, LONG, BOOLEAN -> true;
                        default -> false;
                    };
            if (!sound) {
                throw cannotHold("its map " + Excerpts.of(field.getName())
                        + " lacks a valid key or value, so correct the schema");
            }
        }
    }

    static boolean isMessage(FieldDescriptor field) {
        return field.getJavaType() == FieldDescriptor.JavaType.MESSAGE;
    }

    private static Type scalar(FieldDescriptor field) {
        return switch (field.getType()) {
            case BOOL -> Types.BooleanType.get();
            case INT32, SINT32, SFIXED32 -> Types.IntegerType.get();
            case UINT32, FIXED32, INT64, SINT64, SFIXED64 -> Types.LongType.get();
            case UINT64, FIXED64 -> UNSIGNED_LONG;
            case FLOAT -> Types.FloatType.get();
            case DOUBLE -> Types.DoubleType.get();
            case BYTES -> Types.BinaryType.get();
            case STRING, ENUM -> Types.StringType.get();
            case MESSAGE, GROUP -> throw new IllegalArgumentException("Not a scalar: " + field);
        };
    }

    private MalformedInputException cannotHold(String why) {
        return new MalformedInputException(
                "Cannot store Protobuf messages of type " + Excerpts.of(root.getFullName()) + ": " + why);
    }
}
