package dev.firn.maintenance;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.commit.CommitAttempt;
import dev.firn.concurrent.ThreadPools;
import dev.firn.concurrent.Ticker;
import dev.firn.memory.MemoryBudget;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.util.ContentFileUtil;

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
        Set<String> deleteManifests = deleteManifests(context.view());
        List<FileScanTask> tasks = new ArrayList<>();
        List<DataFile> written = new ArrayList<>();
        context.writeAndCommit(io -> {
            DataFileRewriter rewriter = new DataFileRewriter(context, io, budget, leftAlone::put);
            for (List<FileScanTask> group : plan.groups()) {
                if (tasks.isEmpty() || !context.throttle().shouldYield()) {
                    DataFileRewriter.Rewrite rewrite = rewriter.merge(group);
                    tasks.addAll(rewrite.replaced());
                    written.addAll(rewrite.written());
                }
            }
            return attempt -> (deleteManifests.equals(deleteManifests(attempt.table()))
                            || haveSameDeletes(context, tasks, attempt))
                    && stage(context, tasks, written, attempt);
        });
        context.report().compacted = context.report()
                .compacted
                .plus(tasks.stream().map(FileScanTask::file).toList(), written);
        boolean partial = plan.partial() || tasks.size() < planned.size();
        meters.backlog(context.name(), partial ? Math.max(0, plan.backlogBytes() - CompactionPlan.bytesOf(tasks)) : 0);
        return partial ? TaskOutcome.PARTIAL : TaskOutcome.DONE;
    }

    private static boolean stage(
            TaskContext context, List<FileScanTask> tasks, List<DataFile> written, CommitAttempt attempt) {
        Snapshot current = attempt.base().currentSnapshot();
        if (current == null) {
            return false;
        }
        RewriteFiles rewrite = attempt.table()
                .newRewrite()
                .scanManifestsWith(ThreadPools.SAME_THREAD)
                .writeManifestsWith(ThreadPools.SAME_THREAD, 1)
                .set(SnapshotFiles.REWRITE_MARK, TaskType.COMPACTION.label())
                .validateFromSnapshot(current.snapshotId())
                // So that equality deletes which came in the meantime apply to the new files too.
                .dataSequenceNumber(startSequence(context));
        for (FileScanTask task : tasks) {
            rewrite.deleteFile(task.file());
            task.deletes().stream().filter(ContentFileUtil::isFileScoped).forEach(rewrite::deleteFile);
        }
        written.forEach(rewrite::addFile);
        try {
            rewrite.commit();
            return true;
        } catch (ValidationException filesAreGone) {
            return false;
        }
    }

    /**
     * Whether the deletes that were applied are still those that apply. Iceberg would search the history since the
     * start for new ones, which may have expired by now, and would miss a delete that was rolled back.
     */
    private static boolean haveSameDeletes(TaskContext context, List<FileScanTask> tasks, CommitAttempt attempt) {
        Map<String, Set<String>> applied = new HashMap<>();
        tasks.forEach(task -> applied.put(task.file().location(), deletesOf(context, task)));
        Map<String, Set<String>> applying = new HashMap<>();
        CompactionRules.forEachTask(attempt.table().newScan(), task -> {
            if (applied.containsKey(task.file().location())) {
                applying.put(task.file().location(), deletesOf(context, task));
            }
        });
        return applying.equals(applied);
    }

    private static Set<String> deletesOf(TaskContext context, FileScanTask task) {
        return task.deletes().stream()
                .filter(deletes -> deletes.content() != FileContent.EQUALITY_DELETES
                        || deletes.dataSequenceNumber() <= startSequence(context))
                .map(deletes -> deletes.location() + "@" + deletes.contentOffset())
                .collect(Collectors.toSet());
    }

    private static long startSequence(TaskContext context) {
        return context.metadata().currentSnapshot().sequenceNumber();
    }

    private static Set<String> deleteManifests(Table table) {
        return SnapshotFiles.currentManifests(table).stream()
                .filter(manifest -> manifest.content() == ManifestContent.DELETES)
                .map(ManifestFile::path)
                .collect(Collectors.toSet());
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
