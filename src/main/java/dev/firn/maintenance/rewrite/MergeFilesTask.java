package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.TableLocations;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.model.table.TableName;
import java.util.List;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;

/**
 * A task that replaces the data files which its {@link CompactionRules} pick by larger ones with the same live rows.
 */
abstract class MergeFilesTask extends DataRewriteTask {
    MergeFilesTask(TaskServices services, String name, TaskPool pool, RequestPhase... phases) {
        super(services, name, pool, phases);
    }

    abstract CompactionRules rules(TaskContext context);

    /** Is told the size of the files that the task still wants to rewrite, after planning and after the commit. */
    void backlogChanged(TableName table, long bytes) {}

    @Override
    public TaskOutcome run(TaskContext context) {
        try {
            long maxBytes =
                    pool() == TaskPool.REWRITE ? SharedRewrite.maxPlanBytes(context, services) : RewritePlan.MAX_BYTES;
            return merge(
                    context, MergeSelection.of(context, rules(context), recentSequence(context.metadata()), maxBytes));
        } catch (UnrewritableFileException e) {
            services.findings().leftAlone().put(e.location(), e.reason());
            throw e;
        }
    }

    private TaskOutcome merge(TaskContext context, MergeSelection selection) {
        List<FileScanTask> selected = selection.files();
        backlogChanged(context.name(), selected.isEmpty() ? 0 : selection.backlogBytes());
        if (selected.isEmpty()) {
            return TaskOutcome.IDLE;
        }
        RewriteResult result = runAndCommit(RewritePlan.of(name(), context, selection.groups(), RowEdit.NONE), context);
        List<FileScanTask> replaced = result.replaced();
        context.report().compacted(replaced.stream().map(FileScanTask::file).toList(), result.written());
        if (context.trigger().erases()) {
            reportForeignFiles(context, replaced);
        }
        boolean partial = selection.partial() || replaced.size() < selected.size();
        backlogChanged(
                context.name(), partial ? Math.max(0, selection.backlogBytes() - RewritePlan.bytesOf(replaced)) : 0);
        return partial ? TaskOutcome.PARTIAL : TaskOutcome.DONE;
    }

    private static void reportForeignFiles(TaskContext context, List<FileScanTask> replaced) {
        TableLocations own = TableLocations.of(context.metadata());
        replaced.stream()
                .map(task -> task.file().location())
                .filter(location -> !own.contain(location))
                .forEach(location ->
                        context.skip("%s has left the table, and is not deleted, as it lies outside its location"
                                .formatted(location)));
    }

    /** The lowest sequence number that is too recent for its partition to count as settled. */
    private long recentSequence(TableMetadata table) {
        long sinceMillis = services.ticker().millis() - services.settings().settlingMillis();
        return table.snapshots().stream()
                .filter(snapshot -> snapshot.timestampMillis() > sinceMillis)
                .mapToLong(Snapshot::sequenceNumber)
                .min()
                .orElse(Long.MAX_VALUE);
    }
}
