package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.deadletter.DeadLetterRemover;
import dev.firn.table.dedup.ReceiptStore;
import dev.firn.table.deletes.DeleteFileRewriter;
import dev.firn.table.scan.NoPlaceForValueException;
import dev.firn.table.scan.OutdatedFiles;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;

/** Runs one step of a task, if it is this replica's to run and the table allows it. */
final class Tasks {
    private final ReceiptStore receipts;
    private final DeadLetterQueue deadLetterQueue;
    private final MaintenanceSettings settings;
    private final MemoryBudget budget;
    private final MaintenanceMeters meters;
    private final Ticker ticker;
    private final Lease lease;
    private final RewriteManifestsTask manifests;
    private final ConvertColumnsTask conversion;
    private final ExpireRowsTask retention;
    private final RewriteDataFilesTask compaction;
    private final ExpireSnapshotsTask expiry;
    private final DeleteExpiredFilesTask cleanup;
    private final DeleteOrphanFilesTask orphans;

    Tasks(
            OpenTables tables,
            TableLocationIndex locationIndex,
            ReceiptStore receipts,
            DeadLetterQueue deadLetterQueue,
            ManifestSettings manifestSettings,
            MaintenanceSettings settings,
            MemoryBudget budget,
            MaintenanceMeters meters,
            Ticker ticker) {
        this.receipts = receipts;
        this.deadLetterQueue = deadLetterQueue;
        this.settings = settings;
        this.budget = budget;
        this.meters = meters;
        this.ticker = ticker;
        this.lease = new Lease(settings, ticker);
        this.manifests = new RewriteManifestsTask(manifestSettings, settings, ticker);
        this.conversion = new ConvertColumnsTask(lease, settings, budget, meters, ticker);
        this.retention =
                new ExpireRowsTask(new DeadLetterRemover(tables, deadLetterQueue), lease, budget, meters, ticker);
        this.compaction = new RewriteDataFilesTask(lease, settings, budget, meters, ticker);
        this.expiry = new ExpireSnapshotsTask(lease, settings, FreedFileLister.MAX_LISTED, ticker);
        this.cleanup = new DeleteExpiredFilesTask(tables, locationIndex, settings, ticker);
        this.orphans = new DeleteOrphanFilesTask(locationIndex, settings, ticker);
    }

    /** Whether the whole table can be rewritten while a request waits. */
    boolean isSmall(TableMetadata table) {
        return conversion.isSmall(table);
    }

    boolean hasGivenUpConversion(TableName name) {
        return conversion.hasGivenUp(name);
    }

    TaskOutcome run(TaskType task, TaskContext context) {
        context.throttle().pause();
        if (!context.requested() && !isOurs(task, context.metadata())) {
            if (task == TaskType.COMPACTION) {
                meters.backlog(context.name(), 0);
            }
            return TaskOutcome.IDLE;
        }
        try {
            return MaintenancePolicy.skipReason(task, context.metadata())
                    .map(context::skip)
                    .orElseGet(() -> switch (task) {
                        case DEAD_LETTERS -> deliver(context);
                        case RECEIPTS -> prune(context);
                        case MANIFESTS -> manifests.run(context);
                        case CONVERSION -> conversion.run(context);
                        case OUTDATED_FILES ->
                            OutdatedFiles.mayExist(context.metadata())
                                    ? compaction.run(context, task)
                                    : TaskOutcome.IDLE;
                        case COMPACTION, MINOR_COMPACTION -> compaction.run(context, task);
                        case RETENTION -> retention.run(context);
                        case DELETES -> fold(context);
                        case EXPIRY -> expiry.run(context);
                        case CLEANUP -> cleanup.run(context);
                        case ORPHANS -> orphans.run(context);
                    });
        } catch (ConcurrentChangeException e) {
            return TaskOutcome.CONFLICT;
        } catch (NoPlaceForValueException e) {
            if (!context.table().commit(attempt -> e.makePlace(attempt.table()))) {
                throw e;
            }
            return TaskOutcome.PARTIAL;
        } catch (NotFoundException e) {
            // A task that outlasts the reader grace can lose the files of a snapshot that has expired under it.
            TableMetadata now = context.table().refresh();
            if (context.metadata().snapshots().stream()
                    .anyMatch(snapshot -> now.snapshot(snapshot.snapshotId()) == null)) {
                return TaskOutcome.CONFLICT;
            }
            throw e;
        }
    }

    private boolean isOurs(TaskType task, TableMetadata table) {
        return switch (task) {
            case DEAD_LETTERS, RECEIPTS -> true;
            case CONVERSION, OUTDATED_FILES -> !lease.isHeldByAnother(table);
            case EXPIRY -> MaintenancePolicy.isAutomatic(table);
            // The holder of the lease may not be the replica whose commits make this work.
            case MINOR_COMPACTION, DELETES ->
                MaintenancePolicy.isAutomatic(table) && MaintenancePolicy.hasUpserts(table);
            case MANIFESTS, RETENTION, COMPACTION, CLEANUP, ORPHANS ->
                MaintenancePolicy.isAutomatic(table) && !lease.isHeldByAnother(table);
        };
    }

    private TaskOutcome deliver(TaskContext context) {
        if (!deadLetterQueue.hasUndelivered(context.metadata())) {
            return TaskOutcome.IDLE;
        }
        deadLetterQueue.deliver(context.name());
        return TaskOutcome.DONE;
    }

    private TaskOutcome fold(TaskContext context) {
        DeleteFileRewriter rewriter = new DeleteFileRewriter(context.table(), budget);
        RewriteMemory memory = RewriteMemory.waiting(budget, context);
        boolean upserts = MaintenancePolicy.hasUpserts(context.metadata());
        boolean erases = context.trigger().erases();
        if (upserts && erases) {
            // An equality delete holds values, and here it still applies to the files that compaction has written.
            memory.retrying(() -> {}, () -> {
                rewriter.normalize();
                return true;
            });
        }
        return (upserts || erases) && memory.retrying(() -> {}, rewriter::fold) ? TaskOutcome.DONE : TaskOutcome.IDLE;
    }

    /** A table that is written to does this in its own commits. */
    private TaskOutcome prune(TaskContext context) {
        boolean idle = ticker.millis() - context.metadata().lastUpdatedMillis()
                >= settings.interval().toMillis();
        if (!MaintenancePolicy.hasState(context.metadata()) || !(idle || context.requested())) {
            return TaskOutcome.IDLE;
        }
        context.commit(attempt -> {
            receipts.prune(attempt, new StoreClock(context)::mayBeOlder);
            deadLetterQueue.stage(attempt, List.of());
            return true;
        });
        String before = context.metadata().metadataFileLocation();
        return context.table().refresh().metadataFileLocation().equals(before) ? TaskOutcome.IDLE : TaskOutcome.DONE;
    }
}
