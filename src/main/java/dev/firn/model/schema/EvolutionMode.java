package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What becomes of a field that has no column. */
public enum EvolutionMode {
    ADD,
    IGNORE,
    REJECT;

    /**
     * The table's mode. An unknown value, which only another engine can set, counts as {@link #REJECT}, as that neither
     * drops a value nor adds a column.
     */
    public static EvolutionMode of(Map<String, String> properties) {
        String value = properties.get(FirnTableProperties.SCHEMA_EVOLUTION);
        EvolutionMode evolution = value == null ? ADD : parse(value);
        return evolution == null ? REJECT : evolution;
    }

    static @Nullable EvolutionMode parse(String value) {
        return switch (ColumnNames.fold(value)) {
            case "add" -> ADD;
            case "ignore" -> IGNORE;
            case "reject" -> REJECT;
            default -> null;
        };
    }
}
