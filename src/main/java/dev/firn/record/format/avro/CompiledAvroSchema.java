package dev.firn.record.format.avro;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.text.Excerpts;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A writer schema compiled into a reader, and into the Iceberg types that its new fields get. Immutable once built. */
public final class CompiledAvroSchema {
    public static final int MAX_CHARS = 1 << 20;

    /** A property that says what no Avro type can: that a string is a {@code timestamptz}, or {@link #MAYBE_TEXT}. */
    public static final String COLUMN_TYPE = "firn.type";

    /** Bytes that may be text, as some writers of Parquet do not mark theirs. */
    public static final String MAYBE_TEXT = "bytes-or-text";

    /** A property of a map whose keys stand for an {@code int} or a {@code long}. */
    public static final String KEY_TYPE = "firn.key-type";

    // A named type can be used many times, so a short schema can expand to a huge one. This bounds the expansion.
    private static final int MAX_PARTS = 30_000;
    private static final Part NOTHING = new Part(null, (in, tape) -> tape.add(TokenType.NULL, 0), true);

    /** A type and its reader. There is no type where no value can be other than null or empty. */
    record Part(@Nullable Type type, AvroValueReader reader, boolean takesNoBytes) {
        Part(@Nullable Type type, AvroValueReader reader) {
            this(type, reader, false);
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Field(byte[] name, int id, AvroValueReader reader) {}

    private final String text;
    private final int maxDepth;
    private final Set<String> openRecords = new HashSet<>();
    private final List<Type> fieldTypes = new ArrayList<>();
    private final AvroValueReader root;
    private int parts;

    /** Compiles a schema, or throws {@link MalformedInputException} if it is none or Iceberg cannot hold it. */
    public CompiledAvroSchema(String text, Limits limits) {
        this.text = text;
        this.maxDepth = limits.depth();
        Schema schema = parse(text);
        Part compiled = compile(schema, "", 0);
        if (compiled.type != null && !compiled.type.isStructType() && !compiled.type.isMapType()) {
            throw new MalformedInputException(
                    "Cannot store Avro values of type " + schema.getType().getName() + " as rows: send records");
        }
        this.root = compiled.reader;
    }

    public String text() {
        return text;
    }

    /** Roughly the bytes that this holds. */
    public int weight() {
        return 4 * text.length() + 200 * parts;
    }

    /** Puts the next record on the tape. */
    public void read(AvroInput in, Tape tape) {
        tape.begin(fieldTypes);
        root.read(in, tape);
    }

    private static Schema parse(String text) {
        if (text.length() > MAX_CHARS) {
            throw new MalformedInputException("Cannot read a schema of more than 1 MB: send a smaller one");
        }
        try {
            return new Schema.Parser(NameValidator.NO_VALIDATION)
                    .setValidateDefaults(false)
                    .parse(text);
        } catch (RuntimeException e) {
            // Avro's parser throws many kinds of exception for a faulty schema, even NullPointerException.
            throw new MalformedInputException("Invalid Avro schema (" + Excerpts.of(String.valueOf(e.getMessage()))
                    + "): send the writer's schema as JSON");
        }
    }

    private Part compile(Schema schema, String path, int depth) {
        if (++parts > MAX_PARTS || path.length() > ColumnNames.MAX_LENGTH) {
            throw cannotHold(path, "the schema has too many fields or too long names, so send a smaller one");
        }
        return switch (schema.getType()) {
            case NULL -> NOTHING;
            case FIXED -> schema.getFixedSize() == 0 ? NOTHING : AvroValueReaders.of(schema);
            case UNION -> union(schema, path, depth);
            case RECORD -> record(schema, path, inside(path, depth));
            case ARRAY -> array(compile(schema.getElementType(), path, inside(path, depth)));
            case MAP ->
                map(
                        AvroValueReaders.textType(schema, KEY_TYPE),
                        compile(schema.getValueType(), path, inside(path, depth)));
            default -> AvroValueReaders.of(schema);
        };
    }

    private int inside(String path, int depth) {
        if (depth >= maxDepth) {
            throw cannotHold(
                    path, "it nests deeper than the " + maxDepth + " levels of firn.limits.depth, so flatten it");
        }
        return depth + 1;
    }

    private Part union(Schema schema, String path, int depth) {
        List<Schema> branches = schema.getTypes();
        Type type = null;
        AvroValueReader[] readers = new AvroValueReader[branches.size()];
        for (int i = 0; i < readers.length; i++) {
            Part branch = compile(branches.get(i), path, depth);
            readers[i] = branch.reader;
            if (branch.type != null) {
                type = type == null ? branch.type : either(type, branch.type);
            }
        }
        return new Part(type, (in, tape) -> readers[in.readIndex(readers.length)].read(in, tape));
    }

    /**
     * The column type for a union of two types, as Iceberg has no unions: long for two integers, double for other plain
     * numbers, and otherwise string, which takes any value.
     */
    private static Type either(Type one, Type other) {
        Set<Type.TypeID> both = EnumSet.of(one.typeId(), other.typeId());
        if (Set.of(Type.TypeID.INTEGER, Type.TypeID.LONG).containsAll(both)) {
            return Types.LongType.get();
        }
        return Set.of(Type.TypeID.INTEGER, Type.TypeID.LONG, Type.TypeID.FLOAT, Type.TypeID.DOUBLE)
                        .containsAll(both)
                ? Types.DoubleType.get()
                : Types.StringType.get();
    }

    private Part record(Schema schema, String path, int depth) {
        if (!openRecords.add(schema.getFullName())) {
            throw cannotHold(path, "Iceberg has no recursive types, so unroll it or send it as JSON text");
        }
        List<Field> fields = new ArrayList<>();
        List<Types.NestedField> columns = new ArrayList<>();
        for (Schema.Field field : schema.getFields()) {
            Part part = compile(field.schema(), path.isEmpty() ? field.name() : path + "." + field.name(), depth);
            if (part.type != null) {
                fieldTypes.add(part.type);
                columns.add(Types.NestedField.optional(0, field.name(), part.type));
            }
            // Fields that take no bytes are left out, so that the work of reading a record is bounded by its size.
            if (!part.takesNoBytes) {
                byte[] name = field.name().getBytes(StandardCharsets.UTF_8);
                fields.add(new Field(name, part.type == null ? 0 : fieldTypes.size(), part.reader));
            }
        }
        openRecords.remove(schema.getFullName());
        if (fields.isEmpty() && depth > 1) {
            return NOTHING;
        }
        return new Part(columns.isEmpty() ? null : Types.StructType.of(columns), fields(fields));
    }

    private static AvroValueReader fields(List<Field> list) {
        Field[] fields = list.toArray(Field[]::new);
        return (in, tape) -> {
            int object = tape.add(TokenType.OBJECT, 0);
            for (Field field : fields) {
                tape.addName(field.name, field.id);
                field.reader.read(in, tape);
            }
            tape.end(object);
        };
    }

    private static Part array(Part element) {
        return new Part(element.type == null ? null : Types.ListType.ofOptional(0, element.type), (in, tape) -> {
            int array = tape.add(TokenType.ARRAY, 0);
            for (long count = in.readCount(); count > 0; count = in.readCount()) {
                if (element.takesNoBytes) {
                    tape.rejectNext("Cannot store Avro array items that take no bytes: give the items a type");
                    tape.add(TokenType.NULL, 0);
                    continue;
                }
                for (long i = 0; i < count; i++) {
                    element.reader.read(in, tape);
                }
            }
            tape.end(array);
        });
    }

    private static Part map(Type key, Part value) {
        Type type = value.type == null ? null : Types.MapType.ofOptional(0, 0, key, value.type);
        return new Part(type, (in, tape) -> {
            int object = tape.add(TokenType.OBJECT, 0);
            for (long count = in.readCount(); count > 0; count = in.readCount()) {
                for (long i = 0; i < count; i++) {
                    AvroValueReaders.readText(in, tape);
                    value.reader.read(in, tape);
                }
            }
            tape.end(object);
        });
    }

    private static MalformedInputException cannotHold(String path, String why) {
        return new MalformedInputException(
                "Cannot store " + (path.isEmpty() ? "records" : "field " + Excerpts.of(path)) + ": " + why);
    }
}
