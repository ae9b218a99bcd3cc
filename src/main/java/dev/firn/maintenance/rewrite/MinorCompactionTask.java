package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import org.apache.iceberg.TableMetadata;

/** Merges the smallest data files of an upsert table, which cannot wait for a long compaction to end. */
public final class MinorCompactionTask extends MergeFilesTask {
    public MinorCompactionTask(TaskServices services) {
        super(services, "minor_compaction", TaskPool.MINOR);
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
    CompactionRules rules(TaskContext context) {
        return new SizeAndDeleteRules(context, services, SizeAndDeleteRules.Scope.MINOR_FILES);
    }
}
