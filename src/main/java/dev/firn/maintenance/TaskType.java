package dev.firn.maintenance;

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
    CLEANUP(DeleteExpiredFilesTask::new),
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
