package dev.firn.maintenance.schedule;

import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.ReportBuilder;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Throttle;
import dev.firn.maintenance.Trigger;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.scan.NoPlaceForValueException;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NotFoundException;

/** Runs steps of tasks on the caller's thread, and keeps each table's status and the tasks' metrics up to date. */
final class TaskRunner {
    private static final int ATTEMPTS_ON_REQUEST = 5;
    private static final String MANIFESTS_LOCK = "*";
    private static final Duration[] BUCKETS =
            LongStream.of(1, 10, 60, 600).mapToObj(Duration::ofSeconds).toArray(Duration[]::new);

    private record LockKey(TableName table, String name) {}

    private final OpenTables tables;
    private final MaintenanceSettings settings;
    private final TableHolders holders;
    private final MeterRegistry registry;
    private final Ticker ticker;
    // A request waits for the same work in the background, instead of racing it.
    private final Map<LockKey, ReentrantLock> locks = new ConcurrentHashMap<>();
    private volatile boolean stopping;

    TaskRunner(TaskServices services, TableHolders holders, Collection<Task> tasks, MeterRegistry registry) {
        this.tables = services.tables();
        this.settings = services.settings();
        this.holders = holders;
        this.registry = registry;
        this.ticker = services.ticker();
        // Each counter starts at zero, so that an alert sees its first rise.
        tasks.forEach(this::failures);
        tables.onEvict(name -> locks.keySet().removeIf(key -> key.table().equals(name)));
    }

    /**
     * Runs one step in the background's way.
     *
     * @param othersWait tells whether another table waits for this thread, so that a long step should end early
     * @return whether another step is waiting
     */
    boolean runStep(TableName name, Task task, BooleanSupplier othersWait) {
        if (holders.isHeldElsewhere(name) || isBlocked(name, task)) {
            return false;
        }
        return step(name, task, new Trigger.Schedule(), othersWait, new ReportBuilder()) == TaskOutcome.PARTIAL;
    }

    /** Rewrites are long, so a background thread does not wait while a request runs one. */
    boolean isBlocked(TableName name, Task task) {
        return task.replacesManifests() && lockOf(name, task).isLocked();
    }

    /** Runs steps until the task has nothing left to do. */
    void runToEnd(TableName name, Task task, Trigger trigger, ReportBuilder report) {
        int conflicts = 0;
        TaskOutcome outcome;
        do {
            outcome = step(name, task, trigger, () -> false, report);
            if (outcome == TaskOutcome.CONFLICT && ++conflicts == ATTEMPTS_ON_REQUEST) {
                throw new CommitFailedException(
                        "Cannot finish the %s task on %s: other writers kept changing the same files",
                        task.name(), name);
            }
        } while (outcome == TaskOutcome.PARTIAL || outcome == TaskOutcome.CONFLICT);
    }

    /** Makes all tasks give up at their next pause. */
    void stop() {
        stopping = true;
    }

    private TaskOutcome step(
            TableName name, Task task, Trigger trigger, BooleanSupplier othersWait, ReportBuilder report) {
        OpenTable table = tables.get(name);
        boolean isPaced = !trigger.requested() && task.isPaced();
        ReentrantLock lock = lockOf(name, task);
        TaskOutcome outcome = TaskOutcome.FAILED;
        long startNanos = ticker.nanos();
        lock.lock();
        try {
            outcome = runIfAllowed(
                    task,
                    new TaskContext(
                            table, table.refresh(), trigger, throttle(isPaced, () -> false, othersWait), report));
            Optional<RuntimeException> unresolved = report.takeUnresolved();
            if (unresolved.isPresent()) {
                tables.statuses().failed(name, task.activity(), unresolved.get());
            } else if (outcome != TaskOutcome.CONFLICT) {
                tables.statuses().succeeded(name, task.activity());
            }
            return outcome;
        } catch (NoSuchTableException | RejectedExecutionException e) {
            // The table was dropped or Firn is stopping, and neither is a failure of the task.
            outcome = TaskOutcome.IDLE;
            throw e;
        } catch (RuntimeException | Error e) {
            tables.statuses().failed(name, task.activity(), e);
            throw e;
        } finally {
            report.takeUnresolved();
            lock.unlock();
            if (trigger.requested() || outcome != TaskOutcome.IDLE) {
                record(name, task, outcome, ticker.nanos() - startNanos);
            }
        }
    }

    private static TaskOutcome runIfAllowed(Task task, TaskContext context) {
        context.throttle().pause();
        if (!context.requested() && !task.mayRunInBackground(context.metadata())) {
            task.passedOver(context.name());
            return TaskOutcome.IDLE;
        }
        try {
            return task.skipReason(context.metadata()).map(context::skip).orElseGet(() -> task.run(context));
        } catch (ConcurrentChangeException e) {
            return TaskOutcome.CONFLICT;
        } catch (NoPlaceForValueException e) {
            // An old value does not fit the present schema. The next step succeeds once the schema has a place for it.
            if (!context.table().commit(attempt -> e.makePlace(attempt.table()))) {
                throw e;
            }
            return TaskOutcome.PARTIAL;
        } catch (NotFoundException e) {
            // A step that outlasts the reader grace can lose the files of a snapshot that has expired meanwhile.
            TableMetadata now = context.table().refresh();
            if (context.metadata().snapshots().stream()
                    .anyMatch(snapshot -> now.snapshot(snapshot.snapshotId()) == null)) {
                return TaskOutcome.CONFLICT;
            }
            throw e;
        }
    }

    private ReentrantLock lockOf(TableName name, Task task) {
        return locks.computeIfAbsent(
                new LockKey(name, task.replacesManifests() ? MANIFESTS_LOCK : task.name()), key -> new ReentrantLock());
    }

    /** The work ends at its next pause once Firn stops, or {@code isUnwanted} says so. */
    Throttle throttle(boolean paced, BooleanSupplier isUnwanted, BooleanSupplier othersWait) {
        return new Throttle(
                paced ? settings.cpuShare() * Runtime.getRuntime().availableProcessors() : 1,
                () -> stopping || isUnwanted.getAsBoolean(),
                othersWait,
                ticker);
    }

    private void record(TableName table, Task task, TaskOutcome outcome, long tookNanos) {
        Timer.builder("firn.maintenance")
                .description("Runs of a maintenance task that were requested or found work")
                .tags("table", table.toString(), "task", task.name(), "outcome", outcome.label())
                .serviceLevelObjectives(BUCKETS)
                .register(registry)
                .record(tookNanos, TimeUnit.NANOSECONDS);
        if (outcome == TaskOutcome.FAILED) {
            failures(task).increment();
        }
    }

    private Counter failures(Task task) {
        return Counter.builder("firn.maintenance.failures")
                .description("Runs of a maintenance task that failed")
                .tag("task", task.name())
                .register(registry);
    }
}
