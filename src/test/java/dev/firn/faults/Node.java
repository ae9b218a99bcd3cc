package dev.firn.faults;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.journal.Forwards;
import dev.firn.table.journal.JournalStore;
import dev.firn.table.journal.SoleHolder;
import dev.firn.table.journal.SqlForwards;
import dev.firn.table.journal.TableHolders;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.SkewedTicker;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.springframework.util.unit.DataSize;

/** One process, from its start to its crash. Its tasks run on the test's thread, so that a seed repeats. */
final class Node implements AutoCloseable {
    /** Unwinds a process that has died. No clean-up of Firn's catches it, and every later step throws it again. */
    static final class Crash extends Error {
        Crash() {
            super("The process died", null, false, false);
        }
    }

    // Files go as soon as they are freed, even under a commit that has stalled. A conversion of more than one file
    // takes steps.
    private static final MaintenanceSettings NO_GRACE = new MaintenanceSettings(
            Duration.ofMinutes(1), Duration.ZERO, Duration.ofDays(3), 1, DataSize.ofKilobytes(1));

    // No schedule lasts so long that a table regains a commit.
    private static final CommitSettings JOURNALED = new CommitSettings(
            Duration.ZERO, Replica.UNPACED.timeout(), Replica.UNPACED.queueDelay(), Duration.ofHours(1));

    final SkewedTicker clock;
    final FaultyCatalog store;
    final Replica replica;
    final MaintenanceService maintenance;
    /** Null if it has no peers. */
    final SqlForwards forwards;
    /** Its readers of the log, by the partitions that each reads. */
    final Map<List<Integer>, LogReader> readers = new HashMap<>();

    boolean busy;
    boolean dead;
    boolean hasBusyTables;

    // Whether the crash has unwound a whole task, whose senders then get no answer.
    private boolean hasLostATask;
    // The thread that runs tasks now, or null.
    private volatile Thread taskThread;
    private final BlockingQueue<Runnable> tasks = new LinkedBlockingQueue<>();

    /** {@code journal} is null if the process has none, and {@code peers} if it acts as the holder of every table. */
    Node(TableCatalog shared, Ticker time, SqlDatabase journal, SharedHolders peers) {
        this.clock = new SkewedTicker(time, Duration.ZERO);
        this.store = new FaultyCatalog(shared);
        JournalStore journalStore = journal == null ? null : new JournalStore(journal, "firn");
        TableHolders holders = peers == null ? new SoleHolder() : peers.join(journalStore, clock);
        this.forwards =
                peers == null ? null : journalStore.forwards(holders, clock, isOver -> peers.serve(this, isOver));
        this.replica = new Replica(
                store,
                clock,
                journal == null ? Replica.UNPACED : JOURNALED,
                Replica.LIMITS,
                tasks::add,
                new IngestSettings(true),
                journalStore,
                holders,
                peers == null ? Forwards.NONE : forwards);
        this.maintenance = replica.maintenance(NO_GRACE);
    }

    /** Runs tasks until all results are in and nothing is left to do. */
    void finish(List<? extends CompletableFuture<?>> results) {
        finish(results, () -> {});
    }

    /** The same, where batches for other tables linger too. */
    void finish(List<? extends CompletableFuture<?>> results, Runnable flushOthers) {
        long deadlineNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        // A replay ends on its own thread, and must wake this one.
        results.forEach(result -> result.whenComplete((done, failure) -> tasks.add(() -> {})));
        while (!tasks.isEmpty() || !results.stream().allMatch(CompletableFuture::isDone)) {
            if (System.nanoTime() > deadlineNanos) {
                throw new AssertionError("A delivery never got its result");
            }
            if (tasks.isEmpty() && hasLostATask) {
                results.forEach(result -> result.completeExceptionally(new Crash()));
            } else if (tasks.isEmpty()) {
                replica.ingest.flush(Schedule.TABLE);
                flushOthers.run();
            }
            runTasks();
        }
    }

    /** The memory that a request holds once its body is read. It decides whether the journal stages the batch in files. */
    Reservation memoryFor(SourceBatch request) {
        Reservation memory = replica.budget.reserve();
        memory.grow(request.messages().payloadBytes());
        return memory;
    }

    CompletableFuture<IngestResult> submit(SourceBatch request) {
        return replica.submit(request, memoryFor(request));
    }

    /** Throws if the process has died. A replay has a thread of its own, which waits here while tasks run. */
    void requireAlive() {
        while (mustWaitFor(taskThread)) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
        }
        if (dead) {
            throw new Crash();
        }
    }

    @Override
    public void close() {
        replica.close();
    }

    /** A task that needs a lock of the calling thread would never end, so the caller then goes first. */
    private static boolean mustWaitFor(Thread tasks) {
        if (tasks == null || tasks == Thread.currentThread()) {
            return false;
        }
        ThreadInfo info = ManagementFactory.getThreadMXBean().getThreadInfo(tasks.getId());
        return info != null && info.getLockOwnerId() != Thread.currentThread().getId();
    }

    private void runTasks() {
        Thread outer = taskThread;
        try {
            for (Runnable task = tasks.poll(10, TimeUnit.MILLISECONDS); task != null; task = tasks.poll()) {
                taskThread = Thread.currentThread();
                task.run();
            }
        } catch (Crash e) {
            hasLostATask = true;
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        } finally {
            taskThread = outer;
        }
    }
}
