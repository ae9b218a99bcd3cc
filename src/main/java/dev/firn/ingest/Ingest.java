package dev.firn.ingest;

import dev.firn.batch.Reservation;
import dev.firn.catalog.TableName;
import dev.firn.commit.Receipts;
import dev.firn.commit.Tables;
import dev.firn.decode.Decoder;
import dev.firn.writer.Workers;
import dev.firn.writer.WriterService;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.CompletableFuture;
import org.springframework.stereotype.Component;

/** The one way in for records: it decodes them, evolves or creates their table, and has them committed. */
@Component
public final class Ingest {
    private final Passage.Shared shared;

    public Ingest(
            Decoder decoder,
            Tables tables,
            Declarations declarations,
            Receipts receipts,
            WriterService writer,
            Workers workers,
            MeterRegistry registry) {
        this.shared = new Passage.Shared(
                decoder,
                tables,
                declarations,
                receipts,
                writer,
                new SerialQueues(workers.executor()),
                new IngestMeters(registry));
    }

    /**
     * Stores a delivery whole or not at all. This usually decodes on the calling thread, and never waits for I/O.
     *
     * <p>Nothing was stored if the result fails with {@link RefusedException}, {@code BudgetFullException}, {@code
     * TooLargeException}, {@code TableName.InvalidException} or {@code NoSuchTableException}. After any other failure
     * the delivery may be stored. Cancelling the result, or timing it out, takes back a delivery whose commit has not
     * begun.
     *
     * @param memory holds the messages' bytes, and is closed here when they are no longer needed
     */
    public CompletableFuture<Result> submit(Delivery delivery, Reservation memory) {
        return new Passage(shared, delivery, memory).start();
    }

    /** Commits the queue deliveries that wait for this table without waiting for more. */
    public void hurry(TableName table) {
        shared.writer().hurry(table);
    }
}
