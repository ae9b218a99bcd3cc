package dev.firn.maintenance;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.concurrent.Ticker;
import dev.firn.memory.MemoryBudget;
import java.time.Duration;
import java.util.List;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;

/** Replaces data files that are small, unsorted or much deleted from by larger ones that hold the same live rows. */
final class RewriteDataFilesTask {
    private static final int FILES_WORTH_A_LEASE = 64;
    private static final long BYTES_WORTH_A_LEASE = 16 << 20;

    private final Lease lease;
    private final MaintenanceSettings settings;
    private final MemoryBudget budget;
    private final MaintenanceMeters meters;
    private final Ticker ticker;
    // One damaged file must not keep all its neighbours from being merged.
    private final Cache<String, String> leftAlone;
    private final Cache<String, Boolean> misleading =
            Caffeine.newBuilder().maximumSize(20_000).executor(Runnable::run).build();

    RewriteDataFilesTask(
            Lease lease, MaintenanceSettings settings, MemoryBudget budget, MaintenanceMeters meters, Ticker ticker) {
        this.lease = lease;
        this.settings = settings;
        this.budget = budget;
        this.meters = meters;
        this.ticker = ticker;
        this.leftAlone = Caffeine.newBuilder()
                .maximumSize(10_000)
                .expireAfterWrite(Duration.ofHours(1))
                .ticker(ticker::nanos)
                .executor(Runnable::run)
                .build();
    }

    TaskOutcome run(TaskContext context) {
        CompactionPlan plan = CompactionPlan.of(
                context,
                new CompactionRules(context, budget, leftAlone, misleading),
                recentSequence(context.metadata()));
        List<FileScanTask> planned = plan.tasks();
        meters.backlog(context.name(), planned.isEmpty() ? 0 : plan.backlogBytes());
        if (planned.isEmpty()) {
            return TaskOutcome.IDLE;
        }
        if (!context.requested()
                && (planned.size() >= FILES_WORTH_A_LEASE || CompactionPlan.bytesOf(planned) >= BYTES_WORTH_A_LEASE)) {
            context.throttle().onPause(lease.hold(context));
        }
        FileReplacement files = new FileReplacement(context, TaskType.COMPACTION);
        context.writeAndCommit(io -> {
            files.rewrite(
                    plan.groups(),
                    new DataFileRewriter(
                            context,
                            RewriteTarget.unchanged(context),
                            io,
                            RewriteMemory.waiting(budget, context),
                            leftAlone::put));
            return files::stage;
        });
        List<FileScanTask> tasks = files.replaced();
        context.report().compacted = context.report()
                .compacted
                .plus(tasks.stream().map(FileScanTask::file).toList(), files.written());
        boolean partial = plan.partial() || tasks.size() < planned.size();
        meters.backlog(context.name(), partial ? Math.max(0, plan.backlogBytes() - CompactionPlan.bytesOf(tasks)) : 0);
        return partial ? TaskOutcome.PARTIAL : TaskOutcome.DONE;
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
