package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import java.text.Format;
import java.text.ParsePosition;
import java.time.DateTimeException;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.time.temporal.TemporalQueries;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The {@code DateTimeFormatter} pattern that a table property gives a date or time column. Immutable. */
public final class TimePattern {
    private static final int MAX_CHARS = 200;
    private static final ZonedDateTime SAMPLE = ZonedDateTime.parse("2024-11-23T16:45:30Z[Europe/London]");

    private final Format format;

    private TimePattern(Format format) {
        this.format = format;
    }

    /** The property that holds the pattern of the column with this full name. */
    public static String key(String column) {
        return FirnTableProperties.COLUMN_PREFIX + column + FirnTableProperties.FORMAT_SUFFIX;
    }

    /** A table's valid patterns, by their folded keys. */
    public static Map<String, TimePattern> all(Map<String, String> properties) {
        Map<String, TimePattern> patterns = new HashMap<>();
        properties.forEach((key, value) -> {
            TimePattern pattern = isKey(key) ? parse(value) : null;
            if (pattern != null) {
                patterns.put(ColumnNames.fold(key), pattern);
            }
        });
        return patterns;
    }

    static boolean isKey(String key) {
        return key.startsWith(FirnTableProperties.COLUMN_PREFIX)
                && key.endsWith(FirnTableProperties.FORMAT_SUFFIX)
                && key.length() > key("").length();
    }

    /**
     * Parses a pattern. Returns null unless it can read a whole date or time back from its own output. A pattern with
     * YYYY (the week-based year), or with hh but no AM or PM, cannot.
     */
    static @Nullable TimePattern parse(String pattern) {
        if (pattern.length() > MAX_CHARS) {
            return null;
        }
        try {
            // Resolve strictly, or 31 February would become the month's last day. In strict mode yyyy needs an era, so
            // one is given by default.
            DateTimeFormatter formatter = new DateTimeFormatterBuilder()
                    .parseCaseInsensitive()
                    .appendPattern(pattern)
                    .parseDefaulting(ChronoField.ERA, 1)
                    .toFormatter(Locale.ENGLISH)
                    .withResolverStyle(ResolverStyle.STRICT);
            TemporalAccessor read = formatter.parse(formatter.format(SAMPLE));
            boolean hasTime = read.query(TemporalQueries.localTime()) != null;
            boolean hasDate = read.query(TemporalQueries.localDate()) != null;
            boolean partOfTime =
                    read.isSupported(ChronoField.HOUR_OF_AMPM) || read.isSupported(ChronoField.MINUTE_OF_HOUR);
            boolean partOfDate =
                    read.isSupported(ChronoField.MONTH_OF_YEAR) || read.isSupported(ChronoField.DAY_OF_MONTH);
            boolean whole = (hasDate || hasTime) && (hasTime || !partOfTime) && (hasDate || !partOfDate);
            return whole ? new TimePattern(formatter.toFormat()) : null;
        } catch (IllegalArgumentException | DateTimeException e) {
            return null;
        }
    }

    /** What the whole text says, or null if it does not match. */
    public @Nullable TemporalAccessor read(String text) {
        ParsePosition position = new ParsePosition(0);
        Object read = format.parseObject(text, position);
        return position.getIndex() == text.length() ? (TemporalAccessor) read : null;
    }
}
