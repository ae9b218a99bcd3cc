package dev.firn.maintenance;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.RowRetention;
import dev.firn.runtime.concurrent.ClockJumps;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.commit.LongPartitionValues;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.deadletter.DeadLetterRemover;
import dev.firn.table.scan.Scans;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.iceberg.DeleteFiles;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * Removes the rows and dead letters that are past their retention. A file goes whole once its metrics allow. One that has
 * younger rows too is rewritten, which in the background waits until its oldest is well past its time.
 */
final class ExpireRowsTask {
    private static final int MAX_FILES_IN_STEP = 5000;
    private static final long MAX_BYTES_IN_STEP = TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT;
    private static final int PARTS_OF_AGE_OVERDUE = 10;
    private static final long MAX_OVERDUE_MILLIS = TimeUnit.DAYS.toMillis(1);

    private record ColumnOfFile(String location, int fieldId) {}

    /** The first files to remove, and the first to rewrite. */
    private static final class Plan {
        final List<FileScanTask> whole = new ArrayList<>();
        final List<FileScanTask> mixed = new ArrayList<>();
        long mixedBytes;
    }

    private final DeadLetterRemover deadLetters;
    private final Lease lease;
    private final MemoryBudget budget;
    private final MaintenanceMeters meters;
    private final Ticker ticker;
    private final ClockJumps jumps;
    // For files without bounds, whose column would otherwise be read in every run.
    private final Cache<ColumnOfFile, Long> leastValues =
            Caffeine.newBuilder().maximumSize(50_000).executor(Runnable::run).build();

    ExpireRowsTask(
            DeadLetterRemover deadLetters, Lease lease, MemoryBudget budget, MaintenanceMeters meters, Ticker ticker) {
        this.deadLetters = deadLetters;
        this.lease = lease;
        this.budget = budget;
        this.meters = meters;
        this.ticker = ticker;
        this.jumps = new ClockJumps(ticker);
    }

    static boolean isWanted(TableMetadata table) {
        return Stream.of(
                        FirnTableProperties.RETENTION_AGE,
                        FirnTableProperties.RETENTION_COLUMN,
                        FirnTableProperties.DEAD_LETTER_RETENTION)
                .anyMatch(table.properties()::containsKey);
    }

    TaskOutcome run(TaskContext context) {
        if (!isWanted(context.metadata())) {
            return TaskOutcome.IDLE;
        }
        // What is deleted by a clock that is ahead cannot be put back, so the store's must agree.
        long storeMillis = new StoreClock(context).nowMillis();
        long nowMillis = storeMillis == 0 ? ticker.millis() : Math.min(storeMillis, ticker.millis());

        long letters = RowRetention.age(context.metadata().properties(), FirnTableProperties.DEAD_LETTER_RETENTION)
                .map(age -> {
                    long cutoffMillis = nowMillis - jumps.apparentMillis(age);
                    return deadLetters.expire(
                            context.name(),
                            Instant.ofEpochMilli(cutoffMillis),
                            Instant.ofEpochMilli(cutoffMillis - overdueMillis(context, age)));
                })
                .orElse(0L);
        context.report().deadLettersExpired += letters;

        TaskOutcome rows = retentionOf(context.metadata())
                .map(retention -> expire(context, retention, nowMillis - jumps.apparentMillis(retention.age())))
                .orElse(TaskOutcome.IDLE);
        return rows == TaskOutcome.IDLE && letters > 0 ? TaskOutcome.DONE : rows;
    }

    private TaskOutcome expire(TaskContext context, RowRetention retention, long cutoffMillis) {
        Schema schema = context.metadata().schema();
        ExpiredRows expired = new ExpiredRows(schema, retention.fieldId(), cutoffMillis);
        ExpiredRows overdue =
                new ExpiredRows(schema, retention.fieldId(), cutoffMillis - overdueMillis(context, retention.age()));
        Plan plan = plan(context, retention, expired, overdue);
        if (!plan.whole.isEmpty()) {
            remove(context, retention, plan.whole);
            return plan.whole.size() == MAX_FILES_IN_STEP || !plan.mixed.isEmpty()
                    ? TaskOutcome.PARTIAL
                    : TaskOutcome.DONE;
        }
        if (plan.mixed.isEmpty()) {
            return TaskOutcome.IDLE;
        }
        int rewritten = rewrite(context, retention, expired, plan.mixed);
        return rewritten < plan.mixed.size() || rewritten == MAX_FILES_IN_STEP || plan.mixedBytes >= MAX_BYTES_IN_STEP
                ? TaskOutcome.PARTIAL
                : TaskOutcome.DONE;
    }

    private Plan plan(TaskContext context, RowRetention retention, ExpiredRows expired, ExpiredRows overdue) {
        Table table = context.view();
        RewriteMemory memory = RewriteMemory.waiting(budget, context);
        Optional<PendingConversion> conversion = PendingConversion.of(context.metadata());
        Plan plan = new Plan();
        Scans.forEachTask(expired.scan(table), task -> {
            context.throttle().pause();
            if (expired.fill(task.file())) {
                if (plan.whole.size() < MAX_FILES_IN_STEP) {
                    plan.whole.add(task);
                }
            } else if (plan.mixed.size() < MAX_FILES_IN_STEP && plan.mixedBytes < MAX_BYTES_IN_STEP) {
                Optional<Long> bound = expired.lowerBound(task.file());
                Optional<String> obstacle = conversion
                                .filter(pending -> pending.hasConverted(task.file()))
                                .isPresent()
                        ? Optional.of("Converted files keep their old rows until their conversion is done")
                        : DataFileRewriter.obstacle(context.metadata(), task);
                if (obstacle.isPresent()) {
                    obstacle.filter(why -> bound.map(overdue::include).orElse(true))
                            .ifPresent(context::skip);
                } else if (overdue.include(bound.orElseGet(() -> leastValues.get(
                        new ColumnOfFile(task.file().location(), retention.fieldId()),
                        key -> memory.retrying(() -> {}, () -> expired.readLeast(table, task, memory)))))) {
                    plan.mixed.add(task);
                    plan.mixedBytes += task.length();
                }
            }
        });
        return plan;
    }

    private static void remove(TaskContext context, RowRetention retention, List<FileScanTask> files) {
        context.commitWithPriority(attempt -> {
            if (!retentionOf(attempt.base()).equals(Optional.of(retention))) {
                return false;
            }
            LongPartitionValues.requireRoomToRemove(attempt.table());
            DeleteFiles delete = attempt.table()
                    .newDelete()
                    .scanManifestsWith(ThreadPools.SAME_THREAD)
                    .set(SnapshotFiles.REWRITE_MARK, TaskType.RETENTION.label())
                    .validateFilesExist();
            files.forEach(file -> delete.deleteFile(file.file()));
            try {
                delete.commit();
                return true;
            } catch (ValidationException filesAreGone) {
                return false;
            }
        });
        context.report().rowsExpired += files.stream()
                .mapToLong(file -> Math.max(0, file.file().recordCount() - CompactionRules.deletedRows(file)))
                .sum();
    }

    /** Returns how many of the files it has rewritten. */
    private int rewrite(TaskContext context, RowRetention retention, ExpiredRows expired, List<FileScanTask> tasks) {
        if (!context.requested()) {
            context.throttle().onPause(lease.hold(context));
        }
        try (FileReplacement files = new FileReplacement(context, TaskType.RETENTION, budget)) {
            context.writeAndCommit(io -> {
                // One file for one: a merge would mix rows of different ages, and so make more to rewrite later.
                files.rewrite(
                        tasks.stream().map(List::of).toList(),
                        new DataFileRewriter(
                                        context,
                                        RewriteTarget.unchanged(context),
                                        io,
                                        RewriteMemory.waiting(budget, context),
                                        (file, why) -> {})
                                .without(expired));
                files.catchUp();
                return attempt -> retentionOf(attempt.base()).equals(Optional.of(retention)) && files.stage(attempt);
            });
            files.committed(meters);
            context.report().rowsExpired += files.rowsLeftOut();
            return files.replaced().size();
        }
    }

    private static Optional<RowRetention> retentionOf(TableMetadata table) {
        return RowRetention.of(table.schema(), table.properties());
    }

    private static long overdueMillis(TaskContext context, Duration age) {
        return context.requested() ? 0 : Math.min(age.toMillis() / PARTS_OF_AGE_OVERDUE, MAX_OVERDUE_MILLIS);
    }
}
