package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The unit of a number that is sent for a timestamp column, counted from the epoch. */
public enum EpochUnit {
    AUTO,
    SECONDS,
    MILLISECONDS,
    MICROSECONDS,
    NANOSECONDS;

    /** The table's unit, or null if another engine has set one that is unknown. */
    public static @Nullable EpochUnit of(Map<String, String> properties) {
        String value = properties.get(FirnTableProperties.EPOCH_UNIT);
        return value == null ? AUTO : parse(value);
    }

    static @Nullable EpochUnit parse(String value) {
        return switch (ColumnNames.fold(value)) {
            case "auto" -> AUTO;
            case "seconds", "s" -> SECONDS;
            case "milliseconds", "millis", "ms" -> MILLISECONDS;
            case "microseconds", "micros", "us" -> MICROSECONDS;
            case "nanoseconds", "nanos", "ns" -> NANOSECONDS;
            default -> null;
        };
    }

    /**
     * How many of a number's last digits are a fraction of a second, such as 3 for milliseconds. {@link #AUTO} decides
     * by the size of the number's whole part.
     */
    public int digits(long whole) {
        return switch (this) {
            case SECONDS -> 0;
            case MILLISECONDS -> 3;
            case MICROSECONDS -> 6;
            case NANOSECONDS -> 9;
            case AUTO ->
                under(whole, 100_000_000_000L)
                        ? 0
                        : under(whole, 100_000_000_000_000L) ? 3 : under(whole, 100_000_000_000_000_000L) ? 6 : 9;
        };
    }

    private static boolean under(long value, long bound) {
        return value > -bound && value < bound;
    }
}
