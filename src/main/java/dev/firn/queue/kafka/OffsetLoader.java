package dev.firn.queue.kafka;

import dev.firn.commit.TableRegistry;
import dev.firn.dedup.SourceOffsets;
import dev.firn.ingest.TableManager;
import dev.firn.schema.ColumnDefinition;
import dev.firn.schema.TableDefinition;
import dev.firn.table.TableName;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.iceberg.TableMetadata;

/** Reads where a table stands in a topic. It does so off the polling thread, as a catalog may hang. */
final class OffsetLoader {
    private final TableRegistry tables;
    private final TableManager tableManager;
    private final boolean metadataColumns;
    private final Executor lookups;

    OffsetLoader(TableRegistry tables, TableManager tableManager, boolean metadataColumns, Executor lookups) {
        this.tables = tables;
        this.tableManager = tableManager;
        this.metadataColumns = metadataColumns;
        this.lookups = lookups;
    }

    /** Also gives the table the route's metadata columns, if it exists and lacks any. */
    CompletableFuture<OffsetCheck> survey(TableName table, CompletableFuture<TopicAdmin.Log> log) {
        return log.thenApplyAsync(found -> survey(table, found), lookups);
    }

    private OffsetCheck survey(TableName table, TopicAdmin.Log log) {
        Optional<TableMetadata> metadata = tables.refresh(table);
        if (metadata.isEmpty()) {
            return new OffsetCheck(log, List.of(), metadataColumns);
        }
        List<ColumnDefinition> missing = metadataColumns
                ? KafkaMetadataColumns.missingFrom(metadata.get().schema())
                : List.of();
        if (!missing.isEmpty()) {
            tableManager.declare(table, new TableDefinition(missing, null, null));
        }
        return new OffsetCheck(log, new SourceOffsets(metadata.get(), log.source()).list(), false);
    }
}
