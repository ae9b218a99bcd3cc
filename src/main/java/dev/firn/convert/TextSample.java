package dev.firn.convert;

import dev.firn.schema.TimePattern;
import org.jspecify.annotations.Nullable;

/** Counts the kinds of a new column's values, to warn if it becomes text although they are mostly numbers or dates. */
final class TextSample {
    private static final int MAX_VALUES_AS_TEXT = 200;

    private int values;
    private int valuesAsText;
    private int numbers;
    private int dates;
    private boolean codes;
    private @Nullable String odd;
    private @Nullable String tooPrecise;

    /** Whether further values would tell nothing new. */
    boolean isFull() {
        return valuesAsText >= MAX_VALUES_AS_TEXT;
    }

    /** Counts a value, after which the column is text or not. */
    void add(ScalarKind kind, boolean isText, Tape tape, int token) {
        valuesAsText += isText ? 1 : 0;
        if (kind == ScalarKind.NULL_MARKER) {
            return;
        }
        values++;
        numbers += kind.isNumber() || kind == ScalarKind.FORMATTED_NUMBER ? 1 : 0;
        dates += kind.isTime() || kind == ScalarKind.FORMATTED_DATE ? 1 : 0;
        codes |= kind == ScalarKind.CODE;
        if (odd == null && isText) {
            odd = TapeJsonWriter.excerpt(tape, token);
        }
        if (tooPrecise == null && kind == ScalarKind.TOO_PRECISE) {
            tooPrecise = TapeJsonWriter.excerpt(tape, token);
        }
    }

    /** The warning for the text column with this full name, if it needs one. */
    @Nullable
    String warning(String path, ConversionErrors errors) {
        String start = "New column " + path + " is text";
        if (tooPrecise != null) {
            return start + ", as " + tooPrecise + " has more digits than a double holds: for arithmetic, "
                    + errors.convert(path, "a decimal or double");
        }
        if (odd != null && !codes && 2 * numbers > values) {
            return start + " although most of its values look like numbers, because of " + odd
                    + ": send plain numbers, with no row of totals or units, and "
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
