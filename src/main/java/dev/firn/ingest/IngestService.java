package dev.firn.ingest;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.declaration.ColumnWidener;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.ingest.mirror.SourceMigrations;
import dev.firn.ingest.writer.WriterService;
import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.concurrent.KeyedSerialExecutor;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.ReceiptStore;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.springframework.stereotype.Component;

/** The one way in for records: it decodes them, evolves or creates their table, and has them committed. */
@Component
public final class IngestService {
    public final BatchDecoder decoder;
    public final OpenTables tables;
    public final TableDdl ddl;
    final SourceMigrations migrations;
    final ReceiptStore receipts;
    public final WriterService writer;
    final KeyedSerialExecutor<TableName> slowPath;
    final LatestBatches latest = new LatestBatches();
    final IngestMeters meters;
    final Ticker ticker;
    final Optional<ColumnWidener> widener;

    public IngestService(
            BatchDecoder decoder,
            OpenTables tables,
            TableDdl ddl,
            SourceMigrations migrations,
            ReceiptStore receipts,
            WriterService writer,
            MeterRegistry registry,
            Ticker ticker,
            Optional<ColumnWidener> widener) {
        this.decoder = decoder;
        this.tables = tables;
        this.ddl = ddl;
        this.migrations = migrations;
        this.receipts = receipts;
        this.writer = writer;
        this.slowPath = new KeyedSerialExecutor<>(writer.executor());
        this.meters = new IngestMeters(registry);
        this.ticker = ticker;
        this.widener = widener;
        tables.onEvict(writer::evict);
        tables.onEvict(receipts::evict);
        tables.onEvict(meters::evict);
    }

    /**
     * Stores a batch whole or not at all. This usually decodes on the calling thread, and never waits for I/O.
     *
     * <p>Nothing was stored if the result fails with {@link BatchRejectedException}, {@code BudgetFullException}, {@code
     * TooLargeException}, {@code TableName.InvalidException} or {@code NoSuchTableException}. After any other failure
     * the batch may be stored. Cancelling the result, or timing it out, withdraws a batch whose commit has not begun.
     *
     * <p>The caller must not read the messages of a Kafka batch afterwards, as they may be let go once they are rows.
     *
     * @param memory holds the messages' bytes, and is closed here when they are no longer needed
     */
    public CompletableFuture<IngestResult> submit(SourceBatch source, Reservation memory) {
        return new IngestOperation(this, source, memory).start();
    }

    /** Whether the table was paused when it was last read. */
    public boolean isPaused(TableName table) {
        return tables.statuses().isPaused(table);
    }

    /** Whether batches wait for the catalog, as for a new column. One with offsets would wait behind them, undecoded. */
    public boolean isChanging(TableName table) {
        return slowPath.isBusy(table);
    }

    /** Reads the table again, on another thread. */
    public CompletableFuture<?> refresh(TableName table) {
        return CompletableFuture.runAsync(() -> tables.refresh(table), writer.executor());
    }

    /** Commits this table's waiting batches without lingering. */
    public void flush(TableName table) {
        writer.flush(table);
    }

    /** False if the table took plain appends when it was last seen, so that the order of its batches does not matter. */
    public boolean mayUpsert(TableName table) {
        return tables.known(table)
                .flatMap(OpenTable::lastSeen)
                .map(seen -> UpsertKey.isUpsertMode(seen.properties()))
                .orElse(true);
    }
}
