package dev.firn.source.postgres;

import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.postgresql.replication.LogSequenceNumber;

/**
 * Runs a route's copies. Those that wait at one time share a snapshot, which comes from a temporary slot and so has an exact
 * place in the log: a copy has all transactions that have committed before that place, and the stream has all others.
 */
final class Copier implements AutoCloseable {
    private static final int MAX_THREADS = 4;
    // Each takes one of the server's slots, of which it has ten by default.
    private static final int MAX_SNAPSHOTS = 2;

    /** A snapshot that other connections can take while its own stays open. */
    record Exported(String name, long lsn) {}

    /** Each table's first range comes before any table's second, so a small table need not wait for a large one. */
    private record Job(int rank, long number, Runnable work) implements Runnable, Comparable<Job> {
        @Override
        public void run() {
            work.run();
        }

        @Override
        public int compareTo(Job other) {
            return rank != other.rank ? Integer.compare(rank, other.rank) : Long.compare(number, other.number);
        }
    }

    final PostgresContext context;
    final String publication;
    final String epoch;

    private final String slotPrefix;
    private final int threads = Math.min(MAX_THREADS, Runtime.getRuntime().availableProcessors());
    private final ExecutorService pool = ThreadPools.postgresCopies(threads);
    private final AtomicLong jobs = new AtomicLong();
    private final Set<SourceConnection> exporters = ConcurrentHashMap.newKeySet();
    private final Set<TableCopy> unfinished = ConcurrentHashMap.newKeySet();
    // Only the route's thread uses these.
    private final List<TableCopy> waiting = new ArrayList<>();
    private CompletableFuture<?> exporting = CompletableFuture.completedFuture(true);

    Copier(PostgresContext context, String slot, String publication, String epoch) {
        this.slotPrefix = ReplicationSlot.copyPrefix(slot);
        this.context = context;
        this.publication = publication;
        this.epoch = epoch;
    }

    /** Queues a copy, whose snapshot is taken after this call. */
    TableCopy copy(FedSource fed, String generation, @Nullable TableCopy before) {
        TableCopy copy = new TableCopy(
                this, fed, generation, before == null ? context.ticker().nanos() : before.restNanos());
        unfinished.removeIf(each -> each.ended().isDone());
        unfinished.add(copy);
        waiting.add(copy);
        return copy;
    }

    /** Starts the copies that are due, if the server has room for another snapshot. It does not wait. */
    void step() {
        if (waiting.isEmpty() || !exporting.isDone() || exporters.size() >= MAX_SNAPSHOTS) {
            return;
        }
        List<TableCopy> due = waiting.stream().filter(TableCopy::isDue).toList();
        if (waiting.removeAll(due)) {
            exporting = CompletableFuture.runAsync(() -> start(due), context.lookups());
        }
    }

    /** The size of the text that one thread gathers for a file. */
    int batchBytes() {
        return (int) Math.min(32 << 20, OfBudget.COPIED_ROWS.of(context.limits().budget()) / threads);
    }

    void execute(int rank, Runnable work) {
        pool.execute(new Job(rank, jobs.incrementAndGet(), work));
    }

    /** Ends all copies. Their threads still delete their files. */
    @Override
    public void close() {
        unfinished.forEach(TableCopy::cancel);
        exporters.forEach(SourceConnection::cancel);
        pool.shutdown();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Each copy reports its own end.
    private void start(List<TableCopy> copies) {
        try {
            SourceConnection exporter = SourceConnection.forReplication(context.route());
            exporters.add(exporter);
            CompletableFuture.allOf(copies.stream().map(TableCopy::ended).toArray(CompletableFuture[]::new))
                    .whenComplete((done, failure) -> {
                        exporter.close();
                        exporters.remove(exporter);
                    });
            // Any further command would end the snapshot, so this session must be allowed to stay silent.
            exporter.execute("SET idle_in_transaction_session_timeout = 0");
            // This waits for the transactions that are writing now.
            Exported snapshot = exporter.patient()
                    .one(
                            "CREATE_REPLICATION_SLOT %s TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT"
                                    .formatted(slotPrefix + MirrorState.newToken()),
                            row -> new Exported(
                                    row.getString("snapshot_name"),
                                    LogSequenceNumber.valueOf(row.getString("consistent_point"))
                                            .asLong()));
            copies.forEach(copy -> copy.start(snapshot));
        } catch (SQLException | RuntimeException e) {
            copies.forEach(copy -> copy.neverStarts(e));
        }
    }
}
