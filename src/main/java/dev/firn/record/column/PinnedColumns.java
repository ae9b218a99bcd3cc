package dev.firn.record.column;

import dev.firn.model.table.FirnTableProperties;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.SortField;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types;

/**
 * The columns that a table's layout or retention depends on, by their field ids. They cannot simply be converted, so the
 * advice for a value that does not fit one must say more.
 *
 * @param partitioned those by which the table is or was partitioned
 * @param retention the one by which rows expire, if there is one
 */
public record PinnedColumns(Set<Integer> partitioned, Set<Integer> sorted, Set<Integer> retention) {
    static final PinnedColumns NONE = new PinnedColumns(Set.of(), Set.of(), Set.of());

    static PinnedColumns of(TableMetadata table) {
        String retention = table.property(FirnTableProperties.RETENTION_COLUMN, "");
        return new PinnedColumns(
                table.specs().stream()
                        .flatMap(spec -> spec.fields().stream())
                        .map(PartitionField::sourceId)
                        .collect(Collectors.toUnmodifiableSet()),
                table.sortOrder().fields().stream().map(SortField::sourceId).collect(Collectors.toUnmodifiableSet()),
                Stream.ofNullable(retention.isEmpty() ? null : table.schema().findField(retention))
                        .map(Types.NestedField::fieldId)
                        .collect(Collectors.toUnmodifiableSet()));
    }
}
