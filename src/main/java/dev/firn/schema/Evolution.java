package dev.firn.schema;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What becomes of a field that has no column. */
enum Evolution {
    ADD,
    IGNORE,
    REJECT;

    static final String PROPERTY = "firn.schema.evolution";

    /** The table's choice. An unknown one, which only another engine can set, neither drops a value nor adds a column. */
    static Evolution of(Map<String, String> properties) {
        String value = properties.get(PROPERTY);
        Evolution evolution = value == null ? ADD : parse(value);
        return evolution == null ? REJECT : evolution;
    }

    static @Nullable Evolution parse(String value) {
        return switch (Names.fold(value)) {
            case "add" -> ADD;
            case "ignore" -> IGNORE;
            case "reject" -> REJECT;
            default -> null;
        };
    }
}
