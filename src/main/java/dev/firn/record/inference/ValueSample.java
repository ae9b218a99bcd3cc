package dev.firn.record.inference;

import dev.firn.model.schema.TimePattern;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.record.value.ConversionErrors;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Counts the kinds of a new column's values, to warn if its type is likely not the one that was meant. */
final class ValueSample {
    private static final int MAX_VALUES_AS_TEXT = 200;
    private static final Pattern NAME_OF_A_TIME = Pattern.compile(
            "(?i)(?:^|[^a-z])(?:date|datetime|datum|day|timestamp|at|on)$|^date[^a-z]|(?-i:[a-z](?:Date|At|On))$");

    private int values;
    private int valuesAsText;
    private int numbers;
    private int dates;
    private int serials;
    private boolean codes;
    private @Nullable String odd;
    private @Nullable String tooPrecise;

    /** Whether further values would tell nothing new. */
    boolean isFull() {
        return valuesAsText >= MAX_VALUES_AS_TEXT;
    }

    /** Counts a value. {@code isText} says whether the column is a string now that it has taken this value. */
    void add(ScalarKind kind, boolean isSerial, boolean isText, Tape tape, int token) {
        valuesAsText += isText ? 1 : 0;
        if (kind == ScalarKind.NULL_MARKER) {
            return;
        }
        values++;
        numbers += kind.isNumber() || kind == ScalarKind.FORMATTED_NUMBER ? 1 : 0;
        dates += kind.isTime() || kind == ScalarKind.FORMATTED_DATE ? 1 : 0;
        serials += isSerial ? 1 : 0;
        codes |= kind == ScalarKind.CODE;
        if (odd == null && isText) {
            odd = TapeJsonWriter.excerpt(tape, token);
        }
        if (tooPrecise == null && kind == ScalarKind.TOO_PRECISE) {
            tooPrecise = TapeJsonWriter.excerpt(tape, token);
        }
    }

    /** The warning for the column with this full name, if it needs one. */
    @Nullable
    String warning(String path, boolean isText, ConversionErrors errors) {
        if (!isText) {
            return serials > 0
                            && serials == values
                            && NAME_OF_A_TIME.matcher(path).find()
                    ? "New column " + path
                            + " holds numbers that look like a spreadsheet's dates, which count days from 1900:"
                            + " if they are, format the cells as dates such as 2024-04-03 before you save the file"
                    : null;
        }
        String start = "New column " + path + " is text";
        if (tooPrecise != null) {
            return start + ", as " + tooPrecise + " has more digits than a double holds: for arithmetic, "
                    + errors.convert(path, "a decimal or double");
        }
        if (odd != null && !codes && 2 * numbers > values) {
            return start + " although most of its values look like numbers, because of " + odd
                    + ": send plain numbers, not in JSON's quotes and with no row of totals or units, and "
                    + errors.convert(path, "a number type");
        }
        if (odd != null && 2 * dates > values) {
            return start + " although most of its values look like dates, because of " + odd
                    + ": send them all in one ISO 8601 form or set " + TimePattern.key(path) + ", and "
                    + errors.convert(path, "a date or timestamp");
        }
        return null;
    }
}
