package dev.firn.table.scan;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.rescued.RescuedPointers;
import dev.firn.record.tape.IgnoredFields;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.conversion.ConvertedColumns;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/**
 * Finds the data files that no longer match the table's schema after a conversion, a rename or a drop. Firn reads such
 * a file correctly, but other engines do so only once it is rewritten. One thread at a time may use it, and it throws
 * as {@link DataFileReader} does.
 */
public final class OutdatedFiles {
    private static final long BATCH_BYTES = 1 << 20;

    private final TableMetadata table;
    private final Map<Integer, List<Integer>> otherIds;
    private final List<Types.NestedField> rescued;
    // One column of numbers or text within each converted one, as only those have statistics.
    private final List<Integer> convertedLeaves;
    private final FileOpener opener;

    public OutdatedFiles(Table view, MemoryBudget budget) {
        this.table = ((HasTableOperations) view).operations().current();
        this.otherIds = ConvertedColumns.otherIds(table);
        this.rescued = RescuedColumn.of(table.schema()).stream().toList();
        this.convertedLeaves = otherIds.keySet().stream()
                .map(table.schema()::findField)
                .map(OutdatedFiles::firstLeaf)
                .toList();
        this.opener = new FileOpener(view, new Schema(rescued), budget);
    }

    /** Whether the table has converted a column, or has rescued values and has renamed or dropped one. Does no I/O. */
    public static boolean mayExist(TableMetadata table) {
        return !ConvertedColumns.otherIds(table).isEmpty()
                || (RescuedColumn.of(table.schema()).isPresent() && (hasUnusedIds(table) || hasFormerNames(table)));
    }

    /** The columns whose statistics {@link #mayBeOutdated} needs in a file's entry. */
    public List<String> columns() {
        return Stream.concat(rescued.stream().map(Types.NestedField::fieldId), convertedLeaves.stream())
                .map(table.schema()::findColumnName)
                .toList();
    }

    /** Whether the file can be outdated, judged by its manifest entry alone. */
    public boolean mayBeOutdated(DataFile file) {
        Map<Integer, Long> sizes = Objects.requireNonNullElse(file.columnSizes(), Map.of());
        Map<Integer, Long> nulls = Objects.requireNonNullElse(file.nullValueCounts(), Map.of());
        return !sizes.keySet().containsAll(convertedLeaves)
                || rescued.stream().anyMatch(column -> nulls.getOrDefault(column.fieldId(), 0L) < file.recordCount());
    }

    /** Whether the file lacks a column's conversion, or has rescued values of a renamed or dropped column. */
    public boolean isOutdated(DataFile file) {
        try (RowSource rows = opener.open(file, Map.of())) {
            SchemaChanges changes = new SchemaChanges(table, otherIds, rows.storedSchema());
            return !changes.unconverted().isEmpty()
                    || (!rescued.isEmpty()
                            && changes.renamesAndDrops()
                                    .filter(names -> changesRescued(
                                            rows,
                                            file.recordCount(),
                                            (values, memory) -> RescuedPointers.follow(values, names, memory)))
                                    .isPresent());
        }
    }

    /** Whether the file holds a dropped column, values from before a conversion, or rescued values of an ignored field. */
    public boolean hasValuesToErase(DataFile file) {
        IgnoredFields ignored = new IgnoredFields(table.properties());
        boolean mayHaveIgnored = !rescued.isEmpty() && !ignored.isEmpty();
        if (!hasUnusedIds(table) && !mayHaveIgnored) {
            return false;
        }
        try (RowSource rows = opener.open(file, Map.of())) {
            return (hasUnusedIds(table) && new SchemaChanges(table, otherIds, rows.storedSchema()).hasFormerColumns())
                    || (mayHaveIgnored
                            && changesRescued(
                                    rows,
                                    file.recordCount(),
                                    (values, memory) -> RescuedPointers.without(values, ignored, memory)));
        }
    }

    private static boolean changesRescued(
            RowSource rows, long count, BiFunction<BytesVector, Reservation, BytesVector> edit) {
        long at = 0;
        while (at < count) {
            try (ReservedBatch batch = rows.read(at, count, BATCH_BYTES)) {
                if (batch.batch().root().filled(0) instanceof BytesVector values
                        && !values.equals(edit.apply(values, batch.memory()))) {
                    return true;
                }
                at += batch.rows();
            }
        }
        return false;
    }

    /**
     * Whether a field id up to the table's last is not in use, which shows that a column may have been dropped. The old
     * schemas cannot tell, as expiry may have removed them.
     */
    private static boolean hasUnusedIds(TableMetadata table) {
        return table.schema().idToName().size() < table.lastColumnId();
    }

    private static boolean hasFormerNames(TableMetadata table) {
        // This avoids the schemas' own lookups, which would build an index for each old schema and keep it in memory.
        return table.schemas().stream()
                .flatMap(schema -> TypeUtil.indexById(schema.asStruct()).values().stream())
                .anyMatch(former -> {
                    Types.NestedField now = table.schema().findField(former.fieldId());
                    return now != null && !now.name().equals(former.name());
                });
    }

    private static int firstLeaf(Types.NestedField field) {
        return field.type().isNestedType()
                        && !field.type().asNestedType().fields().isEmpty()
                ? firstLeaf(field.type().asNestedType().fields().get(0))
                : field.fieldId();
    }
}
