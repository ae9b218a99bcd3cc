package dev.firn.maintenance;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.io.Failures;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.conversion.ConversionRules;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.scan.Scans;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.util.PartitionMap;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries a {@link PendingConversion} out. While much is left, a step rewrites some files as compaction does, beside
 * ingestion. The last step rewrites the rest and switches the schema in one commit, for which ingestion waits.
 */
final class ConvertColumnsTask {
    private static final Logger LOG = LoggerFactory.getLogger(ConvertColumnsTask.class);
    // What arrives between the decision to finish and the commit may be this many times the bound.
    private static final int SLACK = 4;
    private static final int MAX_FILES_IN_COMMIT = 500;
    private static final long MAX_BYTES_IN_STEP = TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT;
    private static final int MAX_FILES_IN_STEP = 5000;

    /**
     * The first files that lack the new columns, in groups that each become one file, and how many lack them in all.
     *
     * @param outdated whether rows of a converted file were since deleted by an old column's value, which no reader
     *     could compare after the switch, or fields within an old column have changed
     */
    private record Remaining(
            List<List<FileScanTask>> groups,
            long files,
            long bytes,
            @Nullable String obstacle,
            boolean outdated) {}

    private final long maxBytesInCommit;
    private final Lease lease;
    private final MemoryBudget budget;
    private final MaintenanceMeters meters;
    // No request waits for a conversion in the background, so only the table's status can say why it has ended.
    private final Cache<TableName, RuntimeException> givenUp;

    ConvertColumnsTask(
            Lease lease, MaintenanceSettings settings, MemoryBudget budget, MaintenanceMeters meters, Ticker ticker) {
        this.givenUp = Caffeine.newBuilder()
                .maximumSize(1000)
                .expireAfterWrite(Duration.ofHours(1))
                .ticker(ticker::nanos)
                .executor(Runnable::run)
                .build();
        this.maxBytesInCommit = Math.min(settings.convertInCommit().toBytes(), MAX_BYTES_IN_STEP / (2 * SLACK));
        this.lease = lease;
        this.budget = budget;
        this.meters = meters;
    }

    /** Whether the whole table can be converted while a request waits. */
    boolean isSmall(TableMetadata table) {
        Snapshot current = table.currentSnapshot();
        return current == null
                || fitsInCommit(
                        PropertyUtil.propertyAsLong(
                                current.summary(), SnapshotSummary.TOTAL_DATA_FILES_PROP, Long.MAX_VALUE),
                        PropertyUtil.propertyAsLong(
                                current.summary(), SnapshotSummary.TOTAL_FILE_SIZE_PROP, Long.MAX_VALUE));
    }

    boolean hasGivenUp(TableName name) {
        return givenUp.getIfPresent(name) != null;
    }

    TaskOutcome run(TaskContext context) {
        PendingConversion conversion = PendingConversion.of(context.metadata()).orElse(null);
        if (conversion != null || context.requested()) {
            givenUp.invalidate(context.name());
        }
        if (conversion == null) {
            context.report().unresolved = givenUp.getIfPresent(context.name());
            return TaskOutcome.IDLE;
        }
        try {
            return advance(context, conversion);
        } catch (RuntimeException e) {
            // One that was asked for stays pending, and failing, until it fits or is cancelled.
            if (conversion.automatic() && Failures.causes(e).anyMatch(TooLargeException.class::isInstance)) {
                throw giveUp(
                        context,
                        conversion,
                        "a row needs more memory than firn.limits.buffer has. Raise that limit, and declare the columns with \"convert\": true");
            }
            throw e;
        }
    }

    private RuntimeException giveUp(TaskContext context, PendingConversion conversion, String why) {
        RuntimeException failure = new ValidationException(
                "Cannot convert columns of %s, so they stay as they are: %s", context.name(), why);
        context.commit(attempt -> {
            if (PendingConversion.of(attempt.base()).equals(Optional.of(conversion))) {
                ConversionRules.giveUp(attempt, conversion);
            }
            return true;
        });
        givenUp.put(context.name(), failure);
        return failure;
    }

    private TaskOutcome advance(TaskContext context, PendingConversion conversion) {
        Remaining remaining = remaining(context, conversion);
        if (remaining.obstacle() != null) {
            throw giveUp(context, conversion, "rewrite its files with another engine first. " + remaining.obstacle());
        }
        if (remaining.outdated() || fitsInCommit(remaining.files(), remaining.bytes())) {
            return context.table().commitWithPriority(attempt -> finish(context, attempt));
        }
        if (!context.requested()) {
            context.throttle().onPause(lease.hold(context));
        }
        try (FileReplacement files = new FileReplacement(context, TaskType.CONVERSION, budget)) {
            step(context, conversion, remaining, files);
            files.committed(meters);
        }
        return TaskOutcome.PARTIAL;
    }

    private void step(TaskContext context, PendingConversion conversion, Remaining remaining, FileReplacement files) {
        ConvertingTarget target = new ConvertingTarget(context, conversion);
        context.writeAndCommit(io -> {
            files.rewrite(
                    remaining.groups(),
                    new DataFileRewriter(
                            context, target, io, RewriteMemory.waiting(budget, context), (file, why) -> {}));
            files.catchUp();
            PendingConversion.Progress step =
                    target.progress(remaining.bytes() - CompactionPlan.bytesOf(files.replaced()));
            return attempt -> {
                PendingConversion now = PendingConversion.of(attempt.base()).orElse(null);
                if (now == null || !now.token().equals(conversion.token()) || !files.stage(attempt)) {
                    return false;
                }
                PendingConversion next = now.with(now.progress().plus(step));
                if (!givesUp(attempt, next)) {
                    next.stage(attempt);
                }
                return true;
            };
        });
    }

    /** Takes all its decisions from the attempt's base, so that no file can slip in without the new columns. */
    private TaskOutcome finish(TaskContext outer, CommitAttempt attempt) {
        PendingConversion conversion = PendingConversion.of(attempt.base()).orElse(null);
        if (conversion == null) {
            return TaskOutcome.IDLE;
        }
        TaskContext context = new TaskContext(
                outer.table(), attempt.base(), Trigger.REQUEST, outer.throttle().withoutLimits(), outer.report());
        // A tag, a branch, a partition or a sort order may have come since it began.
        Optional<String> obstacle = ConversionRules.obstacle(attempt.base(), conversion);
        if (obstacle.isPresent()) {
            LOG.warn("The conversion of columns of {} is given up, as {}", context.name(), obstacle.get());
            PendingConversion.cancel(attempt);
            return TaskOutcome.DONE;
        }
        Remaining remaining = remaining(context, conversion);
        if (remaining.outdated()) {
            ConversionRules.restart(attempt, conversion);
            return TaskOutcome.PARTIAL;
        }
        if (remaining.obstacle() != null || !fitsInCommit(remaining.files() / SLACK, remaining.bytes() / SLACK)) {
            return TaskOutcome.PARTIAL;
        }
        try (FileReplacement files = new FileReplacement(context, TaskType.CONVERSION, budget)) {
            lastStep(context, attempt, conversion, remaining, files);
        }
        return TaskOutcome.DONE;
    }

    private void lastStep(
            TaskContext context,
            CommitAttempt attempt,
            PendingConversion conversion,
            Remaining remaining,
            FileReplacement files) {
        ConvertingTarget target = new ConvertingTarget(context, conversion);
        files.rewrite(
                remaining.groups(),
                new DataFileRewriter(
                        context, target, attempt.io(), RewriteMemory.inCommit(budget, context), (file, why) -> {}));
        if (files.replaced().size() != remaining.files()) {
            throw new IllegalStateException(
                    "Cannot switch the schema of %s, as some files lack the new columns".formatted(context.name()));
        }
        PendingConversion done = conversion.with(conversion.progress().plus(target.progress(0)));
        if (givesUp(attempt, done)) {
            files.written().forEach(file -> attempt.io().deleteFile(file.location()));
            return;
        }
        // The schema first, so that the rewrite's snapshot names it.
        done.stageSwitch(attempt);
        if (!files.replaced().isEmpty() && !files.stage(attempt)) {
            throw new ConcurrentChangeException(context.name());
        }
    }

    private boolean fitsInCommit(long files, long bytes) {
        return files <= MAX_FILES_IN_COMMIT && bytes <= maxBytesInCommit;
    }

    private static boolean givesUp(CommitAttempt attempt, PendingConversion conversion) {
        boolean inexact = conversion.automatic() && conversion.progress().rescuedValues() > 0;
        if (inexact) {
            LOG.warn(
                    "Columns of {} are not widened to double, which would change some of their integers",
                    attempt.table().name());
            ConversionRules.giveUp(attempt, conversion);
        }
        return inexact;
    }

    private static Remaining remaining(TaskContext context, PendingConversion conversion) {
        PartitionMap<List<FileScanTask>> partitions =
                PartitionMap.create(context.metadata().specsById());
        AtomicLong files = new AtomicLong();
        AtomicLong bytes = new AtomicLong();
        AtomicBoolean outdated =
                new AtomicBoolean(conversion.isBehind(context.metadata().schema()));
        AtomicReference<@Nullable String> obstacle = new AtomicReference<>();
        Scans.forEachTask(context.view().newScan(), task -> {
            context.throttle().pause();
            if (conversion.hasConverted(task.file())) {
                outdated.compareAndSet(
                        false,
                        conversion.deletesByOldColumn(task, context.metadata().schema()));
            } else {
                DataFileRewriter.obstacle(context.metadata(), task).ifPresent(obstacle::set);
                boolean fits = files.getAndIncrement() < MAX_FILES_IN_STEP;
                if (bytes.getAndAdd(task.length()) < MAX_BYTES_IN_STEP && fits) {
                    partitions
                            .computeIfAbsent(task.file().specId(), task.file().partition(), ArrayList::new)
                            .add(task);
                }
            }
        });
        long targetBytes = WriteSettings.of(context.metadata().properties()).fileBytes();
        return new Remaining(
                partitions.values().stream()
                        .flatMap(tasks -> CompactionPlan.inGroups(tasks, targetBytes).stream())
                        .toList(),
                files.get(),
                bytes.get(),
                obstacle.get(),
                outdated.get());
    }
}
