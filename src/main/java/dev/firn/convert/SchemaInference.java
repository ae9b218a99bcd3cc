package dev.firn.convert;

import dev.firn.memory.Limits;
import dev.firn.memory.Reservation;
import dev.firn.memory.ScopedReservation;
import dev.firn.schema.ColumnNames;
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
    private final CompiledSchema layout;
    private final int mostColumns;
    private final ScopedReservation memory;
    private final ScalarTypeInference scalarTypes = new ScalarTypeInference();
    private final IdentityHashMap<CompiledField, InferredField> additions = new IdentityHashMap<>(4);
    // Saves working through a wide writer schema again for each of its records.
    private final IdentityHashMap<Type, BadRecordException> refusedWriterTypes = new IdentityHashMap<>(4);
    private final Deque<Runnable> undo = new ArrayDeque<>();
    private @Nullable ColumnNames names;
    private int newLeaves;
    private long records;
    private long changes;

    public SchemaInference(TargetTable target, CompiledSchema layout, Limits limits, Reservation memory) {
        this.target = target;
        this.layout = layout;
        this.mostColumns = limits.columns();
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
                evolved(layout.root, lastId).asStructType().fields(),
                target.schema().identifierFieldIds());
    }

    @Override
    public void close() {
        memory.close();
    }

    private Type evolved(CompiledField node, AtomicInteger lastId) {
        List<Types.NestedField> fields = new ArrayList<>();
        for (CompiledField part : node.parts) {
            fields.add(
                    part.type.isNestedType()
                            ? Types.NestedField.from(part.field)
                                    .ofType(evolved(part, lastId))
                                    .build()
                            : part.field);
        }
        InferredField added = additions.get(node);
        if (added != null) {
            fields.addAll(TypeUtil.assignFreshIds(added.type(), lastId::incrementAndGet)
                    .asStructType()
                    .fields());
        }
        Types.NestedField last = fields.isEmpty() ? node.field : fields.get(fields.size() - 1);
        return switch (node.typeId) {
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
                additions.computeIfAbsent(struct, node -> new InferredField("", node.path, InferredField.Form.STRUCT)),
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
        InferredField shape = declared != null
                ? writerField(parent, tape.name(name), declared)
                : value(parent, tape.name(name), tape, name + 1);
        long here = (records << 32) | object;
        if (shape.namedIn == here) {
            throw BadRecordException.sentTwice(shape.path);
        }
        shape.namedIn = here;
    }

    /** Takes in a value that is not blank. */
    private InferredField value(InferredField parent, String name, Tape tape, int token) {
        InferredField.Form form = InferredField.Form.of(tape.kind(token));
        InferredField shape = part(parent, name, form);
        if (shape.takesAnything()) {
            return shape;
        }
        if (form != (shape.form == InferredField.Form.MAP ? InferredField.Form.STRUCT : shape.form)) {
            throw otherForm(shape, TapeJsonWriter.excerpt(tape, token));
        }
        if (form == InferredField.Form.SCALAR) {
            Type before = shape.seen;
            shape.seen = scalarTypes.widen(shape, tape, token);
            if (!Objects.equals(before, shape.seen)) {
                undo.push(() -> shape.seen = before);
            }
            return shape;
        }
        int names = form == InferredField.Form.STRUCT ? 1 : 0;
        for (int part = token + 1; part < tape.after(token); part = tape.after(part + names)) {
            if (shape.form == InferredField.Form.STRUCT) {
                field(shape, tape, token, part);
            } else if (!tape.isBlank(part + names)) {
                value(shape, shape.form == InferredField.Form.LIST ? "element" : "value", tape, part + names);
            }
        }
        return shape;
    }

    private InferredField writerField(InferredField parent, String name, Type type) {
        BadRecordException earlier = refusedWriterTypes.get(type);
        if (earlier != null) {
            throw earlier;
        }
        try {
            return declare(parent, name, type);
        } catch (BadRecordException refusal) {
            if (type.isNestedType()) {
                refusedWriterTypes.put(type, refusal);
            }
            throw refusal;
        }
    }

    @SuppressWarnings("ReferenceEquality") // Comparing nested types would cost what the check is there to save.
    private InferredField declare(InferredField parent, String name, Type type) {
        InferredField shape = part(parent, name, InferredField.Form.of(type));
        Type before = shape.declared;
        if (before == type || shape.takesAnything()) {
            return shape;
        }
        if (shape.form != InferredField.Form.of(type)) {
            throw otherForm(shape, InferredField.Form.of(type).plural);
        }
        if (before == null || type.isNestedType() || TypeUtil.isPromotionAllowed(before, type.asPrimitiveType())) {
            shape.declared = type;
            undo.push(() -> shape.declared = before);
        }
        if (type.isNestedType()) {
            type.asNestedType().fields().forEach(field -> declare(shape, field.name(), field.type()));
        }
        return shape;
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
        String objection = taken.objection(parent.path, name);
        if (objection != null) {
            throw cannotAdd(path, objection + ", so rename the field");
        }
        int leaves = form == InferredField.Form.SCALAR ? 1 : 0;
        if (taken.leaves() + newLeaves >= mostColumns) {
            throw cannotAdd(
                    path,
                    "the table would have more than the " + mostColumns + " columns of firn.limits.columns, so put"
                            + " varying names into a map or string column, or raise that limit");
        }
        long bytes = SHAPE_BYTES + (long) BYTES_PER_PATH_CHAR * path.length();
        memory.grow(bytes);
        InferredField shape = new InferredField(name, path, form);
        parent.parts.put(folded, shape);
        taken.add(parent.path, name);
        newLeaves += leaves;
        undo.push(() -> {
            parent.parts.remove(folded);
            taken.remove(parent.path, name);
            newLeaves -= leaves;
            memory.shrink(bytes);
        });
        return shape;
    }

    private ColumnNames names() {
        if (names == null) {
            names = new ColumnNames(layout.root.type.asStructType(), target.partitionNames());
        }
        return names;
    }

    private static BadRecordException cannotAdd(String path, String why) {
        String field = BadRecordException.shortened(path);
        return new BadRecordException(field, "Cannot add a column for field \"" + field + "\": " + why);
    }

    private static BadRecordException otherForm(InferredField shape, String value) {
        return new BadRecordException(
                shape.path,
                "Cannot store " + value + " in new column " + shape.path + ", where earlier records have "
                        + shape.form.plural + ": send one shape, or use a string column, which takes any as JSON text");
    }
}
