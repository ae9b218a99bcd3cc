package dev.firn.table.dedup;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.UpsertKey;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.NestedField;

/**
 * The parts of a table that decide where a record's values go.
 *
 * @param partitioning the partition fields, to whose limits the values were held
 * @param properties the properties that steer decoding
 * @param inferred the columns that had not been declared, which read some text otherwise
 * @param confirmed whether the catalog gave this schema after the batch had arrived
 */
public record SchemaRequirement(
        String tableUuid,
        Schema schema,
        List<PartitionField> partitioning,
        Map<String, String> properties,
        InferredColumns inferred,
        boolean confirmed) {

    /** For a batch that is already known to need decoding again. No table has this UUID. */
    public static final SchemaRequirement NEVER_MET =
            new SchemaRequirement("", new Schema(), List.of(), Map.of(), InferredColumns.NONE, false);

    public static SchemaRequirement of(TableMetadata table, boolean confirmed) {
        return new SchemaRequirement(
                uuidOf(table),
                table.schema(),
                table.spec().fields(),
                FirnTableProperties.forDecoding(table.properties()),
                InferredColumns.of(table.properties()),
                confirmed);
    }

    /**
     * Whether a batch that was decoded for this schema can be stored in the table as it is now. Columns that were added
     * after the batch arrived do not matter, or a steady stream of new columns could keep a batch out for ever. An
     * upsert table needs the very same schema, because a patch merges rows of several batches and files.
     */
    public boolean holdsFor(TableMetadata table) {
        return tableUuid.equals(uuidOf(table))
                && partitioning.equals(table.spec().fields())
                && properties.equals(FirnTableProperties.forDecoding(table.properties()))
                && InferredColumns.of(table.properties()).containsAll(inferred)
                && (schema.sameSchema(table.schema())
                        || (confirmed
                                && !UpsertKey.isUpsertMode(properties)
                                && isOnlyExtended(schema, table.schema())));
    }

    /** Whether the later schema differs from the earlier only by new optional fields. */
    public static boolean isOnlyExtended(Schema schema, Schema later) {
        Map<Integer, NestedField> before = TypeUtil.indexById(schema.asStruct());
        Map<Integer, NestedField> after = TypeUtil.indexById(later.asStruct());
        Map<Integer, Integer> parents = TypeUtil.indexParents(later.asStruct());
        return after.keySet().containsAll(before.keySet())
                && after.values().stream().allMatch(field -> {
                    NestedField old = before.get(field.fieldId());
                    Integer parent = parents.get(field.fieldId());
                    boolean insideNewField = parent != null && !before.containsKey(parent);
                    return old != null ? isSame(old, field) : insideNewField || field.isOptional();
                });
    }

    private static boolean isSame(NestedField old, NestedField field) {
        return old.name().equals(field.name())
                && old.isOptional() == field.isOptional()
                && (old.type().isNestedType() || old.type().equals(field.type()));
    }

    // A v1 table may have no UUID.
    private static String uuidOf(TableMetadata table) {
        return Objects.requireNonNullElse(table.uuid(), table.location());
    }
}
