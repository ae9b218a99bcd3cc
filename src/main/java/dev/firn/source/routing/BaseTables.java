package dev.firn.source.routing;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import java.time.Duration;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/**
 * Knows the base tables of routers, whose transforms come before the routing. A base may get no batch, so no commit would tell
 * this replica that another has changed it. It is therefore read again every few seconds. Thread-safe.
 */
final class BaseTables {
    private static final Duration MAX_AGE = Duration.ofSeconds(5);
    private static final int MAX_NAMES = 10_000;

    private final OpenTables tables;
    private final TableDdl ddl;
    private final Cache<TableName, Boolean> readLately = Caffeine.newBuilder()
            .expireAfterWrite(MAX_AGE)
            .maximumSize(MAX_NAMES)
            .executor(Runnable::run)
            .build();

    BaseTables(OpenTables tables, TableDdl ddl) {
        this.tables = tables;
        this.ddl = ddl;
    }

    /** The table, or the one that records would create. */
    TargetTable get(TableName name) {
        Optional<TableMetadata> table;
        if (readLately.getIfPresent(name) == null) {
            table = tables.refresh(name);
            readLately.put(name, true);
        } else {
            table = tables.known(name).flatMap(OpenTable::lastSeen);
        }
        return table.map(seen -> TargetTable.of(name.toString(), seen)).orElseGet(() -> ddl.newTarget(name));
    }
}
