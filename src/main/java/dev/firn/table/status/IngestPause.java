package dev.firn.table.status;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import java.util.Map;

/** The table property by which an operator keeps new records out of a table. */
public final class IngestPause {
    private IngestPause() {}

    public static boolean isSet(Map<String, String> properties) {
        return Boolean.parseBoolean(properties.get(FirnTableProperties.INGEST_PAUSED));
    }

    /** What producers, routes and the table's status say. */
    public static String reason(TableName table) {
        return "Cannot append to %s while it is paused: set its property %s to false"
                .formatted(table, FirnTableProperties.INGEST_PAUSED);
    }
}
