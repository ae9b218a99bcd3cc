package dev.firn.convert;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import org.apache.iceberg.types.Types;

/** Gives a token's value as a number of a column's type, or refuses it if it would change. */
final class NumberConverter {
    private static final int MAX_WHOLE_DIGITS = 39;

    private final Tape tape;
    private final ScalarView scalar;
    private final ConversionErrors errors;

    NumberConverter(Tape tape, ScalarView scalar, ConversionErrors errors) {
        this.tape = tape;
        this.scalar = scalar;
        this.errors = errors;
    }

    long toLong(CompiledField field, int token) {
        return tape.kind(token) == TokenType.INTEGER ? tape.number(token) : scaled(field, token, 0);
    }

    long toInt(CompiledField field, int token) {
        long value = toLong(field, token);
        if (value != (int) value) {
            throw errors.inexact(field, tape, token, true);
        }
        return value;
    }

    /** The unscaled value of a decimal of up to 18 digits. */
    long toShortDecimal(CompiledField field, int token) {
        Types.DecimalType type = (Types.DecimalType) field.type;
        long unscaled = scaled(field, token, type.scale());
        long bound = NumberParser.powerOfTen(type.precision());
        if (unscaled <= -bound || unscaled >= bound) {
            throw errors.inexact(field, tape, token, true);
        }
        return unscaled;
    }

    BigDecimal toDecimal(CompiledField field, int token) {
        Types.DecimalType type = (Types.DecimalType) field.type;
        BigDecimal value = exactly(field, token, read(field, token), type.scale());
        if (value.precision() > type.precision()) {
            throw errors.inexact(field, tape, token, true);
        }
        return value;
    }

    /** The value as a double or, with {@code narrow}, as a double that a float holds too. */
    double toFloating(CompiledField field, int token, boolean narrow) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.INTEGER) {
            long value = tape.number(token);
            double rounded = narrow ? (double) (float) value : (double) value;
            // The cast back saturates, which would hide that the largest long was rounded up.
            if ((long) rounded != value || value == Long.MAX_VALUE) {
                throw errors.inexact(field, tape, token, true);
            }
            return rounded;
        }
        if (kind == TokenType.DOUBLE || kind == TokenType.FLOAT) {
            double value = Double.longBitsToDouble(tape.number(token));
            double rounded = narrow ? (float) value : value;
            if (Double.isFinite(value) != Double.isFinite(rounded) || (value == 0) != (rounded == 0)) {
                throw errors.inexact(field, tape, token, false);
            }
            return rounded;
        }
        if (!scalar.of(tape, token).readNumber()) {
            return notFinite(field, token);
        }
        NumberParser text = scalar.number;
        double rounded = narrow ? text.nearestFloat() : text.nearestDouble();
        if (!text.survivesAs(rounded) || (text.isInteger() && !isExactly(text, rounded))) {
            throw errors.inexact(field, tape, token, text.isInteger());
        }
        return rounded;
    }

    private static boolean isExactly(NumberParser integer, double rounded) {
        long value = integer.scaled(0);
        return value != NumberParser.UNKNOWN
                ? value == (long) rounded
                : new BigDecimal(rounded).compareTo(integer.exact()) == 0;
    }

    private double notFinite(CompiledField field, int token) {
        if (scalar.is("nan")) {
            return Double.NaN;
        }
        if (scalar.is("infinity") || scalar.is("inf")) {
            return Double.POSITIVE_INFINITY;
        }
        if (scalar.is("-infinity") || scalar.is("-inf")) {
            return Double.NEGATIVE_INFINITY;
        }
        throw errors.mismatch(field, tape, token);
    }

    private long scaled(CompiledField field, int token, int scale) {
        NumberParser text = read(field, token);
        long quick = text.scaled(scale);
        if (quick != NumberParser.UNKNOWN) {
            return quick;
        }
        BigInteger unscaled = exactly(field, token, text, scale).unscaledValue();
        if (unscaled.bitLength() >= Long.SIZE) {
            throw errors.inexact(field, tape, token, true);
        }
        return unscaled.longValue();
    }

    private BigDecimal exactly(CompiledField field, int token, NumberParser text, int scale) {
        BigDecimal value = text.exact().stripTrailingZeros();
        // Checked before scaling, which would spell out a number such as 1e9999.
        if (value.scale() > scale || value.precision() - value.scale() > MAX_WHOLE_DIGITS) {
            throw errors.inexact(field, tape, token, value.scale() <= scale);
        }
        return value.setScale(scale, RoundingMode.UNNECESSARY);
    }

    private NumberParser read(CompiledField field, int token) {
        if (!scalar.of(tape, token).readNumber()) {
            throw errors.mismatch(field, tape, token);
        }
        return scalar.number;
    }
}
