package dev.firn.record.format.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.NumberInput;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.UUID;

/**
 * Turns PostgreSQL's text for a value into tokens. The server must print dates in ISO style, times in UTC and bytes in
 * hexadecimal. A value that its type's column cannot hold, such as {@code infinity}, stays text, and so becomes a misfit.
 */
final class PostgresValues {
    private static final long NOT_READ = Long.MIN_VALUE;
    private static final int DATE_CHARS = 10;
    private static final int TIME_CHARS = 8;
    private static final int MICRO_DIGITS = 6;
    private static final int MAX_SAFE_DIGITS = 18;
    private static final long MICROS_PER_DAY = 86_400_000_000L;
    private static final byte[] UTC = {'+', '0', '0'};
    private static final byte[] NULL = {'N', 'U', 'L', 'L'};

    private final Tape tape;

    PostgresValues(Tape tape) {
        this.tape = tape;
    }

    void add(PostgresType type, byte[] in, int from, int to) {
        String delimiter = type.delimiter();
        if (delimiter == null) {
            addScalar(type, in, from, to);
        } else if (to - from >= 2 && in[from] == '{' && in[from + 1] != '{') {
            addArray(type, (byte) delimiter.charAt(0), in, from + 1, to - 1);
        } else {
            // A list has no place for further dimensions, or for a first index other than 1.
            tape.add(TokenType.TEXT, in, from, to);
        }
    }

    private void addScalar(PostgresType type, byte[] in, int from, int to) {
        boolean isRead = to > from
                && switch (type.kind()) {
                    case BOOLEAN -> add(TokenType.BOOLEAN, in[from] == 't' ? 1 : 0);
                    case INT, LONG -> addInteger(in, from, to);
                    case FLOAT, DOUBLE -> addFloating(type.kind() == PostgresType.Kind.FLOAT, in, from, to);
                    case DECIMAL -> addNumber(in, from, to);
                    case MONEY -> addMoney(type.scale(), in, from, to);
                    case DATE -> to - from == DATE_CHARS && add(TokenType.DATE, days(in, from));
                    case TIME -> addTime(micros(in, from, to));
                    case TIMESTAMP -> add(TokenType.LOCAL_TIMESTAMP, timestamp(in, from, to));
                    case TIMESTAMPTZ ->
                        to - from > UTC.length
                                && Arrays.equals(in, to - UTC.length, to, UTC, 0, UTC.length)
                                && add(TokenType.INSTANT, timestamp(in, from, to - UTC.length));
                    case BYTES -> addBytes(in, from + 2, to);
                    case UUID, TEXT -> false;
                };
        if (!isRead) {
            tape.add(TokenType.TEXT, in, from, to);
        }
    }

    private void addArray(PostgresType type, byte delimiter, byte[] in, int from, int to) {
        int array = tape.add(TokenType.ARRAY, 0);
        int at = from;
        while (at < to) {
            int end = at;
            if (in[at] == '"') {
                end = addQuoted(type, in, at + 1, to);
            } else {
                while (end < to && in[end] != delimiter) {
                    end++;
                }
                if (Arrays.equals(in, at, end, NULL, 0, NULL.length)) {
                    tape.add(TokenType.NULL, 0);
                } else {
                    addScalar(type, in, at, end);
                }
            }
            at = end + 1;
        }
        tape.end(array);
    }

    /** Returns the index after the closing quote. */
    private int addQuoted(PostgresType type, byte[] in, int from, int to) {
        int close = from;
        while (close < to && in[close] != '"') {
            close += in[close] == '\\' ? 2 : 1;
        }
        close = Math.min(close, to);
        int start = tape.reserve(close - from);
        byte[] out = tape.scratch();
        int end = start;
        int at = from;
        while (at < close) {
            at += in[at] == '\\' ? 1 : 0;
            out[end++] = in[at++];
        }
        addScalar(type, out, start, end);
        return close + 1;
    }

    private boolean add(TokenType kind, long number) {
        if (number != NOT_READ) {
            tape.add(kind, number);
        }
        return number != NOT_READ;
    }

    private boolean addInteger(byte[] in, int from, int to) {
        int first = in[from] == '-' ? from + 1 : from;
        if (to - first > MAX_SAFE_DIGITS) {
            return addLongInteger(in, from, to);
        }
        long value = digits(in, first, to - first);
        return value >= 0 && add(TokenType.INTEGER, first == from ? value : -value);
    }

    private boolean addLongInteger(byte[] in, int from, int to) {
        try {
            tape.add(TokenType.INTEGER, Long.parseLong(new String(in, from, to - from, UTF_8)));
            return true;
        } catch (NumberFormatException e) {
            return false;
        }
    }

    private boolean addFloating(boolean isFloat, byte[] in, int from, int to) {
        String text = new String(in, from, to - from, UTF_8);
        try {
            double value = isFloat ? NumberInput.parseFloat(text, true) : NumberInput.parseDouble(text, true);
            tape.add(isFloat ? TokenType.FLOAT : TokenType.DOUBLE, Double.doubleToRawLongBits(value));
            return true;
        } catch (NumberFormatException e) {
            return false;
        }
    }

    /** NaN and the infinities end in a letter. */
    private boolean addNumber(byte[] in, int from, int to) {
        boolean isNumber = digits(in, to - 1, 1) >= 0;
        if (isNumber) {
            tape.add(TokenType.NUMBER, in, from, to);
        }
        return isNumber;
    }

    /** Every locale prints all the digits of the fraction, and marks a negative amount by a minus or by parentheses. */
    private boolean addMoney(int scale, byte[] in, int from, int to) {
        String text = new String(in, from, to - from, UTF_8);
        BigDecimal amount = new BigDecimal("0" + text.replaceAll("\\D", "")).movePointLeft(scale);
        boolean isNegative = text.contains("-") || text.contains("(");
        tape.add(TokenType.NUMBER, (isNegative ? amount.negate() : amount).toPlainString());
        return true;
    }

    private boolean addTime(long micros) {
        if (micros != NOT_READ) {
            TypedTokens.addTimeOfDay(Duration.of(micros, ChronoUnit.MICROS), tape);
        }
        return micros != NOT_READ;
    }

    private boolean addBytes(byte[] in, int from, int to) {
        if (from > to) {
            return false;
        }
        int length = (to - from) / 2;
        int start = tape.reserve(length);
        byte[] out = tape.scratch();
        for (int i = 0; i < length; i++) {
            out[start + i] =
                    (byte) (Character.digit(in[from + 2 * i], 16) << 4 | Character.digit(in[from + 2 * i + 1], 16));
        }
        tape.add(TokenType.BINARY, out, start, start + length);
        return true;
    }

    private static long timestamp(byte[] in, int from, int to) {
        if (to - from <= DATE_CHARS || in[from + DATE_CHARS] != ' ') {
            return NOT_READ;
        }
        long days = days(in, from);
        long micros = micros(in, from + DATE_CHARS + 1, to);
        return days == NOT_READ || micros == NOT_READ ? NOT_READ : days * MICROS_PER_DAY + micros;
    }

    /** Reads ten characters such as 2026-01-31. */
    private static long days(byte[] in, int at) {
        int year = (int) digits(in, at, 4);
        try {
            return year < 0
                    ? NOT_READ
                    : LocalDate.of(year, (int) digits(in, at + 5, 2), (int) digits(in, at + 8, 2))
                            .toEpochDay();
        } catch (DateTimeException e) {
            return NOT_READ;
        }
    }

    /** Reads a time such as 10:30:00 or 10:30:00.25. */
    private static long micros(byte[] in, int from, int to) {
        int fractionDigits = Math.max(0, to - from - TIME_CHARS - 1);
        if (to - from < TIME_CHARS || fractionDigits > MICRO_DIGITS) {
            return NOT_READ;
        }
        long hours = digits(in, from, 2);
        long minutes = digits(in, from + 3, 2);
        long seconds = digits(in, from + 6, 2);
        long fraction = digits(in, to - fractionDigits, fractionDigits);
        if ((hours | minutes | seconds | fraction) < 0) {
            return NOT_READ;
        }
        for (int digit = fractionDigits; digit < MICRO_DIGITS; digit++) {
            fraction *= 10;
        }
        return ((hours * 60 + minutes) * 60 + seconds) * 1_000_000 + fraction;
    }

    /** The number that these characters spell, or -1 if one is no digit. */
    private static long digits(byte[] in, int from, int count) {
        long value = 0;
        for (int at = from; at < from + count; at++) {
            if (in[at] < '0' || in[at] > '9') {
                return -1;
            }
            value = value * 10 + in[at] - '0';
        }
        return value;
    }
}
