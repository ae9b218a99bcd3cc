package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What becomes of a value that does not fit its column. */
public enum MismatchMode {
    /** Its record is a bad record. */
    DEAD_LETTER,
    /** The column is widened, or else the value is rescued. */
    ADAPT;

    /**
     * The table's mode. An unknown value, which only another engine can set, counts as {@link #DEAD_LETTER}, as that
     * changes no column.
     */
    public static MismatchMode of(Map<String, String> properties) {
        String value = properties.get(FirnTableProperties.ON_MISMATCH);
        return value != null && parse(value) == ADAPT ? ADAPT : DEAD_LETTER;
    }

    static @Nullable MismatchMode parse(String value) {
        return switch (ColumnNames.fold(value)) {
            case "dead-letter" -> DEAD_LETTER;
            case "adapt" -> ADAPT;
            default -> null;
        };
    }
}
