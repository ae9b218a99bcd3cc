package dev.firn.convert;

import dev.firn.table.FirnTableProperties;
import java.util.Map;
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
 */
public record TargetTable(
        String table,
        Schema schema,
        int lastColumnId,
        PartitionSpec spec,
        Set<String> partitionNames,
        Map<String, String> properties) {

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
                FirnTableProperties.forDecoding(metadata.properties()));
    }

    /** A table that does not exist yet. */
    public static TargetTable absent(String table) {
        return new TargetTable(table, new Schema(), 0, PartitionSpec.unpartitioned(), Set.of(), Map.of());
    }
}
