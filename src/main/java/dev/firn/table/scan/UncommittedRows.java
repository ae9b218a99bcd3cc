package dev.firn.table.scan;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * Brings rows that are not in a table yet to the schema that it has now, by the rules for reading its older data files.
 * Required fields are treated as optional ones, so the caller must check them.
 */
public final class UncommittedRows {
    private final Table table;
    private final Schema wanted;
    private final MemoryBudget budget;

    public UncommittedRows(Table table, MemoryBudget budget) {
        this.table = table;
        this.wanted = optional(table.schema());
        this.budget = budget;
    }

    /** Adds rows of an earlier schema to a batch of the present one. They pass through files, which {@code scratch} gets. */
    public void addTo(ColumnBatch target, ColumnBatch earlier, FileIO scratch) {
        if (earlier.schema().columns().isEmpty() || wanted.columns().isEmpty()) {
            IntStream.range(0, earlier.rows()).forEach(row -> target.root().add(target.rows()));
            return;
        }
        new PartitionedBatchWriter(PartitionSpec.unpartitioned(), Map.of(), table.locationProvider(), scratch)
                .write(List.of(new ColumnBatch(optional(earlier.schema()), earlier.root())))
                .forEach(file -> addTo(target, file));
    }

    /**
     * Adds the rows of a data file to a batch of the present schema.
     *
     * @throws NoPlaceForValueException if a converted column cannot hold a value, and the table has no column to rescue it
     */
    public void addTo(ColumnBatch target, DataFile file) {
        try (RowSource rows = new CurrentSchemaOpener(table, wanted, budget).open(file, Map.of())) {
            long at = 0;
            while (at < file.recordCount()) {
                try (ReservedBatch read = rows.read(at, file.recordCount(), OfBudget.UPSERT_STEP.of(budget))) {
                    target.addRows(read.batch(), 0, read.rows());
                    at += read.rows();
                }
            }
        }
    }

    private static Schema optional(Schema schema) {
        return new Schema(optional(schema.asStruct()).fields());
    }

    private static Types.StructType optional(Types.StructType struct) {
        return Types.StructType.of(struct.fields().stream()
                .map(field -> Types.NestedField.from(field)
                        .asOptional()
                        .ofType(optional(field.type()))
                        .build())
                .toList());
    }

    private static Type optional(Type type) {
        if (type instanceof Types.ListType list) {
            return Types.ListType.ofOptional(list.elementId(), optional(list.elementType()));
        } else if (type instanceof Types.MapType map) {
            return Types.MapType.ofOptional(map.keyId(), map.valueId(), map.keyType(), optional(map.valueType()));
        }
        return type.isStructType() ? optional(type.asStructType()) : type;
    }
}
