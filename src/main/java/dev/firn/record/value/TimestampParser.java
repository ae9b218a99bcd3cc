package dev.firn.record.value;

import java.nio.charset.StandardCharsets;
import java.text.Format;
import java.text.ParsePosition;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.Month;
import java.time.Year;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalQueries;

/** Reads the spellings of dates and times that have only one meaning. The accessors describe the last text that was read. */
public final class TimestampParser {
    static final long SECONDS_PER_DAY = 86_400;
    // The years 1 to 9999: what SQL engines can read, and no partition transform overflows on.
    static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();
    static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

    private static final int NANO_DIGITS = 9;
    private static final int MAX_OFFSET_MINUTES = 18 * 60;
    private static final int COMPACT_DATE_CHARS = "20240519".length();
    private static final int COMPACT_TIMESTAMP_CHARS = "20240519103000".length();
    private static final Format RFC_1123 = DateTimeFormatter.RFC_1123_DATE_TIME
            .withResolverStyle(ResolverStyle.STRICT)
            .toFormat();
    private static final int MIN_RFC_1123_CHARS = "1 May 2024 10:00 GMT".length();
    private static final int MAX_RFC_1123_CHARS = "Sun, 19 May 2024 10:00:00 +0200".length();

    /** How much the text said. */
    public enum TextForm {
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
    private boolean zoned;
    private boolean cut;
    private boolean regular;
    private boolean iso;

    /** Reads a date, and a time and an offset if they follow. */
    TextForm read(byte[] text, int from, int to) {
        begin(text, from, to);
        boolean dayFirst = to - from > 2 && (text[from + 1] == '.' || text[from + 2] == '.');
        if (!(dayFirst ? dayFirstDate() : date())) {
            return readRfc1123(from);
        }
        TextForm form = TextForm.DATE;
        if (at == end - 1 && take('Z')) {
            regular = false;
        } else if (at < end) {
            boolean digitsOnly = to - from == COMPACT_TIMESTAMP_CHARS && at - from == COMPACT_DATE_CHARS;
            if (!(take('T') || take(' ') || take('t') || digitsOnly) || !time()) {
                return TextForm.INVALID;
            }
            form = at == end ? TextForm.LOCAL : TextForm.ZONED;
        }
        if (form == TextForm.ZONED && !(offset() && (at == end || zoneInBrackets()))) {
            return TextForm.INVALID;
        }
        seconds -= offsetSeconds;
        zoned = form == TextForm.ZONED;
        return inRange(seconds) ? form : TextForm.INVALID;
    }

    /** Takes what a pattern has parsed, which must have a date, as if it had been read here. */
    TextForm adopt(TemporalAccessor parsed) {
        LocalDate date = parsed.query(TemporalQueries.localDate());
        LocalTime time = parsed.query(TemporalQueries.localTime());
        ZoneId zone = parsed.query(TemporalQueries.zone());
        if (date == null) {
            return TextForm.INVALID;
        }
        ZonedDateTime instant = ZonedDateTime.ofLocal(
                date.atTime(time == null ? LocalTime.MIDNIGHT : time),
                zone == null ? ZoneOffset.UTC : zone,
                parsed.query(TemporalQueries.offset()));
        seconds = instant.toEpochSecond();
        nanos = instant.getNano();
        offsetSeconds = instant.getOffset().getTotalSeconds();
        zoned = zone != null;
        cut = false;
        regular = false;
        if (!inRange(seconds)) {
            return TextForm.INVALID;
        }
        return time == null ? TextForm.DATE : zone == null ? TextForm.LOCAL : TextForm.ZONED;
    }

    /** Takes a time of day that a pattern has parsed, which must have no date. */
    boolean adoptTime(TemporalAccessor parsed) {
        LocalTime time = parsed.query(TemporalQueries.localTime());
        if (time == null || parsed.isSupported(ChronoField.EPOCH_DAY)) {
            return false;
        }
        cut = false;
        seconds = time.toSecondOfDay();
        nanos = time.get(ChronoField.NANO_OF_SECOND);
        offsetSeconds = parsed.isSupported(ChronoField.OFFSET_SECONDS) ? parsed.get(ChronoField.OFFSET_SECONDS) : 0;
        return true;
    }

    /** Reads a time of day, and an offset if one follows. */
    boolean readTime(byte[] text, int from, int to) {
        begin(text, from, to);
        return time()
                && (at == end || (offset() && at == end))
                && to - from > 2
                && (text[from + 1] == ':' || text[from + 2] == ':');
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

    /** Whether it had digits past the nanosecond, other than zeros. */
    boolean isCut() {
        return cut;
    }

    /** Whether it had a time and an offset, which may be zero. */
    boolean isZoned() {
        return zoned;
    }

    /** Whether it had an offset from UTC other than zero. */
    boolean hasOffset() {
        return offsetSeconds != 0;
    }

    /** Whether a date holds all that it said. */
    boolean isWholeDay() {
        return seconds % SECONDS_PER_DAY == 0 && nanos == 0 && offsetSeconds == 0;
    }

    /** Whether it was in ISO 8601's extended form, which other text is hardly ever mistaken for. */
    public boolean isIso() {
        return regular && iso;
    }

    /**
     * Whether the text was in ISO 8601's extended form, or differed from it only by a date as spreadsheets write it:
     * 2024/04/03 or 15.04.2024.
     */
    public boolean isRegular() {
        return regular;
    }

    private void begin(byte[] text, int from, int to) {
        bytes = text;
        at = from;
        end = to;
        seconds = 0;
        nanos = 0;
        offsetSeconds = 0;
        zoned = false;
        cut = false;
        regular = true;
        iso = false;
    }

    private TextForm readRfc1123(int from) {
        int length = end - from;
        if (length < MIN_RFC_1123_CHARS
                || length > MAX_RFC_1123_CHARS
                || (bytes[end - 4] != ' ' && bytes[end - 6] != ' ')) {
            return TextForm.INVALID;
        }
        String text = new String(bytes, from, length, StandardCharsets.ISO_8859_1).replace(" UTC", " GMT");
        ParsePosition position = new ParsePosition(0);
        Object parsed = RFC_1123.parseObject(text, position);
        return parsed != null && position.getIndex() == length ? adopt((TemporalAccessor) parsed) : TextForm.INVALID;
    }

    /**
     * Skips a zone name such as [Europe/Paris], and returns whether it ends the text. The offset before it already
     * fixes the instant.
     */
    private boolean zoneInBrackets() {
        regular = false;
        if (!take('[')) {
            return false;
        }
        while (at < end && bytes[at] != ']') {
            at++;
        }
        return at == end - 1;
    }

    /** Reads a date such as 15.04.2024. A date with points and the year last is always taken to have the day first. */
    private boolean dayFirstDate() {
        int day = unpadded();
        int month = take('.') ? unpadded() : -1;
        int century = take('.') ? pair() : -1;
        int years = pair();
        return century >= 0 && years >= 0 && day(century * 100 + years, month, day);
    }

    private boolean date() {
        int century = pair();
        int years = pair();
        if (century < 0 || years < 0 || at == end) {
            return false;
        }
        int year = century * 100 + years;
        char separator = (char) bytes[at];
        iso = separator == '-';
        regular = iso || separator == '/';
        int month;
        int day;
        if (regular || separator == '.') {
            at++;
            month = unpadded();
            day = take(separator) ? unpadded() : -1;
        } else {
            month = pair();
            day = pair();
        }
        return day(year, month, day);
    }

    private boolean day(int year, int month, int day) {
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
        regular &= colons;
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
            } else {
                cut |= digit != 0;
            }
        }
        nanos *= (int) Decimals.powerOfTen(Math.max(0, NANO_DIGITS - (at - first)));
        return at > first;
    }

    private boolean offset() {
        if (take('Z') || take('z')) {
            return true;
        }
        regular &= !take(' ');
        if (take('U')) {
            regular = false;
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
            regular = false;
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
