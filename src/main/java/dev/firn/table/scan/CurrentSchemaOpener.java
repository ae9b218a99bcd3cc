package dev.firn.table.scan;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.rescued.RescuedPointers;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.conversion.ConvertedColumns;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Opens data files so that their rows are as the table's present schema means them, whichever they were written with:
 * converted columns have their new types, and rescued values the new names of their columns.
 */
final class CurrentSchemaOpener {
    // Converting a batch as it is read needs room for its old values, its new values and a copy of the new ones.
    private static final int PARTS_OF_ROOM = 3;

    private final Table table;
    private final TableMetadata metadata;
    private final Schema schema;
    private final MemoryBudget budget;
    private final FileOpener opener;
    private final Map<Integer, List<Integer>> otherIds;
    private final @Nullable Integer rescuedId;

    CurrentSchemaOpener(Table table, Schema schema, MemoryBudget budget) {
        this.table = table;
        this.metadata = ((HasTableOperations) table).operations().current();
        this.schema = schema;
        this.budget = budget;
        this.opener = new FileOpener(table, schema, budget);
        this.otherIds = ConvertedColumns.otherIds(metadata);
        this.rescuedId = RescuedColumn.of(metadata.schema())
                .map(Types.NestedField::fieldId)
                .orElse(null);
    }

    /** The constants are the values, by field id, of top-level fields that the file may lack. */
    RowSource open(DataFile file, Map<Integer, ?> constants) {
        RowSource rows = opener.open(file, constants);
        if (!reads(rescuedId) && otherIds.keySet().stream().noneMatch(this::reads)) {
            return rows;
        }
        SchemaChanges changes;
        try {
            changes = new SchemaChanges(metadata, otherIds, rows.storedSchema());
        } catch (RuntimeException e) {
            rows.close();
            throw e;
        }
        if (changes.unconverted().keySet().stream().noneMatch(this::reads)) {
            return followingNames(rows, schema, changes);
        }
        rows.close();
        LateConversion conversion = new LateConversion(table.name(), metadata, schema, rescuedId, changes);
        Schema wide = conversion.wideSchema();
        RowSource stored = followingNames(new FileOpener(table, wide, budget).open(file, constants), wide, changes);
        return new Edited(stored, batch -> {
            ReservedBatch converted = conversion.apply(file.location(), batch, budget);
            batch.close();
            return converted;
        });
    }

    private boolean reads(@Nullable Integer fieldId) {
        return fieldId != null && schema.findField(fieldId) != null;
    }

    private RowSource followingNames(RowSource rows, Schema readAs, SchemaChanges changes) {
        Types.NestedField rescued = readAs.asStruct().field(RescuedColumn.NAME);
        RescuedPointers.Kept names = changes.renamesAndDrops().orElse(null);
        if (rescuedId == null || rescued == null || names == null) {
            return rows;
        }
        int position = readAs.columns().indexOf(rescued);
        return new Edited(rows, batch -> {
            StructVector root = batch.batch().root();
            if (root.filled(position) instanceof BytesVector values) {
                root.replace(position, RescuedPointers.follow(values, names, batch.memory()));
            }
            return batch;
        });
    }

    /** Rows that pass through a function. Unless it fails, the function becomes the owner of the batch that it gets. */
    private record Edited(RowSource rows, UnaryOperator<ReservedBatch> edit) implements RowSource {
        @Override
        public ReservedBatch read(long from, long to, long maxBytes) {
            ReservedBatch stored = rows.read(from, to, maxBytes / PARTS_OF_ROOM);
            try {
                return edit.apply(stored);
            } catch (RuntimeException e) {
                stored.close();
                if (e instanceof TooLargeException && stored.rows() > 1) {
                    return read(from, from + stored.rows() / 2, maxBytes);
                }
                throw e;
            }
        }

        @Override
        public StoredSchema storedSchema() {
            return rows.storedSchema();
        }

        @Override
        public void close() {
            rows.close();
        }
    }
}
