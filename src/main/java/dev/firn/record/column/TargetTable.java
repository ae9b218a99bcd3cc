package dev.firn.record.column;

import dev.firn.model.schema.MismatchMode;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.UpsertKey;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;

/**
 * What decoding needs to know of a table, without its history.
 *
 * @param table its name, for messages
 * @param lastColumnId the highest field id that the table has ever used
 * @param spec how new rows are partitioned
 * @param partitionNames names of partition fields, which no new column may take
 * @param properties only those that steer decoding
 * @param strict whether a misfit makes a bad record, whatever the table says
 */
public record TargetTable(
        String table,
        Schema schema,
        int lastColumnId,
        PartitionSpec spec,
        Set<String> partitionNames,
        PinnedColumns pinned,
        Map<String, String> properties,
        InferredColumns inferred,
        boolean strict) {
    public static TargetTable of(String table, TableMetadata metadata) {
        Set<String> partitionNames = metadata.specs().stream()
                .flatMap(spec -> spec.fields().stream())
                .map(PartitionField::name)
                .collect(Collectors.toUnmodifiableSet());
        return new TargetTable(
                table,
                metadata.schema(),
                metadata.lastColumnId(),
                metadata.spec(),
                partitionNames,
                PinnedColumns.of(metadata),
                FirnTableProperties.forDecoding(metadata.properties()),
                InferredColumns.of(metadata.properties()),
                false);
    }

    /** A table that does not exist yet, and would have no properties. */
    public static TargetTable absent(String table) {
        return absent(table, Map.of());
    }

    /** A table that does not exist yet, and would have these properties. */
    public static TargetTable absent(String table, Map<String, String> properties) {
        return new TargetTable(
                table,
                new Schema(),
                0,
                PartitionSpec.unpartitioned(),
                Set.of(),
                PinnedColumns.NONE,
                FirnTableProperties.forDecoding(properties),
                InferredColumns.of(properties),
                false);
    }

    /** The same table with these columns, none of which is new. */
    public TargetTable withSchema(Schema columns) {
        return new TargetTable(
                table, columns, columns.highestFieldId(), spec, partitionNames, pinned, properties, inferred, strict);
    }

    /** The same table for a sender that wants each value in its column or nothing stored. */
    public TargetTable asStrict() {
        return new TargetTable(table, schema, lastColumnId, spec, partitionNames, pinned, properties, inferred, true);
    }

    /** Empty unless the table is in upsert mode. */
    public Optional<UpsertKey> key() {
        return UpsertKey.of(schema, properties);
    }

    /** Whether records chose this column's type, in an earlier batch or in the one at hand. */
    public boolean isInferred(CompiledField field) {
        int id = field.definition.fieldId();
        return id > lastColumnId || inferred.contains(id);
    }

    /** Whether misfits widen their columns or are rescued. */
    public boolean adapts() {
        return !strict && MismatchMode.of(properties) == MismatchMode.ADAPT;
    }
}
