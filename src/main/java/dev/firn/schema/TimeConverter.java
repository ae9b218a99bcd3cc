package dev.firn.schema;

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
    private static final int LONGEST_EPOCH_DIGITS = 21;
    // The years 1678 to 2261, which are the whole ones that 64 bits of nanoseconds reach.
    private static final long FIRST_NANO_SECOND = -9_214_560_000L;
    private static final long LAST_NANO_SECOND = 9_214_646_399L;

    private final Tape tape;
    private final Scalar scalar;
    private final Remedies remedies;
    private final @Nullable EpochUnit unit;

    TimeConverter(Tape tape, Scalar scalar, Remedies remedies, @Nullable EpochUnit unit) {
        this.tape = tape;
        this.scalar = scalar;
        this.remedies = remedies;
        this.unit = unit;
    }

    long toDate(Node node, int token) {
        Kind kind = tape.kind(token);
        long days = tape.number(token);
        if (kind == Kind.DATE && days >= TimeText.FIRST_DAY && days <= TimeText.LAST_DAY) {
            return days;
        }
        // A number such as 20240403 could as well count days or seconds.
        if (kind == Kind.INTEGER
                || scalar.of(tape, token).readTimestamp() == TimeText.Form.INVALID
                || !scalar.time.isWholeDay()) {
            throw remedies.mismatch(node, tape, token);
        }
        return scalar.time.seconds() / TimeText.SECONDS_PER_DAY;
    }

    long toTime(Node node, int token) {
        if (!scalar.of(tape, token).readTime()) {
            throw remedies.mismatch(node, tape, token);
        }
        return scalar.time.seconds() * MICROS_PER_SECOND + scalar.time.nanos() / 1000;
    }

    long toTimestamp(Node node, int token) {
        Kind kind = tape.kind(token);
        if (kind == Kind.INTEGER) {
            return counted(node, token, tape.number(token), unit(node, token).digits(tape.number(token)));
        }
        if (kind == Kind.INSTANT || kind == Kind.LOCAL_TIMESTAMP) {
            return counted(node, token, tape.number(token), MICRO_DIGITS);
        }
        if (kind == Kind.TEXT && node.typeId == Type.TypeID.TIMESTAMP) {
            long micros = UtcText.micros(tape.bytes(token), tape.from(token), tape.to(token));
            if (micros != UtcText.OTHER) {
                return micros;
            }
        }
        // Digits alone are an epoch number, even where they could spell a date.
        if (scalar.of(tape, token).readNumber()) {
            return fromEpochText(node, token);
        }
        if (scalar.readTimestamp() == TimeText.Form.INVALID) {
            throw remedies.mismatch(node, tape, token);
        }
        return inUnits(node, token, scalar.time.seconds(), scalar.time.nanos());
    }

    private long fromEpochText(Node node, int token) {
        BigDecimal value = scalar.number.exact().stripTrailingZeros();
        int wholeDigits = value.precision() - value.scale();
        if (wholeDigits > LONGEST_EPOCH_DIGITS) {
            throw remedies.mismatch(node, tape, token);
        }
        if (wholeDigits < -NANO_DIGITS) {
            // Under a nanosecond in any unit, and rounding would spell out a number such as 1e-9999.
            return inUnits(node, token, Math.min(0, value.signum()), value.signum() < 0 ? NANOS_PER_SECOND - 1 : 0);
        }
        long whole = wholeDigits > 18 ? Long.MAX_VALUE : value.longValue();
        BigDecimal seconds = value.movePointLeft(unit(node, token).digits(whole));
        BigDecimal floor = seconds.setScale(0, RoundingMode.FLOOR);
        if (floor.precision() > 18) {
            throw remedies.mismatch(node, tape, token);
        }
        long nanos = seconds.subtract(floor).movePointRight(NANO_DIGITS).longValue();
        return inUnits(node, token, floor.longValue(), nanos);
    }

    private long counted(Node node, int token, long count, int digits) {
        long perSecond = NumberText.powerOfTen(digits);
        long nanos = Math.floorMod(count, perSecond) * NumberText.powerOfTen(NANO_DIGITS - digits);
        return inUnits(node, token, Math.floorDiv(count, perSecond), nanos);
    }

    private long inUnits(Node node, int token, long seconds, long nanos) {
        if (node.typeId == Type.TypeID.TIMESTAMP && TimeText.inRange(seconds)) {
            return seconds * MICROS_PER_SECOND + nanos / 1000;
        }
        if (node.typeId == Type.TypeID.TIMESTAMP_NANO && seconds >= FIRST_NANO_SECOND && seconds <= LAST_NANO_SECOND) {
            return seconds * NANOS_PER_SECOND + nanos;
        }
        throw remedies.mismatch(node, tape, token);
    }

    private EpochUnit unit(Node node, int token) {
        if (unit == null) {
            throw remedies.refuse(node, tape, token, "set a valid " + EpochUnit.PROPERTY + " with " + remedies.put());
        }
        return unit;
    }
}
