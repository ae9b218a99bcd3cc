package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ClockJumps;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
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
final class DeleteExpiredFilesTask {
    private static final Logger LOG = LoggerFactory.getLogger(DeleteExpiredFilesTask.class);
    private static final int FILES_IN_ONE_RUN = 100_000;
    // Iceberg refuses the commits of writers whose clocks differ by more.
    private static final long MAX_SKEW_MILLIS = TimeUnit.MINUTES.toMillis(1);

    private final OpenTables tables;
    private final TableLocationIndex locationIndex;
    private final Duration grace;
    private final Duration wait;
    private final Ticker ticker;
    private final ClockJumps jumps;

    DeleteExpiredFilesTask(
            OpenTables tables, TableLocationIndex locationIndex, MaintenanceSettings settings, Ticker ticker) {
        this.tables = tables;
        this.locationIndex = locationIndex;
        this.grace = settings.readerGrace();
        this.wait = grace.plusMillis(Math.min(grace.toMillis() / 10, MAX_SKEW_MILLIS));
        this.ticker = ticker;
        this.jumps = new ClockJumps(ticker);
    }

    TaskOutcome run(TaskContext context) {
        StoreClock store = new StoreClock(context);
        List<FreedFileList> due = FreedFileList.of(context.metadata()).stream()
                .filter(list -> isDue(list, store))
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
        for (TableName name : locationIndex.neighbours(context)) {
            tables.refresh(name).ifPresent(neighbour -> keep(files, tables.get(name), neighbour, List.of(), context));
        }
        // The table's own state is read last, to leave the least time between the check and the deletion.
        TableMetadata now = context.table().refresh();
        if (!context.isSameTable(now)
                || MaintenancePolicy.skipReason(TaskType.CLEANUP, now).isPresent()
                || !FreedFileList.of(now).containsAll(taken)) {
            throw new ConcurrentChangeException(context.name());
        }
        keep(files, context.table(), now, taken, context);
        context.report().filesDeleted += files.deleteWithin(TableLocations.of(now), io);
        context.commit(attempt -> {
            FreedFileList.stage(attempt, taken, List.of());
            return true;
        });
        return taken.size() < due.size() ? TaskOutcome.PARTIAL : TaskOutcome.DONE;
    }

    /** The clock that dated the list may be wrong, as may this one, so the store's must agree. A date to come is void. */
    private boolean isDue(FreedFileList list, StoreClock store) {
        long ageMillis = ticker.millis() - list.newestMillis();
        return (ageMillis >= jumps.apparentMillis(wait) || ageMillis < -MAX_SKEW_MILLIS)
                && store.mayBeOlder(list.path(), grace);
    }

    /** Keeps what the table refers to, and what it has freed again since, whose grace is still running. */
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
