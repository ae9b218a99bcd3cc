package dev.firn.source.routing;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.ingest.writer.WriterService;
import dev.firn.model.table.TableName;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.springframework.stereotype.Component;

/** Makes a {@link Router} for each kind of source. The rows of its parts are charged to the budget that it is given. */
@Component
public final class Routers {
    private final IngestService ingest;
    private final OpenTables tables;
    private final BatchDecoder decoder;
    private final Executor threads;
    private final NewTables newTables;
    private final BaseTables bases;

    public Routers(IngestService ingest, OpenTables tables, TableDdl ddl, BatchDecoder decoder, WriterService writer) {
        this.ingest = ingest;
        this.tables = tables;
        this.decoder = decoder;
        this.bases = new BaseTables(tables, ddl);
        this.threads = writer.executor();
        this.newTables = new NewTables(tables, ddl, threads);
    }

    /** For a request, which keeps no position in any table. */
    public Router forRequest(RoutingRule rule, MemoryBudget budget) {
        return forQueue(rule, budget, table -> List.of());
    }

    /**
     * For a source that itself remembers what is stored, and so needs no position in the base.
     *
     * @param progressOf gives each part its progress, in place of the batch's own. It is called on any thread
     */
    public Router forQueue(
            RoutingRule rule, MemoryBudget budget, Function<TableName, List<? extends Progress>> progressOf) {
        return new Router(rule, new SideBySide(ingest, newTables, threads, progressOf), bases, ingest, decoder, budget);
    }

    /** For a log that is read from the base's position. After a failure, its reader seeks there and takes a new router. */
    public Router forLog(RoutingRule rule, MemoryBudget budget, RoutedLog log) {
        return new Router(rule, new BaseLast(log, ingest, newTables, threads), bases, ingest, decoder, budget);
    }

    /**
     * For a log whose positions are offsets in partitions.
     *
     * @param fedTables the tables beside the base that hold records of the log. The router adds to it from several threads
     */
    public Router forOffsets(
            FieldRule rule, MemoryBudget budget, TableName base, SourceId source, Set<TableName> fedTables) {
        return forLog(rule, budget, new RoutedOffsets(tables, base, source, rule, fedTables));
    }
}
