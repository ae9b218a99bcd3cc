package dev.firn.ingest;

import dev.firn.commit.TableRegistry;
import dev.firn.concurrent.KeyedSerialExecutor;
import dev.firn.concurrent.ThreadPools;
import dev.firn.decode.BatchDecoder;
import dev.firn.dedup.ReceiptStore;
import dev.firn.memory.Reservation;
import dev.firn.table.TableName;
import dev.firn.writer.WriterService;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.CompletableFuture;
import org.springframework.stereotype.Component;

/** The one way in for records: it decodes them, evolves or creates their table, and has them committed. */
@Component
public final class IngestService {
    private final IngestOperation.Shared shared;

    public IngestService(
            BatchDecoder decoder,
            TableRegistry tables,
            TableManager tableManager,
            ReceiptStore receipts,
            WriterService writer,
            ThreadPools workers,
            MeterRegistry registry) {
        this.shared = new IngestOperation.Shared(
                decoder,
                tables,
                tableManager,
                receipts,
                writer,
                new KeyedSerialExecutor(workers.executor()),
                new IngestMeters(registry));
    }

    /**
     * Stores a delivery whole or not at all. This usually decodes on the calling thread, and never waits for I/O.
     *
     * <p>Nothing was stored if the result fails with {@link BatchRejectedException}, {@code BudgetFullException}, {@code
     * TooLargeException}, {@code TableName.InvalidException} or {@code NoSuchTableException}. After any other failure
     * the delivery may be stored. Cancelling the result, or timing it out, takes back a delivery whose commit has not
     * begun.
     *
     * @param memory holds the messages' bytes, and is closed here when they are no longer needed
     */
    public CompletableFuture<IngestResult> submit(SourceBatch source, Reservation memory) {
        return new IngestOperation(shared, source, memory).start();
    }

    /** Commits the queue deliveries that wait for this table without waiting for more. */
    public void flush(TableName table) {
        shared.writer().flush(table);
    }
}
