package dev.firn.queue.kafka;

import dev.firn.catalog.TableName;
import dev.firn.commit.Positions;
import dev.firn.commit.Tables;
import dev.firn.ingest.Declarations;
import dev.firn.schema.ColumnDeclaration;
import dev.firn.schema.Declaration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.iceberg.TableMetadata;

/** Reads where a table stands in a topic. It does so off the polling thread, as a catalog may hang. */
final class Surveyor {
    private final Tables tables;
    private final Declarations declarations;
    private final boolean metadataColumns;
    private final Executor lookups;

    Surveyor(Tables tables, Declarations declarations, boolean metadataColumns, Executor lookups) {
        this.tables = tables;
        this.declarations = declarations;
        this.metadataColumns = metadataColumns;
        this.lookups = lookups;
    }

    /** Also gives the table the route's metadata columns, if it exists and lacks any. */
    CompletableFuture<Survey> survey(TableName table, CompletableFuture<Cluster.Log> log) {
        return log.thenApplyAsync(found -> survey(table, found), lookups);
    }

    private Survey survey(TableName table, Cluster.Log log) {
        Optional<TableMetadata> metadata = tables.refresh(table);
        if (metadata.isEmpty()) {
            return new Survey(log, List.of(), metadataColumns);
        }
        List<ColumnDeclaration> missing =
                metadataColumns ? MetadataColumns.missingFrom(metadata.get().schema()) : List.of();
        if (!missing.isEmpty()) {
            declarations.declare(table, new Declaration(missing, null, null));
        }
        return new Survey(log, new Positions(metadata.get(), log.source()).list(), false);
    }
}
