package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.model.table.TableName;
import org.apache.iceberg.TableMetadata;

/** Merges data files that are small, unsorted or much deleted from. An erasure removes its rows and values here. */
public final class CompactionTask extends MergeFilesTask {
    public CompactionTask(TaskServices services) {
        super(services, "compaction", TaskPool.REWRITE, RequestPhase.REWRITE);
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.allowsAutomaticWork() && tick.worthMerging();
    }

    @Override
    public boolean isDueAfterCommit(TableMetadata table, long commits) {
        return commits % COMMITS_BETWEEN_REWRITES == 0 && MaintenancePolicy.isAutomatic(table);
    }

    /** A table without automatic maintenance has no backlog. */
    @Override
    public void passedOver(TableName table) {
        backlogChanged(table, 0);
    }

    /** A request runs no minor compaction, so it takes those files too. */
    @Override
    CompactionRules rules(TaskContext context) {
        return new SizeAndDeleteRules(
                context,
                services,
                context.requested() ? SizeAndDeleteRules.Scope.ALL_FILES : SizeAndDeleteRules.Scope.LARGER_FILES);
    }

    @Override
    void backlogChanged(TableName table, long bytes) {
        services.meters().backlog(table, bytes);
    }
}
