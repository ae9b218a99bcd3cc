package dev.firn.model.table;

import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/** Routes of one kind of queue. A table that one of them feeds may not be dropped. */
public interface TableFeed {
    /** The route that feeds this table, in words such as "the route from Kafka topic clicks". */
    Optional<String> routeInto(TableName name, TableMetadata table);

    /** Whether {@code route-by} could give this name to a table of that base. */
    static boolean mayBeRouted(TableName name, TableName base) {
        return name.namespace().equals(base.namespace())
                && name.table().startsWith(base.table() + "_")
                && !name.isDeadLetters();
    }
}
