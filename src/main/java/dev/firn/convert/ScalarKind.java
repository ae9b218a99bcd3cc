package dev.firn.convert;

import java.util.EnumSet;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** What a scalar value says about the type of a new column. */
enum ScalarKind {
    /** Null in a column that is not text, and so no bar to any type. */
    NULL_MARKER,
    BOOLEAN,
    LONG,
    /** An integer past long, of up to 38 digits. */
    BIG_INTEGER,
    /** The same, where no double is equal to it. */
    BIG_INEXACT_INTEGER,
    DOUBLE,
    /** A fraction in a cell, with a point. */
    POINT_FRACTION,
    /** A fraction in a cell, with a decimal comma. Beside it, a point may group thousands. */
    COMMA_FRACTION,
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

    private static final Set<ScalarKind> DECIMALS = EnumSet.of(LONG, BIG_INTEGER, BIG_INEXACT_INTEGER);
    private static final Set<ScalarKind> DOUBLES =
            EnumSet.of(LONG, BIG_INTEGER, DOUBLE, POINT_FRACTION, COMMA_FRACTION, NOT_FINITE_WORD);

    /** The narrowest type for values of all these kinds, or null while they leave it open whether it is text. */
    static @Nullable Type typeOf(Set<ScalarKind> kinds) {
        if (kinds.isEmpty() || kinds.equals(Set.of(NOT_FINITE_WORD))) {
            return null;
        }
        if (DECIMALS.containsAll(kinds)) {
            return kinds.equals(Set.of(LONG))
                    ? Types.LongType.get()
                    : Types.DecimalType.of(NumberConverter.MAX_PRECISION, 0);
        }
        if (DOUBLES.containsAll(kinds) && !(kinds.contains(POINT_FRACTION) && kinds.contains(COMMA_FRACTION))) {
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
