package dev.firn.maintenance.rewrite;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.maintenance.Trigger;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.io.Failures;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.PrewrittenFiles;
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
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.PartitionMap;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries a {@link PendingConversion} out. While much is left, a step rewrites some files as compaction does, beside
 * ingestion. The last step rewrites the rest and switches the schema in one commit, for which ingestion waits. Someone
 * has asked for the conversion, so it runs also where automatic maintenance is off.
 */
public final class ConvertColumnsTask extends DataRewriteTask {
    private static final Logger LOG = LoggerFactory.getLogger(ConvertColumnsTask.class);
    // Files keep arriving between the decision to finish and the commit, so the commit takes up to this many times its
    // bound.
    private static final int SLACK = 4;
    private static final int MAX_FILES_IN_COMMIT = 500;

    /**
     * The first files that lack the new columns, in groups that each become one file, and how many lack them in all.
     * @param obstacle why one of them cannot be rewritten, if one cannot
     * @param outdated whether the conversion must start again. That is so if fields within an old column have changed,
     *     or if an equality delete on an old column applies to a converted file, as no reader could apply it after the
     *     switch
     */
    private record Remaining(
            List<List<FileScanTask>> groups,
            long files,
            long bytes,
            @Nullable String obstacle,
            boolean outdated) {
        RowEdit.Convert edit(PendingConversion conversion) {
            return new RowEdit.Convert(conversion, bytes);
        }
    }

    // No request waits for a conversion in the background, so only the table's status can say why it has ended.
    private final Cache<TableName, RuntimeException> givenUp;

    public ConvertColumnsTask(TaskServices services) {
        super(services, "conversion", TaskPool.REWRITE, RequestPhase.REWRITE);
        this.givenUp = Caffeine.newBuilder()
                .maximumSize(1000)
                .expireAfterWrite(Duration.ofHours(1))
                .ticker(services.ticker()::nanos)
                .executor(Runnable::run)
                .build();
    }

    /** Whether the whole table can be converted while a request waits. */
    public static boolean isSmall(TableMetadata table, MaintenanceSettings settings) {
        Snapshot current = table.currentSnapshot();
        return current == null
                || fitsInCommit(
                        settings,
                        PropertyUtil.propertyAsLong(
                                current.summary(), SnapshotSummary.TOTAL_DATA_FILES_PROP, Long.MAX_VALUE),
                        PropertyUtil.propertyAsLong(
                                current.summary(), SnapshotSummary.TOTAL_FILE_SIZE_PROP, Long.MAX_VALUE));
    }

    @Override
    public boolean isDue(Tick tick) {
        return PendingConversion.of(tick.table()).isPresent();
    }

    @Override
    public boolean isDueAfterCommit(TableMetadata table, long commits) {
        return PendingConversion.of(table).isPresent();
    }

    @Override
    public Duration restTime(Tick tick) {
        return isDue(tick) ? Duration.ZERO : UNTIL_CHANGED;
    }

    @Override
    public boolean mayRunInBackground(TableMetadata table) {
        return true;
    }

    /** A conversion that was cancelled is never due again, so no run would end its failure. */
    @Override
    public boolean isFailureObsolete(TableName name, TableMetadata table) {
        return PendingConversion.of(table).isEmpty() && givenUp.getIfPresent(name) == null;
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        PendingConversion conversion = PendingConversion.of(context.metadata()).orElse(null);
        if (conversion != null || context.requested()) {
            givenUp.invalidate(context.name());
        }
        if (conversion == null) {
            Optional.ofNullable(givenUp.getIfPresent(context.name())).ifPresent(context.report()::stillFailing);
            return TaskOutcome.IDLE;
        }
        try {
            return advance(context, conversion);
        } catch (RuntimeException e) {
            // A conversion that a user has asked for stays pending, and failing, until it fits or is cancelled.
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
        if (remaining.outdated() || fitsInCommit(services.settings(), remaining.files(), remaining.bytes())) {
            return context.table().commit(attempt -> finish(context, attempt));
        }
        runAndCommit(RewritePlan.of(name(), context, remaining.groups(), remaining.edit(conversion)), context);
        return TaskOutcome.PARTIAL;
    }

    /** Takes all its decisions from the attempt's base, so that no file can slip in without the new columns. */
    private TaskOutcome finish(TaskContext outer, CommitAttempt attempt) {
        PendingConversion conversion = PendingConversion.of(attempt.base()).orElse(null);
        if (conversion == null) {
            return TaskOutcome.IDLE;
        }
        TaskContext context = new TaskContext(
                outer.table(),
                attempt.base(),
                new Trigger.Request(),
                outer.throttle().withoutLimits(),
                outer.report());
        // The table may have got a tag, a branch, a partition or a sort order that forbids the conversion since it
        // began.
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
        if (remaining.obstacle() != null
                || !fitsInCommit(services.settings(), remaining.files() / SLACK, remaining.bytes() / SLACK)) {
            return TaskOutcome.PARTIAL;
        }
        try (PrewrittenFiles spilled = new PrewrittenFiles(context.table())) {
            lastStep(context, attempt, conversion, remaining, spilled.io());
        }
        return TaskOutcome.DONE;
    }

    /** Plans, runs and stages the last rewrite within the attempt, together with the switch of the schema. */
    private void lastStep(
            TaskContext context,
            CommitAttempt attempt,
            PendingConversion conversion,
            Remaining remaining,
            FileIO spillIo) {
        RowEdit.Convert edit = remaining.edit(conversion);
        RewritePlan plan = RewritePlan.of(name(), context, remaining.groups(), edit);
        RewriteResult result = DataFileRewriter.run(
                plan, context, attempt.io(), spillIo, RewriteMemory.inCommit(services.budget(), context));
        if (result.replaced().size() != remaining.files()) {
            throw new IllegalStateException(
                    "Cannot switch the schema of %s, as some files lack the new columns".formatted(context.name()));
        }
        PendingConversion done = edit.advance(conversion, result);
        if (RowEdit.Convert.giveUpIfInexact(attempt, done)) {
            result.written().forEach(file -> attempt.io().deleteFile(file.location()));
            return;
        }
        // The schema first, so that the rewrite's snapshot names it.
        done.stageSwitch(attempt);
        try (RewriteCommit commit = new RewriteCommit(plan, result, context, services)) {
            if (!result.groups().isEmpty() && !commit.stageFiles(attempt)) {
                throw new ConcurrentChangeException(context.name());
            }
        }
    }

    private static boolean fitsInCommit(MaintenanceSettings settings, long files, long bytes) {
        // Capped so that one plan holds all that is left, even with the slack.
        return files <= MAX_FILES_IN_COMMIT
                && bytes <= Math.min(settings.convertInCommit().toBytes(), RewritePlan.MAX_BYTES / (2 * SLACK));
    }

    private Remaining remaining(TaskContext context, PendingConversion conversion) {
        long maxBytes = SharedRewrite.maxPlanBytes(context, services);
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
                boolean fits = files.getAndIncrement() < RewritePlan.MAX_FILES;
                if (bytes.getAndAdd(task.length()) < maxBytes && fits) {
                    partitions
                            .computeIfAbsent(task.file().specId(), task.file().partition(), ArrayList::new)
                            .add(task);
                }
            }
        });
        long targetBytes = WriteSettings.of(context.metadata().properties()).fileBytes();
        return new Remaining(
                partitions.values().stream()
                        .flatMap(tasks -> RewritePlan.inGroups(tasks, targetBytes).stream())
                        .toList(),
                files.get(),
                bytes.get(),
                obstacle.get(),
                outdated.get());
    }
}
