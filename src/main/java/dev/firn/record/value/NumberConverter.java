package dev.firn.record.value;

import dev.firn.model.vector.LongVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.PlainText;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.math.BigInteger;
import java.math.RoundingMode;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Reads a token as a number of a column's type. Each method returns why it would change there, or null if it fits. */
public final class NumberConverter {
    public static final int MAX_PRECISION = 38;

    // Any decimal of this many digits survives as a float.
    private static final int FLOAT_DIGITS = 6;

    private final Tape tape;
    private final ScalarView scalar;
    private final Warnings warnings;
    private final TargetTable target;
    private final boolean adapts;
    private long value;

    NumberConverter(TargetTable target, Tape tape, ScalarView scalar, Warnings warnings) {
        this.tape = tape;
        this.scalar = scalar;
        this.warnings = warnings;
        this.target = target;
        this.adapts = target.adapts();
    }

    /** The last number that fitted, as a {@link LongVector} holds it. */
    long value() {
        return value;
    }

    /** The unscaled value of the last decimal that passed {@link #checkDecimal}. */
    BigInteger unscaled(int scale) {
        return scalar.number
                .exact()
                .stripTrailingZeros()
                .setScale(scale, RoundingMode.UNNECESSARY)
                .unscaledValue();
    }

    @Nullable
    Misfit toLong(CompiledField field, int token) {
        if (tape.kind(token) == TokenType.INTEGER) {
            value = tape.number(token);
            return null;
        }
        Misfit misfit = read(field, token);
        if (misfit != null) {
            return misfit;
        }
        NumberParser text = scalar.number;
        value = text.scaled(0);
        if (value != NumberParser.UNKNOWN) {
            return null;
        }
        if (text.decimalPlaces() > 0) {
            return Misfit.FRACTION;
        }
        if (!text.fitsLong()) {
            return Misfit.RANGE;
        }
        value = unscaled(0).longValue();
        return null;
    }

    @Nullable
    Misfit toInt(CompiledField field, int token) {
        Misfit misfit = toLong(field, token);
        return misfit == null && value != (int) value ? Misfit.RANGE : misfit;
    }

    /** For a decimal of up to 18 digits. */
    @Nullable
    Misfit toShortDecimal(CompiledField field, int token) {
        Misfit misfit = checkDecimal(field, token);
        if (misfit == null) {
            int scale = ((Types.DecimalType) field.type).scale();
            long quick = scalar.number.scaled(scale);
            value = quick != NumberParser.UNKNOWN ? quick : unscaled(scale).longValue();
        }
        return misfit;
    }

    @Nullable
    Misfit checkDecimal(CompiledField field, int token) {
        Types.DecimalType type = (Types.DecimalType) field.type;
        Misfit misfit = read(field, token);
        if (misfit != null) {
            return misfit;
        }
        if (scalar.number.decimalPlaces() > type.scale()) {
            return Misfit.FRACTION;
        }
        return scalar.number.wholeLength() + type.scale() > type.precision() ? Misfit.RANGE : null;
    }

    /** As a double or, with {@code narrow}, as a float. */
    @Nullable
    Misfit toFloating(CompiledField field, int token, boolean narrow) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.INTEGER) {
            long whole = tape.number(token);
            double rounded = narrow ? (double) (float) whole : (double) whole;
            // Long.MAX_VALUE needs its own check: it rounds up to 2^63, and the cast back to long would hide that.
            return (long) rounded != whole || whole == Long.MAX_VALUE ? Misfit.ROUNDED : floating(rounded, narrow);
        }
        if (kind == TokenType.DOUBLE || kind == TokenType.FLOAT) {
            double sent = Double.longBitsToDouble(tape.number(token));
            return !narrow || fitsFloat(field, sent) ? floating(sent, narrow) : Misfit.ROUNDED;
        }
        Misfit misfit = read(field, token);
        if (misfit != null) {
            double named = scalar.notFinite();
            return named != 0 ? floating(named, narrow) : misfit;
        }
        NumberParser text = scalar.number;
        double rounded = narrow ? text.nearestFloat() : text.nearestDouble();
        if (!text.survivesAs(rounded)
                || (text.isInteger() && !text.isExactly(rounded))
                || (narrow && text.significantDigits() > FLOAT_DIGITS && !fitsFloat(field, text.nearestDouble()))) {
            return Misfit.ROUNDED;
        }
        if (text.changesAs(narrow ? text.nearestDouble() : rounded)) {
            if (target.isInferred(field)) {
                return Misfit.ROUNDED;
            }
            warnings.changed(Warnings.Change.DIGITS_ROUNDED, field, token);
        }
        return floating(rounded, narrow);
    }

    /** The type that holds both this misfit and all that its column can, if queries would see no difference. */
    Type.@Nullable PrimitiveType widerType(Misfit misfit, CompiledField field, int token) {
        if (misfit == Misfit.RANGE && field.type instanceof Types.DecimalType type) {
            int precision = scalar.number.wholeLength() + type.scale();
            return precision <= MAX_PRECISION ? Types.DecimalType.of(precision, type.scale()) : null;
        }
        if (misfit == Misfit.RANGE && field.typeId == Type.TypeID.INTEGER) {
            return toLong(field, token) == null ? Types.LongType.get() : null;
        }
        boolean tooFine = misfit == Misfit.ROUNDED
                ? field.typeId == Type.TypeID.FLOAT
                : misfit == Misfit.FRACTION && field.typeId != Type.TypeID.DECIMAL;
        boolean tooPrecise =
                scalar.of(tape, token).readNumber() && scalar.number.changesAs(scalar.number.nearestDouble());
        return tooFine && !tooPrecise && toFloating(field, token, false) == null ? Types.DoubleType.get() : null;
    }

    /**
     * Whether a float column takes this double. An inferred column, or one in a table that adapts, takes it only if the
     * float prints as the same number. Any other rounds it, unless it would overflow or become zero.
     */
    private boolean fitsFloat(CompiledField field, double sent) {
        float rounded = (float) sent;
        if (rounded == sent || Double.isNaN(sent)) {
            return true;
        }
        return (adapts || target.isInferred(field))
                ? Float.isFinite(rounded) && PlainText.shortest(rounded, true).doubleValue() == sent
                : Float.isFinite(rounded) && rounded != 0;
    }

    private @Nullable Misfit floating(double number, boolean narrow) {
        value = narrow ? Float.floatToRawIntBits((float) number) : Double.doubleToRawLongBits(number);
        return null;
    }

    private @Nullable Misfit read(CompiledField field, int token) {
        if (!scalar.of(tape, token).readNumber()) {
            return scalar.lacksDecimalMark() ? Misfit.DECIMAL_MARK : Misfit.KIND;
        }
        TokenType kind = tape.kind(token);
        boolean isExact = field.typeId != Type.TypeID.DOUBLE && field.typeId != Type.TypeID.FLOAT;
        if (kind == TokenType.CELL
                && scalar.number.hasExponent()
                && scalar.number.isLongAsAnId()
                && isExact
                && target.isInferred(field)) {
            return Misfit.SHORTENED;
        }
        // Text such as 02134 is a misfit in an inferred column, which would be a string had that text come first. In a
        // declared column it is read as a number, since the owner asked for one.
        boolean code = (kind == TokenType.TEXT || kind == TokenType.CELL)
                && scalar.number.looksLikeCode()
                && target.isInferred(field);
        return code ? Misfit.CODE : null;
    }
}
