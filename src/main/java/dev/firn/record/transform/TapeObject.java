package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An object on a tape that a variable stands for.
 *
 * @param hiddenValue a value within it that is not to be seen, as the array of an envelope, or -1
 * @param isPartial whether a field that it lacks may have been sent, as with what a dead letter keeps of an envelope
 * @param found remembers the fields that were looked up, in an object that many records read
 */
record TapeObject(
        Tape tape,
        int token,
        int hiddenValue,
        boolean isPartial,
        @Nullable Map<List<Object>, Integer> found) {
    static final int ABSENT = -1;
    private static final int MAX_FOUND = 256;

    static TapeObject whole(Tape tape) {
        return new TapeObject(tape, 0, ABSENT, false, null);
    }

    /** The value of a field of an object within this one. The name as it is spelt comes before any in another case. */
    int valueOf(int object, String name) {
        if (found == null) {
            return search(object, name);
        }
        List<Object> key = List.of(object, name);
        Integer known = found.get(key);
        int value = known == null ? search(object, name) : known;
        if (found.size() < MAX_FOUND && name.length() <= ColumnNames.MAX_LENGTH) {
            found.put(key, value);
        }
        return value;
    }

    /** The value to which these names lead. */
    int valueAt(List<String> names) {
        int value = token;
        for (int step = 0; step < names.size() && value != ABSENT; step++) {
            value = tape.kind(value) == TokenType.OBJECT ? valueOf(value, names.get(step)) : ABSENT;
        }
        return value;
    }

    /** Whether a name token may stand for a name of this length. As for columns, spaces around it do not count. */
    static boolean mayBeNamed(Tape tape, int name, int length) {
        return tape.length(name) == length
                || (tape.length(name) > length
                        && (isSpace(tape.bytes(name)[tape.from(name)])
                                || isSpace(tape.bytes(name)[tape.to(name) - 1])));
    }

    private static boolean isSpace(byte each) {
        return each == ' ' || each == '\t';
    }

    private int search(int object, String name) {
        byte[] bytes = name.getBytes(UTF_8);
        int value = tape.valueOf(object, bytes);
        for (int at = object + 1; value == ABSENT && at < tape.after(object); at = tape.after(at + 1)) {
            value = mayBeNamed(tape, at, bytes.length) && tape.name(at).strip().equalsIgnoreCase(name)
                    ? at + 1
                    : ABSENT;
        }
        return value == hiddenValue ? ABSENT : value;
    }
}
