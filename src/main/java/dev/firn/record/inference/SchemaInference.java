package dev.firn.record.inference;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.record.tape.TokenType;
import dev.firn.record.value.ConversionErrors;
import dev.firn.record.value.WriterTypes;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.text.Excerpts;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumSet;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Works out the columns that a table lacks for some records, and those that it must promote. A record that is refused
 * leaves no trace, and the cost of a record is linear in its size. Where the table adapts, a value that can have no
 * column is passed over, to be rescued; otherwise its record is refused.
 */
public final class SchemaInference implements AutoCloseable {
    private static final int FIELD_BYTES = 900;
    // The path, its folded form, and its Parquet form, in which a character may take six.
    private static final int BYTES_PER_PATH_CHAR = 16;
    private static final int MAX_NESTED_KEYS = 256;
    // The lower limit on a nested object's fields once the table has three quarters of the columns it may have. It
    // keeps a few objects with nested objects under varying keys from using up the rest.
    private static final int MAX_NESTED_KEYS_WHEN_CROWDED = 64;

    private final TargetTable target;
    private final CompiledSchema compiled;
    private final boolean adapts;
    private final int maxColumns;
    private final ScopedReservation memory;
    private final ConversionErrors errors;
    private final ScalarClassifier classifier = new ScalarClassifier();
    private final IdentityHashMap<CompiledField, InferredField> additions = new IdentityHashMap<>(4);
    private final IdentityHashMap<CompiledField, Type> promotions = new IdentityHashMap<>(4);
    // The error for each nested writer type that was refused, so that a wide one is not checked again for every record.
    private final IdentityHashMap<Type, BadRecordException> rejectedWriterTypes = new IdentityHashMap<>(4);
    private final Deque<Runnable> undo = new ArrayDeque<>();
    private @Nullable ColumnNames names;
    private @Nullable WidestObject widest;
    private long widestAtChange;
    private int newLeaves;
    private long changes;

    public SchemaInference(TargetTable target, CompiledSchema compiled, Limits limits, Reservation memory) {
        this.target = target;
        this.compiled = compiled;
        this.adapts = target.adapts();
        this.maxColumns = limits.columns();
        this.memory = new ScopedReservation(memory);
        this.errors = new ConversionErrors(target);
    }

    /** Grows whenever a record adds a column or changes a type. While it is 0, the table lacks nothing. */
    public long changes() {
        return changes;
    }

    public EvolvedSchema evolved() {
        return EvolvedSchema.of(target, compiled.root, additions, promotions);
    }

    @Override
    public void close() {
        memory.close();
    }

    /** Takes in a field for which this struct has no column, and returns whether it will have one. */
    public boolean observe(CompiledField struct, Tape tape, int name) {
        InferredField added = additions.computeIfAbsent(
                struct, field -> new InferredField("", field.path, InferredField.Form.STRUCT));
        return field(added, struct.parts.length, tape, name);
    }

    /** Gives a column a wider type, unless it has been given one that is wider still. */
    public void promote(CompiledField field, Type.PrimitiveType wider) {
        Type before = promotions.getOrDefault(field, field.type);
        if (!before.equals(wider) && TypeUtil.isPromotionAllowed(before, wider)) {
            promotions.put(field, wider);
            undo.push(() -> promotions.put(field, before));
        }
    }

    public void keepRecord() {
        if (!undo.isEmpty()) {
            changes++;
            undo.clear();
        }
    }

    public void forgetRecord() {
        undoTo(0);
    }

    private void undoTo(int size) {
        while (undo.size() > size) {
            undo.pop().run();
        }
    }

    /**
     * Infers a field of {@code parent}, and returns whether it will have a column. {@code columns} is the number of
     * columns that the parent already has in the table.
     */
    private boolean field(InferredField parent, int columns, Tape tape, int name) {
        Type declared = tape.writerType(name);
        if (declared instanceof Types.UnknownType) {
            String path = ColumnNames.join(parent.path, tape.name(name));
            return refuse(() -> new BadRecordException(
                    path,
                    "Cannot store field " + path + ", which the writer's schema lacks: send the record with the schema"
                            + " that wrote it, or list the field in " + FirnTableProperties.IGNORE_FIELDS
                            + errors.adapt()));
        }
        if (declared != null) {
            return writerField(parent, tape.name(name), declared);
        }
        if (tape.isBlank(name + 1)) {
            return false;
        }
        String sent = tape.name(name);
        boolean full = adapts && !parent.path.isEmpty() && columns + parent.parts.size() >= maxKeys();
        return (!full || parent.parts.containsKey(ColumnNames.fold(sent))) && value(parent, sent, tape, name + 1);
    }

    private int maxKeys() {
        return 4L * (names().leaves() + newLeaves) < 3L * maxColumns ? MAX_NESTED_KEYS : MAX_NESTED_KEYS_WHEN_CROWDED;
    }

    /** Takes in a value that is not blank, and returns whether its field will have a column. */
    private boolean value(InferredField parent, String name, Tape tape, int token) {
        int mark = undo.size();
        InferredField.Form form = InferredField.Form.of(tape.kind(token));
        InferredField inferred = part(parent, name, form);
        if (inferred == null) {
            return false;
        }
        if (tape.kind(token) == TokenType.CELL) {
            inferred.place = Math.min(inferred.place, token);
        }
        if (form == InferredField.Form.SCALAR) {
            if (!scalar(inferred, tape, token)) {
                undoTo(mark);
                return false;
            }
        } else if (!inferred.takesAnything()) {
            container(inferred, form, tape, token);
        }
        return keepIfComplete(inferred, mark) || parent.parts.containsKey(ColumnNames.fold(name));
    }

    private boolean scalar(InferredField inferred, Tape tape, int token) {
        if (inferred.takesAnything() && inferred.sample.isFull()) {
            return true;
        }
        ScalarKind kind = classifier.of(tape, token);
        if (inferred.form != InferredField.Form.SCALAR) {
            return kind == ScalarKind.NULL_MARKER || otherForm(inferred, () -> TapeJsonWriter.excerpt(tape, token));
        }
        if (kind == ScalarKind.OUT_OF_RANGE && !inferred.takesAnything()) {
            return refuse(() -> new BadRecordException(
                    inferred.path,
                    "Cannot store " + TapeJsonWriter.excerpt(tape, token) + " in new column " + inferred.path
                            + ": it is out of range, so declare the column as a string" + errors.adapt()));
        }
        Set<ScalarKind> before = inferred.kinds;
        if (kind != ScalarKind.NULL_MARKER && !before.contains(kind) && !inferred.takesAnything()) {
            Set<ScalarKind> more = EnumSet.of(kind);
            more.addAll(before);
            inferred.setKinds(more);
            undo.push(() -> inferred.setKinds(before));
        }
        boolean isSerial = kind.isNumber() && tape.kind(token) == TokenType.CELL && classifier.wasSerialDate();
        inferred.sample.add(kind, isSerial, inferred.takesAnything(), tape, token);
        return true;
    }

    private void container(InferredField inferred, InferredField.Form form, Tape tape, int token) {
        if (inferred.isOpen()) {
            inferred.form = form;
            newLeaves--;
            undo.push(() -> {
                inferred.form = InferredField.Form.SCALAR;
                newLeaves++;
            });
        }
        if (form != (inferred.form == InferredField.Form.MAP ? InferredField.Form.STRUCT : inferred.form)) {
            otherForm(inferred, () -> TapeJsonWriter.excerpt(tape, token));
            return;
        }
        int names = form == InferredField.Form.STRUCT ? 1 : 0;
        for (int part = token + 1; part < tape.after(token); part = tape.after(part + names)) {
            if (inferred.form == InferredField.Form.STRUCT) {
                field(inferred, 0, tape, part);
            } else if (!tape.isBlank(part + names)) {
                value(inferred, inferred.form == InferredField.Form.LIST ? "element" : "value", tape, part + names);
            }
        }
    }

    /** Takes back a new struct, list or map none of whose parts can have a column. */
    private boolean keepIfComplete(InferredField inferred, int mark) {
        boolean complete = inferred.isComplete();
        if (!complete) {
            undoTo(mark);
        }
        return complete;
    }

    private boolean writerField(InferredField parent, String name, Type type) {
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
    private boolean declare(InferredField parent, String name, Type type) {
        int mark = undo.size();
        InferredField inferred = part(parent, name, InferredField.Form.of(type));
        if (inferred == null || inferred.declared == type || inferred.takesAnything()) {
            return inferred != null;
        }
        if (inferred.form != InferredField.Form.of(type)) {
            return otherForm(inferred, () -> InferredField.Form.of(type).plural);
        }
        Type before = inferred.declared;
        Type both = before == null || type.isNestedType() ? type : WriterTypes.widen(before, type);
        if (both != null) {
            inferred.declared = both;
            undo.push(() -> inferred.declared = before);
        }
        if (type.isNestedType()) {
            for (Types.NestedField field : type.asNestedType().fields()) {
                declare(inferred, field.name(), field.type());
            }
        }
        return keepIfComplete(inferred, mark);
    }

    /** The part with this name, which is added in this form if it is new. Null if it cannot be. */
    private @Nullable InferredField part(InferredField parent, String sentName, InferredField.Form form) {
        String folded = ColumnNames.fold(sentName);
        InferredField known = parent.parts.get(folded);
        if (known != null) {
            return known;
        }
        String name = sentName.strip();
        if (!mayAdd(parent.path, name)) {
            return null;
        }
        String path = ColumnNames.join(parent.path, name);
        int leaves = form == InferredField.Form.SCALAR ? 1 : 0;
        long bytes = FIELD_BYTES + (long) BYTES_PER_PATH_CHAR * path.length();
        memory.grow(bytes);
        InferredField inferred = new InferredField(name, path, form);
        parent.parts.put(folded, inferred);
        names().add(parent.path, name);
        newLeaves += leaves;
        undo.push(() -> {
            parent.parts.remove(folded);
            names().remove(parent.path, name);
            newLeaves -= leaves;
            memory.shrink(bytes);
        });
        return inferred;
    }

    private boolean mayAdd(String parent, String name) {
        if (names().leaves() + newLeaves >= maxColumns) {
            return refuse(() -> tooManyColumns(ColumnNames.join(parent, name)));
        }
        if (adapts && parent.isEmpty() && ColumnNames.fold(name).equals(RescuedColumn.NAME)) {
            return false;
        }
        String problem = names().problem(parent, name);
        return problem == null
                || refuse(() -> {
                    String field = Excerpts.of(ColumnNames.join(parent, name));
                    return new BadRecordException(
                            field,
                            "Cannot add a column for field \"" + field + "\": " + problem + ", so rename the field"
                                    + errors.adapt());
                });
    }

    /**
     * The error for a field past the column limit. Its advice names the object with the most fields, which is more
     * likely the cause than the field that happened to come last.
     */
    private BadRecordException tooManyColumns(String path) {
        if (widest == null || widestAtChange != changes) {
            widest = WidestObject.of(compiled.root, additions);
            widestAtChange = changes;
        }
        String remedy = widest.path().isEmpty()
                ? widest.keys()
                        + " fields are at the top level, so put varying names into an object that is declared as a map"
                : widest.path() + " has " + widest.keys() + " fields, so if their names vary, "
                        + errors.convert(widest.path(), "a map or string");
        return new BadRecordException(
                Excerpts.of(path),
                "Cannot add a column for field \"" + Excerpts.of(path) + "\", as the table would have more than the "
                        + maxColumns + " columns of firn.limits.columns: " + remedy + ", or raise that limit"
                        + errors.adapt());
    }

    private ColumnNames names() {
        if (names == null) {
            names = new ColumnNames(compiled.root.type.asStructType(), target.partitionNames());
        }
        return names;
    }

    /**
     * Handles a value whose shape differs from earlier values of its field. Throws unless the table adapts. Otherwise
     * returns true, because the field still gets a column, and this value will be rescued.
     */
    private boolean otherForm(InferredField inferred, Supplier<String> value) {
        refuse(() -> new BadRecordException(
                inferred.path,
                "Cannot store " + value.get() + " in new column " + inferred.path + ", where earlier records have "
                        + inferred.form.plural + ": send one shape, or "
                        + errors.convert(inferred.path, "string, which takes any as JSON text,") + errors.adapt()));
        return true;
    }

    /** Returns false if the table adapts, and else throws. */
    private boolean refuse(Supplier<BadRecordException> error) {
        if (!adapts) {
            throw error.get();
        }
        return false;
    }
}
