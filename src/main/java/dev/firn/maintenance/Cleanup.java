package dev.firn.maintenance;

import dev.firn.catalog.TableName;
import dev.firn.commit.LiveTable;
import dev.firn.commit.Tables;
import java.time.Clock;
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
final class Cleanup {
    private static final Logger LOG = LoggerFactory.getLogger(Cleanup.class);
    private static final int FILES_IN_ONE_RUN = 100_000;
    // Iceberg refuses the commits of writers whose clocks differ by more.
    private static final long LARGEST_SKEW_MILLIS = TimeUnit.MINUTES.toMillis(1);

    private final Tables tables;
    private final Survey survey;
    private final long waitMillis;
    private final Clock clock;

    Cleanup(Tables tables, Survey survey, MaintenanceSettings settings, Clock clock) {
        long graceMillis = settings.readerGrace().toMillis();
        this.tables = tables;
        this.survey = survey;
        this.waitMillis = graceMillis + Math.min(graceMillis / 10, LARGEST_SKEW_MILLIS);
        this.clock = clock;
    }

    Outcome run(Job job) {
        List<FreedList> due = FreedList.of(job.metadata()).stream()
                .filter(list -> clock.millis() - list.newestMillis() >= waitMillis)
                .toList();
        if (due.isEmpty()) {
            return Outcome.IDLE;
        }
        FileIO io = job.view().io();
        Candidates files = new Candidates();
        List<FreedList> taken = new ArrayList<>();
        for (FreedList list : due) {
            if (files.size() < FILES_IN_ONE_RUN) {
                read(job.table(), list, io, files::add);
                taken.add(list);
            }
        }
        for (TableName name : survey.neighbours(job)) {
            tables.refresh(name).ifPresent(neighbour -> spare(files, tables.get(name), neighbour, List.of(), job));
        }
        // The table's own state is read last, to leave the least time between the check and the deletion.
        TableMetadata now = job.table().refresh();
        if (!job.isSameTable(now)
                || Policy.objection(Task.CLEANUP, now).isPresent()
                || !FreedList.of(now).containsAll(taken)) {
            throw new OvertakenException(job.name());
        }
        spare(files, job.table(), now, taken, job);
        job.tally().filesDeleted += files.deleteWithin(Locations.of(now), io);
        job.commit(draft -> {
            FreedList.stage(draft, taken, List.of());
            return true;
        });
        return taken.size() < due.size() ? Outcome.PARTIAL : Outcome.DONE;
    }

    /** Spares what the table refers to, and what it has freed again since, whose grace is still running. */
    private static void spare(
            Candidates files, LiveTable live, TableMetadata metadata, List<FreedList> taken, Job job) {
        Table table = live.view(metadata);
        long throughSequence =
                taken.stream().mapToLong(FreedList::throughSequence).max().orElse(Long.MAX_VALUE);
        files.spareUsedBy(table, throughSequence, job.throttle());
        for (FreedList list : FreedList.of(metadata)) {
            if (!taken.contains(list)) {
                read(live, list, table.io(), files::spare);
            }
        }
    }

    private static void read(LiveTable table, FreedList list, FileIO io, Consumer<String> action) {
        if (list.read(io, action)) {
            return;
        }
        if (!FreedList.of(table.refresh()).contains(list)) {
            throw new OvertakenException(table.name());
        }
        LOG.warn("Cannot find {}, so its {} files are left to the orphan sweep", list.path(), list.count());
    }
}
