package dev.firn.convert;

import java.time.LocalDate;
import java.time.Month;
import java.time.Year;

/** Reads the one spelling that most producers use, {@code 2026-01-02T03:04:05.678Z}, in a fraction of {@link TimestampParser}'s time. */
final class UtcTimestampParser {
    /** For any other text, valid or not. */
    static final long OTHER = Long.MIN_VALUE;

    private static final int WHOLE_SECONDS_CHARS = 19;
    private static final int MICRO_DIGITS = 6;

    private UtcTimestampParser() {}

    /** Whether valid text of this spelling has digits past the microsecond, other than zeros. */
    static boolean hasMoreDigits(byte[] text, int from, int to) {
        for (int at = from + WHOLE_SECONDS_CHARS + 1 + MICRO_DIGITS; at < to - 1; at++) {
            if (text[at] != '0') {
                return true;
            }
        }
        return false;
    }

    /** Microseconds since 1970, with further digits cut. */
    static long micros(byte[] text, int from, int to) {
        int end = from + WHOLE_SECONDS_CHARS;
        if (to <= end
                || text[to - 1] != 'Z'
                || text[from + 4] != '-'
                || text[from + 7] != '-'
                || text[from + 10] != 'T'
                || text[from + 13] != ':'
                || text[from + 16] != ':') {
            return OTHER;
        }
        int year = pair(text, from) * 100 + pair(text, from + 2);
        int month = pair(text, from + 5);
        int day = pair(text, from + 8);
        int hour = pair(text, from + 11);
        int minute = pair(text, from + 14);
        int second = pair(text, from + 17);
        int fraction = end == to - 1 ? 0 : fraction(text, end, to - 1);
        if (year < 1
                || month < 1
                || month > 12
                || day < 1
                || (day > 28 && day > Month.of(month).length(Year.isLeap(year)))) {
            return OTHER;
        }
        if ((hour | minute | second | fraction) < 0 || hour > 23 || minute > 59 || second > 59) {
            return OTHER;
        }
        long days = LocalDate.of(year, month, day).toEpochDay();
        return (days * TimestampParser.SECONDS_PER_DAY + hour * 3600L + minute * 60L + second) * 1_000_000 + fraction;
    }

    /** The microseconds of a point and digits, or -1. */
    private static int fraction(byte[] text, int point, int to) {
        if (text[point] != '.' || point + 1 == to) {
            return -1;
        }
        int micros = 0;
        for (int at = point + 1; at < to; at++) {
            if (text[at] < '0' || text[at] > '9') {
                return -1;
            }
            micros = at - point <= MICRO_DIGITS ? micros * 10 + (text[at] - '0') : micros;
        }
        return micros * (int) NumberParser.powerOfTen(Math.max(0, MICRO_DIGITS - (to - point - 1)));
    }

    /** Two digits, or a number so low that a year made with it is negative. */
    private static int pair(byte[] text, int at) {
        int tens = text[at] - '0';
        int ones = text[at + 1] - '0';
        return (tens | ones | (9 - tens) | (9 - ones)) < 0 ? -10_000 : tens * 10 + ones;
    }
}
