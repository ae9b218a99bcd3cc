package dev.firn.record.rescued;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.record.tape.IgnoredFields;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Edits a stored {@link RescuedColumn}: its values follow the renames and drops of their columns, or lose ignored fields. */
public final class RescuedPointers implements AutoCloseable {
    // A pointer's text, its steps and its new text, at two bytes a character.
    static final int COPIES = 8;

    /** What has become of a field, and of those within it. */
    public sealed interface Change {
        /** For a field that is as it was, or that the table never had. */
        Change NONE = new Kept(null, name -> Change.NONE);

        Change DROPPED = new Dropped();
    }

    /** The field is gone, and its values go with it. */
    record Dropped() implements Change {}

    /**
     * The field stays.
     *
     * @param newName null if it keeps its name
     * @param parts gives the change of a struct's field by its name, and of a map's value or a list's element by any
     */
    public record Kept(@Nullable String newName, Function<String, Change> parts) implements Change {}

    private final Reservation memory;
    private final Tape stored;
    private final Tape edited;
    private final RescuedValues result;
    private boolean changed;

    private RescuedPointers(Reservation memory) {
        this.memory = memory;
        this.stored = new Tape(memory);
        this.edited = new Tape(memory);
        this.result = new RescuedValues(edited, memory);
    }

    /**
     * The column after the change of a row's fields, or the very same if no value is concerned. Text that is no JSON
     * object stays as it is.
     */
    public static BytesVector follow(BytesVector column, Kept row, Reservation memory) {
        return edited(column, memory, (pointers, pointer) -> pointers.addFollowing(pointer, row));
    }

    /** The column without the ignored fields, or the very same if it has none. */
    public static BytesVector without(BytesVector column, IgnoredFields ignored, Reservation memory) {
        return edited(column, memory, (pointers, pointer) -> pointers.addWithout(pointer, ignored));
    }

    private static BytesVector edited(
            BytesVector column, Reservation memory, ObjIntConsumer<RescuedPointers> addEntry) {
        try (RescuedPointers pointers = new RescuedPointers(memory)) {
            BytesVector next = null;
            for (int index = 0; index < column.size(); index++) {
                int slot = column.slot(index);
                if (pointers.edit(column, index, addEntry)) {
                    if (next == null) {
                        next = (BytesVector) ColumnVector.of(Types.StringType.get(), memory);
                        next.copySlots(column, 0, slot, 0);
                    }
                    pointers.store(next, slot);
                } else if (next != null) {
                    next.copySlots(column, slot, slot + 1, slot);
                }
            }
            return next == null ? column : next;
        }
    }

    /** The names in the pointer that is this token. There are none if it is no pointer, or deeper than any record. */
    static List<String> steps(Tape tape, int token) {
        String text = new String(tape.bytes(token), tape.from(token), tape.length(token), StandardCharsets.UTF_8);
        String[] steps = text.split("/", StoredJsonReader.MAX_DEPTH);
        List<String> names = new ArrayList<>(steps.length);
        if (steps.length < StoredJsonReader.MAX_DEPTH && steps[0].isEmpty()) {
            for (int i = 1; i < steps.length; i++) {
                names.add(steps[i].replace("~1", "/").replace("~0", "~"));
            }
        }
        return names;
    }

    @Override
    public void close() {
        stored.close();
        edited.close();
        result.close();
    }

    /** Makes the result of one row, and returns whether that differs from what is stored. */
    private boolean edit(BytesVector column, int index, ObjIntConsumer<RescuedPointers> addEntry) {
        changed = false;
        result.reset(0);
        if (StoredJsonReader.readObject(column, index, stored, memory)) {
            for (int pointer = 1; pointer < stored.after(0); pointer = stored.after(pointer + 1)) {
                try (ScopedReservation text = new ScopedReservation(memory)) {
                    text.grow((long) COPIES * stored.length(pointer));
                    addEntry.accept(this, pointer);
                }
            }
        }
        return changed;
    }

    private void store(BytesVector column, int slot) {
        if (!result.isEmpty()) {
            result.moveTo(column, slot);
        }
    }

    private void addWithout(int pointer, IgnoredFields ignored) {
        String name = String.join(".", steps(stored, pointer));
        if (ignored.covers(name)) {
            changed = true;
            return;
        }
        edited.begin();
        edited.copy(stored, pointer);
        ignored.copyWithout(stored, pointer + 1, name, edited);
        changed |= edited.size() < stored.after(pointer + 1) - pointer;
        result.add(edited, 0);
    }

    private void addFollowing(int pointer, Kept row) {
        Kept field = row;
        boolean renamed = false;
        StringBuilder text = new StringBuilder();
        for (String step : steps(stored, pointer)) {
            if (!(field.parts().apply(step) instanceof Kept part)) {
                changed = true;
                return;
            }
            field = part;
            renamed |= part.newName() != null;
            text.append('/')
                    .append(Objects.requireNonNullElse(part.newName(), step)
                            .replace("~", "~0")
                            .replace("/", "~1"));
        }
        edited.begin();
        addName(pointer, renamed ? text.toString() : null);
        addValue(pointer + 1, field);
        result.add(edited, 0);
    }

    /**
     * Copies a rescued value, and applies renames and drops to the fields within it. It can hold fields because a list,
     * for example, is rescued whole.
     */
    private void addValue(int token, Kept field) {
        int copy = edited.copy(stored, token);
        int end = stored.after(token);
        if (stored.kind(token) == TokenType.ARRAY) {
            // An array in the place of a struct holds that struct's fields.
            Kept element = field.parts().apply("0") instanceof Kept part && !part.equals(Change.NONE) ? part : field;
            for (int part = token + 1; part < end; part = stored.after(part)) {
                addValue(part, element);
            }
            edited.end(copy);
        } else if (stored.kind(token) == TokenType.OBJECT) {
            for (int name = token + 1; name < end; name = stored.after(name + 1)) {
                if (field.parts().apply(stored.name(name)) instanceof Kept part) {
                    addName(name, part.newName());
                    addValue(name + 1, part);
                } else {
                    changed = true;
                }
            }
            edited.end(copy);
        }
    }

    private void addName(int token, @Nullable String newName) {
        if (newName == null) {
            edited.copy(stored, token);
        } else {
            edited.add(TokenType.TEXT, newName);
            changed = true;
        }
    }
}
