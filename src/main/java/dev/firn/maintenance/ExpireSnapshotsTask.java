package dev.firn.maintenance;

import dev.firn.catalog.CatalogRefusalException;
import dev.firn.concurrent.Futures;
import dev.firn.concurrent.Ticker;
import dev.firn.manifest.BlockLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Removes old snapshots, and the schemas and specs that only they had. In the same commit it lists the files that only
 * they needed. It deletes nothing.
 */
final class ExpireSnapshotsTask {
    private static final Logger LOG = LoggerFactory.getLogger(ExpireSnapshotsTask.class);
    private static final double STEPS_LEFT_TO_LEASE_HOLDER = 1.5;
    private static final int MAX_MERGED_LIST = 100_000;
    private static final int MERGED_LISTS_IN_GRACE = 4;
    private static final Duration PROMPT_COMMIT = Duration.ofSeconds(5);

    private final Lease lease;
    private final long graceMillis;
    private final Ticker ticker;

    ExpireSnapshotsTask(Lease lease, MaintenanceSettings settings, Ticker ticker) {
        this.lease = lease;
        this.graceMillis = settings.readerGrace().toMillis();
        this.ticker = ticker;
    }

    TaskOutcome run(TaskContext context) {
        Retention retention = new Retention(context.metadata());
        Retention.Removal removal = retention.removal(context.table(), ticker.millis());
        // The holder may be dead, and history must not grow until its lease ends.
        double steps =
                context.requested() ? 0 : lease.isHeldByAnother(context.metadata()) ? STEPS_LEFT_TO_LEASE_HOLDER : 1;
        if (!retention.isDue(removal, steps)) {
            return TaskOutcome.IDLE;
        }
        List<Snapshot> expired =
                removal.snapshotIds().stream().map(context.metadata()::snapshot).toList();
        long throughSequence =
                expired.stream().mapToLong(Snapshot::sequenceNumber).max().orElse(0);
        DeletionCandidates freed = filesOf(context, expired);
        SnapshotFiles.statistics(context.metadata(), removal.snapshotIds()::contains)
                .forEach(freed::add);
        Table after = context.view();
        removal.stage(after);
        freed.keepUsedBy(after, throughSequence, context.throttle());
        List<String> locations = freed.locations();
        Set<Integer> specs = unusedSpecs(context, after);
        try {
            commit(
                    context,
                    locations,
                    throughSequence,
                    removal,
                    table -> UnusedMetadata.stageRemoval(context, table, specs));
        } catch (CatalogRefusalException e) {
            // Older servers do not know how to remove a schema.
            LOG.warn("Expiring snapshots of {} without their schemas: {}", context.name(), Futures.describe(e));
            commit(context, locations, throughSequence, removal, table -> {});
        }
        context.report().snapshotsExpired += expired.size();
        context.report().filesFreed += locations.size();
        return TaskOutcome.DONE;
    }

    private static Set<Integer> unusedSpecs(TaskContext context, Table after) {
        try {
            return UnusedMetadata.specs(after, context.throttle());
        } catch (NotFoundException | SnapshotFiles.CutOffException e) {
            // A damaged snapshot keeps all specs until its own turn to expire.
            return Set.of();
        }
    }

    private void commit(
            TaskContext context,
            List<String> freed,
            long throughSequence,
            Retention.Removal removal,
            Consumer<Table> alsoStage) {
        List<String> locations = new ArrayList<>(freed);
        List<PendingDeletes> merged = mergeNewest(context, locations);
        PendingDeletes list = new PendingDeletes(
                PendingDeletes.newLocation(context),
                locations.size(),
                merged.stream().mapToLong(PendingDeletes::oldestMillis).reduce(ticker.millis(), Math::min),
                merged.stream().mapToLong(PendingDeletes::newestMillis).reduce(ticker.millis(), Math::max),
                merged.stream().mapToLong(PendingDeletes::throughSequence).reduce(throughSequence, Math::max));
        AtomicLong stagedMillis = new AtomicLong();
        AtomicLong stagedNanos = new AtomicLong();
        context.writeAndCommit(io -> {
            PendingDeletes.write(io.newOutputFile(list.path()), locations);
            return attempt -> {
                // A tag, a branch, a rollback or a new property may have saved one of the snapshots since.
                if (MaintenancePolicy.skipReason(TaskType.EXPIRY, attempt.base())
                                .isPresent()
                        || !new Retention(attempt.base())
                                .removal(context.table(), ticker.millis())
                                .includes(removal)
                        || !PendingDeletes.of(attempt.base()).containsAll(merged)) {
                    return false;
                }
                removal.stage(attempt.table());
                alsoStage.accept(attempt.table());
                stagedMillis.set(ticker.millis());
                stagedNanos.set(ticker.nanos());
                PendingDeletes.stage(attempt, merged, List.of(list.freedAt(stagedMillis.get())));
                lease.stage(attempt);
                return true;
            };
        });
        if (ticker.hasElapsed(stagedNanos.get(), PROMPT_COMMIT)) {
            restartGrace(context, list.freedAt(stagedMillis.get()));
        }
    }

    /** While the swap hung or its outcome was unknown, queries could still begin on the snapshots that it removed. */
    private void restartGrace(TaskContext context, PendingDeletes list) {
        context.commit(attempt -> {
            if (PendingDeletes.of(attempt.base()).contains(list)) {
                PendingDeletes.stage(attempt, List.of(list), List.of(list.freedAt(ticker.millis())));
            }
            return true;
        });
    }

    /** Takes in the newest lists while they are small and recent, so that the state names only a few. */
    private List<PendingDeletes> mergeNewest(TaskContext context, List<String> locations) {
        List<PendingDeletes> lists = PendingDeletes.of(context.metadata());
        int from = lists.size();
        for (; from > 0; from--) {
            PendingDeletes list = lists.get(from - 1);
            if (list.count() > 2L * locations.size()
                    || list.count() + locations.size() > MAX_MERGED_LIST
                    || Math.abs(ticker.millis() - list.oldestMillis()) >= graceMillis / MERGED_LISTS_IN_GRACE
                    || !list.read(context.view().io(), locations::add)) {
                break;
            }
        }
        return lists.subList(from, lists.size());
    }

    private static DeletionCandidates filesOf(TaskContext context, List<Snapshot> snapshots) {
        Table table = context.view();
        DeletionCandidates files = new DeletionCandidates();
        Map<String, ManifestFile> manifests = new HashMap<>();
        for (Snapshot snapshot : snapshots) {
            context.throttle().pause();
            Optional.ofNullable(snapshot.manifestListLocation()).ifPresent(files::add);
            unlessDamaged(
                    table,
                    snapshot.manifestListLocation(),
                    () -> SnapshotFiles.manifests(snapshot, table.io())
                            .forEach(manifest -> manifests.putIfAbsent(manifest.path(), manifest)));
        }
        // Most of a large table is in manifests that are still current.
        SnapshotFiles.currentManifests(table).forEach(manifest -> manifests.remove(manifest.path()));
        for (ManifestFile manifest : manifests.values()) {
            context.throttle().pause();
            files.add(manifest.path());
            unlessDamaged(table, manifest.path(), () -> SnapshotFiles.forEachFile(table, manifest, files::add));
        }
        return files;
    }

    /** A damaged snapshot must not stay for ever. No query can read it, and its files are left to the orphan sweep. */
    private static void unlessDamaged(Table table, @Nullable String location, Runnable read) {
        try {
            read.run();
        } catch (RuntimeException failure) {
            if (!(failure instanceof SnapshotFiles.CutOffException)
                    && (location == null || !isDamaged(table, location))) {
                throw failure;
            }
            LOG.warn("Expiring a snapshot of {} whose file {} is not whole", table.name(), location);
        }
    }

    private static boolean isDamaged(Table table, String location) {
        try {
            BlockLayout.read(table.io().newInputFile(location));
            return false;
        } catch (NotFoundException | BlockLayout.DamagedException e) {
            return true;
        }
    }
}
