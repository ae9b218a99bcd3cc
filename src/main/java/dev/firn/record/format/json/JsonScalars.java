package dev.firn.record.format.json;

import static dev.firn.record.format.json.JsonBytes.OTHER;
import static dev.firn.record.format.json.JsonBytes.isDigit;
import static dev.firn.record.tape.ByteWords.byteAt;

import ch.randelshofer.fastdoubleparser.JavaDoubleParser;
import dev.firn.model.schema.TimePattern;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.value.IsoTimestampParser;
import dev.firn.record.value.NumberParser;
import dev.firn.record.value.ValueConverter;

/**
 * Stores the JSON values that plainly fit their columns, straight from their bytes. Each method returns where the value
 * ends, or stores nothing and returns {@link JsonBytes#OTHER} for one that {@link ValueConverter} must judge.
 */
final class JsonScalars {
    private static final int LONG_DIGITS = 18;
    // A longer negative int may overflow in a truncate partition, which only ValueConverter checks.
    private static final int NEGATIVE_INT_DIGITS = 9;

    private final IsoTimestampParser timestamps = new IsoTimestampParser();
    private final TargetTable target;
    private final boolean hasTimePatterns;

    JsonScalars(TargetTable target) {
        this.target = target;
        this.hasTimePatterns = !TimePattern.all(target.properties()).isEmpty();
    }

    int store(CompiledField field, ColumnVector column, int slot, byte[] in, int at) {
        return switch (field.typeId) {
            case STRING -> string((BytesVector) column, slot, in, at);
            case LONG -> integer((LongVector) column, slot, in, at, true);
            case INTEGER -> integer((LongVector) column, slot, in, at, false);
            case DOUBLE -> floating((LongVector) column, slot, in, at);
            case BOOLEAN -> bool((LongVector) column, slot, in, at);
            case TIMESTAMP -> timestamp(field, (LongVector) column, slot, in, at);
            default -> OTHER;
        };
    }

    private static int string(BytesVector column, int slot, byte[] in, int at) {
        int end = JsonBytes.endOfPlainString(in, at);
        if (end != OTHER) {
            column.add(slot, in, at + 1, end - at - 2);
        }
        return end;
    }

    private static int integer(LongVector column, int slot, byte[] in, int at, boolean wide) {
        boolean negative = byteAt(in, at) == '-';
        int first = negative ? at + 1 : at;
        int end = first;
        long value = 0;
        for (; end < in.length && isDigit(in[end]); end++) {
            value = value * 10 + (in[end] - '0');
        }
        if (!isWholePart(in, first, end, negative && !wide ? NEGATIVE_INT_DIGITS : LONG_DIGITS)
                || !endsValue(in, end)
                || !(wide || value == (int) value)) {
            return OTHER;
        }
        column.add(slot, negative ? -value : value);
        return end;
    }

    private static int floating(LongVector column, int slot, byte[] in, int at) {
        boolean negative = byteAt(in, at) == '-';
        int first = negative ? at + 1 : at;
        int point = first;
        long digits = 0;
        for (; point < in.length && isDigit(in[point]); point++) {
            digits = digits * 10 + (in[point] - '0');
        }
        int end = point;
        if (byteAt(in, point) == '.') {
            for (end++; end < in.length && isDigit(in[end]); end++) {
                digits = digits * 10 + (in[end] - '0');
            }
        }
        int places = Math.max(0, end - point - 1);
        int length = point - first + places;
        if (!isWholePart(in, first, point, NumberParser.EXACT_DOUBLE_DIGITS)
                || end == point + 1
                || length > NumberParser.MAX_DOUBLE_DIGITS
                || !endsValue(in, end)) {
            return OTHER;
        }
        double value = length <= NumberParser.EXACT_DOUBLE_DIGITS
                ? NumberParser.quotient(digits, places)
                : JavaDoubleParser.parseDouble(in, first, end - first);
        if (length > NumberParser.EXACT_DOUBLE_DIGITS && !NumberParser.printsAs(value, digits, places)) {
            return OTHER;
        }
        column.add(slot, Double.doubleToRawLongBits(negative ? -value : value));
        return end;
    }

    private static int bool(LongVector column, int slot, byte[] in, int at) {
        int end = JsonBytes.endOfBoolean(in, at);
        if (end != OTHER) {
            column.add(slot, in[at] == 't' ? 1 : 0);
        }
        return end;
    }

    private int timestamp(CompiledField field, LongVector column, int slot, byte[] in, int at) {
        if (hasTimePatterns || byteAt(in, at) != '"') {
            return OTHER;
        }
        int end = timestamps.read(in, at + 1);
        if (end == IsoTimestampParser.NO_MATCH || byteAt(in, end) != '"' || !timestamps.plainlyFits(field, target)) {
            return OTHER;
        }
        column.add(slot, timestamps.micros());
        return end + 1;
    }

    private static boolean isWholePart(byte[] in, int from, int to, int maxDigits) {
        return to > from && to - from <= (in[from] == '0' ? 1 : maxDigits);
    }

    private static boolean endsValue(byte[] in, int at) {
        return byteAt(in, at) == ',' || byteAt(in, at) == '}';
    }
}
