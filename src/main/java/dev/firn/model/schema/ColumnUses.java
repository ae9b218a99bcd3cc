package dev.firn.model.schema;

import java.util.Collection;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** Tells what depends on a column's field id, and so keeps it from being dropped or converted. */
public final class ColumnUses {
    private ColumnUses() {}

    /** Names the first use of this field or of one within it, and what to do about that. */
    public static Optional<String> of(
            Schema schema, Collection<PartitionSpec> specs, SortOrder order, Types.NestedField field) {
        Set<Integer> ids = TypeUtil.indexById(Types.StructType.of(field)).keySet();
        if (schema.identifierFieldIds().stream().anyMatch(ids::contains)) {
            return Optional.of("it is in the table's key: use a new table");
        }
        if (specs.stream().flatMap(spec -> spec.fields().stream()).anyMatch(part -> ids.contains(part.sourceId()))) {
            return Optional.of("the table's files are or were partitioned by it: use a new table");
        }
        if (order.fields().stream().anyMatch(part -> ids.contains(part.sourceId()))) {
            return Optional.of("the table is sorted by it: declare another sortBy with this change");
        }
        return Optional.empty();
    }
}
