package dev.firn.maintenance.schedule;

import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskPool;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs tasks in the background, in the order asked for, holding at most one waiting run for a table and task. */
final class TaskQueue {
    private static final Logger LOG = LoggerFactory.getLogger(TaskQueue.class);
    private static final int MAX_DOUBLINGS = 6;

    private record Run(TableName table, Task task) {}

    private record Failures(int count, long retryNanos) {}

    private final TaskRunner runner;
    private final long intervalNanos;
    private final Ticker ticker;
    private final ExecutorService threads;
    private final Set<Run> waiting = ConcurrentHashMap.newKeySet();
    private final Set<Run> running = ConcurrentHashMap.newKeySet();
    private final Set<Run> missed = ConcurrentHashMap.newKeySet();
    private final Map<Run, Failures> failing = new ConcurrentHashMap<>();

    TaskQueue(TaskPool pool, TaskRunner runner, MaintenanceSettings settings, Ticker ticker) {
        this.runner = runner;
        this.intervalNanos = settings.interval().toNanos();
        this.ticker = ticker;
        this.threads = pool.start();
    }

    /** Never blocks. After each failure of a task on a table, the pause before its next run doubles. */
    void ask(TableName table, Task task) {
        Run run = new Run(table, task);
        Failures failures = failing.get(run);
        if ((failures == null || ticker.nanos() - failures.retryNanos() >= 0) && waiting.add(run)) {
            threads.execute(() -> run(run));
        }
    }

    void evict(TableName table) {
        failing.keySet().removeIf(run -> run.table().equals(table));
        missed.removeIf(run -> run.table().equals(table));
    }

    /** Queues other work for these threads. */
    void execute(Runnable work) {
        threads.execute(work);
    }

    /** Whether a task waits for a thread. */
    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    /** Whether the task's last run on the table has failed, or did not take place. */
    boolean mustRepeat(TableName table, Task task) {
        Run run = new Run(table, task);
        return failing.containsKey(run) || missed.contains(run);
    }

    /**
     * Waits a little for the running task, which is not interrupted, as that would leave its commit's outcome unknown.
     */
    void close() throws InterruptedException {
        threads.shutdown();
        threads.awaitTermination(5, TimeUnit.SECONDS);
    }

    private void run(Run run) {
        waiting.remove(run);
        // One table whose commit hangs must not take a second thread.
        if (threads.isShutdown() || runner.isBlocked(run.table(), run.task()) || !running.add(run)) {
            missed.add(run);
            return;
        }
        missed.remove(run);
        boolean more = false;
        try {
            more = runner.runStep(
                    run.table(),
                    run.task(),
                    () -> waiting.stream().anyMatch(other -> !other.table().equals(run.table())));
            failing.remove(run);
        } catch (NoSuchTableException | RejectedExecutionException e) {
            failing.remove(run);
        } catch (RuntimeException | Error e) {
            int count = failing.getOrDefault(run, new Failures(0, 0)).count();
            long pauseNanos = (intervalNanos << Math.min(count, MAX_DOUBLINGS)) / 2;
            failing.put(run, new Failures(count + 1, ticker.nanos() + pauseNanos));
            LOG.warn(
                    "Cannot finish the {} task on {}, and will try again",
                    run.task().name(),
                    run.table(),
                    e);
        } finally {
            running.remove(run);
        }
        if (more) {
            ask(run.table(), run.task());
        }
    }
}
