package dev.firn.convert;

import java.time.LocalDate;
import java.time.Month;
import java.time.Year;

/** Reads year-first dates and times from bytes. The accessors describe the last text that was read. */
final class TimestampParser {
    static final long SECONDS_PER_DAY = 86_400;
    // The years 1 to 9999: what SQL engines can read, and no partition transform overflows on.
    static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();
    static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

    private static final int NANO_DIGITS = 9;
    private static final int MAX_OFFSET_MINUTES = 18 * 60;

    /** How much the text said. */
    enum TextForm {
        INVALID,
        DATE,
        LOCAL,
        ZONED
    }

    private byte[] bytes = {};
    private int at;
    private int end;
    private long seconds;
    private int nanos;
    private int offsetSeconds;
    private boolean strict;

    /** Reads a date, and a time and an offset if they follow. */
    TextForm read(byte[] text, int from, int to) {
        begin(text, from, to);
        if (!date()) {
            return TextForm.INVALID;
        }
        TextForm form = TextForm.DATE;
        if (at < end) {
            if (!(take('T') || take(' ') || take('t')) || !time()) {
                return TextForm.INVALID;
            }
            form = at == end ? TextForm.LOCAL : TextForm.ZONED;
        }
        if (form == TextForm.ZONED && !(offset() && at == end)) {
            return TextForm.INVALID;
        }
        seconds -= offsetSeconds;
        return inRange(seconds) ? form : TextForm.INVALID;
    }

    /** Reads a time of day that has no offset. */
    boolean readTime(byte[] text, int from, int to) {
        begin(text, from, to);
        return time() && at == end && to - from > 2 && (text[from + 1] == ':' || text[from + 2] == ':');
    }

    static boolean inRange(long epochSeconds) {
        return epochSeconds >= FIRST_DAY * SECONDS_PER_DAY && epochSeconds < (LAST_DAY + 1) * SECONDS_PER_DAY;
    }

    /** Seconds since 1970 in UTC, or since midnight for a time of day. */
    long seconds() {
        return seconds;
    }

    int nanos() {
        return nanos;
    }

    /** Whether a date holds all that it said. */
    boolean isWholeDay() {
        return seconds % SECONDS_PER_DAY == 0 && nanos == 0 && offsetSeconds == 0;
    }

    /** Whether it was in ISO 8601's extended form, which other text is hardly ever mistaken for. */
    boolean isStrict() {
        return strict;
    }

    private void begin(byte[] text, int from, int to) {
        bytes = text;
        at = from;
        end = to;
        seconds = 0;
        nanos = 0;
        offsetSeconds = 0;
        strict = true;
    }

    private boolean date() {
        int century = pair();
        int years = pair();
        if (century < 0 || years < 0 || at == end) {
            return false;
        }
        int year = century * 100 + years;
        char separator = (char) bytes[at];
        strict = separator == '-';
        int month;
        int day;
        if (strict || separator == '/' || separator == '.') {
            at++;
            month = unpadded();
            day = take(separator) ? unpadded() : -1;
        } else {
            month = pair();
            day = pair();
        }
        if (month < 1
                || month > 12
                || day < 1
                || (day > 28 && day > Month.of(month).length(Year.isLeap(year)))) {
            return false;
        }
        seconds = LocalDate.of(year, month, day).toEpochDay() * SECONDS_PER_DAY;
        return true;
    }

    private boolean time() {
        int hour = unpadded();
        boolean colons = take(':');
        strict &= colons;
        int minute = pair();
        int second = 0;
        if (colons ? take(':') : digit() >= 0) {
            second = pair();
            if ((take('.') || take(',')) && !fraction()) {
                return false;
            }
        }
        seconds += hour * 3600L + minute * 60L + second;
        return hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second < 60;
    }

    private boolean fraction() {
        int first = at;
        for (int digit = digit(); digit >= 0; digit = digit()) {
            if (at++ - first < NANO_DIGITS) {
                nanos = nanos * 10 + digit;
            }
        }
        nanos *= (int) NumberParser.powerOfTen(Math.max(0, NANO_DIGITS - (at - first)));
        return at > first;
    }

    private boolean offset() {
        if (take('Z') || take('z')) {
            return true;
        }
        strict &= !take(' ');
        if (take('U')) {
            strict = false;
            return take('T') && take('C');
        }
        boolean west = take('-');
        if (!west && !take('+')) {
            return false;
        }
        int hours = pair();
        int minutes = take(':') || at < end ? pair() : 0;
        offsetSeconds = (hours * 60 + minutes) * (west ? -60 : 60);
        return hours >= 0 && minutes >= 0 && minutes < 60 && hours * 60 + minutes <= MAX_OFFSET_MINUTES;
    }

    /** Takes two digits, or gives -1. */
    private int pair() {
        if (end - at < 2) {
            return -1;
        }
        int tens = bytes[at] - '0';
        int ones = bytes[at + 1] - '0';
        if ((tens | ones | (9 - tens) | (9 - ones)) < 0) {
            return -1;
        }
        at += 2;
        return tens * 10 + ones;
    }

    /** Takes two digits or one, or gives -1. */
    private int unpadded() {
        int value = pair();
        if (value < 0) {
            strict = false;
            value = digit();
            at += value < 0 ? 0 : 1;
        }
        return value;
    }

    private int digit() {
        return at < end && bytes[at] >= '0' && bytes[at] <= '9' ? bytes[at] - '0' : -1;
    }

    private boolean take(char expected) {
        if (at < end && bytes[at] == expected) {
            at++;
            return true;
        }
        return false;
    }
}
