package dev.firn.record.row;

import dev.firn.record.column.CompiledField;
import dev.firn.record.tape.Tape;
import dev.firn.record.value.KeyColumns;
import java.util.HashSet;
import java.util.Set;
import org.apache.iceberg.types.Type;

/** Which fields are taken from a record that is no whole row, and which of them it gave. */
public final class PartialRecord {
    /** The fields to take. All others are passed over, whatever they hold. */
    public enum Scope {
        ALL,
        KEY_AND_VERSION,
        KEY
    }

    final Set<Integer> given = new HashSet<>();

    private final KeyColumns keys;
    private final Tape tape;
    private Scope scope = Scope.ALL;

    PartialRecord(KeyColumns keys, Tape tape) {
        this.keys = keys;
        this.tape = tape;
    }

    void begin(Scope taken) {
        scope = taken;
        given.clear();
    }

    /**
     * Whether to take the field with this name token, which has no column if the position is negative.
     *
     * @throws BadRecordException if so, and the parser found a fault in it
     */
    boolean takes(CompiledField struct, int position, int name) {
        if (scope == Scope.ALL) {
            return true;
        }
        CompiledField part = position < 0 ? null : struct.parts[position];
        if (part == null || !(scope == Scope.KEY ? keys.holdsKey(part) : keys.holdsKeyOrVersion(part))) {
            return false;
        }
        tape.requireSound(name + 1, part.path);
        return true;
    }

    /** Takes note of a field's value. An empty array for a struct says nothing of it. */
    void give(CompiledField field, int value) {
        if (!field.repeated && !(field.typeId == Type.TypeID.STRUCT && tape.isEmptyArray(value))) {
            given.add(field.definition.fieldId());
        }
    }

    /**
     * Whether a partial record may omit this required or defaulted field. Not if it is part of the key, or lies in a
     * list or map, which is replaced whole. Nor may a patch omit a required field in an optional struct, since the
     * stored row may not have that struct yet.
     */
    boolean mayLack(CompiledField field) {
        if (field.repeated || keys.holdsKey(field)) {
            return false;
        }
        return scope != Scope.ALL || field.definition.isOptional() || !liesInOptional(field);
    }

    private static boolean liesInOptional(CompiledField field) {
        return field.parent != null && (field.parent.definition.isOptional() || liesInOptional(field.parent));
    }
}
