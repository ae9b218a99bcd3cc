package dev.firn.record.row;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.rescued.RescuedTree;
import dev.firn.record.rescued.RescuedValues;
import dev.firn.record.rescued.StoredJsonReader;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.record.value.KeyColumns;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The work of a {@link VectorConverter} on one batch, row by row. */
final class RowConverter implements AutoCloseable {
    private final List<VectorConverter.Replacement> replacements;
    private final List<FieldWriter> writers;
    private final ColumnBatch batch;
    private final Reservation memory;
    private final Tape tape;
    private final RescuedTree before;
    private final RescuedValues after;
    private final VectorTokenizer tokenizer;
    // The pointer of the struct that is being converted.
    private final List<String> steps = new ArrayList<>();
    private long rescuedOldValues;

    RowConverter(
            TargetTable target, List<VectorConverter.Replacement> replacements, ColumnBatch batch, Reservation memory) {
        this.replacements = replacements;
        this.batch = batch;
        this.memory = memory;
        this.tape = new Tape(memory);
        this.before = new RescuedTree(
                replacements.stream()
                        .map(replacement -> replacement.route().isEmpty()
                                ? replacement.old()
                                : batch.schema()
                                        .columns()
                                        .get(replacement.route().get(0)))
                        .map(column -> ColumnNames.fold(column.name()))
                        .collect(Collectors.toSet())::contains,
                memory);
        this.after = new RescuedValues(tape, memory);
        this.tokenizer = new VectorTokenizer(tape, before.tape);
        this.writers = replacements.stream()
                .map(replacement ->
                        new FieldWriter(target, replacement.compiled(), KeyColumns.NONE, tape, null, after, memory))
                .toList();
        after.setPrefix(steps);
    }

    long rescuedOldValues() {
        return rescuedOldValues;
    }

    void convert(int row, @Nullable BytesVector rescued, BytesVector nextRescued) {
        int index = rescued == null ? -1 : rescued.indexOf(row);
        RescuedTree.Node root = rescued == null || index < 0 ? null : before.read(rescued, index);
        for (int i = 0; i < replacements.size(); i++) {
            walk(i, batch.schema().asStruct(), batch.root(), row, root);
        }
        if (rescued != null && index >= 0) {
            if (after.isEmpty() && !before.isChanged()) {
                nextRescued.add(row, rescued.data(), rescued.start(index), rescued.end(index) - rescued.start(index));
                return;
            }
            before.copyTo(after);
        }
        if (!after.isEmpty()) {
            after.moveTo(nextRescued, row);
        }
    }

    @Override
    public void close() {
        tape.close();
        before.close();
        after.close();
    }

    /** Goes from one value of a struct, list or map to each struct in it that has the replacement. */
    private void walk(
            int which, Type.NestedType type, ColumnVector column, int index, RescuedTree.@Nullable Node node) {
        VectorConverter.Replacement replacement = replacements.get(which);
        if (steps.size() == replacement.route().size()) {
            replace(
                    replacement,
                    writers.get(which),
                    (StructVector) column,
                    index,
                    node == null ? null : node.find(replacement.old().name()));
            return;
        }
        int position = replacement.route().get(steps.size());
        Types.NestedField part = type.fields().get(position);
        if (column instanceof RepeatedVector repeated) {
            for (int slot = repeated.start(index); slot < repeated.end(index); slot++) {
                tape.begin();
                String step = type.isListType()
                        ? Integer.toString(slot - repeated.start(index))
                        : tokenizer.keyText(type.asMapType().keyType(), repeated.part(0), slot);
                descend(which, part, repeated.part(position), slot, step, node);
            }
        } else {
            descend(which, part, ((StructVector) column).filled(position), index, part.name(), node);
        }
    }

    private void descend(
            int which,
            Types.NestedField part,
            @Nullable ColumnVector column,
            int slot,
            String step,
            RescuedTree.@Nullable Node parent) {
        int index = column == null ? -1 : column.indexOf(slot);
        if (column != null && index >= 0) {
            steps.add(step);
            walk(which, part.type().asNestedType(), column, index, parent == null ? null : parent.children.get(step));
            steps.remove(steps.size() - 1);
        }
    }

    private void replace(
            VectorConverter.Replacement replacement,
            FieldWriter writer,
            StructVector struct,
            int slot,
            RescuedTree.@Nullable Node node) {
        ColumnVector old = struct.filled(replacement.oldPosition());
        ColumnVector next = struct.field(replacement.newPosition());
        int mark = after.mark();
        writeOld(replacement, writer, old, next, slot);
        rescuedOldValues += after.mark() > mark ? 1 : 0;
        if (node != null) {
            // Try the old value merged with its rescued values. If the new column cannot hold that, convert the old
            // value alone and leave the others rescued.
            next.truncate(slot);
            after.reset(mark);
            List<RescuedTree.Node> taken = tokenizer.read(replacement.old().type(), old, slot, node);
            if (!taken.isEmpty() && write(replacement, writer, next, slot)) {
                taken.forEach(before::remove);
            } else {
                after.reset(mark);
                writeOld(replacement, writer, old, next, slot);
            }
        }
        if (replacement.required() && next.lastSlot() != slot) {
            String path = replacement.compiled().root.parts[0].path;
            tokenizer.read(replacement.old().type(), old, slot, null);
            throw new BadRecordException(
                    path,
                    "Cannot convert " + TapeJsonWriter.excerpt(tape, 0) + " in required column " + path
                            + ": make the column optional, so that the value can be rescued, or choose a type that holds it");
        }
    }

    private void writeOld(
            VectorConverter.Replacement replacement,
            FieldWriter writer,
            @Nullable ColumnVector old,
            ColumnVector next,
            int slot) {
        int index = old == null ? -1 : old.indexOf(slot);
        if (index < 0) {
            return;
        }
        // A string column has taken objects and arrays as JSON text.
        boolean isJson = replacement.old().type().typeId() == Type.TypeID.STRING
                && replacement.compiled().root.parts[0].type.isNestedType()
                && old instanceof BytesVector text
                && StoredJsonReader.read(text, index, tape, memory);
        if (!isJson) {
            tokenizer.read(replacement.old().type(), old, slot, null);
        }
        write(replacement, writer, next, slot);
    }

    /** Stores or rescues what is on the tape, and returns whether the column has a value for it. */
    private boolean write(VectorConverter.Replacement replacement, FieldWriter writer, ColumnVector next, int slot) {
        CompiledField root = replacement.compiled().root;
        CompiledField field = root.parts[0];
        int mark = after.mark();
        try {
            writer.writeField(field, next, slot, 0);
        } catch (BadRecordException lacksRequiredPart) {
            // A new record would be refused here. This row is already in the table, so rescue the whole value.
            next.truncate(slot);
            after.reset(mark);
            after.add(root, field.name, 0, field.name.length, 0);
        }
        return next.lastSlot() == slot;
    }
}
