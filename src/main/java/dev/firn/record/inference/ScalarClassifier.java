package dev.firn.record.inference;

import dev.firn.record.tape.Tape;
import dev.firn.record.value.NumberConverter;
import dev.firn.record.value.NumberParser;
import dev.firn.record.value.ScalarView;
import dev.firn.record.value.TimestampParser;
import java.util.regex.Pattern;

/** Tells the {@link ScalarKind} of tokens. */
public final class ScalarClassifier {
    private static final int MAX_FORMATTED_BYTES = 48;
    // The years 1970 to 2063.
    private static final int FIRST_SERIAL_DAY = 25_569;
    private static final int LAST_SERIAL_DAY = 59_900;
    // Longer integers are often quoted in JSON on purpose, because JavaScript cannot hold them all. They count as
    // codes.
    private static final int MAX_QUOTED_DIGITS = 15;
    private static final String MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?";
    private static final String GROUPED =
            "\\d{1,3}(?:[,'’\\h]\\d{2,3})+(?:[.,]\\d+)?|\\d{1,3}(?:\\.\\d{3})+,\\d+|\\d{1,3}(?:\\.\\d{3}){2}";
    private static final Pattern FORMATTED_NUMBER =
            Pattern.compile("\\(?[-+−<>]?(?:(?:\\p{Sc}|[A-Z]{3}\\h)\\h?)?[-−]?(?:" + GROUPED
                    + "|\\d*[.,]?\\d+)\\.?(?:\\h?[%\\p{Sc}]|\\h\\p{L}{1,3})?[-)]?");
    private static final Pattern FORMATTED_DATE = Pattern.compile(
            "(?:\\p{L}{3,9},? )?(?:\\d{1,2}([/.-])\\d{1,2}\\1\\d{4}|\\d{1,2}/\\d{1,2}/\\d\\d|\\d\\d([.-])\\d\\d\\2\\d\\d|\\d{4}([/.-])\\d{1,2}\\3\\d{1,2}"
                    + "|\\d{1,2}[ /-]" + MONTH + "[ /-]\\d{2,4}|" + MONTH
                    + " \\d{1,2},? \\d{4})(?:(?:,? |[T:])\\d{1,2}:\\d\\d.*)?",
            Pattern.CASE_INSENSITIVE);

    private final ScalarView scalar = new ScalarView();

    ScalarKind of(Tape tape, int token) {
        return switch (tape.kind(token)) {
            case BOOLEAN -> ScalarKind.BOOLEAN;
            case INTEGER -> ScalarKind.LONG;
            case FLOAT, DOUBLE -> ScalarKind.DOUBLE;
            case NUMBER -> scalar.of(tape, token).readNumber() ? ofNumber() : ScalarKind.OUT_OF_RANGE;
            case CELL -> scalar.of(tape, token).isNullMarker() ? ScalarKind.NULL_MARKER : ofCell();
            case BINARY -> ScalarKind.BINARY;
            case TEXT -> tape.length(token) == 0 ? ScalarKind.NULL_MARKER : ofText(scalar.of(tape, token), false);
            default -> ofText(scalar.of(tape, token), false);
        };
    }

    /** Whether text is a number or a date in any spelling, and so is hardly a name. */
    public boolean isNumberOrDate(String text) {
        return ofText(scalar.of(text), true) != ScalarKind.TEXT;
    }

    /** Whether the last cell, which was a number, could be a date as spreadsheets count them. */
    boolean wasSerialDate() {
        if (!scalar.readNumber()) {
            return false;
        }
        double days = scalar.number.nearestDouble();
        return days >= FIRST_SERIAL_DAY && days <= LAST_SERIAL_DAY;
    }

    private ScalarKind ofNumber() {
        NumberParser number = scalar.number;
        if (!number.isInteger()) {
            double nearest = number.nearestDouble();
            if (!number.survivesAs(nearest)) {
                return ScalarKind.OUT_OF_RANGE;
            }
            return number.changesAs(nearest) ? ScalarKind.TOO_PRECISE : ScalarKind.DOUBLE;
        }
        if (number.fitsLong()) {
            return ScalarKind.LONG;
        }
        if (number.wholeLength() > NumberConverter.MAX_PRECISION) {
            return ScalarKind.TOO_PRECISE;
        }
        // JavaScript writes the double 1e20 with all its digits.
        return number.isExactly(number.nearestDouble()) ? ScalarKind.BIG_INTEGER : ScalarKind.BIG_INEXACT_INTEGER;
    }

    private ScalarKind ofCell() {
        if (scalar.readNumber()) {
            NumberParser number = scalar.number;
            if (number.looksLikeCode() || number.endsWithPoint()) {
                return number.hasPoint() ? ScalarKind.FORMATTED_NUMBER : ScalarKind.CODE;
            }
            ScalarKind kind = ofNumber();
            if (number.isLongAsAnId()
                    && (kind == ScalarKind.LONG || (kind == ScalarKind.DOUBLE && number.hasExponent()))) {
                return kind == ScalarKind.LONG ? ScalarKind.LONG_CELL : ScalarKind.SHORTENED_CELL;
            }
            return kind == ScalarKind.OUT_OF_RANGE ? ScalarKind.TOO_PRECISE : kind;
        }
        if (scalar.notFinite() != 0) {
            boolean asJavaWritesIt = scalar.text().equals(Double.toString(scalar.notFinite()));
            return asJavaWritesIt ? ScalarKind.DOUBLE : ScalarKind.NOT_FINITE_WORD;
        }
        return scalar.is("true") || scalar.is("false") ? ScalarKind.BOOLEAN : ofText(scalar, true);
    }

    private static ScalarKind ofText(ScalarView text, boolean cell) {
        TimestampParser.TextForm form = text.readTimestamp();
        if (form != TimestampParser.TextForm.INVALID && (cell ? text.time.isRegular() : text.time.isIso())) {
            return form == TimestampParser.TextForm.DATE
                    ? ScalarKind.DATE
                    : form == TimestampParser.TextForm.LOCAL ? ScalarKind.LOCAL_TIMESTAMP : ScalarKind.INSTANT;
        }
        if (text.length() > MAX_FORMATTED_BYTES) {
            return ScalarKind.TEXT;
        }
        if (text.readNumber()) {
            NumberParser number = text.number;
            boolean code = !number.hasPoint() && (number.looksLikeCode() || number.wholeLength() > MAX_QUOTED_DIGITS);
            return code ? ScalarKind.CODE : ScalarKind.FORMATTED_NUMBER;
        }
        if (form != TimestampParser.TextForm.INVALID
                || FORMATTED_DATE.matcher(text.text()).matches()) {
            return ScalarKind.FORMATTED_DATE;
        }
        return FORMATTED_NUMBER.matcher(text.text()).matches() ? ScalarKind.FORMATTED_NUMBER : ScalarKind.TEXT;
    }
}
