package dev.firn.model.schema;

import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;

/** A checked declaration, in the terms that a catalog needs to create the table. */
public record NewTable(Schema schema, PartitionSpec spec, SortOrder order, Map<String, String> properties) {
    /** Without a sort order. */
    public NewTable(Schema schema, PartitionSpec spec, Map<String, String> properties) {
        this(schema, spec, SortOrder.unsorted(), properties);
    }

    /** The same table, with these properties where it has none of their keys. */
    public NewTable withDefaults(Map<String, String> defaults) {
        Map<String, String> all = new HashMap<>(defaults);
        all.putAll(properties);
        return new NewTable(schema, spec, order, all);
    }
}
