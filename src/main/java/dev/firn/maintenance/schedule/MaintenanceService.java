package dev.firn.maintenance.schedule;

import dev.firn.maintenance.FileFindings;
import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.Report;
import dev.firn.maintenance.ReportBuilder;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.TableLocationIndex;
import dev.firn.maintenance.TableMeters;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Trigger;
import dev.firn.maintenance.rewrite.ConvertColumnsTask;
import dev.firn.maintenance.rewrite.RewriteBase;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterEraser;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterReader;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.journal.JobStore;
import dev.firn.table.journal.JournaledRecords;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.scan.OutdatedFiles;
import dev.firn.table.status.Activity;
import dev.firn.table.upsert.UpsertService;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/**
 * Runs maintenance while the caller waits, on the table's holder. No task but retention changes the rows of a table, and none deletes a file
 * that a query may still need if it began within the reader grace.
 */
@Component
public final class MaintenanceService {
    private static final Logger LOG = LoggerFactory.getLogger(MaintenanceService.class);

    private final OpenTables tables;
    private final DeadLetterEraser eraser;
    private final TaskServices services;
    private final Map<TaskType, Task> tasks = new EnumMap<>(TaskType.class);
    private final TaskRunner runner;
    private final HolderRequests requests;
    private final Optional<JobWorker> worker;
    private final TableCatalog catalog;
    private final TableHolders holders;

    public MaintenanceService(
            OpenTables tables,
            TableCatalog catalog,
            ReceiptStore receipts,
            DeadLetterQueue deadLetterQueue,
            DeadLetterEraser eraser,
            UpsertService upserts,
            JournaledRecords journal,
            TableHolders holders,
            Optional<JobStore> jobs,
            ManifestSettings manifestSettings,
            MaintenanceSettings settings,
            MemoryBudget budget,
            MeterRegistry registry,
            Ticker ticker) {
        this.tables = tables;
        this.eraser = eraser;
        this.services = new TaskServices(
                tables,
                new TableLocationIndex(catalog, settings, ticker),
                receipts,
                deadLetterQueue,
                upserts,
                journal,
                manifestSettings,
                settings,
                budget,
                jobs,
                new FileFindings(ticker),
                new TableMeters(registry),
                ticker);
        for (TaskType type : TaskType.values()) {
            tasks.put(type, type.create(services));
        }
        this.runner = new TaskRunner(services, holders, tasks.values(), registry);
        this.requests = new HolderRequests(holders, jobs, runner, this::runHere);
        this.worker = jobs.map(store -> new JobWorker(store, holders, services, runner, requests));
        this.catalog = catalog;
        this.holders = holders;
        tables.onEvict(services.meters()::evict);
    }

    /**
     * Runs every task to its end. On a table without automatic maintenance it rewrites, but expires and deletes
     * nothing. If a task fails, the others still run, and then the first failure is thrown.
     *
     * @throws NoSuchTableException if there is no such table
     */
    public Report runAll(TableName name) {
        return requests.run(name, HolderRequests.Kind.RUN_ALL);
    }

    /**
     * As {@link #runAll}, on the table and on its dead letters. Afterwards no file that they keep holds a row that was
     * deleted, or a column that was dropped, before this call. The replaced files go after the reader grace. Whatever
     * stands in the way is reported as skipped. It fails if the journal cannot be drained, as a delete may wait there.
     */
    public Report erase(TableName name) {
        return requests.run(name, HolderRequests.Kind.ERASE);
    }

    private Report runHere(TableName name, HolderRequests.Kind kind) {
        ReportBuilder report = new ReportBuilder();
        switch (kind) {
            case RUN_ALL -> {
                services.journal().flushForChange(name.parent());
                runAll(name, () -> new Trigger.Request(), report);
            }
            case ERASE -> report = eraseWithDeadLetters(name);
            case CONVERT -> runner.runToEnd(name, task(TaskType.CONVERSION), new Trigger.Request(), report);
            case REWRITE_OUTDATED ->
                runner.runToEnd(name, task(TaskType.OUTDATED_FILES), new Trigger.Request(), report);
        }
        return report.toReport(name);
    }

    private ReportBuilder eraseWithDeadLetters(TableName name) {
        tables.refresh(name.parent()).ifPresent(source -> services.journal().flush(name.parent()));
        services.journal().scrub();
        ReportBuilder report = erasing(name);
        eraser.erase(name).forEach(report::skipped);
        DeadLetterReader.open(tables, services.deadLetterQueue(), name)
                .letterTable()
                .ifPresent(letters -> {
                    erasing(letters).toReport(letters).skipped().forEach(why -> report.skipped(letters + ": " + why));
                });
        return report;
    }

    /**
     * Runs one step of a task as the background does: only if the table has automatic maintenance, no other replica
     * holds it, and the work is worth its cost.
     *
     * @return whether another step is waiting
     */
    public boolean runIfDue(TableName name, TaskType type) {
        return runIfDue(name, type, () -> false);
    }

    /**
     * The same, in a step that ends early if it has run for a while and {@code othersWait} says that other tables wait.
     */
    public boolean runIfDue(TableName name, TaskType type, BooleanSupplier othersWait) {
        return runner.runStep(name, task(type), othersWait);
    }

    /** Finishes the table's pending conversion now, if it is small. A large one is left to the background. */
    public void convertIfSmall(TableName name) {
        if (isSmall(tables.get(name).refresh())) {
            requests.run(name, HolderRequests.Kind.CONVERT);
        }
    }

    /**
     * Makes the rescued values of a small table follow its renames and drops now. A failure leaves that to the
     * background.
     */
    public void rewriteOutdatedIfSmall(TableName name) {
        try {
            TableMetadata table = tables.get(name).refresh();
            if (OutdatedFiles.mayExist(table) && isSmall(table)) {
                requests.run(name, HolderRequests.Kind.REWRITE_OUTDATED);
            }
        } catch (RuntimeException e) {
            LOG.warn("Cannot rewrite the outdated files of {} yet: {}", name, Futures.describe(e));
        }
    }

    /** All tasks, in the order of {@link TaskType}. */
    Collection<Task> tasks() {
        return tasks.values();
    }

    TaskRunner runner() {
        return runner;
    }

    /** What runs other replicas' jobs, if there can be any. */
    public Optional<JobWorker> worker() {
        return worker;
    }

    TableHolders holders() {
        return holders;
    }

    /** All tables, as {@link TableCatalog#listWithLocations} gives them. Those that are gone are forgotten. */
    Map<TableName, Optional<String>> list() {
        tables.evictDropped();
        Map<TableName, Optional<String>> listed = catalog.listWithLocations();
        Set<TableName> existing = new HashSet<>(listed.keySet());
        existing.addAll(tables.knownNames());
        holders.forgetAllBut(existing);
        return listed;
    }

    /** Those of the listed tables that this replica's background should consider. Only these keep their gauges. */
    List<TableName> managed(Map<TableName, Optional<String>> listed) {
        // Another replica may have made a table one of Firn's, and given it to this one.
        List<TableName> names =
                services.locationIndex().managed(listed, name -> holders.hasPeers() && holders.holds(name));
        holders.assign(names);
        List<TableName> held =
                names.stream().filter(name -> !holders.isHeldElsewhere(name)).toList();
        services.meters().retain(new HashSet<>(held));
        return held;
    }

    /** Drops the gauges and the failures of a table that another replica holds, as nothing here would renew or end them. */
    void release(TableName name) {
        services.meters().evict(name);
        tables.statuses().succeeded(name, Activity.MAINTENANCE);
        tasks().forEach(task -> tables.statuses().succeeded(name, task.activity()));
    }

    /** Reads the table, and brings its metrics and its status up to date. */
    public TableMetadata look(TableName name) {
        TableMetadata metadata;
        try {
            OpenTable table = tables.get(name);
            metadata = table.refresh();
            services.locationIndex().saw(name, metadata);
            if (!holders.isHeldElsewhere(name)) {
                services.meters().measure(name, table.view(metadata));
            }
        } catch (NoSuchTableException e) {
            throw e;
        } catch (RuntimeException e) {
            tables.statuses().failed(name, Activity.MAINTENANCE, e);
            throw e;
        }
        tables.statuses().succeeded(name, Activity.MAINTENANCE);
        for (Task task : tasks()) {
            if (task.isFailureObsolete(name, metadata)) {
                tables.statuses().succeeded(name, task.activity());
            }
        }
        return metadata;
    }

    /** Takes note of a commit of this process, without blocking. */
    void committed(TableName name, TableMetadata metadata) {
        services.locationIndex().changed(name, MaintenancePolicy.isManaged(metadata));
    }

    private ReportBuilder erasing(TableName name) {
        tables.get(name).commit(attempt -> {
            RewriteBase.voidEarlierRewrites(attempt);
            return true;
        });
        ReportBuilder report = new ReportBuilder();
        runAll(name, () -> new Trigger.Erasure(tables.get(name).refresh().lastSequenceNumber()), report);
        return report;
    }

    /** The trigger is asked for anew before each task. */
    private void runAll(TableName name, Supplier<Trigger> trigger, ReportBuilder report) {
        services.locationIndex().saw(name, tables.get(name).refresh());
        List<RuntimeException> failures = new ArrayList<>();
        for (RequestPhase phase : RequestPhase.values()) {
            for (Task task : tasks()) {
                try {
                    if (task.runsIn(phase)) {
                        runner.runToEnd(name, task, trigger.get(), report);
                    }
                } catch (RuntimeException e) {
                    failures.add(e);
                }
            }
        }
        if (!failures.isEmpty()) {
            throw failures.get(0);
        }
        look(name);
    }

    private boolean isSmall(TableMetadata table) {
        return ConvertColumnsTask.isSmall(table, services.settings());
    }

    private Task task(TaskType type) {
        return Objects.requireNonNull(tasks.get(type));
    }
}
