package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.table.status.Activity;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.TableMetadata;

/**
 * One kind of maintenance. A subclass says all there is to say about it: its name, when it is due, where it runs, and
 * what it does and reports. To add a task, write such a class and list it in {@code TaskType}.
 *
 * <p>One instance serves all tables, on several threads. A task may fail or be killed at any point, and may run beside
 * ingestion, other engines and other replicas.
 */
public abstract class Task {
    /**
     * After this many commits, a busy table has enough small files and manifests to merge without waiting for a tick.
     */
    protected static final int COMMITS_BETWEEN_REWRITES = 150;

    /**
     * An upsert writes a delete file or vector for each data file that it touches, so upsert tables merge far sooner.
     */
    protected static final int UPSERTS_BETWEEN_REWRITES = 8;

    /** A {@linkplain #restTime rest} that only a commit ends. */
    protected static final Duration UNTIL_CHANGED = ChronoUnit.FOREVER.getDuration();

    protected final TaskServices services;
    private final String name;
    private final TaskPool pool;
    private final Set<RequestPhase> phases;

    /**
     * Describes the task.
     *
     * @param name as metrics, messages and snapshot summaries show it
     * @param pool the threads that run it in the background
     * @param phases when it runs in a request to maintain a table, if at all
     */
    protected Task(TaskServices services, String name, TaskPool pool, RequestPhase... phases) {
        this.services = services;
        this.name = name;
        this.pool = pool;
        this.phases = Set.of(phases);
    }

    public final String name() {
        return name;
    }

    public final TaskPool pool() {
        return pool;
    }

    public final boolean runsIn(RequestPhase phase) {
        return phases.contains(phase);
    }

    /** Whether to queue the task when the scheduler looks at a table, which it does at most once an interval. */
    public abstract boolean isDue(Tick tick);

    /**
     * How long from this tick the table can do without the task, if it gets no commit. The scheduler does not read the table
     * until the shortest rest of all tasks is over.
     */
    public Duration restTime(Tick tick) {
        return UNTIL_CHANGED;
    }

    /** The rest that ends at this time of the wall clock. */
    protected final Duration until(long millis) {
        return Duration.ofMillis(millis).minusMillis(services.ticker().millis());
    }

    /**
     * Whether to queue the task after a commit, as a busy table makes thousands between two ticks. It must not block.
     *
     * @param commits how many commits this process has made to the table
     */
    public boolean isDueAfterCommit(TableMetadata table, long commits) {
        return false;
    }

    /** Whether the task should still run now that its turn in the queue has come. A request does not ask. */
    public boolean mayRunInBackground(TableMetadata table) {
        return MaintenancePolicy.isAutomatic(table);
    }

    /** Is called in place of {@link #run} when the task {@linkplain #mayRunInBackground may not run}. */
    public void passedOver(TableName table) {}

    /** Why the task must leave this table alone, even on request. The report shows it under {@code skipped}. */
    public Optional<String> skipReason(TableMetadata table) {
        return MaintenancePolicy.reasonNotToTouch(table);
    }

    /**
     * Does one bounded step of the work, and adds what it did to the context's report.
     *
     * @throws ConcurrentChangeException if another writer has made the step useless
     */
    public abstract TaskOutcome run(TaskContext context);

    /**
     * Whether the background holds it to {@code cpu-share}. Short tasks are not held, as they must keep up with
     * commits.
     */
    public boolean isPaced() {
        return pool == TaskPool.REWRITE;
    }

    /**
     * Whether it replaces many manifests. Two such tasks on one table would void each other's work, so they take turns.
     */
    public boolean replacesManifests() {
        return pool == TaskPool.REWRITE;
    }

    /** What a failure of this task counts as in the table's status. */
    public Activity activity() {
        return Activity.MAINTENANCE.task(name);
    }

    /** Whether an earlier failure no longer matters, although no later run will come and succeed. */
    public boolean isFailureObsolete(TableName name, TableMetadata table) {
        return false;
    }
}
