package dev.firn.source.postgres;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.source.driver.SourceLimits;
import dev.firn.table.catalog.CatalogNotes;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import java.time.Duration;
import java.util.concurrent.Executor;

/**
 * What all parts of one route share.
 *
 * @param gatheredBytes the route's share of {@link OfBudget#TRANSACTIONS}
 */
record PostgresContext(
        PostgresRoute route,
        OpenTables tables,
        TableDdl ddl,
        IngestService ingest,
        DeadLetterQueue deadLetters,
        CatalogNotes notes,
        SourceLimits limits,
        Executor lookups,
        Duration checkInterval,
        long gatheredBytes) {

    Ticker ticker() {
        return limits.ticker();
    }

    /** The largest row that a route takes, as text. */
    int maxRowBytes() {
        return (int) Math.min(1 << 29, OfBudget.TRANSACTIONS.of(limits.budget()));
    }
}
