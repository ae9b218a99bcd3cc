package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterReader;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.scan.OutdatedFiles;
import dev.firn.table.status.Activity;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/**
 * Runs maintenance on the caller's thread. No task but retention changes the rows of a table, and none deletes a file that a query which began
 * within the reader grace can need. Any of them may fail or be killed at any point, and may run beside ingestion, other
 * engines and other replicas.
 */
@Component
public final class MaintenanceService {
    private static final Logger LOG = LoggerFactory.getLogger(MaintenanceService.class);
    private static final int ATTEMPTS_ON_REQUEST = 5;
    // Manifests go first as well, so that the compaction's commit has few of them to change while ingestion waits.
    private static final List<TaskType> ON_REQUEST = List.of(
            TaskType.DEAD_LETTERS,
            TaskType.RECEIPTS,
            TaskType.MANIFESTS,
            TaskType.CONVERSION,
            TaskType.OUTDATED_FILES,
            TaskType.RETENTION,
            TaskType.COMPACTION,
            TaskType.DELETES,
            TaskType.MANIFESTS,
            TaskType.EXPIRY,
            TaskType.CLEANUP,
            TaskType.ORPHANS);

    private static final Set<TaskType> PACED = Set.of(
            TaskType.CONVERSION, TaskType.OUTDATED_FILES, TaskType.RETENTION, TaskType.COMPACTION, TaskType.ORPHANS);

    private final OpenTables tables;
    private final DeadLetterQueue deadLetterQueue;
    private final MaintenanceSettings settings;
    private final Ticker ticker;
    private final MaintenanceMeters meters;
    private final TableLocationIndex locationIndex;
    private final Tasks tasks;
    // A request waits for the same work in the background, instead of racing it.
    private final Map<LockKey, ReentrantLock> locks = new ConcurrentHashMap<>();
    private volatile boolean stopping;

    private record LockKey(TableName table, TaskType task) {}

    public MaintenanceService(
            OpenTables tables,
            TableCatalog catalog,
            ReceiptStore receipts,
            DeadLetterQueue deadLetterQueue,
            ManifestSettings manifestSettings,
            MaintenanceSettings settings,
            MemoryBudget budget,
            MeterRegistry registry,
            Ticker ticker) {
        this.tables = tables;
        this.deadLetterQueue = deadLetterQueue;
        this.settings = settings;
        this.ticker = ticker;
        this.meters = new MaintenanceMeters(registry);
        this.locationIndex = new TableLocationIndex(catalog, settings, ticker);
        this.tasks = new Tasks(
                tables, locationIndex, receipts, deadLetterQueue, manifestSettings, settings, budget, meters, ticker);
        tables.onEvict(meters::evict);
        tables.onEvict(name -> locks.keySet().removeIf(key -> key.table().equals(name)));
    }

    /**
     * Runs every task to its end, also on a table without automatic maintenance, where nothing is expired or deleted. If a
     * task fails, the others still run, and then the first failure is thrown.
     *
     * @throws NoSuchTableException if there is no such table
     */
    public Report runAll(TableName name) {
        ReportBuilder report = new ReportBuilder();
        runAll(name, () -> Trigger.REQUEST, report);
        return report.toReport(name);
    }

    /**
     * As {@link #runAll}, on the table and its dead letters, and so that no file which they keep has a row that was deleted
     * or a column that was dropped before. The others go after the reader grace. What stands in the way is reported as skipped.
     */
    public Report erase(TableName name) {
        ReportBuilder report = new ReportBuilder();
        runAll(name, erasure(name), report);
        DeadLetterReader log = DeadLetterReader.open(tables, deadLetterQueue, name);
        log.letterTable().ifPresent(letters -> {
            // A replay that was cut short has left these, and no list shows them.
            log.deleteThrough(log.replayedThrough());
            ReportBuilder ofLetters = new ReportBuilder();
            runAll(letters, erasure(letters), ofLetters);
            ofLetters.skipped.forEach(why -> report.skipped.add(letters + ": " + why));
        });
        return report.toReport(name);
    }

    /** Begins an erasure, and gives the trigger for each of its tasks. */
    private Supplier<Trigger> erasure(TableName name) {
        tables.get(name).commit(attempt -> {
            FileReplacement.voidEarlierRewrites(attempt);
            return true;
        });
        return () -> Trigger.erasure(tables.get(name).refresh());
    }

    private void runAll(TableName name, Supplier<Trigger> trigger, ReportBuilder report) {
        locationIndex.saw(name, tables.get(name).refresh());
        List<RuntimeException> failures = new ArrayList<>();
        for (TaskType task : ON_REQUEST) {
            try {
                finish(name, task, trigger.get(), report);
            } catch (RuntimeException e) {
                failures.add(e);
            }
        }
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
        look(name);
    }

    /**
     * Runs one step of a task as the background does: only if the table has automatic maintenance, no other replica is
     * looking after it, and the work is worth its cost.
     *
     * @return whether another step is waiting
     */
    public boolean runIfDue(TableName name, TaskType task) {
        return runIfDue(name, task, () -> false);
    }

    /** The same, in a step that ends early if it has run for a while and other tables wait. */
    boolean runIfDue(TableName name, TaskType task, BooleanSupplier othersWait) {
        // Compaction is long, so the background does not wait while a request runs it.
        if (lockOf(name, task).isLocked() && task.rewrites()) {
            return false;
        }
        return step(name, task, Trigger.SCHEDULE, othersWait, new ReportBuilder()) == TaskOutcome.PARTIAL;
    }

    /** Finishes the table's pending conversion now, if it is small. A large one is left to the background. */
    public void convertIfSmall(TableName name) {
        if (tasks.isSmall(tables.get(name).refresh())) {
            finish(name, TaskType.CONVERSION, Trigger.REQUEST, new ReportBuilder());
        }
    }

    /** Makes the rescued values of a small table follow its renames and drops now. A failure leaves that to the background. */
    public void rewriteOutdatedIfSmall(TableName name) {
        try {
            TableMetadata table = tables.get(name).refresh();
            if (OutdatedFiles.mayExist(table) && tasks.isSmall(table)) {
                finish(name, TaskType.OUTDATED_FILES, Trigger.REQUEST, new ReportBuilder());
            }
        } catch (RuntimeException e) {
            LOG.warn("Cannot rewrite the outdated files of {} yet: {}", name, Futures.describe(e));
        }
    }

    /** The tables that the background should consider. */
    List<TableName> managed() {
        tables.evictDropped();
        List<TableName> names = locationIndex.managed();
        meters.retain(new HashSet<>(names));
        return names;
    }

    /** Reads the table, and brings its metrics and its status up to date. */
    TableMetadata look(TableName name) {
        TableMetadata metadata;
        try {
            OpenTable table = tables.get(name);
            metadata = table.refresh();
            locationIndex.saw(name, metadata);
            meters.measure(name, table.view(metadata));
        } catch (NoSuchTableException e) {
            throw e;
        } catch (RuntimeException e) {
            tables.statuses().failed(name, Activity.MAINTENANCE, e);
            throw e;
        }
        tables.statuses().succeeded(name, Activity.MAINTENANCE);
        // A conversion that was called off never runs again.
        if (PendingConversion.of(metadata).isEmpty() && !tasks.hasGivenUpConversion(name)) {
            tables.statuses().succeeded(name, TaskType.CONVERSION.activity());
        }
        return metadata;
    }

    /** Takes note of a commit of this process, without blocking. */
    void committed(TableName name, TableMetadata metadata) {
        locationIndex.changed(name, MaintenancePolicy.isManaged(metadata));
    }

    /** Makes all tasks give up at their next pause. */
    void stop() {
        stopping = true;
    }

    private void finish(TableName name, TaskType task, Trigger trigger, ReportBuilder report) {
        int conflicts = 0;
        TaskOutcome outcome;
        do {
            outcome = step(name, task, trigger, () -> false, report);
            if (outcome == TaskOutcome.CONFLICT && ++conflicts == ATTEMPTS_ON_REQUEST) {
                throw new CommitFailedException(
                        "Cannot finish the %s task on %s: other writers kept changing the same files",
                        task.label(), name);
            }
        } while (outcome == TaskOutcome.PARTIAL || outcome == TaskOutcome.CONFLICT);
    }

    private TaskOutcome step(
            TableName name, TaskType task, Trigger trigger, BooleanSupplier othersWait, ReportBuilder report) {
        OpenTable table = tables.get(name);
        ReentrantLock lock = lockOf(name, task);
        TaskOutcome outcome = TaskOutcome.FAILED;
        long startNanos = ticker.nanos();
        lock.lock();
        try {
            outcome = tasks.run(
                    task,
                    new TaskContext(table, table.refresh(), trigger, throttle(task, trigger, othersWait), report));
            RuntimeException unresolved = report.takeUnresolved();
            if (unresolved != null) {
                tables.statuses().failed(name, task.activity(), unresolved);
            } else if (outcome != TaskOutcome.CONFLICT) {
                tables.statuses().succeeded(name, task.activity());
            }
            return outcome;
        } catch (NoSuchTableException | RejectedExecutionException e) {
            outcome = TaskOutcome.IDLE;
            throw e;
        } catch (RuntimeException | Error e) {
            tables.statuses().failed(name, task.activity(), e);
            throw e;
        } finally {
            report.takeUnresolved();
            lock.unlock();
            if (trigger.requested() || outcome != TaskOutcome.IDLE) {
                meters.record(name, task, outcome, ticker.nanos() - startNanos);
            }
        }
    }

    private ReentrantLock lockOf(TableName name, TaskType task) {
        return locks.computeIfAbsent(
                new LockKey(name, task.rewrites() ? TaskType.COMPACTION : task), key -> new ReentrantLock());
    }

    private Throttle throttle(TaskType task, Trigger trigger, BooleanSupplier othersWait) {
        // The other tasks are short, and useless or harmful if they fall behind the commits.
        boolean paced = !trigger.requested() && PACED.contains(task);
        return new Throttle(
                paced ? settings.cpuShare() * Runtime.getRuntime().availableProcessors() : 1,
                () -> stopping,
                othersWait,
                ticker);
    }
}
