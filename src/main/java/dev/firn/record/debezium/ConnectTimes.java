package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.TypedTokens;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Turns Debezium's dates and times on one tape into tokens on another that say what they are. */
final class ConnectTimes {
    private static final long[] UNITS_A_SECOND = {1, 1000, 1_000_000, 1_000_000_000};
    private static final long NANOS_A_SECOND = 1_000_000_000;
    private static final long FARTHEST_SECOND = Long.MAX_VALUE / 1_000_000 - 1;
    // PostgreSQL's infinities arrive as this count, one near it, or the ends of a long, whatever the unit.
    private static final long INFINITE_COUNT = 9_223_372_036_825_200_000L;
    private static final long INFINITE_DAYS = 2_146_000_000;

    private static final byte[] LEAST_LONG = Long.toString(Long.MIN_VALUE).getBytes(UTF_8);

    private final Tape in;
    private final Tape out;

    ConnectTimes(Tape in, Tape out) {
        this.in = in;
        this.out = out;
    }

    /** Returns false, and adds nothing, unless the token is a date or a time that needs a conversion. */
    boolean add(int token, ConnectType type) {
        if (in.kind(token) == TokenType.TEXT) {
            return addIso(token, type);
        }
        if (in.kind(token) == TokenType.INSTANT && type.encoding == ConnectType.Encoding.TIMESTAMP) {
            // Debezium uses Connect's Timestamp for times without a zone, although Avro marks that type as an instant.
            out.add(TokenType.LOCAL_TIMESTAMP, in.number(token));
            return true;
        }
        // The JSON parser gives Long.MIN_VALUE as a NUMBER token of digits, not as an INTEGER.
        boolean isLeast = in.kind(token) == TokenType.NUMBER && Tokens.hasBytes(in, token, LEAST_LONG);
        if (!isLeast && in.kind(token) != TokenType.INTEGER && in.kind(token) != TokenType.DATE) {
            return false;
        }
        long count = isLeast ? Long.MIN_VALUE : in.number(token);
        switch (type.encoding) {
            case DAYS -> addDate(count);
            case TIME -> TypedTokens.addTimeOfDay(duration(count, type.scale), out);
            case TIMESTAMP -> addTimestamp(count, type.scale);
            default -> {
                return false;
            }
        }
        return true;
    }

    /** Returns false, and adds nothing, unless the object is a date or time of the type's kind. */
    boolean addStructured(int object, ConnectType type) {
        String special = Tokens.text(in, Tokens.field(in, object, "specialValue"));
        if (special.endsWith("_INFINITY")) {
            addInfinity(special.startsWith("POSITIVE"));
            return true;
        }
        try {
            Type column = type.column;
            if (column instanceof Types.TimestampType timestamp) {
                addStructuredTimestamp(date(object).atStartOfDay().plus(time(object)), timestamp, object);
            } else if (column instanceof Types.DateType) {
                addDate(date(object).toEpochDay());
            } else if (Tokens.is(in, Tokens.field(in, object, "offsetSeconds"), TokenType.INTEGER)) {
                out.add(
                        TokenType.TEXT,
                        "%02d:%s%s"
                                .formatted(
                                        part(object, "hour"),
                                        DateTimeFormatter.ISO_LOCAL_TIME
                                                .format(LocalTime.MIDNIGHT.plus(time(object)))
                                                .substring("00:".length()),
                                        offset(object)));
            } else {
                TypedTokens.addTimeOfDay(time(object), out);
            }
            return true;
        } catch (DateTimeException | ArithmeticException e) {
            // An invalid date, such as MySQL's 0000-00-00, is left as an object, which is a misfit in a date column.
            return false;
        }
    }

    private void addStructuredTimestamp(LocalDateTime time, Types.TimestampType type, int object) {
        if (type.shouldAdjustToUTC()) {
            TypedTokens.addInstant(time.toEpochSecond(offset(object)), time.get(ChronoField.NANO_OF_SECOND), out);
        } else {
            addLocal(time.toEpochSecond(ZoneOffset.UTC), time.get(ChronoField.NANO_OF_SECOND));
        }
    }

    /**
     * Adds an ISO date or time without the Z that Debezium appends although the value has no zone. Returns false, and
     * adds nothing, for any other text.
     */
    private boolean addIso(int token, ConnectType type) {
        if (in.length(token) < 2 || in.bytes(token)[in.to(token) - 1] != 'Z') {
            return false;
        }
        String sent = in.name(token);
        String local = sent.substring(0, sent.length() - 1);
        if (type.encoding == ConnectType.Encoding.ISO_TIME) {
            try {
                TypedTokens.addTimeOfDay(Duration.ofNanos(LocalTime.parse(local).toNanoOfDay()), out);
                return true;
            } catch (DateTimeException e) {
                return false;
            }
        }
        boolean isLocal = type.encoding == ConnectType.Encoding.ISO_TIMESTAMP
                || (type.encoding == ConnectType.Encoding.DAYS && local.indexOf('T') < 0);
        if (isLocal) {
            out.add(TokenType.TEXT, in.bytes(token), in.from(token), in.to(token) - 1);
        }
        return isLocal;
    }

    private void addDate(long days) {
        if (days != (int) days) {
            out.add(TokenType.INTEGER, days);
        } else if (Math.abs(days) >= INFINITE_DAYS) {
            addInfinity(days > 0);
        } else {
            out.add(TokenType.DATE, days);
        }
    }

    private void addTimestamp(long count, int digits) {
        if (count >= INFINITE_COUNT || count <= -INFINITE_COUNT) {
            addInfinity(count > 0);
            return;
        }
        long units = UNITS_A_SECOND[digits / 3];
        long seconds = Math.floorDiv(count, units);
        if (seconds > Instant.MAX.getEpochSecond() / 2 || seconds < Instant.MIN.getEpochSecond() / 2) {
            out.add(TokenType.INTEGER, count);
        } else {
            addLocal(seconds, (int) (Math.floorMod(count, units) * (NANOS_A_SECOND / units)));
        }
    }

    /**
     * Adds a timestamp without a zone. One that a count of microseconds cannot hold is added as text, so that a
     * nanosecond column still gets all nine digits.
     */
    private void addLocal(long seconds, int nanos) {
        if (nanos % 1000 == 0 && Math.abs(seconds) <= FARTHEST_SECOND) {
            out.add(TokenType.LOCAL_TIMESTAMP, seconds * 1_000_000 + nanos / 1000);
        } else {
            out.add(
                    TokenType.TEXT,
                    DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(
                            LocalDateTime.ofEpochSecond(seconds, nanos, ZoneOffset.UTC)));
        }
    }

    /** Adds the text "infinity" or "-infinity", which is a misfit in any date or timestamp column. */
    private void addInfinity(boolean positive) {
        out.add(TokenType.TEXT, positive ? "infinity" : "-infinity");
    }

    private static Duration duration(long count, int digits) {
        long units = UNITS_A_SECOND[digits / 3];
        return Duration.ofSeconds(count / units, count % units * (NANOS_A_SECOND / units));
    }

    private LocalDate date(int object) {
        return LocalDate.of(part(object, "year"), part(object, "month"), part(object, "day"));
    }

    private Duration time(int object) {
        return Duration.ofHours(part(object, "hour"))
                .plusMinutes(part(object, "minute"))
                .plusSeconds(part(object, "second"))
                .plusNanos(part(object, "nanos"));
    }

    private ZoneOffset offset(int object) {
        return ZoneOffset.ofTotalSeconds(part(object, "offsetSeconds"));
    }

    private int part(int object, String name) {
        int value = Tokens.field(in, object, name);
        if (!Tokens.is(in, value, TokenType.INTEGER)) {
            throw new DateTimeException("No " + name);
        }
        return Math.toIntExact(in.number(value));
    }
}
