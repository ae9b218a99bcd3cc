package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.ReportBuilder;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.StoreClock;
import dev.firn.maintenance.TableFolder;
import dev.firn.maintenance.TableLocationIndex;
import dev.firn.maintenance.TableLocations;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.runtime.concurrent.ClockJumps;
import dev.firn.storage.io.Listings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileInfo;

/**
 * Deletes what crashes leave behind: old files of Iceberg's or Firn's kinds, in the table's own data and metadata
 * folders, that neither it nor the journal refers to. Any sign of a second table in the location stops it.
 */
public final class DeleteOrphanFilesTask extends Task {
    private static final int FILES_IN_ONE_PASS = 200_000;
    private static final Duration PERIOD = Duration.ofDays(1);

    // A local volume's clock is this machine's, and jumps with it.
    private final ClockJumps jumps;

    public DeleteOrphanFilesTask(TaskServices services) {
        super(services, "orphans", TaskPool.REWRITE, RequestPhase.CLEAN_UP);
        this.jumps = new ClockJumps(services.ticker());
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.allowsAutomaticWork() && tick.sinceLastDue().compareTo(PERIOD) >= 0;
    }

    @Override
    public Duration restTime(Tick tick) {
        return tick.sinceLastDue().compareTo(PERIOD) >= 0 ? PERIOD : PERIOD.minus(tick.sinceLastDue());
    }

    @Override
    public Optional<String> skipReason(TableMetadata table) {
        return MaintenancePolicy.reasonNotToDelete(table);
    }

    @Override
    public boolean replacesManifests() {
        return false;
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        Optional<String> secondTable = signOfSecondTable(context);
        if (secondTable.isPresent()) {
            return context.skip("No orphans are swept, as " + secondTable.get());
        }
        long nowMillis = new StoreClock(context).nowMillis();
        if (nowMillis == 0) {
            return context.skip("No orphans are swept, as the store does not date its files");
        }
        long deletedBefore = context.report().total(ReportBuilder.Count.ORPHANS_DELETED);
        long cutoffMillis = nowMillis - jumps.apparentMillis(services.settings().orphanAge());
        TableFolder folder = folder(context);
        DeletionCandidates old = new DeletionCandidates();
        try (CloseableIterable<FileInfo> files = Listings.open(folder.io(), folder.root())) {
            for (FileInfo file : files) {
                String location = file.location();
                // A store that does not know a file's age gives 0.
                if (file.createdAtMillis() > 0
                        && file.createdAtMillis() < cutoffMillis
                        && folder.isTableFile(location)) {
                    old.add(location);
                }
                if (old.size() == FILES_IN_ONE_PASS) {
                    deleteUnused(context, old);
                    old = new DeletionCandidates();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot list " + folder.root(), e);
        }
        deleteUnused(context, old);
        return context.report().total(ReportBuilder.Count.ORPHANS_DELETED) > deletedBefore
                ? TaskOutcome.DONE
                : TaskOutcome.IDLE;
    }

    /** Sweeps these files whatever their age. The caller makes sure that no later commit can add them. */
    public void sweep(TaskContext context, List<String> locations) {
        if (skipReason(context.metadata()).isEmpty()
                && signOfSecondTable(context).isEmpty()) {
            DeletionCandidates files = new DeletionCandidates();
            locations.forEach(files::add);
            deleteUnused(context, files);
        }
    }

    private void deleteUnused(TaskContext context, DeletionCandidates files) {
        if (files.size() == 0) {
            return;
        }
        TableLocations folders = TableLocations.of(context.metadata());
        services.journal().forEachStagedFile(context.view().io(), folders::contain, files::keep);
        // The first check is long, and another engine may add an old file to the table during it. So the files that it
        // finds unused are checked a second time.
        keep(context, files);
        keep(context, files);
        context.report()
                .add(
                        ReportBuilder.Count.ORPHANS_DELETED,
                        files.deleteWithin(folders, context.view().io()));
    }

    private void keep(TaskContext context, DeletionCandidates files) {
        if (files.size() == 0) {
            return;
        }
        TableMetadata now = context.table().refresh();
        Table table = context.table().view(now);
        if (!context.isSameTable(now)
                || skipReason(now).isPresent()
                || !FreedFileList.of(now).stream().allMatch(list -> list.read(table.io(), files::keep))) {
            throw new ConcurrentChangeException(context.name());
        }
        files.keepUsedBy(table, context.throttle());
    }

    private Optional<String> signOfSecondTable(TaskContext context) {
        TableLocationIndex locationIndex = services.locationIndex();
        return locationIndex.neighbours(context).stream()
                .findFirst()
                .map(name -> "table " + name + " shares the location")
                .or(() -> locationIndex.unlocated().stream()
                        .findFirst()
                        .map(name -> "table " + name + " cannot be read, and may share the location"))
                .or(() -> folder(context)
                        .foreignMetadata(context.metadata(), context.throttle())
                        .map(file -> file + " belongs to another table"));
    }

    private static TableFolder folder(TaskContext context) {
        return TableFolder.at(context.metadata().location(), context.view().io());
    }
}
