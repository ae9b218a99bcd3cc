package dev.firn.table.scan;

import dev.firn.model.vector.FieldAccessor;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.reader.InvalidParquetException;
import dev.firn.storage.parquet.reader.ParquetFooter;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.MetricsModes;
import org.apache.iceberg.MetricsUtil;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.types.Type;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.format.ColumnMetaData;
import org.apache.parquet.format.RowGroup;
import org.jspecify.annotations.Nullable;

/**
 * Finds data files whose bounds on a UUID column make readers skip rows that match a filter. Iceberg's Java library
 * orders UUIDs as signed numbers, while Parquet and other readers order them as unsigned bytes. So if the two bounds
 * differ in their first bit, they mislead one kind of reader. Firn writes no such bounds, but its compaction once did,
 * and other engines do.
 */
public final class UuidBounds {
    private final Schema schema;
    private final FileIO io;
    private final MemoryBudget budget;
    private final List<Integer> fieldIds;
    private final Set<Integer> withoutBounds;

    public UuidBounds(TableMetadata table, FileIO io, MemoryBudget budget) {
        this.schema = table.schema();
        MetricsConfig metrics = MetricsConfig.from(table.properties(), schema, null);
        this.io = io;
        this.budget = budget;
        this.fieldIds = schema.idToName().keySet().stream()
                .filter(id -> schema.findType(id).typeId() == Type.TypeID.UUID && FieldAccessor.of(schema, id) != null)
                .toList();
        this.withoutBounds = fieldIds.stream()
                .filter(id -> List.of(MetricsModes.None.get(), MetricsModes.Counts.get())
                        .contains(MetricsUtil.metricsMode(schema, metrics, id)))
                .collect(Collectors.toSet());
    }

    /** The columns whose statistics {@link #mislead} needs in a file's entry. */
    public List<String> columns() {
        return fieldIds.stream().map(schema::findColumnName).toList();
    }

    /** Reads the file's footer only if its entry cannot tell. */
    public boolean mislead(DataFile file) {
        Map<Integer, ByteBuffer> lower = Objects.requireNonNullElse(file.lowerBounds(), Map.of());
        Map<Integer, ByteBuffer> upper = Objects.requireNonNullElse(file.upperBounds(), Map.of());
        boolean undecided = false;
        for (int id : fieldIds) {
            if (differInSign(lower.get(id), upper.get(id))) {
                return true;
            }
            // The bounds of several row groups are merged in the signed order, which can hide those of one.
            undecided |= lower.containsKey(id)
                    ? file.splitOffsets() == null || file.splitOffsets().size() > 1
                    : withoutBounds.contains(id);
        }
        return undecided && file.format() == FileFormat.PARQUET && footerMisleads(file);
    }

    private boolean footerMisleads(DataFile file) {
        try (Reservation memory = budget.reserve()) {
            ParquetFooter footer = ParquetFooter.read(io.newInputFile(file.location(), file.fileSizeInBytes()), memory);
            List<ColumnDescriptor> columns = footer.schema().getColumns();
            for (RowGroup group : footer.rowGroups()) {
                for (int column = 0; column < columns.size(); column++) {
                    org.apache.parquet.schema.Type.ID id =
                            columns.get(column).getPrimitiveType().getId();
                    ColumnMetaData chunk = group.getColumns().get(column).getMeta_data();
                    if (id != null
                            && fieldIds.contains(id.intValue())
                            && chunk.isSetStatistics()
                            && differInSign(chunk.getStatistics().min_value, chunk.getStatistics().max_value)) {
                        return true;
                    }
                }
            }
            return false;
        } catch (InvalidParquetException | NotFoundException e) {
            // Verify reports the damage itself, and compaction could not rewrite the file.
            return false;
        }
    }

    private static boolean differInSign(@Nullable ByteBuffer lower, @Nullable ByteBuffer upper) {
        return lower != null
                && upper != null
                && lower.hasRemaining()
                && upper.hasRemaining()
                && (lower.get(lower.position()) ^ upper.get(upper.position())) < 0;
    }
}
