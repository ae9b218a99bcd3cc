package dev.firn.record.value;

import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.ByteWords;
import java.nio.charset.StandardCharsets;
import java.time.LocalDate;

/**
 * Reads the spelling that most producers use, {@code 2026-01-02T03:04:05.678+01:00}, in a fraction of {@link
 * TimestampParser}'s time. A space may stand for the T and a Z for the offset, and the fraction and the offset may be
 * absent. The accessors describe the last text that was read.
 */
public final class IsoTimestampParser {
    /** Stands for a position if the text is spelt otherwise. */
    public static final int NO_MATCH = -1;

    private static final int WHOLE_SECONDS_CHARS = 19;
    private static final int OFFSET_CHARS = 6;
    private static final int MICRO_DIGITS = 6;
    private static final int MAX_FRACTION_DIGITS = 18;
    private static final int MAX_OFFSET_HOURS = 17;
    private static final long NO_MONTH = 0;
    private static final long MONTH = word("0000-00-");
    private static final long MONTH_SEPARATORS = 0xFF00_00FF_0000_0000L;
    private static final long TIME = word("00:00:00");
    private static final long TIME_SEPARATORS = 0x0000_FF00_00FF_0000L;

    private final Digits fraction = new Digits();

    // The month of the last timestamp is cached, because neighbouring records mostly share it.
    private long month = NO_MONTH;
    private long daysBeforeMonth;
    private int daysInMonth;

    private long micros;
    private int offsetMinutes;
    private boolean zoned;
    private boolean cut;

    /** Reads as much as belongs to a timestamp, and returns where that ends or {@link #NO_MATCH}. */
    public int read(byte[] text, int from) {
        if (text.length - from < WHOLE_SECONDS_CHARS || !readMonth(ByteWords.word(text, from))) {
            return NO_MATCH;
        }
        int day = pair(text, from + 8);
        long time = ByteWords.word(text, from + 11) ^ TIME;
        int hour = pair(time, 0);
        int minute = pair(time, 3);
        int second = pair(time, 6);
        if (day < 1
                || day > daysInMonth
                || (text[from + 10] != 'T' && text[from + 10] != ' ')
                || !areDigits(time, TIME_SEPARATORS)
                || hour > 23
                || minute > 59
                || second > 59) {
            return NO_MATCH;
        }
        micros = ((daysBeforeMonth + day) * TimestampParser.SECONDS_PER_DAY + hour * 3600L + minute * 60L + second)
                * 1_000_000;
        int end = readFraction(text, from + WHOLE_SECONDS_CHARS);
        return end == NO_MATCH ? NO_MATCH : readOffset(text, end);
    }

    /** Microseconds since 1970 in UTC. */
    public long micros() {
        return micros - offsetMinutes * 60_000_000L;
    }

    /** Whether a column of microseconds takes it with no warning. Otherwise {@link TimeConverter} must judge it. */
    public boolean plainlyFits(CompiledField field, TargetTable table) {
        return !cut && (zoned == field.zoned || (offsetMinutes == 0 && !table.isInferred(field)));
    }

    private boolean readMonth(long word) {
        if (word == month && word != NO_MONTH) {
            return true;
        }
        long digits = word ^ MONTH;
        int year = pair(digits, 0) * 100 + pair(digits, 2);
        int number = pair(digits, 5);
        // In the first and the last year, an offset could lead out of the range of timestamps.
        if (!areDigits(digits, MONTH_SEPARATORS) || year <= 1 || year == 9999 || number < 1 || number > 12) {
            return false;
        }
        LocalDate first = LocalDate.of(year, number, 1);
        month = word;
        daysBeforeMonth = first.toEpochDay() - 1;
        daysInMonth = first.lengthOfMonth();
        return true;
    }

    private int readFraction(byte[] text, int point) {
        cut = false;
        if (ByteWords.byteAt(text, point) != '.') {
            return point;
        }
        int end = fraction.read(text, point + 1, 0);
        int digits = end - point - 1;
        if (digits <= MICRO_DIGITS) {
            micros += fraction.value() * Decimals.powerOfTen(MICRO_DIGITS - digits);
        } else if (digits <= MAX_FRACTION_DIGITS) {
            long unit = Decimals.powerOfTen(digits - MICRO_DIGITS);
            micros += fraction.value() / unit;
            cut = fraction.value() % unit != 0;
        }
        return digits == 0 || digits > MAX_FRACTION_DIGITS ? NO_MATCH : end;
    }

    private int readOffset(byte[] text, int at) {
        int sign = ByteWords.byteAt(text, at);
        offsetMinutes = 0;
        zoned = sign == 'Z' || sign == '+' || sign == '-';
        if (sign != '+' && sign != '-') {
            return sign == 'Z' ? at + 1 : at;
        }
        if (text.length - at < OFFSET_CHARS || text[at + 3] != ':') {
            return NO_MATCH;
        }
        int hours = pair(text, at + 1);
        int minutes = pair(text, at + 4);
        offsetMinutes = (hours * 60 + minutes) * (sign == '-' ? -1 : 1);
        return (hours | minutes) < 0 || hours > MAX_OFFSET_HOURS || minutes > 59 ? NO_MATCH : at + OFFSET_CHARS;
    }

    /** Whether eight bytes, already XORed with their pattern, hold 0 to 9 for each digit and 0 for each separator. */
    private static boolean areDigits(long values, long separators) {
        return (((values + 0x7676_7676_7676_7676L) | values) & 0x8080_8080_8080_8080L) == 0
                && (values & separators) == 0;
    }

    private static int pair(long digits, int index) {
        long both = digits >>> (index * Byte.SIZE);
        return (int) (both & 0xff) * 10 + (int) ((both >>> Byte.SIZE) & 0xff);
    }

    /** Two digits, or -1. */
    private static int pair(byte[] text, int at) {
        int tens = text[at] - '0';
        int ones = text[at + 1] - '0';
        return (tens | ones | (9 - tens) | (9 - ones)) < 0 ? -1 : tens * 10 + ones;
    }

    private static long word(String pattern) {
        return ByteWords.word(pattern.getBytes(StandardCharsets.US_ASCII), 0);
    }
}
