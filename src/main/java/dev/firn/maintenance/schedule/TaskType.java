package dev.firn.maintenance.schedule;

import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.cleanup.DeleteFreedFilesTask;
import dev.firn.maintenance.cleanup.DeleteOrphanFilesTask;
import dev.firn.maintenance.cleanup.DeliverDeadLettersTask;
import dev.firn.maintenance.cleanup.ExpireSnapshotsTask;
import dev.firn.maintenance.cleanup.PruneReceiptsTask;
import dev.firn.maintenance.rewrite.CompactionTask;
import dev.firn.maintenance.rewrite.ConvertColumnsTask;
import dev.firn.maintenance.rewrite.ExpireRowsTask;
import dev.firn.maintenance.rewrite.FoldDeletesTask;
import dev.firn.maintenance.rewrite.MinorCompactionTask;
import dev.firn.maintenance.rewrite.RewriteManifestsTask;
import dev.firn.maintenance.rewrite.RewriteOutdatedFilesTask;
import java.util.function.Function;

/** Lists every task. Tasks that are due together, or share a phase of a request, run in this order. */
public enum TaskType {
    DEAD_LETTERS(DeliverDeadLettersTask::new),
    RECEIPTS(PruneReceiptsTask::new),
    CONVERSION(ConvertColumnsTask::new),
    OUTDATED_FILES(RewriteOutdatedFilesTask::new),
    RETENTION(ExpireRowsTask::new),
    MANIFESTS(RewriteManifestsTask::new),
    COMPACTION(CompactionTask::new),
    MINOR_COMPACTION(MinorCompactionTask::new),
    DELETES(FoldDeletesTask::new),
    EXPIRY(ExpireSnapshotsTask::new),
    CLEANUP(DeleteFreedFilesTask::new),
    ORPHANS(DeleteOrphanFilesTask::new);

    @SuppressWarnings("ImmutableEnumChecker") // A constructor has no state.
    private final Function<TaskServices, Task> constructor;

    TaskType(Function<TaskServices, Task> constructor) {
        this.constructor = constructor;
    }

    Task create(TaskServices services) {
        return constructor.apply(services);
    }
}
