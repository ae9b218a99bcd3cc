package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.ReportBuilder;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.maintenance.Trigger;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.manifest.AvroBlocks;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.storage.manifest.CutOffException;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.commit.AppendHistory;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.upsert.ChangeHistory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Removes old snapshots, and the schemas and specs that only they had. In the same commit it lists the files that only
 * they needed. It deletes nothing.
 */
public final class ExpireSnapshotsTask extends Task {
    private static final Logger LOG = LoggerFactory.getLogger(ExpireSnapshotsTask.class);
    private static final int LOOKS_IN_A_STEP = 4;

    private static final int MERGED_LISTS_IN_GRACE = 4;
    private static final Duration PROMPT_COMMIT = Duration.ofSeconds(5);

    private final int maxListed;
    private final Ticker ticker;

    public ExpireSnapshotsTask(TaskServices services) {
        this(services, FreedFileLister.MAX_LISTED);
    }

    /** Takes the number of files at which a list of freed files is full. */
    ExpireSnapshotsTask(TaskServices services, int maxListed) {
        super(services, "expiry", TaskPool.EXPIRY, RequestPhase.CLEAN_UP);
        this.maxListed = maxListed;
        this.ticker = services.ticker();
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.allowsAutomaticWork() && tick.mayHaveWork();
    }

    @Override
    public Duration restTime(Tick tick) {
        OptionalLong nextMillis =
                new SnapshotRetention(tick.table(), new Trigger.Schedule(), ticker.millis()).nextAgingMillis();
        return nextMillis.isPresent() ? until(nextMillis.getAsLong()) : UNTIL_CHANGED;
    }

    @Override
    public boolean isDueAfterCommit(TableMetadata table, long commits) {
        if (!MaintenancePolicy.isAutomatic(table)) {
            return false;
        }
        try {
            SnapshotRetention retention = new SnapshotRetention(table, new Trigger.Schedule(), ticker.millis());
            return retention.mayHaveExcess() && commits % Math.max(1, retention.step() / LOOKS_IN_A_STEP) == 0;
        } catch (ValidationException e) {
            // The run meets the same bad property, and reports it in the table's status.
            return true;
        }
    }

    @Override
    public Optional<String> skipReason(TableMetadata table) {
        return MaintenancePolicy.reasonNotToDelete(table);
    }

    @Override
    public TaskOutcome run(TaskContext context) {
        SnapshotRetention retention = new SnapshotRetention(context.metadata(), context.trigger(), ticker.millis());
        SnapshotRetention.Removal removal = retention.removal(context.table());
        if (context.trigger().erases()
                && context.metadata().snapshots().size() - removal.snapshotIds().size() > 1) {
            context.skip("Earlier snapshots keep their rows, for a tag, a branch, a staged commit or "
                    + TableProperties.MIN_SNAPSHOTS_TO_KEEP);
        }
        if (!retention.isDue(removal, context.requested() ? 0 : 1)) {
            return TaskOutcome.IDLE;
        }
        List<Snapshot> expired =
                removal.snapshotIds().stream().map(context.metadata()::snapshot).toList();

        Table after = context.view();
        removal.stage(after);
        Set<Integer> specs = unusedSpecs(context, after);
        long freed;
        try {
            freed = commit(
                    context, after, expired, removal, table -> UnusedMetadata.stageRemoval(context, table, specs));
        } catch (CatalogRefusalException e) {
            // Older servers do not know how to remove a schema.
            LOG.warn("Expiring snapshots of {} without their schemas: {}", context.name(), Futures.describe(e));
            freed = commit(context, after, expired, removal, table -> {});
        }
        context.report().add(ReportBuilder.Count.SNAPSHOTS_EXPIRED, expired.size());
        context.report().add(ReportBuilder.Count.FILES_FREED, freed);
        return TaskOutcome.DONE;
    }

    private static Set<Integer> unusedSpecs(TaskContext context, Table after) {
        try {
            return UnusedMetadata.specs(after, context.throttle());
        } catch (NotFoundException | CutOffException e) {
            // A damaged snapshot keeps all specs until its own turn to expire.
            return Set.of();
        }
    }

    /** Returns how many files it has freed. */
    private long commit(
            TaskContext context,
            Table after,
            List<Snapshot> expired,
            SnapshotRetention.Removal removal,
            Consumer<Table> alsoStage) {
        FreedFileLister freed = new FreedFileLister(
                context,
                after,
                expired.stream().mapToLong(Snapshot::sequenceNumber).max().orElse(0),
                maxListed,
                ticker);
        AtomicLong stagedMillis = new AtomicLong();
        AtomicLong stagedNanos = new AtomicLong();
        try (PrewrittenFiles files = new PrewrittenFiles(context.table())) {
            FileIO io = files.io();
            forEachFile(context, expired, location -> freed.offer(location, io));
            SnapshotFiles.statistics(context.metadata(), removal.snapshotIds()::contains)
                    .forEach(location -> freed.offer(location, io));
            List<FreedFileList> merged =
                    freed.finish(services.settings().readerGrace().toMillis() / MERGED_LISTS_IN_GRACE, io);
            context.commitFiles(files, attempt -> {
                // A tag, a branch, a rollback or a new property may have saved one of the snapshots since.
                SnapshotRetention retention = new SnapshotRetention(attempt.base(), context.trigger(), ticker.millis());
                if (skipReason(attempt.base()).isPresent()
                        || !retention.removal(context.table()).includes(removal)
                        || !FreedFileList.of(attempt.base()).containsAll(merged)) {
                    return false;
                }
                removal.stage(attempt.table());
                WriterCheckpoints.carryOver(attempt, removal.snapshotIds(), retention.spareSnapshots());
                alsoStage.accept(attempt.table());
                stagedMillis.set(ticker.millis());
                stagedNanos.set(ticker.nanos());
                FreedFileList.stage(attempt, merged, freed.listsAt(stagedMillis.get()));
                AppendHistory.keepLast(attempt);
                ChangeHistory.keep(attempt);
                return true;
            });
        }
        if (ticker.hasElapsed(stagedNanos.get(), PROMPT_COMMIT)) {
            restartGrace(context, freed.listsAt(stagedMillis.get()));
        }
        return freed.count();
    }

    /**
     * Begins the grace anew after a slow commit: until it landed, queries could still begin on the snapshots that it
     * removed.
     */
    private void restartGrace(TaskContext context, List<FreedFileList> lists) {
        context.commit(attempt -> {
            List<FreedFileList> left = lists.stream()
                    .filter(FreedFileList.of(attempt.base())::contains)
                    .toList();
            FreedFileList.stage(
                    attempt,
                    left,
                    left.stream().map(list -> list.freedAt(ticker.millis())).toList());
            return true;
        });
    }

    /** Gives the files of the snapshots, some of them several times. */
    private static void forEachFile(TaskContext context, List<Snapshot> snapshots, Consumer<String> action) {
        Table table = context.view();
        Set<String> seen = new HashSet<>();
        // The files of manifests that are still current cannot be freed, and they are most of a large table.
        SnapshotFiles.currentManifests(table).forEach(manifest -> seen.add(manifest.path()));
        for (Snapshot snapshot : snapshots) {
            context.throttle().pause();
            Optional.ofNullable(snapshot.manifestListLocation()).ifPresent(action);
            List<ManifestFile> manifests = new ArrayList<>();
            unlessDamaged(
                    table,
                    snapshot.manifestListLocation(),
                    () -> manifests.addAll(SnapshotFiles.manifests(snapshot, table.io())));
            for (ManifestFile manifest : manifests) {
                if (seen.add(manifest.path())) {
                    context.throttle().pause();
                    action.accept(manifest.path());
                    unlessDamaged(table, manifest.path(), () -> SnapshotFiles.forEachFile(table, manifest, action));
                }
            }
        }
    }

    /** A damaged snapshot must not stay for ever. No query can read it, and its files are left to the orphan sweep. */
    private static void unlessDamaged(Table table, @Nullable String location, Runnable read) {
        try {
            read.run();
        } catch (RuntimeException failure) {
            boolean cutOff =
                    failure instanceof CutOffException e && e.location().equals(location);
            if (!cutOff && (location == null || !isDamaged(table, location))) {
                throw failure;
            }
            LOG.warn("Expiring a snapshot of {} whose file {} is not whole", table.name(), location);
        }
    }

    private static boolean isDamaged(Table table, String location) {
        try {
            AvroBlocks.forEach(table.io().newInputFile(location), block -> {});
            return false;
        } catch (NotFoundException | BlockLayout.DamagedException e) {
            return true;
        }
    }
}
