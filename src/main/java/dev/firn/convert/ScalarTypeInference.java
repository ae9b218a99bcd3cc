package dev.firn.convert;

import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The types that scalar values suggest for a new column. */
final class ScalarTypeInference {
    private static final Type LONG = Types.LongType.get();
    private static final Type DOUBLE = Types.DoubleType.get();
    private static final Type STRING = Types.StringType.get();

    private final ScalarView scalar = new ScalarView();

    /**
     * The narrowest type that holds both this value and those of the type seen so far. A blank cell suggests none.
     *
     * @throws BadRecordException if it is a number that neither long nor double holds
     */
    @Nullable
    Type widen(InferredField inferred, Tape tape, int token) {
        Type seen = inferred.seen;
        Type type = switch (tape.kind(token)) {
            case BOOLEAN -> Types.BooleanType.get();
            case INTEGER -> LONG;
            case FLOAT, DOUBLE -> DOUBLE;
            case NUMBER -> ofNumber(inferred, tape, token);
            case CELL -> scalar.of(tape, token).length() == 0 ? seen : ofCell();
            case BINARY -> Types.BinaryType.get();
            default -> scalar.of(tape, token).length() == 0 ? STRING : ofText();
        };
        if (seen == null || seen.equals(type)) {
            return type;
        }
        return isNumeric(seen) && isNumeric(type) ? DOUBLE : STRING;
    }

    private static boolean isNumeric(@Nullable Type type) {
        return LONG.equals(type) || DOUBLE.equals(type);
    }

    private Type ofNumber(InferredField inferred, Tape tape, int token) {
        boolean read = scalar.of(tape, token).readNumber();
        Type type = read ? numberType() : null;
        if (type != null) {
            return type;
        }
        if (read && scalar.number.isInteger() && DOUBLE.equals(inferred.seen)) {
            return DOUBLE; // JavaScript writes 1e20 with all its digits.
        }
        throw new BadRecordException(
                inferred.path,
                "Cannot store " + TapeJsonWriter.excerpt(tape, token) + " in new column " + inferred.path
                        + ": it is out of range, so declare the column as a decimal or a string");
    }

    private @Nullable Type numberType() {
        NumberParser number = scalar.number;
        if (number.isInteger()) {
            return number.fitsLong() ? LONG : null;
        }
        return number.survivesAs(number.nearestDouble()) ? DOUBLE : null;
    }

    private Type ofCell() {
        if (scalar.readNumber()) {
            Type type = scalar.number.looksLikeCode() ? null : numberType();
            return type == null ? STRING : type;
        }
        return scalar.is("true") || scalar.is("false") ? Types.BooleanType.get() : ofText();
    }

    private Type ofText() {
        TimestampParser.TextForm form = scalar.readTimestamp();
        return switch (scalar.time.isStrict() ? form : TimestampParser.TextForm.INVALID) {
            case DATE -> Types.DateType.get();
            case LOCAL -> Types.TimestampType.withoutZone();
            case ZONED -> Types.TimestampType.withZone();
            case INVALID -> STRING;
        };
    }
}
