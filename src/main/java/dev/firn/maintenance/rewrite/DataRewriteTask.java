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

    /** Runs the plan on this thread, beside ingestion, and commits the result. */
    final RewriteResult runAndCommit(RewritePlan plan, TaskContext context) {
        try (PrewrittenFiles spilled = new PrewrittenFiles(context.table());
                PrewrittenFiles files = new PrewrittenFiles(context.table())) {
            RewriteResult result = DataFileRewriter.run(
                    plan, context, files.io(), spilled.io(), RewriteMemory.waiting(services.budget(), context));
            try (RewriteCommit commit = new RewriteCommit(plan, result, context, services)) {
                commit.commit(files);
            }
            return result;
        }
    }
}
