package dev.firn.maintenance;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import java.util.List;
import java.util.function.LongConsumer;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;

/** Replaces data files that are small, unsorted, outdated or much deleted from by larger ones that hold the same live rows. */
final class RewriteDataFilesTask {
    private static final int FILES_WORTH_A_LEASE = 64;
    private static final long BYTES_WORTH_A_LEASE = 16 << 20;

    private final Lease lease;
    private final MaintenanceSettings settings;
    private final MemoryBudget budget;
    private final MaintenanceMeters meters;
    private final Ticker ticker;
    private final FileFindings findings;

    RewriteDataFilesTask(
            Lease lease, MaintenanceSettings settings, MemoryBudget budget, MaintenanceMeters meters, Ticker ticker) {
        this.lease = lease;
        this.settings = settings;
        this.budget = budget;
        this.meters = meters;
        this.ticker = ticker;
        this.findings = new FileFindings(ticker);
    }

    /** Takes the files that are this kind of compaction's: see {@link CompactionRules}. */
    TaskOutcome run(TaskContext context, TaskType task) {
        boolean minor = task == TaskType.MINOR_COMPACTION;
        LongConsumer backlog =
                task == TaskType.COMPACTION ? bytes -> meters.backlog(context.name(), bytes) : bytes -> {};
        CompactionPlan plan = CompactionPlan.of(
                context, new CompactionRules(context, task, budget, findings), recentSequence(context.metadata()));
        List<FileScanTask> planned = plan.tasks();
        backlog.accept(planned.isEmpty() ? 0 : plan.backlogBytes());
        if (planned.isEmpty()) {
            return TaskOutcome.IDLE;
        }

        if (!context.requested()
                && !minor
                && (planned.size() >= FILES_WORTH_A_LEASE || CompactionPlan.bytesOf(planned) >= BYTES_WORTH_A_LEASE)) {
            context.throttle().onPause(lease.hold(context));
        }
        try (FileReplacement files = new FileReplacement(context, task, budget)) {
            context.writeAndCommit(io -> {
                files.rewrite(
                        plan.groups(),
                        new DataFileRewriter(
                                context,
                                RewriteTarget.unchanged(context),
                                io,
                                RewriteMemory.waiting(budget, context),
                                findings.leftAlone::put));
                files.catchUp();
                return files::stage;
            });
            files.committed(meters);

            List<FileScanTask> tasks = files.replaced();
            context.report().compacted = context.report()
                    .compacted
                    .plus(tasks.stream().map(FileScanTask::file).toList(), files.written());
            if (context.trigger().erases()) {
                reportForeignFiles(context, tasks);
            }
            boolean partial = plan.partial() || tasks.size() < planned.size();
            backlog.accept(partial ? Math.max(0, plan.backlogBytes() - CompactionPlan.bytesOf(tasks)) : 0);
            return partial ? TaskOutcome.PARTIAL : TaskOutcome.DONE;
        }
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

    private long recentSequence(TableMetadata table) {
        long sinceMillis = ticker.millis() - settings.settlingMillis();
        return table.snapshots().stream()
                .filter(snapshot -> snapshot.timestampMillis() > sinceMillis)
                .mapToLong(Snapshot::sequenceNumber)
                .min()
                .orElse(Long.MAX_VALUE);
    }
}
