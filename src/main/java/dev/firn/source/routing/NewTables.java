package dev.firn.source.routing;

import dev.firn.ingest.declaration.TableDdl;
import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTables;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Checks the new tables of a batch together, so that a batch which names too many creates none of them. */
record NewTables(OpenTables tables, TableDdl ddl, Executor threads) {
    /** Fails unless all of these tables that do not exist may be created. It costs nothing if all are known to exist. */
    CompletableFuture<?> requireCreatable(Collection<TableName> names) {
        List<TableName> unknown =
                names.stream().filter(table -> tables.known(table).isEmpty()).toList();
        return unknown.isEmpty()
                ? CompletableFuture.allOf()
                : CompletableFuture.runAsync(() -> ddl.requireAutoCreatable(unknown), threads);
    }
}
