package dev.firn.record.inference;

import dev.firn.record.value.NumberConverter;
import java.util.EnumSet;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** What a scalar value says about the type of a new column. */
enum ScalarKind {
    /** Text that stands for null in any column but a string, so it does not rule out any type. */
    NULL_MARKER,
    BOOLEAN,
    LONG,
    /** An integer past long, of up to 38 digits. */
    BIG_INTEGER,
    /** The same, where no double is equal to it. */
    BIG_INEXACT_INTEGER,
    DOUBLE,
    /** A whole number in a cell that is so long that a spreadsheet would write it with an exponent. */
    LONG_CELL,
    /** Such a number as a spreadsheet writes it, 7.65629E+17. Beside long whole numbers it is an id that has lost digits. */
    SHORTENED_CELL,
    /** A word such as inf, which is a double only among numbers. */
    NOT_FINITE_WORD,
    /** A number with more digits than any number type that can be inferred. */
    TOO_PRECISE,
    /** A JSON number that no double is near, which only a string column takes. */
    OUT_OF_RANGE,
    DATE,
    LOCAL_TIMESTAMP,
    INSTANT,
    BINARY,
    /** Text such as 02134 or 12E3. */
    CODE,
    /** Text such as $0.5 or 1,234, or a number in JSON's quotes. */
    FORMATTED_NUMBER,
    /** Text such as 03/04/2024. */
    FORMATTED_DATE,
    TEXT;

    private static final Set<ScalarKind> LONGS = EnumSet.of(LONG, LONG_CELL);
    private static final Set<ScalarKind> DECIMALS = EnumSet.of(LONG, LONG_CELL, BIG_INTEGER, BIG_INEXACT_INTEGER);
    private static final Set<ScalarKind> DOUBLES =
            EnumSet.of(LONG, BIG_INTEGER, LONG_CELL, DOUBLE, SHORTENED_CELL, NOT_FINITE_WORD);

    /** The narrowest type for values of all these kinds, or null while they leave it open whether it is text. */
    static @Nullable Type typeOf(Set<ScalarKind> kinds) {
        if (kinds.isEmpty() || kinds.equals(Set.of(NOT_FINITE_WORD))) {
            return null;
        }
        if (DECIMALS.containsAll(kinds)) {
            return LONGS.containsAll(kinds)
                    ? Types.LongType.get()
                    : Types.DecimalType.of(NumberConverter.MAX_PRECISION, 0);
        }
        boolean hasLostDigits =
                kinds.contains(SHORTENED_CELL) && (kinds.contains(LONG_CELL) || kinds.contains(BIG_INTEGER));
        if (DOUBLES.containsAll(kinds) && !hasLostDigits) {
            return Types.DoubleType.get();
        }
        return switch (kinds.size() == 1 ? kinds.iterator().next() : TEXT) {
            case BOOLEAN -> Types.BooleanType.get();
            case DATE -> Types.DateType.get();
            case LOCAL_TIMESTAMP -> Types.TimestampType.withoutZone();
            case INSTANT -> Types.TimestampType.withZone();
            case BINARY -> Types.BinaryType.get();
            default -> Types.StringType.get();
        };
    }

    boolean isNumber() {
        return this != NOT_FINITE_WORD && (DOUBLES.contains(this) || DECIMALS.contains(this));
    }

    boolean isTime() {
        return this == DATE || this == LOCAL_TIMESTAMP || this == INSTANT;
    }
}
