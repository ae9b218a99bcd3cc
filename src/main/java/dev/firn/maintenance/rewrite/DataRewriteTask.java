package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.table.commit.PrewrittenFiles;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/** A task that rewrites data files. The subclass plans, and this class runs and commits the plan. */
abstract class DataRewriteTask extends Task {
    DataRewriteTask(TaskServices services, String name, TaskPool pool, RequestPhase... phases) {
        super(services, name, pool, phases);
    }

    @Override
    public final Optional<String> skipReason(TableMetadata table) {
        return MaintenancePolicy.reasonNotToRewrite(table);
    }

    /** Runs the plan beside ingestion, with the help of other replicas, and commits the result. */
    final RewriteResult runAndCommit(RewritePlan plan, TaskContext context) {
        // A minor rewrite must keep up with commits, so it cannot wait for another replica.
        try (SharedRewrite jobs = new SharedRewrite(plan, pool() == TaskPool.REWRITE, context, services);
                PrewrittenFiles spilled = new PrewrittenFiles(context.table());
                PrewrittenFiles files = new PrewrittenFiles(context.table())) {
            RewriteResult result = jobs.run(files, spilled);
            try (RewriteCommit commit = new RewriteCommit(plan, result, context, services)) {
                commit.commit(files);
            }
            return result;
        }
    }
}
