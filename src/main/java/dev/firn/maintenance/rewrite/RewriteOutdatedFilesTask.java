package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.FileFindings;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.table.scan.OutdatedFiles;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.TableMetadata;

/**
 * Rewrites the data files that a conversion, a rename or a drop has left behind. That completes a change which someone
 * has asked for, so it runs also where automatic maintenance is off.
 */
public final class RewriteOutdatedFilesTask extends MergeFilesTask {
    public RewriteOutdatedFilesTask(TaskServices services) {
        super(services, "outdated_files", TaskPool.REWRITE, RequestPhase.REWRITE);
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.firstIntervalOver() && tick.worthPlanning() && OutdatedFiles.mayExist(tick.table());
    }

    @Override
    public boolean mayRunInBackground(TableMetadata table) {
        return true;
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        return OutdatedFiles.mayExist(context.metadata()) ? super.run(context) : TaskOutcome.IDLE;
    }

    @Override
    CompactionRules rules(TaskContext context) {
        return new Rules(context, services);
    }

    /** Picks every outdated file, whatever its size, and no other. */
    private static final class Rules extends CompactionRules {
        Rules(TaskContext context, TaskServices services) {
            super(context, services);
        }

        @Override
        List<String> columnsWithStats() {
            return outdatedFiles.columns();
        }

        @Override
        boolean isCandidate(FileScanTask task) {
            return outdatedFiles.mayBeOutdated(task.file()) && canRewrite(task) && isOutdated(task.file());
        }

        @Override
        boolean isOverdue(FileScanTask task) {
            return true;
        }

        private boolean isOutdated(DataFile file) {
            FileFindings.Comparison key = new FileFindings.Comparison(
                    file.location(), context.metadata().currentSchemaId());
            Boolean outdated = findings.outdated().getIfPresent(key);
            if (outdated == null) {
                outdated = reading(file, outdatedFiles::isOutdated);
                findings.outdated().put(key, outdated);
            }
            return outdated;
        }
    }
}
