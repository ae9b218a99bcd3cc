package dev.firn.ingest.writer;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.SelectedRows;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** A group's data files. Attempts reuse them for as long as they hold the right batches in the right partitions. */
final class PendingDataFiles {
    /**
     * Parquet has no file without a column, yet records with no typed value are rows of nulls. They go under the highest
     * field id that the spec allows, which no table reaches and readers pass over.
     */
    private static final Schema NO_COLUMNS =
            new Schema(Types.NestedField.optional(2_147_483_447, "_firn_empty", Types.BooleanType.get()));

    private record Content(List<SelectedRows> rows, int specId, String tableLocation) {}

    private record Written(Content content, List<DataFile> files) {}

    private final OpenTable table;
    private final PrewrittenFiles prewritten;
    private final List<StagedChanges> staged;
    private @Nullable Written written;

    /** The rows of staged changes are selected by their keys, and read from {@code staged}. */
    PendingDataFiles(OpenTable table, PrewrittenFiles prewritten, List<StagedChanges> staged) {
        this.staged = staged;
        this.table = table;
        this.prewritten = prewritten;
    }

    /** Files with exactly these rows. */
    List<DataFile> of(List<SelectedRows> rows, TableMetadata metadata) {
        Content content = new Content(rows, metadata.defaultSpecId(), metadata.location());
        if (written != null && written.content().equals(content)) {
            return written.files();
        }
        discard();
        PartitionedBatchWriter writer = newWriter(metadata);
        List<DataFile> files = new ArrayList<>();
        Map<StructVector, SelectedRows> inMemory = new LinkedHashMap<>();
        rows.forEach(some -> inMemory.put(some.batch().root(), some));
        staged.forEach(changes -> changes.readBack(inMemory, part -> files.addAll(writer.writeSelected(part))));
        List<SelectedRows> batches = inMemory.values().stream()
                .map(some -> some.batch().schema().columns().isEmpty()
                        ? SelectedRows.all(nulls(some.batch().rows()))
                        : some)
                .toList();
        files.addAll(writer.writeSelected(batches));
        written = new Written(content, files);
        return written.files();
    }

    /** Deletes the files. Call it only when no swap that names them can still succeed. */
    void discard() {
        prewritten.discard();
        written = null;
    }

    private PartitionedBatchWriter newWriter(TableMetadata metadata) {
        try {
            return new PartitionedBatchWriter(
                    metadata.spec(), metadata.properties(), table.view(metadata).locationProvider(), prewritten.io());
        } catch (IllegalArgumentException e) {
            // Another engine has set a property or a partition transform that Firn cannot follow.
            throw new ValidationException(e, "Cannot write to %s: %s", table.name(), e.getMessage());
        }
    }

    private static ColumnBatch nulls(int rows) {
        ColumnBatch batch = ColumnBatch.empty(NO_COLUMNS, MemoryBudget.unlimited());
        for (int row = 0; row < rows; row++) {
            batch.root().add(row);
        }
        return batch;
    }
}
