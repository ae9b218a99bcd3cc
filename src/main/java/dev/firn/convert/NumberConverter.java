package dev.firn.convert;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import org.apache.iceberg.types.Types;

/** Gives a token's value as a number of a column's type, or refuses it if it would change. */
final class NumberConverter {
    private static final int MOST_WHOLE_DIGITS = 39;

    private final Tape tape;
    private final ScalarView scalar;
    private final ConversionErrors remedies;

    NumberConverter(Tape tape, ScalarView scalar, ConversionErrors remedies) {
        this.tape = tape;
        this.scalar = scalar;
        this.remedies = remedies;
    }

    long toLong(CompiledField node, int token) {
        return tape.kind(token) == TokenType.INTEGER ? tape.number(token) : scaled(node, token, 0);
    }

    long toInt(CompiledField node, int token) {
        long value = toLong(node, token);
        if (value != (int) value) {
            throw remedies.inexact(node, tape, token, true);
        }
        return value;
    }

    /** The unscaled value of a decimal of up to 18 digits. */
    long toShortDecimal(CompiledField node, int token) {
        Types.DecimalType type = (Types.DecimalType) node.type;
        long unscaled = scaled(node, token, type.scale());
        long bound = NumberParser.powerOfTen(type.precision());
        if (unscaled <= -bound || unscaled >= bound) {
            throw remedies.inexact(node, tape, token, true);
        }
        return unscaled;
    }

    BigDecimal toDecimal(CompiledField node, int token) {
        Types.DecimalType type = (Types.DecimalType) node.type;
        BigDecimal value = exactly(node, token, read(node, token), type.scale());
        if (value.precision() > type.precision()) {
            throw remedies.inexact(node, tape, token, true);
        }
        return value;
    }

    /** The value as a double or, with {@code narrow}, as a double that a float holds too. */
    double toFloating(CompiledField node, int token, boolean narrow) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.INTEGER) {
            long value = tape.number(token);
            double rounded = narrow ? (double) (float) value : (double) value;
            // The cast back saturates, which would hide that the largest long was rounded up.
            if ((long) rounded != value || value == Long.MAX_VALUE) {
                throw remedies.inexact(node, tape, token, true);
            }
            return rounded;
        }
        if (kind == TokenType.DOUBLE || kind == TokenType.FLOAT) {
            double value = Double.longBitsToDouble(tape.number(token));
            double rounded = narrow ? (float) value : value;
            if (Double.isFinite(value) != Double.isFinite(rounded) || (value == 0) != (rounded == 0)) {
                throw remedies.inexact(node, tape, token, false);
            }
            return rounded;
        }
        if (!scalar.of(tape, token).readNumber()) {
            return notFinite(node, token);
        }
        NumberParser text = scalar.number;
        double rounded = narrow ? text.nearestFloat() : text.nearestDouble();
        if (!text.survivesAs(rounded) || (text.isInteger() && !isExactly(text, rounded))) {
            throw remedies.inexact(node, tape, token, text.isInteger());
        }
        return rounded;
    }

    private static boolean isExactly(NumberParser integer, double rounded) {
        long value = integer.scaled(0);
        return value != NumberParser.UNKNOWN
                ? value == (long) rounded
                : new BigDecimal(rounded).compareTo(integer.exact()) == 0;
    }

    private double notFinite(CompiledField node, int token) {
        if (scalar.is("nan")) {
            return Double.NaN;
        }
        if (scalar.is("infinity") || scalar.is("inf")) {
            return Double.POSITIVE_INFINITY;
        }
        if (scalar.is("-infinity") || scalar.is("-inf")) {
            return Double.NEGATIVE_INFINITY;
        }
        throw remedies.mismatch(node, tape, token);
    }

    private long scaled(CompiledField node, int token, int scale) {
        NumberParser text = read(node, token);
        long quick = text.scaled(scale);
        if (quick != NumberParser.UNKNOWN) {
            return quick;
        }
        BigInteger unscaled = exactly(node, token, text, scale).unscaledValue();
        if (unscaled.bitLength() >= Long.SIZE) {
            throw remedies.inexact(node, tape, token, true);
        }
        return unscaled.longValue();
    }

    private BigDecimal exactly(CompiledField node, int token, NumberParser text, int scale) {
        BigDecimal value = text.exact().stripTrailingZeros();
        // Checked before scaling, which would spell out a number such as 1e9999.
        if (value.scale() > scale || value.precision() - value.scale() > MOST_WHOLE_DIGITS) {
            throw remedies.inexact(node, tape, token, value.scale() <= scale);
        }
        return value.setScale(scale, RoundingMode.UNNECESSARY);
    }

    private NumberParser read(CompiledField node, int token) {
        if (!scalar.of(tape, token).readNumber()) {
            throw remedies.mismatch(node, tape, token);
        }
        return scalar.number;
    }
}
