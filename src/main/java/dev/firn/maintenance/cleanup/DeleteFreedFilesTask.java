package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.ReportBuilder;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.StoreClock;
import dev.firn.maintenance.TableLocations;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ClockJumps;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes freed files once their reader grace is over, having checked again that nothing needs them. The list goes only
 * after its files, so a crash at any point leaves work that can be repeated.
 */
public final class DeleteFreedFilesTask extends Task {
    private static final Logger LOG = LoggerFactory.getLogger(DeleteFreedFilesTask.class);
    private static final int FILES_IN_ONE_RUN = 100_000;
    // Iceberg refuses the commits of writers whose clocks differ by more.
    private static final long MAX_SKEW_MILLIS = TimeUnit.MINUTES.toMillis(1);

    private final Duration grace;
    private final Duration graceWithSkew;

    private final ClockJumps jumps;

    public DeleteFreedFilesTask(TaskServices services) {
        super(services, "cleanup", TaskPool.CLEANUP, RequestPhase.CLEAN_UP);
        this.grace = services.settings().readerGrace();
        this.graceWithSkew = grace.plusMillis(Math.min(grace.toMillis() / 10, MAX_SKEW_MILLIS));
        this.jumps = new ClockJumps(services.ticker());
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.allowsAutomaticWork() && tick.mayHaveWork();
    }

    /** A list that is dated in the future has no rest, as the store's clock decides on it. */
    @Override
    public Duration restTime(Tick tick) {
        return FreedFileList.of(tick.table()).stream()
                .filter(list -> skipReason(tick.table()).isEmpty())
                .map(list -> until(list.newestMillis()))
                .map(ahead -> ahead.toMillis() > MAX_SKEW_MILLIS
                        ? Duration.ZERO
                        : ahead.plusMillis(jumps.apparentMillis(graceWithSkew)))
                .min(Comparator.naturalOrder())
                .orElse(UNTIL_CHANGED);
    }

    @Override
    public boolean isDueAfterCommit(TableMetadata table, long commits) {
        return commits % COMMITS_BETWEEN_REWRITES == 0 && MaintenancePolicy.isAutomatic(table);
    }

    @Override
    public Optional<String> skipReason(TableMetadata table) {
        return MaintenancePolicy.reasonNotToDelete(table);
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        StoreClock store = new StoreClock(context);
        List<FreedFileList> due = FreedFileList.of(context.metadata()).stream()
                .filter(list -> isPastGrace(list, store))
                .toList();
        if (due.isEmpty()) {
            return TaskOutcome.IDLE;
        }
        FileIO io = context.view().io();
        DeletionCandidates files = new DeletionCandidates();
        List<FreedFileList> taken = new ArrayList<>();
        for (FreedFileList list : due) {
            if (files.size() < FILES_IN_ONE_RUN) {
                read(context.table(), list, io, files::add);
                taken.add(list);
            }
        }
        OpenTables tables = services.tables();
        for (TableName name : services.locationIndex().neighbours(context)) {
            tables.refresh(name).ifPresent(neighbour -> keep(files, tables.get(name), neighbour, List.of(), context));
        }
        // The table's own state is read last, to leave the least time between the check and the deletion.
        TableMetadata now = context.table().refresh();
        if (!context.isSameTable(now)
                || skipReason(now).isPresent()
                || !FreedFileList.of(now).containsAll(taken)) {
            throw new ConcurrentChangeException(context.name());
        }
        keep(files, context.table(), now, taken, context);
        context.report().add(ReportBuilder.Count.FILES_DELETED, files.deleteWithin(TableLocations.of(now), io));
        context.commit(attempt -> {
            FreedFileList.stage(attempt, taken, List.of());
            return true;
        });
        return taken.size() < due.size() ? TaskOutcome.PARTIAL : TaskOutcome.DONE;
    }

    /**
     * This replica's clock may be wrong, and so may the one that dated the list, so the store's clock must agree. A
     * date in the future is certainly wrong, and then the store's clock alone decides.
     */
    private boolean isPastGrace(FreedFileList list, StoreClock store) {
        long ageMillis = services.ticker().millis() - list.newestMillis();
        return (ageMillis >= jumps.apparentMillis(graceWithSkew) || ageMillis < -MAX_SKEW_MILLIS)
                && store.mayBeOlder(list.path(), grace);
    }

    /**
     * Spares the files that the table refers to, and those in its other lists of freed files, whose grace may still
     * run.
     */
    private static void keep(
            DeletionCandidates files,
            OpenTable live,
            TableMetadata metadata,
            List<FreedFileList> taken,
            TaskContext context) {
        Table table = live.view(metadata);
        long throughSequence =
                taken.stream().mapToLong(FreedFileList::throughSequence).max().orElse(Long.MAX_VALUE);
        files.keepUsedBy(table, throughSequence, context.throttle());
        for (FreedFileList list : FreedFileList.of(metadata)) {
            if (!taken.contains(list)) {
                read(live, list, table.io(), files::keep);
            }
        }
    }

    private static void read(OpenTable table, FreedFileList list, FileIO io, Consumer<String> action) {
        if (list.read(io, action)) {
            return;
        }
        if (!FreedFileList.of(table.refresh()).contains(list)) {
            throw new ConcurrentChangeException(table.name());
        }
        LOG.warn("Cannot find {}, so its {} files are left to the orphan sweep", list.path(), list.count());
    }
}
