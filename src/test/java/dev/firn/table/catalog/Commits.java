package dev.firn.table.catalog;

import dev.firn.storage.io.UncommittedFiles;
import dev.firn.testing.MemoryOperations;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Types;

/** The commit loop's steps, one at a time, with data files that are only named. */
final class Commits {
    static final Schema SCHEMA = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get()));

    private Commits() {}

    /** A swap that is ready to apply, once its files are synced. */
    record Prepared(PreparedCommit swap, UncommittedFiles files, TableMetadata next) {}

    static TablePointer create(TestCatalog store, String name, Map<String, String> properties) {
        return store.create(name, SCHEMA, PartitionSpec.unpartitioned(), properties);
    }

    static Prepared prepareAppend(TablePointer handle) {
        TableMetadata base = handle.refresh();
        UncommittedFiles files = handle.newFiles();
        TableOperations operations = new MemoryOperations(base, files.io());
        new BaseTable(operations, "test", report -> {})
                .newFastAppend()
                .appendFile(DataFiles.builder(base.spec())
                        .withPath(base.location() + "/data/" + UUID.randomUUID() + ".parquet")
                        .withFileSizeInBytes(1)
                        .withRecordCount(1)
                        .build())
                .commit();
        return new Prepared(handle.prepare(base, operations.current(), files), files, operations.current());
    }

    static Prepared append(TablePointer handle) {
        Prepared prepared = prepareAppend(handle);
        prepared.files().sync();
        prepared.swap().apply();
        return prepared;
    }

    /** Counts the data files by reading every manifest, as another engine would. */
    static int dataFiles(Table table) throws IOException {
        try (CloseableIterable<FileScanTask> tasks = table.newScan().planFiles()) {
            List<FileScanTask> all = new ArrayList<>();
            tasks.forEach(all::add);
            return all.size();
        }
    }
}
