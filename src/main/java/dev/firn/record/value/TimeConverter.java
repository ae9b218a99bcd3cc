package dev.firn.record.value;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.EpochUnit;
import dev.firn.model.schema.TimePattern;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.time.temporal.TemporalAccessor;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** Reads a token as a date, time or timestamp. Each method returns why it does not fit, or null if it does. */
final class TimeConverter {
    private static final int MICRO_DIGITS = 6;
    private static final int NANO_DIGITS = 9;
    private static final long MICROS_PER_SECOND = 1_000_000;
    private static final long NANOS_PER_SECOND = 1_000_000_000;
    private static final int MAX_EPOCH_DIGITS = 21;
    private static final int MAX_PATTERN_TEXT_BYTES = 256;
    // The years 1678 to 2261, which are the whole ones that 64 bits of nanoseconds reach.
    private static final long FIRST_NANO_SECOND = -9_214_560_000L;
    private static final long LAST_NANO_SECOND = 9_214_646_399L;
    // The years 1990 to 2100. Outside them, a number could as well be in another unit, or be no epoch number at all.
    private static final long FIRST_LIKELY_SECOND = 631_152_000L;
    private static final long LAST_LIKELY_SECOND = 4_133_980_799L;
    private static final long FIRST_COMPACT_DATE = 1900_01_01;
    private static final long LAST_COMPACT_DATE = 2100_12_31;
    private static final long COMPACT_TIME = 1_00_00_00;

    private final Tape tape;
    private final ScalarView scalar;
    private final IsoTimestampParser iso = new IsoTimestampParser();
    private final Warnings warnings;
    private final @Nullable EpochUnit unit;
    private final TargetTable target;
    private final KeyColumns keys;
    private final WriterTypes writerTypes;
    private final Map<String, TimePattern> patterns;
    private final IdentityHashMap<CompiledField, Optional<TimePattern>> patternOf = new IdentityHashMap<>(4);
    private long value;

    TimeConverter(
            TargetTable target,
            KeyColumns keys,
            WriterTypes writerTypes,
            Tape tape,
            ScalarView scalar,
            Warnings warnings) {
        this.tape = tape;
        this.scalar = scalar;
        this.warnings = warnings;
        this.unit = EpochUnit.of(target.properties());
        this.target = target;
        this.keys = keys;
        this.writerTypes = writerTypes;
        this.patterns = TimePattern.all(target.properties());
    }

    /** The last value that fitted, in Iceberg's unit. */
    long value() {
        return value;
    }

    @Nullable
    Misfit toDate(CompiledField field, int token) {
        TokenType kind = tape.kind(token);
        value = tape.number(token);
        if (kind == TokenType.DATE && value >= TimestampParser.FIRST_DAY && value <= TimestampParser.LAST_DAY) {
            return null;
        }
        if (!readByPattern(field, token)) {
            // An integer is a date only if it reads like 20240519. Any other could be a count of days or of seconds.
            boolean read = kind == TokenType.INTEGER ? isCompact(value) && readDigits(value) : readText(token);
            if (!read) {
                return Misfit.KIND;
            }
        }
        value = scalar.time.seconds() / TimestampParser.SECONDS_PER_DAY;
        return scalar.time.isWholeDay() ? null : Misfit.TIME_OF_DAY;
    }

    @Nullable
    Misfit toTime(CompiledField field, int token) {
        TemporalAccessor parsed = parseByPattern(field, token);
        if (!(parsed != null && scalar.time.adoptTime(parsed))
                && !scalar.of(tape, token).readTime()) {
            return Misfit.KIND;
        }
        if (scalar.time.hasOffset()) {
            return Misfit.OFFSET;
        }
        value = scalar.time.seconds() * MICROS_PER_SECOND + scalar.time.nanos() / 1000;
        return scalar.time.isCut() || scalar.time.nanos() % 1000 != 0 ? cut(field, token) : null;
    }

    @Nullable
    Misfit toTimestamp(CompiledField field, int token) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.INSTANT || kind == TokenType.LOCAL_TIMESTAMP) {
            return mixesZones(field, kind == TokenType.INSTANT)
                    ? Misfit.ZONE
                    : counted(field, token, tape.number(token), MICRO_DIGITS);
        }
        if (readByPattern(field, token)) {
            return fromText(field, token);
        }
        if (kind == TokenType.INTEGER) {
            return fromInteger(field, token, tape.number(token));
        }
        if (kind == TokenType.TEXT && field.typeId == Type.TypeID.TIMESTAMP && readIso(field, token)) {
            return null;
        }
        if (scalar.of(tape, token).readNumber()) {
            long whole = scalar.number.scaled(0);
            return whole != NumberParser.UNKNOWN ? fromInteger(field, token, whole) : fromEpochText(field, token);
        }
        return readText(token) ? fromText(field, token) : Misfit.KIND;
    }

    /** Whether the number has the digits of a likely date, as 20240519 and 20240519103000 do. */
    private boolean isCompact(long number) {
        long date = number > LAST_COMPACT_DATE ? number / COMPACT_TIME : number;
        return date >= FIRST_COMPACT_DATE && date <= LAST_COMPACT_DATE && unit == EpochUnit.AUTO;
    }

    private boolean readIso(CompiledField field, int token) {
        if (iso.read(tape.bytes(token), tape.from(token)) != tape.to(token) || !iso.plainlyFits(field, target)) {
            return false;
        }
        value = iso.micros();
        return true;
    }

    private boolean readText(int token) {
        return scalar.of(tape, token).readTimestamp() != TimestampParser.TextForm.INVALID;
    }

    private boolean readByPattern(CompiledField field, int token) {
        TemporalAccessor parsed = parseByPattern(field, token);
        return parsed != null && scalar.time.adopt(parsed) != TimestampParser.TextForm.INVALID;
    }

    private @Nullable TemporalAccessor parseByPattern(CompiledField field, int token) {
        if (patterns.isEmpty()) {
            return null;
        }
        TokenType kind = tape.kind(token);
        Optional<TimePattern> pattern = patternOf.computeIfAbsent(
                field, key -> Optional.ofNullable(patterns.get(ColumnNames.fold(TimePattern.key(key.path)))));
        boolean typed = kind == TokenType.DATE || kind == TokenType.INSTANT || kind == TokenType.LOCAL_TIMESTAMP;
        return pattern.isEmpty() || typed || scalar.of(tape, token).length() > MAX_PATTERN_TEXT_BYTES
                ? null
                : pattern.get().read(scalar.text());
    }

    private @Nullable Misfit fromText(CompiledField field, int token) {
        TimestampParser time = scalar.time;
        if (mixesZones(field, time.isZoned())) {
            return Misfit.ZONE;
        }
        Misfit misfit = inUnits(field, token, time.seconds(), time.nanos(), time.isCut());
        if (misfit == null && !field.zoned && time.hasOffset()) {
            warnings.changed(Warnings.Change.OFFSET_DROPPED, field, token);
        }
        return misfit;
    }

    /**
     * Whether the value has a zone and its inferred column has none, or the reverse. The two cannot be mixed, as nobody
     * has said in which zone the local times are. A writer whose schema gives the column's own type is exempt.
     */
    private boolean mixesZones(CompiledField field, boolean zoned) {
        return zoned != field.zoned && target.isInferred(field) && !writerTypes.is(field, field.type);
    }

    private @Nullable Misfit fromInteger(CompiledField field, int token, long number) {
        if (unit == null) {
            return Misfit.EPOCH_UNIT;
        }
        if (isCompact(number) && readDigits(number)) {
            return fromText(field, token);
        }
        int digits = unit.digits(number);
        return number != 0 && isDoubtful(number / Decimals.powerOfTen(digits))
                ? Misfit.DOUBTFUL_EPOCH
                : counted(field, token, number, digits);
    }

    private @Nullable Misfit fromEpochText(CompiledField field, int token) {
        int wholeDigits = scalar.number.wholeLength();
        if (wholeDigits > MAX_EPOCH_DIGITS) {
            return Misfit.KIND;
        }
        if (unit == null) {
            return Misfit.EPOCH_UNIT;
        }
        BigDecimal number = scalar.number.exact().stripTrailingZeros();
        long whole = !scalar.number.fitsLong() ? Long.MAX_VALUE : wholeDigits > 0 ? number.longValue() : 0;
        // A data frame turns a column of integer dates into floats if one is missing, and so writes 20240519.0.
        if (number.scale() <= 0 && isCompact(whole) && readDigits(whole)) {
            return fromText(field, token);
        }
        if (number.signum() == 0) {
            return counted(field, token, 0, 0);
        }
        if (isDoubtful(whole / Decimals.powerOfTen(unit.digits(whole)))) {
            return Misfit.DOUBTFUL_EPOCH;
        }
        if (wholeDigits < -NANO_DIGITS) {
            // The number is under a nanosecond in any unit. Handle it here, as rounding 1e-9999 would expand all its
            // digits.
            return inUnits(
                    field, token, Math.min(0, number.signum()), number.signum() < 0 ? NANOS_PER_SECOND - 1 : 0, true);
        }
        BigDecimal seconds = number.movePointLeft(unit.digits(whole));
        BigDecimal floor = seconds.setScale(0, RoundingMode.FLOOR);
        if (floor.precision() > 18) {
            return Misfit.KIND;
        }
        long nanos = seconds.subtract(floor).movePointRight(NANO_DIGITS).longValue();
        return inUnits(field, token, floor.longValue(), nanos, seconds.scale() > NANO_DIGITS);
    }

    private boolean isDoubtful(long seconds) {
        return unit == EpochUnit.AUTO && (seconds < FIRST_LIKELY_SECOND || seconds > LAST_LIKELY_SECOND);
    }

    private boolean readDigits(long number) {
        byte[] digits = Long.toString(number).getBytes(StandardCharsets.US_ASCII);
        return scalar.time.read(digits, 0, digits.length) != TimestampParser.TextForm.INVALID;
    }

    private @Nullable Misfit counted(CompiledField field, int token, long count, int digits) {
        long perSecond = Decimals.powerOfTen(digits);
        long nanos = Math.floorMod(count, perSecond) * Decimals.powerOfTen(NANO_DIGITS - digits);
        return inUnits(field, token, Math.floorDiv(count, perSecond), nanos, false);
    }

    /** With {@code isFiner}, the time had digits past these nanoseconds. */
    private @Nullable Misfit inUnits(CompiledField field, int token, long seconds, long nanos, boolean isFiner) {
        if (field.typeId == Type.TypeID.TIMESTAMP && TimestampParser.inRange(seconds)) {
            value = seconds * MICROS_PER_SECOND + nanos / 1000;
            return isFiner || nanos % 1000 != 0 ? cut(field, token) : null;
        }
        if (field.typeId == Type.TypeID.TIMESTAMP_NANO && seconds >= FIRST_NANO_SECOND && seconds <= LAST_NANO_SECOND) {
            value = seconds * NANOS_PER_SECOND + nanos;
            return isFiner ? cut(field, token) : null;
        }
        return Misfit.KIND;
    }

    /**
     * Handles a time with more digits than its column holds. That is only a warning, except in a key or version column,
     * where cutting digits could merge two keys or lose the order of two versions.
     */
    private @Nullable Misfit cut(CompiledField field, int token) {
        if (keys.holdsKeyOrVersion(field)) {
            return Misfit.TOO_FINE;
        }
        warnings.changed(Warnings.Change.DIGITS_CUT, field, token);
        return null;
    }
}
