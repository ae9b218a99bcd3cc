package dev.firn.record.value;

import static dev.firn.record.tape.ByteWords.byteAt;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.firn.model.schema.TimePattern;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.ByteWords;

/**
 * Reads the numbers, booleans and timestamps that plainly fit their columns, straight from JSON or CSV. It takes only text for
 * which {@link ValueConverter} would give the same value, with no warning.
 */
public final class PlainValues {
    /** Stands for the end of text that {@link ValueConverter} must judge. */
    public static final int OTHER = -1;

    private static final int LONG_DIGITS = 18;
    // A longer negative int may overflow in a truncate partition, which only ValueConverter checks.
    private static final int NEGATIVE_INT_DIGITS = 9;
    private static final int TRUE = (int) ByteWords.word("true    ".getBytes(US_ASCII), 0);
    private static final long FALSE = ByteWords.word("false\0\0\0".getBytes(US_ASCII), 0);

    private final Digits digits = new Digits();
    private final IsoTimestampParser timestamps = new IsoTimestampParser();
    private final TargetTable target;
    private final boolean hasTimePatterns;
    private long value;

    public PlainValues(TargetTable target) {
        this.target = target;
        this.hasTimePatterns = !TimePattern.all(target.properties()).isEmpty();
    }

    /** The value that was read last, as a {@link LongVector} holds it. */
    public long value() {
        return value;
    }

    /** Reads as much as belongs to a value of the field's type, and returns where that ends. The caller checks what follows. */
    public int read(CompiledField field, byte[] in, int at) {
        return switch (field.typeId) {
            case LONG -> integer(in, at, true);
            case INTEGER -> integer(in, at, false);
            case DOUBLE -> floating(in, at);
            case BOOLEAN -> bool(in, at);
            case TIMESTAMP -> timestamp(field, in, at);
            default -> OTHER;
        };
    }

    private int integer(byte[] in, int at, boolean wide) {
        boolean negative = byteAt(in, at) == '-';
        int first = negative ? at + 1 : at;
        int end = digits.read(in, first, 0);
        value = negative ? -digits.value() : digits.value();
        return isWholePart(in, first, end, negative && !wide ? NEGATIVE_INT_DIGITS : LONG_DIGITS)
                        && (wide || value == (int) value)
                ? end
                : OTHER;
    }

    private int floating(byte[] in, int at) {
        boolean negative = byteAt(in, at) == '-';
        int first = negative ? at + 1 : at;
        int point = digits.read(in, first, 0);
        int end = byteAt(in, point) == '.' ? digits.read(in, point + 1, digits.value()) : point;
        if (!isWholePart(in, first, point, NumberParser.EXACT_DOUBLE_DIGITS) || end == point + 1) {
            return OTHER;
        }
        int places = Math.max(0, end - point - 1);
        int length = point - first + places;
        double number = length <= NumberParser.EXACT_DOUBLE_DIGITS
                ? Decimals.quotient(digits.value(), places)
                : hasFewDigits(in, first, end) ? Decimals.nearestThatPrintsAs(digits.value(), places) : Double.NaN;
        value = Double.doubleToRawLongBits(negative ? -number : number);
        return Double.isNaN(number) ? OTHER : end;
    }

    private int bool(byte[] in, int at) {
        if (at > in.length - Long.BYTES) {
            return OTHER;
        }
        long word = ByteWords.word(in, at);
        // Which of the two it is cannot be predicted, so nothing branches on that.
        int isTrue = (int) word == TRUE ? 1 : 0;
        int isFalse = (word & 0xFF_FFFF_FFFFL) == FALSE ? 1 : 0;
        value = isTrue;
        return isTrue + isFalse == 0 ? OTHER : at + "true".length() + isFalse;
    }

    private int timestamp(CompiledField field, byte[] in, int at) {
        int end = hasTimePatterns ? IsoTimestampParser.NO_MATCH : timestamps.read(in, at);
        value = timestamps.micros();
        return end != IsoTimestampParser.NO_MATCH && timestamps.plainlyFits(field, target) ? end : OTHER;
    }

    private static boolean isWholePart(byte[] in, int from, int to, int maxDigits) {
        return to > from && to - from <= (in[from] == '0' ? 1 : maxDigits);
    }

    /** Whether the digits of a number with a point fit a long, once its leading zeros are left out. */
    private static boolean hasFewDigits(byte[] in, int from, int to) {
        int at = from;
        while (at < to - LONG_DIGITS && in[at] <= '0') {
            at++;
        }
        return to - from - 1 <= LONG_DIGITS || at == to - LONG_DIGITS;
    }
}
