package dev.firn.ingest;

import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.declaration.ColumnWidener;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.ingest.journal.Journal;
import dev.firn.ingest.mirror.SourceMigrations;
import dev.firn.ingest.writer.WriterService;
import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.ReceiptStore;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** The one way in for records: it decodes them, evolves or creates their table, and has them committed. */
@Component
public final class IngestService {
    final BatchDecoder decoder;
    final OpenTables tables;
    final TableDdl ddl;
    final SourceMigrations migrations;
    final ReceiptStore receipts;
    final WriterService writer;
    final StepPlanner planner;
    final TableChanges changes;
    final Journal journal;
    final IngestMeters meters;
    final Ticker ticker;
    // Only tables with places that have not ended are here, so names that are no table's take no memory.
    private final Map<TableName, Active> pipelines = new ConcurrentHashMap<>();

    private record Active(TablePipeline pipeline, int places) {}

    public IngestService(
            BatchDecoder decoder,
            OpenTables tables,
            TableDdl ddl,
            SourceMigrations migrations,
            ReceiptStore receipts,
            WriterService writer,
            Journal journal,
            MeterRegistry registry,
            Ticker ticker,
            Optional<ColumnWidener> widener) {
        this.decoder = decoder;
        this.tables = tables;
        this.ddl = ddl;
        this.migrations = migrations;
        this.receipts = receipts;
        this.writer = writer;
        this.journal = journal;
        this.planner = new StepPlanner(ddl, widener);
        this.changes = new TableChanges(ddl, widener, journal);
        this.meters = new IngestMeters(registry);
        this.ticker = ticker;

        tables.onEvict(writer::evict);
        tables.onEvict(receipts::evict);
        tables.onEvict(meters::evict);
    }

    /** Stores a batch that follows no other, as {@link Place#submit} does. */
    public CompletableFuture<Outcome> submit(SourceBatch source, Reservation memory) {
        return takePlace(source.table(), null).submit(source, memory);
    }

    /**
     * Takes a place for a batch of this table.
     *
     * @param after the place of the batch that must be stored first, in the same table. To send a batch again after a
     *     failure, follow the place that it followed before
     */
    public Place takePlace(TableName table, @Nullable Place after) {
        Active active = pipelines.compute(
                table,
                (name, known) -> known == null
                        ? new Active(new TablePipeline(this, name), 1)
                        : new Active(known.pipeline(), known.places() + 1));
        return new Place(active.pipeline(), after);
    }

    void placeEnded(TableName table) {
        pipelines.computeIfPresent(
                table, (name, known) -> known.places() == 1 ? null : new Active(known.pipeline(), known.places() - 1));
    }

    /** Whether the table was paused when it was last read. */
    public boolean isPaused(TableName table) {
        return tables.statuses().isPaused(table);
    }

    /** Reads the table again, on another thread. */
    public CompletableFuture<?> refresh(TableName table) {
        return CompletableFuture.runAsync(() -> tables.refresh(table), writer.executor());
    }

    /** Commits this table's waiting batches without lingering. */
    public void flush(TableName table) {
        writer.flush(table);
    }

    /** As {@link WriterService#recheck}. */
    public void recheck(TableName table) {
        writer.recheck(table);
    }

    /** As {@link WriterService#freeMemory}. */
    public CompletableFuture<Boolean> freeMemory(TableName table) {
        return writer.freeMemory(table);
    }

    /** As {@link Journal#takesBatches}. */
    public boolean usesJournal(TableName table) {
        return journal.takesBatches(table);
    }

    /** False if the table took plain appends when it was last seen, so that the order of its batches does not matter. */
    public boolean mayUpsert(TableName table) {
        return tables.known(table)
                .flatMap(OpenTable::lastSeen)
                .map(seen -> UpsertKey.isUpsertMode(seen.properties()))
                .orElse(true);
    }
}
