package dev.firn.record.tape;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.IgnoredNames;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * The fields that a table never stores. They are taken off the tape before anything reads it, so they reach no column,
 * no JSON text and no rescued value. Arrays add nothing to a dotted name.
 */
public final class IgnoredFields {
    /** Ignores nothing. It has no state, so all threads may use it. */
    public static final IgnoredFields NONE = new IgnoredFields(Map.of());

    private static final int MAX_REMEMBERED = 2048;
    private static final int MAX_REMEMBERED_CHARS = 256;

    /** A folded dotted name that was matched, and those seen under it. */
    private record Name(String path, boolean ignored, Map<ByteBuffer, Name> parts) {}

    private final IgnoredNames names;
    private final Name root = new Name("", false, new HashMap<>());
    private int remembered;

    public IgnoredFields(Map<String, String> properties) {
        this.names = new IgnoredNames(properties);
    }

    public boolean isEmpty() {
        return names.isEmpty();
    }

    public boolean matches(String dottedName) {
        return names.matches(dottedName);
    }

    /** Whether this dotted name matches, or that of a field around it does. */
    public boolean covers(String dottedName) {
        return names.covers(dottedName);
    }

    /** Adds a value, whose dotted name is empty if it is a record, to another tape without its ignored fields. */
    public void copyWithout(Tape from, int token, String dottedName, Tape to) {
        keep(
                from,
                token,
                dottedName.isEmpty() ? root : new Name(ColumnNames.fold(dottedName), false, new HashMap<>()),
                to);
    }

    /** Removes the ignored fields from the record on the tape, in place. The record must have no fault. */
    public void removeFrom(Tape tape) {
        if (!isEmpty()) {
            tape.rewind(0);
            keep(tape, 0, root, tape);
        }
    }

    /** Copies a value without its ignored fields, perhaps towards the start of its own tape. Returns the token after it. */
    private int keep(Tape from, int token, Name name, Tape to) {
        TokenType kind = from.kind(token);
        int end = from.after(token);
        int copy = to.copyWithFault(from, token);
        int part = token + 1;
        while (part < end) {
            if (kind == TokenType.ARRAY) {
                part = keep(from, part, name, to);
                continue;
            }
            Name field = isEmpty() ? root : field(name, from, part);
            if (field.ignored) {
                part = from.after(part + 1);
            } else {
                to.copyWithFault(from, part);
                part = keep(from, part + 1, field, to);
            }
        }
        if (kind.isContainer()) {
            to.end(copy);
        }
        return end;
    }

    private Name field(Name parent, Tape tape, int token) {
        byte[] bytes = tape.bytes(token);
        Name field = parent.parts.get(ByteBuffer.wrap(bytes, tape.from(token), tape.length(token)));
        if (field == null) {
            String path = ColumnNames.join(parent.path, ColumnNames.fold(tape.name(token)));
            field = new Name(path, matches(path), new HashMap<>());
            if (remembered < MAX_REMEMBERED && path.length() + tape.length(token) <= MAX_REMEMBERED_CHARS) {
                remembered++;
                parent.parts.put(ByteBuffer.wrap(Arrays.copyOfRange(bytes, tape.from(token), tape.to(token))), field);
            }
        }
        return field;
    }
}
