package dev.firn.ingest.writer;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.journal.Forwards;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.upsert.UpsertService;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToDoubleFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.stereotype.Component;

/**
 * Commits batches in groups, with a {@link TableWriter} for each table. An idle table commits at once, and no table waits
 * for another.
 */
@Component
public final class WriterService implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(WriterService.class);

    final CommitSettings settings;
    final ReceiptStore receipts;
    final DeadLetterQueue deadLetterQueue;
    final UpsertService upserts;
    final AcknowledgedBatches acknowledged;
    final TableHolders holders;
    final Forwards forwards;
    final MemoryBudget budget;
    final Ticker ticker;
    final ScheduledExecutorService timer = ThreadPools.writerTimer();
    /** What the staged writes of all tables still hold in memory. */
    final AtomicLong stagedBytes = new AtomicLong();

    private final Executor executor;
    private final MeterRegistry registry;
    private final Map<TableName, TableWriter> writers = new ConcurrentHashMap<>();
    private volatile boolean stopping;
    private long stopByNanos;

    @Autowired
    public WriterService(
            CommitSettings settings,
            ReceiptStore receipts,
            DeadLetterQueue deadLetterQueue,
            UpsertService upserts,
            AcknowledgedBatches acknowledged,
            TableHolders holders,
            Forwards forwards,
            MemoryBudget budget,
            MeterRegistry registry,
            Ticker ticker) {
        this(
                settings,
                receipts,
                deadLetterQueue,
                upserts,
                acknowledged,
                holders,
                forwards,
                budget,
                registry,
                ticker,
                ThreadPools.writer());
    }

    /** With an executor of their own, tests run the tasks in an order that repeats. */
    public WriterService(
            CommitSettings settings,
            ReceiptStore receipts,
            DeadLetterQueue deadLetterQueue,
            UpsertService upserts,
            AcknowledgedBatches acknowledged,
            TableHolders holders,
            Forwards forwards,
            MemoryBudget budget,
            MeterRegistry registry,
            Ticker ticker,
            Executor executor) {
        this.settings = settings;
        this.receipts = receipts;
        this.deadLetterQueue = deadLetterQueue;
        this.upserts = upserts;
        this.acknowledged = acknowledged;
        this.holders = holders;
        this.forwards = forwards;
        this.budget = budget;
        this.registry = registry;
        this.ticker = ticker;
        this.executor = executor;
    }

    /** The threads of the write path, for work that waits for the catalog or the warehouse. */
    public Executor executor() {
        return executor;
    }

    /**
     * Queues a batch. A table's batches are validated in the order in which they were submitted.
     *
     * @throws dev.firn.runtime.memory.BudgetFullException if the table's commits hang and it holds half of the budget
     */
    public void submit(OpenTable table, PendingWrite write) {
        requireAdmitted(table, write);
        writerOf(table).submit(write);
        limitLingering(write);
    }

    /** As {@link #submit}, if the table's budget of commits allows one for this batch. Otherwise it returns false. */
    public boolean submitIfQuiet(OpenTable table, PendingWrite write) {
        requireAdmitted(table, write);
        boolean isQuiet = writerOf(table).submitIfQuiet(write);
        limitLingering(write);
        return isQuiet;
    }

    /** Whether the table has spent its budget of commits, so that queue records wait a whole interval. */
    public boolean isBusy(TableName table) {
        TableWriter writer = writers.get(table);
        return writer != null && writer.isBusy();
    }

    /** Returns once the table has all batches that any replica has acknowledged from the journal. */
    public void commitAcknowledged(OpenTable table) {
        writerOf(table).commitAcknowledged();
    }

    /** Takes a batch out of the queue and cancels its result, unless its commit has begun. */
    public void withdraw(TableName table, PendingWrite write) {
        TableWriter writer = writers.get(table);
        if (writer != null && writer.withdraw(write)) {
            write.result().cancel(false);
        }
    }

    /** Commits this table's waiting batches without lingering. */
    public void flush(TableName table) {
        TableWriter writer = writers.get(table);
        if (writer != null) {
            writer.flush();
        }
    }

    /**
     * Reads the table, and ends the lingering of its batches if it is paused or has changed under them. Their source then
     * follows the change, and their staged files go, without waiting for a whole interval. This call does not wait.
     */
    public void recheck(TableName table) {
        TableWriter writer = writers.get(table);
        if (writer != null) {
            writer.recheck();
        }
    }

    /**
     * Frees the memory of this table's waiting batches. A busy table stages them if it can, and any other commits them.
     *
     * @return true once every batch that the table has now is staged. False means that a commit frees some of them, or that
     *     there are none. It never fails
     */
    public CompletableFuture<Boolean> freeMemory(TableName table) {
        TableWriter writer = writers.get(table);
        return writer == null ? CompletableFuture.completedFuture(false) : writer.freeMemory();
    }

    /** From now on this replica also commits the groups that other replicas forward to it. */
    public void servePeers(OpenTables tables) {
        forwards.serve(new ForwardReceiver(this, tables));
    }

    /** Takes no more groups of other replicas, and waits until those that it has are answered. */
    public void stopServingPeers(Duration timeout) {
        forwards.stopServing(timeout);
    }

    /** Frees the key indexes of the tables that other replicas hold. */
    public void dropUnneededKeyIndexes() {
        upserts.dropIndexes(table -> {
            TableWriter writer = writers.get(table);
            return holders.isHeldElsewhere(table) && (writer == null || !writer.needsKeyIndex());
        });
    }

    /** Forgets the writer of a table that was dropped. Its batches still get their results. */
    public void evict(TableName table) {
        TableWriter writer = writers.remove(table);
        if (writer != null) {
            writer.flush();
        }
    }

    /** From now on no batch lingers, so that listeners can finish. */
    @EventListener(ContextClosedEvent.class)
    public synchronized void beginStopping() {
        if (!stopping) {
            stopping = true;
            stopByNanos = ticker.nanos() + settings.timeout().toNanos();
            writers.values().forEach(TableWriter::flush);
        }
    }

    /**
     * Commits what was submitted, until {@code firn.commit.timeout} after stopping began. Then it interrupts the commits
     * whose outcome is still unknown.
     */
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
            if (executor instanceof ExecutorService pool) {
                pool.shutdownNow();
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits here for the memory that the tables free.
    private void limitLingering(PendingWrite added) {
        if (added.mayLinger && stopping) {
            writers.values().forEach(TableWriter::flush);
        } else if (added.mayLinger && budget.usedBytes() > OfBudget.LINGERING.of(budget)) {
            writers.values().forEach(TableWriter::freeMemory);
        }
    }

    /** Throws unless the table may take the write now, be it by a commit or by the journal. */
    public void requireAdmitted(OpenTable table, PendingWrite write) {
        if (timer.isShutdown()) {
            throw new RejectedExecutionException("Cannot take records, as Firn is stopping: send them again");
        }
        if (!write.deadLetters.isEmpty()) {
            table.lastSeen().ifPresent(metadata -> deadLetterQueue.requireRoom(table.name(), metadata));
        }
    }

    TableWriter writerOf(OpenTable table) {
        TableWriter writer = writers.computeIfAbsent(table.name(), name -> newWriter(table));
        if (writer.writesTo(table)) {
            return writer;
        }
        // A batch that was submitted during an eviction has made a writer for the table as it was.
        writers.remove(table.name(), writer);
        writer.flush();
        return writerOf(table);
    }

    private TableWriter newWriter(OpenTable table) {
        gauge("firn.uncommitted.age", table.name(), TableWriter::uncommittedSeconds)
                .description("How long the table's oldest uncommitted batch has waited")
                .baseUnit("seconds")
                .register(registry);
        gauge("firn.buffer", table.name(), TableWriter::heldBytes)
                .description("Memory held by the table's batches that are not acknowledged yet")
                .baseUnit("bytes")
                .register(registry);
        return new TableWriter(this, table);
    }

    private Gauge.Builder<?> gauge(String name, TableName table, ToDoubleFunction<TableWriter> value) {
        return Gauge.builder(name, writers, all -> {
                    TableWriter writer = all.get(table);
                    return writer == null ? 0 : value.applyAsDouble(writer);
                })
                .tag("table", table.toString());
    }
}
