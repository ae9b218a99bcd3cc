package dev.firn.table.upsert;

import dev.firn.model.table.UpsertKey;
import dev.firn.runtime.memory.MemoryBudget;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;

/** All that a replica caches of one upsert table under one key. One thread at a time may use it. */
final class TableIndex implements AutoCloseable {
    /** A change of any of these changes the entries. */
    record Layout(String tableUuid, UpsertKey key, List<Type> types) {
        static Layout of(TableMetadata table, UpsertKey key) {
            return new Layout(
                    table.uuid(),
                    key,
                    key.keyAndVersionIds().stream()
                            .map(table.schema()::findType)
                            .toList());
        }
    }

    final Layout layout;
    final LiveFiles files;
    final KeyIndex keys;
    final KeyVersions.Logs removedKeys;

    final WatchedKeys.Logs watchedKeys;

    TableIndex(Layout layout, ScratchFile scratch, FileAllowance allowance, MemoryBudget budget) {
        this.layout = layout;
        this.keys = new KeyIndex(scratch, layout.key(), budget);
        this.files = new LiveFiles(scratch, allowance);
        this.removedKeys = new KeyVersions.Logs(scratch);

        this.watchedKeys = new WatchedKeys.Logs(scratch);
    }

    long sizeBytes() {
        return keys.sizeBytes()
                + files.scratchBytes()
                + logs().mapToLong(KeyLog::sizeBytes).sum();
    }

    @Override
    public void close() {
        keys.close();
        files.close();
        logs().forEach(KeyLog::close);
    }

    private Stream<KeyLog> logs() {
        return Stream.of(
                removedKeys.deleted(),
                removedKeys.expired(),
                watchedKeys.unchanged(),
                watchedKeys.versioned(),
                watchedKeys.replaced());
    }
}
