package dev.firn.convert;

import dev.firn.memory.Limits;
import dev.firn.memory.Reservation;
import dev.firn.memory.ScopedReservation;
import dev.firn.schema.ColumnNames;
import dev.firn.text.Excerpts;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Works out the columns that a table lacks for some records. A record that is refused leaves no trace, and the cost of
 * a record is linear in its size.
 */
public final class SchemaInference implements AutoCloseable {
    private static final int SHAPE_BYTES = 400;
    // The path, its folded form, and its Parquet form, in which a character may take six.
    private static final int BYTES_PER_PATH_CHAR = 16;

    private final TargetTable target;
    private final CompiledSchema compiled;
    private final int maxColumns;
    private final ScopedReservation memory;
    private final ScalarTypeInference scalarTypes = new ScalarTypeInference();
    private final IdentityHashMap<CompiledField, InferredField> additions = new IdentityHashMap<>(4);
    // Saves working through a wide writer schema again for each of its records.
    private final IdentityHashMap<Type, BadRecordException> rejectedWriterTypes = new IdentityHashMap<>(4);
    private final Deque<Runnable> undo = new ArrayDeque<>();
    private @Nullable ColumnNames names;
    private int newLeaves;
    private long records;
    private long changes;

    public SchemaInference(TargetTable target, CompiledSchema compiled, Limits limits, Reservation memory) {
        this.target = target;
        this.compiled = compiled;
        this.maxColumns = limits.columns();
        this.memory = new ScopedReservation(memory);
    }

    /** Grows whenever a record adds a column or changes a type. While it is 0, the table lacks nothing. */
    public long changes() {
        return changes;
    }

    /** The table's schema with the new columns. For a new table, the ids are those that creating it assigns. */
    public Schema evolved() {
        AtomicInteger lastId = new AtomicInteger(target.lastColumnId());
        return new Schema(
                evolved(compiled.root, lastId).asStructType().fields(),
                target.schema().identifierFieldIds());
    }

    @Override
    public void close() {
        memory.close();
    }

    private Type evolved(CompiledField field, AtomicInteger lastId) {
        List<Types.NestedField> fields = new ArrayList<>();
        for (CompiledField part : field.parts) {
            fields.add(
                    part.type.isNestedType()
                            ? Types.NestedField.from(part.definition)
                                    .ofType(evolved(part, lastId))
                                    .build()
                            : part.definition);
        }
        InferredField added = additions.get(field);
        if (added != null) {
            fields.addAll(TypeUtil.assignFreshIds(added.type(), lastId::incrementAndGet)
                    .asStructType()
                    .fields());
        }
        Types.NestedField last = fields.isEmpty() ? field.definition : fields.get(fields.size() - 1);
        return switch (field.typeId) {
            case LIST ->
                last.isOptional()
                        ? Types.ListType.ofOptional(last.fieldId(), last.type())
                        : Types.ListType.ofRequired(last.fieldId(), last.type());
            case MAP -> {
                Types.NestedField key = fields.get(0);
                yield last.isOptional()
                        ? Types.MapType.ofOptional(key.fieldId(), last.fieldId(), key.type(), last.type())
                        : Types.MapType.ofRequired(key.fieldId(), last.fieldId(), key.type(), last.type());
            }
            default -> Types.StructType.of(fields);
        };
    }

    /** Takes in a field of an object, for which this struct has no column. */
    void observe(CompiledField struct, Tape tape, int object, int name) {
        field(
                additions.computeIfAbsent(
                        struct, field -> new InferredField("", field.path, InferredField.Form.STRUCT)),
                tape,
                object,
                name);
    }

    void keepRecord() {
        records++;
        if (!undo.isEmpty()) {
            changes++;
            undo.clear();
        }
    }

    void forgetRecord() {
        records++;
        while (!undo.isEmpty()) {
            undo.pop().run();
        }
    }

    private void field(InferredField parent, Tape tape, int object, int name) {
        Type declared = tape.writerType(name);
        if (declared == null && tape.isBlank(name + 1)) {
            return;
        }
        InferredField inferred = declared != null
                ? writerField(parent, tape.name(name), declared)
                : value(parent, tape.name(name), tape, name + 1);
        long here = (records << 32) | object;
        if (inferred.namedIn == here) {
            throw BadRecordException.sentTwice(inferred.path);
        }
        inferred.namedIn = here;
    }

    /** Takes in a value that is not blank. */
    private InferredField value(InferredField parent, String name, Tape tape, int token) {
        InferredField.Form form = InferredField.Form.of(tape.kind(token));
        InferredField inferred = part(parent, name, form);
        if (inferred.takesAnything()) {
            return inferred;
        }
        if (form != (inferred.form == InferredField.Form.MAP ? InferredField.Form.STRUCT : inferred.form)) {
            throw otherForm(inferred, TapeJsonWriter.excerpt(tape, token));
        }
        if (form == InferredField.Form.SCALAR) {
            Type before = inferred.seen;
            inferred.seen = scalarTypes.widen(inferred, tape, token);
            if (!Objects.equals(before, inferred.seen)) {
                undo.push(() -> inferred.seen = before);
            }
            return inferred;
        }
        int names = form == InferredField.Form.STRUCT ? 1 : 0;
        for (int part = token + 1; part < tape.after(token); part = tape.after(part + names)) {
            if (inferred.form == InferredField.Form.STRUCT) {
                field(inferred, tape, token, part);
            } else if (!tape.isBlank(part + names)) {
                value(inferred, inferred.form == InferredField.Form.LIST ? "element" : "value", tape, part + names);
            }
        }
        return inferred;
    }

    private InferredField writerField(InferredField parent, String name, Type type) {
        BadRecordException earlier = rejectedWriterTypes.get(type);
        if (earlier != null) {
            throw earlier;
        }
        try {
            return declare(parent, name, type);
        } catch (BadRecordException badRecord) {
            if (type.isNestedType()) {
                rejectedWriterTypes.put(type, badRecord);
            }
            throw badRecord;
        }
    }

    @SuppressWarnings("ReferenceEquality") // Comparing nested types would cost what the check is there to save.
    private InferredField declare(InferredField parent, String name, Type type) {
        InferredField inferred = part(parent, name, InferredField.Form.of(type));
        Type before = inferred.declared;
        if (before == type || inferred.takesAnything()) {
            return inferred;
        }
        if (inferred.form != InferredField.Form.of(type)) {
            throw otherForm(inferred, InferredField.Form.of(type).plural);
        }
        if (before == null || type.isNestedType() || TypeUtil.isPromotionAllowed(before, type.asPrimitiveType())) {
            inferred.declared = type;
            undo.push(() -> inferred.declared = before);
        }
        if (type.isNestedType()) {
            type.asNestedType().fields().forEach(field -> declare(inferred, field.name(), field.type()));
        }
        return inferred;
    }

    /** The part with this name, which is added in this form if it is new. */
    private InferredField part(InferredField parent, String sentName, InferredField.Form form) {
        String folded = ColumnNames.fold(sentName);
        InferredField known = parent.parts.get(folded);
        if (known != null) {
            return known;
        }
        String name = sentName.strip();
        String path = ColumnNames.join(parent.path, name);
        ColumnNames taken = names();
        String problem = taken.problem(parent.path, name);
        if (problem != null) {
            throw cannotAdd(path, problem + ", so rename the field");
        }
        int leaves = form == InferredField.Form.SCALAR ? 1 : 0;
        if (taken.leaves() + newLeaves >= maxColumns) {
            throw cannotAdd(
                    path,
                    "the table would have more than the " + maxColumns + " columns of firn.limits.columns, so put"
                            + " varying names into a map or string column, or raise that limit");
        }
        long bytes = SHAPE_BYTES + (long) BYTES_PER_PATH_CHAR * path.length();
        memory.grow(bytes);
        InferredField inferred = new InferredField(name, path, form);
        parent.parts.put(folded, inferred);
        taken.add(parent.path, name);
        newLeaves += leaves;
        undo.push(() -> {
            parent.parts.remove(folded);
            taken.remove(parent.path, name);
            newLeaves -= leaves;
            memory.shrink(bytes);
        });
        return inferred;
    }

    private ColumnNames names() {
        if (names == null) {
            names = new ColumnNames(compiled.root.type.asStructType(), target.partitionNames());
        }
        return names;
    }

    private static BadRecordException cannotAdd(String path, String why) {
        String field = Excerpts.of(path);
        return new BadRecordException(field, "Cannot add a column for field \"" + field + "\": " + why);
    }

    private static BadRecordException otherForm(InferredField inferred, String value) {
        return new BadRecordException(
                inferred.path,
                "Cannot store " + value + " in new column " + inferred.path + ", where earlier records have "
                        + inferred.form.plural
                        + ": send one shape, or use a string column, which takes any as JSON text");
    }
}
