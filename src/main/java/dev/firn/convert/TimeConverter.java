package dev.firn.convert;

import dev.firn.schema.EpochUnit;
import dev.firn.table.FirnTableProperties;
import java.math.BigDecimal;
import java.math.RoundingMode;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Gives a token's value as a date, time or timestamp in Iceberg's units, or refuses it. */
final class TimeConverter {
    private static final int MICRO_DIGITS = 6;
    private static final int NANO_DIGITS = 9;
    private static final long MICROS_PER_SECOND = 1_000_000;
    private static final long NANOS_PER_SECOND = 1_000_000_000;
    private static final int MAX_EPOCH_DIGITS = 21;
    // The years 1678 to 2261, which are the whole ones that 64 bits of nanoseconds reach.
    private static final long FIRST_NANO_SECOND = -9_214_560_000L;
    private static final long LAST_NANO_SECOND = 9_214_646_399L;

    private final Tape tape;
    private final ScalarView scalar;
    private final ConversionErrors errors;
    private final @Nullable EpochUnit unit;

    TimeConverter(Tape tape, ScalarView scalar, ConversionErrors errors, @Nullable EpochUnit unit) {
        this.tape = tape;
        this.scalar = scalar;
        this.errors = errors;
        this.unit = unit;
    }

    long toDate(CompiledField field, int token) {
        TokenType kind = tape.kind(token);
        long days = tape.number(token);
        if (kind == TokenType.DATE && days >= TimestampParser.FIRST_DAY && days <= TimestampParser.LAST_DAY) {
            return days;
        }
        // A number such as 20240403 could as well count days or seconds.
        if (kind == TokenType.INTEGER
                || scalar.of(tape, token).readTimestamp() == TimestampParser.TextForm.INVALID
                || !scalar.time.isWholeDay()) {
            throw errors.mismatch(field, tape, token);
        }
        return scalar.time.seconds() / TimestampParser.SECONDS_PER_DAY;
    }

    long toTime(CompiledField field, int token) {
        if (!scalar.of(tape, token).readTime()) {
            throw errors.mismatch(field, tape, token);
        }
        return scalar.time.seconds() * MICROS_PER_SECOND + scalar.time.nanos() / 1000;
    }

    long toTimestamp(CompiledField field, int token) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.INTEGER) {
            return counted(field, token, tape.number(token), unit(field, token).digits(tape.number(token)));
        }
        if (kind == TokenType.INSTANT || kind == TokenType.LOCAL_TIMESTAMP) {
            return counted(field, token, tape.number(token), MICRO_DIGITS);
        }
        if (kind == TokenType.TEXT && field.typeId == Type.TypeID.TIMESTAMP) {
            long micros = UtcTimestampParser.micros(tape.bytes(token), tape.from(token), tape.to(token));
            if (micros != UtcTimestampParser.OTHER) {
                return micros;
            }
        }
        // Digits alone are an epoch number, even where they could spell a date.
        if (scalar.of(tape, token).readNumber()) {
            return fromEpochText(field, token);
        }
        if (scalar.readTimestamp() == TimestampParser.TextForm.INVALID) {
            throw errors.mismatch(field, tape, token);
        }
        return inUnits(field, token, scalar.time.seconds(), scalar.time.nanos());
    }

    private long fromEpochText(CompiledField field, int token) {
        BigDecimal value = scalar.number.exact().stripTrailingZeros();
        int wholeDigits = value.precision() - value.scale();
        if (wholeDigits > MAX_EPOCH_DIGITS) {
            throw errors.mismatch(field, tape, token);
        }
        if (wholeDigits < -NANO_DIGITS) {
            // Under a nanosecond in any unit, and rounding would spell out a number such as 1e-9999.
            return inUnits(field, token, Math.min(0, value.signum()), value.signum() < 0 ? NANOS_PER_SECOND - 1 : 0);
        }
        long whole = wholeDigits > 18 ? Long.MAX_VALUE : value.longValue();
        BigDecimal seconds = value.movePointLeft(unit(field, token).digits(whole));
        BigDecimal floor = seconds.setScale(0, RoundingMode.FLOOR);
        if (floor.precision() > 18) {
            throw errors.mismatch(field, tape, token);
        }
        long nanos = seconds.subtract(floor).movePointRight(NANO_DIGITS).longValue();
        return inUnits(field, token, floor.longValue(), nanos);
    }

    private long counted(CompiledField field, int token, long count, int digits) {
        long perSecond = NumberParser.powerOfTen(digits);
        long nanos = Math.floorMod(count, perSecond) * NumberParser.powerOfTen(NANO_DIGITS - digits);
        return inUnits(field, token, Math.floorDiv(count, perSecond), nanos);
    }

    private long inUnits(CompiledField field, int token, long seconds, long nanos) {
        if (field.typeId == Type.TypeID.TIMESTAMP && TimestampParser.inRange(seconds)) {
            return seconds * MICROS_PER_SECOND + nanos / 1000;
        }
        if (field.typeId == Type.TypeID.TIMESTAMP_NANO && seconds >= FIRST_NANO_SECOND && seconds <= LAST_NANO_SECOND) {
            return seconds * NANOS_PER_SECOND + nanos;
        }
        throw errors.mismatch(field, tape, token);
    }

    private EpochUnit unit(CompiledField field, int token) {
        if (unit == null) {
            throw errors.reject(
                    field, tape, token, "set a valid " + FirnTableProperties.EPOCH_UNIT + " with " + errors.put());
        }
        return unit;
    }
}
