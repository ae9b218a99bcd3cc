package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.table.deletes.DeleteFileRewriter;
import org.apache.iceberg.TableMetadata;

/** Folds the many small delete files of an upsert table into few, and drops those that apply to no data file. */
public final class FoldDeletesTask extends Task {
    public FoldDeletesTask(TaskServices services) {
        super(services, DeleteFileRewriter.TASK, TaskPool.MINOR, RequestPhase.REWRITE);
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.allowsAutomaticWork() && tick.worthMerging() && MaintenancePolicy.hasUpserts(tick.table());
    }

    @Override
    public boolean isDueAfterCommit(TableMetadata table, long commits) {
        return commits % UPSERTS_BETWEEN_REWRITES == 0 && mayRunInBackground(table);
    }

    @Override
    public boolean mayRunInBackground(TableMetadata table) {
        return MaintenancePolicy.isAutomatic(table) && MaintenancePolicy.hasUpserts(table);
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        DeleteFileRewriter rewriter = new DeleteFileRewriter(context.table(), services.budget());
        RewriteMemory memory = RewriteMemory.waiting(services.budget(), context);
        boolean upserts = MaintenancePolicy.hasUpserts(context.metadata());
        boolean erases = context.trigger().erases();
        if (upserts && erases) {
            // An equality delete holds the values of the rows that it deletes. In an upsert table it outlives
            // compaction, as it still applies to the new files, so it is replaced by position deletes.
            memory.retrying(() -> {}, () -> {
                rewriter.normalize();
                return true;
            });
        }
        return (upserts || erases) && memory.retrying(() -> {}, rewriter::fold) ? TaskOutcome.DONE : TaskOutcome.IDLE;
    }
}
