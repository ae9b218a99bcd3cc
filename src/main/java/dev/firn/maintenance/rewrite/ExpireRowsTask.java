package dev.firn.maintenance.rewrite;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.maintenance.ReportBuilder;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.StoreClock;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.RowRetention;
import dev.firn.runtime.concurrent.ClockJumps;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.table.commit.LongPartitionValues;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.deadletter.DeadLetterRemover;
import dev.firn.table.scan.Scans;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.iceberg.DeleteFiles;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * Removes the rows and dead letters that are past their retention. A file whose metrics show only expired rows is
 * dropped whole. One that has younger rows too must be rewritten. The background does that only once its oldest row is
 * well past its time, so that the file is not rewritten for every few rows.
 */
public final class ExpireRowsTask extends DataRewriteTask {

    private static final int RUNS_IN_AGE = 100;
    private static final Duration MAX_REST = Duration.ofHours(1);
    private static final int PARTS_OF_AGE_OVERDUE = 10;
    private static final long MAX_OVERDUE_MILLIS = TimeUnit.DAYS.toMillis(1);

    private record ColumnOfFile(String location, int fieldId) {}

    /** The first files whose rows have all expired, and the first that have both expired and younger rows. */
    private static final class Selection {
        final List<FileScanTask> whole = new ArrayList<>();
        final List<FileScanTask> mixed = new ArrayList<>();
        final long maxMixedBytes;
        long mixedBytes;

        Selection(long maxMixedBytes) {
            this.maxMixedBytes = maxMixedBytes;
        }

        boolean hasRoomForMixed() {
            return mixed.size() < RewritePlan.MAX_FILES && mixedBytes < maxMixedBytes;
        }
    }

    private final DeadLetterRemover deadLetters;

    private final ClockJumps jumps;
    // For files without bounds, whose column would otherwise be read in every run.
    private final Cache<ColumnOfFile, Long> leastValues =
            Caffeine.newBuilder().maximumSize(50_000).executor(Runnable::run).build();

    public ExpireRowsTask(TaskServices services) {
        super(services, "retention", TaskPool.REWRITE, RequestPhase.REWRITE);
        this.deadLetters = new DeadLetterRemover(services.tables(), services.deadLetterQueue());
        this.jumps = new ClockJumps(services.ticker());
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.allowsAutomaticWork() && tick.mayHaveWork() && isWanted(tick.table());
    }

    /** Only the files tell when the next row expires, so the task runs at intervals that are short against the retention. */
    @Override
    public Duration restTime(Tick tick) {
        return Stream.of(FirnTableProperties.RETENTION_AGE, FirnTableProperties.DEAD_LETTER_RETENTION)
                .flatMap(key -> RowRetention.age(tick.table().properties(), key).stream())
                .flatMap(age -> Stream.of(age.dividedBy(RUNS_IN_AGE), MAX_REST))
                .min(Comparator.naturalOrder())
                .orElse(UNTIL_CHANGED);
    }

    private static boolean isWanted(TableMetadata table) {
        return Stream.of(
                        FirnTableProperties.RETENTION_AGE,
                        FirnTableProperties.RETENTION_COLUMN,
                        FirnTableProperties.DEAD_LETTER_RETENTION)
                .anyMatch(table.properties()::containsKey);
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        if (!isWanted(context.metadata())) {
            return TaskOutcome.IDLE;
        }
        // Rows that a fast clock has expired cannot be put back, so the earlier of this clock and the store's counts.
        long storeMillis = new StoreClock(context).nowMillis();
        long nowMillis = Math.min(services.ticker().millis(), storeMillis == 0 ? Long.MAX_VALUE : storeMillis);

        long letters = RowRetention.age(context.metadata().properties(), FirnTableProperties.DEAD_LETTER_RETENTION)
                .map(age -> {
                    long cutoffMillis = nowMillis - jumps.apparentMillis(age);
                    return deadLetters.expire(
                            context.name(),
                            Instant.ofEpochMilli(cutoffMillis),
                            Instant.ofEpochMilli(cutoffMillis - overdueMillis(context, age)));
                })
                .orElse(0L);
        context.report().add(ReportBuilder.Count.DEAD_LETTERS_EXPIRED, letters);

        TaskOutcome rows = RowRetention.of(
                        context.metadata().schema(), context.metadata().properties())
                .map(retention -> expire(
                        context, new RowEdit.Expire(retention, nowMillis - jumps.apparentMillis(retention.age()))))
                .orElse(TaskOutcome.IDLE);
        return rows == TaskOutcome.IDLE && letters > 0 ? TaskOutcome.DONE : rows;
    }

    private TaskOutcome expire(TaskContext context, RowEdit.Expire edit) {
        Selection selection = select(context, edit);
        if (!selection.whole.isEmpty()) {
            drop(context, edit, selection.whole);
            return selection.whole.size() == RewritePlan.MAX_FILES || !selection.mixed.isEmpty()
                    ? TaskOutcome.PARTIAL
                    : TaskOutcome.DONE;
        }
        if (selection.mixed.isEmpty()) {
            return TaskOutcome.IDLE;
        }
        // Each file is a group of its own: a merge would mix rows of different ages, and so make more to rewrite later.
        List<List<FileScanTask>> groups = selection.mixed.stream().map(List::of).toList();
        RewriteResult result = runAndCommit(RewritePlan.of(name(), context, groups, edit), context);
        context.report().add(ReportBuilder.Count.ROWS_EXPIRED, result.rowsLeftOut());
        return result.groups().size() < groups.size() || !selection.hasRoomForMixed()
                ? TaskOutcome.PARTIAL
                : TaskOutcome.DONE;
    }

    private Selection select(TaskContext context, RowEdit.Expire edit) {
        Table table = context.view();
        RowRetention retention = edit.retention();
        ExpiredRows expired = edit.rowsIn(table.schema());
        ExpiredRows overdue = new ExpiredRows(
                table.schema(), retention.fieldId(), edit.cutoffMillis() - overdueMillis(context, retention.age()));
        RewriteMemory memory = RewriteMemory.waiting(services.budget(), context);
        Optional<PendingConversion> conversion = PendingConversion.of(context.metadata());
        Selection selection = new Selection(SharedRewrite.maxPlanBytes(context, services));
        Scans.forEachTask(expired.scan(table), task -> {
            context.throttle().pause();
            if (expired.coverAllOf(task.file())) {
                if (selection.whole.size() < RewritePlan.MAX_FILES) {
                    selection.whole.add(task);
                }
            } else if (selection.hasRoomForMixed()) {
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
                    selection.mixed.add(task);
                    selection.mixedBytes += task.length();
                }
            }
        });
        return selection;
    }

    private void drop(TaskContext context, RowEdit.Expire edit, List<FileScanTask> files) {
        edit.keepVersions(files, context, services);
        context.commit(attempt -> {
            if (!edit.isWantedBy(attempt.base())) {
                return false;
            }
            LongPartitionValues.requireRoomToRemove(attempt.table());
            DeleteFiles delete = attempt.table()
                    .newDelete()
                    .scanManifestsWith(ThreadPools.SAME_THREAD)
                    .set(SnapshotFiles.REWRITE_MARK, name())
                    .validateFilesExist();
            files.forEach(file -> delete.deleteFile(file.file()));
            try {
                delete.commit();
                return true;
            } catch (ValidationException filesAreGone) {
                return false;
            }
        });
        context.report()
                .add(
                        ReportBuilder.Count.ROWS_EXPIRED,
                        files.stream()
                                .mapToLong(file ->
                                        Math.max(0, file.file().recordCount() - SizeAndDeleteRules.deletedRows(file)))
                                .sum());
    }

    /** How far past its time a row must be before the background rewrites a file for it. */
    private static long overdueMillis(TaskContext context, Duration age) {
        return context.requested() ? 0 : Math.min(age.toMillis() / PARTS_OF_AGE_OVERDUE, MAX_OVERDUE_MILLIS);
    }
}
