package dev.firn.writer;

import dev.firn.commit.CommitSettings;
import dev.firn.commit.ManagedTable;
import dev.firn.concurrent.ThreadPools;
import dev.firn.deadletter.DeadLetterFlusher;
import dev.firn.deadletter.DeadLetterQueue;
import dev.firn.dedup.ReceiptStore;
import dev.firn.memory.MemoryBudget;
import dev.firn.table.TableName;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;

/**
 * Commits batches in groups, with a lane for each table. An idle table commits at once, and no table waits for another.
 */
@Component
public final class WriterService implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(WriterService.class);

    private final ReceiptStore receipts;
    private final DeadLetterQueue deadLetterQueue;
    private final MemoryBudget budget;
    private final MeterRegistry registry;
    private final TableWriter.Shared shared;
    private final ScheduledExecutorService timer =
            Executors.newSingleThreadScheduledExecutor(ThreadPools.daemons("firn-pace-"));
    private final Map<TableName, TableWriter> writers = new ConcurrentHashMap<>();
    private volatile boolean stopping;
    private long stopByNanos;

    public WriterService(
            CommitSettings settings,
            ReceiptStore receipts,
            DeadLetterQueue deadLetterQueue,
            MemoryBudget budget,
            ThreadPools workers,
            MeterRegistry registry) {
        this.receipts = receipts;
        this.deadLetterQueue = deadLetterQueue;
        this.budget = budget;
        this.registry = registry;
        this.shared = new TableWriter.Shared(settings, budget.capacityBytes(), workers.executor(), timer);
    }

    /**
     * Queues a batch. A table's batches are judged in the order in which they were submitted.
     *
     * @throws dev.firn.memory.BudgetFullException if the table's commits hang and it holds half of the budget
     */
    public Ticket submit(ManagedTable table, PendingWrite submission) {
        if (timer.isShutdown()) {
            throw new RejectedExecutionException("Cannot take records, as Firn is stopping: send them again");
        }
        if (!submission.deadLetters().isEmpty()) {
            table.lastSeen().ifPresent(metadata -> deadLetterQueue.requireRoom(table.name(), metadata));
        }
        Ticket ticket =
                writers.computeIfAbsent(table.name(), name -> newWriter(table)).submit(submission);
        // Patience must not keep memory from batches that could use it.
        if (submission.mayLinger() && (stopping || budget.usedBytes() > budget.capacityBytes() / 2)) {
            writers.values().forEach(TableWriter::flush);
        }
        return ticket;
    }

    /** Commits what waits for this table as soon as the pace allows. */
    public void flush(TableName table) {
        TableWriter writer = writers.get(table);
        if (writer != null) {
            writer.flush();
        }
    }

    /** From now on nothing waits for company, so that listeners can finish. */
    @EventListener(ContextClosedEvent.class)
    public synchronized void beginStopping() {
        if (!stopping) {
            stopping = true;
            stopByNanos = System.nanoTime() + shared.settings().timeout().toNanos();
            writers.values().forEach(TableWriter::flush);
        }
    }

    /** Commits what was accepted, until {@code firn.commit.timeout} after stopping began. */
    @Override
    public synchronized void close() {
        beginStopping();
        try {
            for (Map.Entry<TableName, TableWriter> writer : writers.entrySet()) {
                if (!writer.getValue().awaitIdle(stopByNanos)) {
                    LOG.warn("Stopping with batches for {} that were never acknowledged", writer.getKey());
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            timer.shutdownNow();
        }
    }

    private TableWriter newWriter(ManagedTable table) {
        String name = table.name().toString();
        TableWriter writer = new TableWriter(
                name,
                shared,
                tickets -> new CommitGroup(tickets, table, receipts, deadLetterQueue),
                table::concurrentWriters,
                new DeadLetterFlusher(table.name(), deadLetterQueue, shared.workers()));
        Gauge.builder("firn.uncommitted.age", writer, TableWriter::uncommittedSeconds)
                .description("How long the table's oldest uncommitted batch has waited")
                .baseUnit("seconds")
                .tag("table", name)
                .register(registry);
        Gauge.builder("firn.buffer", writer, TableWriter::heldBytes)
                .description("Memory held by the table's batches that are not acknowledged yet")
                .baseUnit("bytes")
                .tag("table", name)
                .register(registry);
        return writer;
    }
}
