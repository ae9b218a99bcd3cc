package dev.firn.maintenance;

import dev.firn.manifest.BlockLayout;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Removes old snapshots and, in the same commit, lists the files that only they needed. It deletes nothing. */
final class ExpireSnapshotsTask {
    private static final Logger LOG = LoggerFactory.getLogger(ExpireSnapshotsTask.class);
    private static final double STEPS_LEFT_TO_LEASE_HOLDER = 1.5;
    private static final int LARGEST_MERGED_LIST = 100_000;
    private static final int MERGED_LISTS_IN_GRACE = 4;
    private static final long PROMPT_COMMIT_MILLIS = 5000;

    private final Lease lease;
    private final long graceMillis;
    private final Clock clock;

    ExpireSnapshotsTask(Lease lease, MaintenanceSettings settings, Clock clock) {
        this.lease = lease;
        this.graceMillis = settings.readerGrace().toMillis();
        this.clock = clock;
    }

    TaskOutcome run(TaskContext job) {
        Retention retention = new Retention(job.metadata());
        Retention.Removal removal = retention.removal(job.table(), clock.millis());
        // The holder may be dead, and history must not grow until its lease ends.
        double steps = job.requested() ? 0 : lease.isHeldByAnother(job.metadata()) ? STEPS_LEFT_TO_LEASE_HOLDER : 1;
        if (!retention.isDue(removal, steps)) {
            return TaskOutcome.IDLE;
        }
        List<Snapshot> expired =
                removal.snapshotIds().stream().map(job.metadata()::snapshot).toList();
        long throughSequence =
                expired.stream().mapToLong(Snapshot::sequenceNumber).max().orElse(0);
        DeletionCandidates freed = filesOf(job, expired);
        SnapshotFiles.statistics(job.metadata(), removal.snapshotIds()::contains)
                .forEach(freed::add);
        Table after = job.view();
        removal.stage(after);
        freed.spareUsedBy(after, throughSequence, job.throttle());
        List<String> locations = freed.locations();
        commit(job, removal, locations, throughSequence);
        job.tally().snapshotsExpired += expired.size();
        job.tally().filesFreed += locations.size();
        return TaskOutcome.DONE;
    }

    private void commit(TaskContext job, Retention.Removal removal, List<String> freed, long throughSequence) {
        List<String> locations = new ArrayList<>(freed);
        List<PendingDeletes> merged = mergeNewest(job, locations);
        PendingDeletes list = new PendingDeletes(
                PendingDeletes.newLocation(job),
                locations.size(),
                merged.stream().mapToLong(PendingDeletes::oldestMillis).reduce(clock.millis(), Math::min),
                merged.stream().mapToLong(PendingDeletes::newestMillis).reduce(clock.millis(), Math::max),
                merged.stream().mapToLong(PendingDeletes::throughSequence).reduce(throughSequence, Math::max));
        AtomicLong stagedMillis = new AtomicLong();
        job.writeAndCommit(io -> {
            PendingDeletes.write(io.newOutputFile(list.path()), locations);
            return draft -> {
                // A tag, a branch, a rollback or a new property may have saved one of the snapshots since.
                if (MaintenancePolicy.objection(TaskType.EXPIRY, draft.base()).isPresent()
                        || !new Retention(draft.base())
                                .removal(job.table(), clock.millis())
                                .includes(removal)
                        || !PendingDeletes.of(draft.base()).containsAll(merged)) {
                    return false;
                }
                removal.stage(draft.table());
                stagedMillis.set(clock.millis());
                PendingDeletes.stage(draft, merged, List.of(list.freedAt(stagedMillis.get())));
                lease.stage(draft);
                return true;
            };
        });
        if (clock.millis() - stagedMillis.get() > PROMPT_COMMIT_MILLIS) {
            restartGrace(job, list.freedAt(stagedMillis.get()));
        }
    }

    /** While the swap hung or was in doubt, queries could still begin on the snapshots that it removed. */
    private void restartGrace(TaskContext job, PendingDeletes list) {
        job.commit(draft -> {
            if (PendingDeletes.of(draft.base()).contains(list)) {
                PendingDeletes.stage(draft, List.of(list), List.of(list.freedAt(clock.millis())));
            }
            return true;
        });
    }

    /** Takes in the newest lists while they are small and recent, so that the state names only a few. */
    private List<PendingDeletes> mergeNewest(TaskContext job, List<String> locations) {
        List<PendingDeletes> lists = PendingDeletes.of(job.metadata());
        int from = lists.size();
        for (; from > 0; from--) {
            PendingDeletes list = lists.get(from - 1);
            if (list.count() > 2L * locations.size()
                    || list.count() + locations.size() > LARGEST_MERGED_LIST
                    || clock.millis() - list.oldestMillis() >= graceMillis / MERGED_LISTS_IN_GRACE
                    || !list.read(job.view().io(), locations::add)) {
                break;
            }
        }
        return lists.subList(from, lists.size());
    }

    private static DeletionCandidates filesOf(TaskContext job, List<Snapshot> snapshots) {
        Table table = job.view();
        DeletionCandidates files = new DeletionCandidates();
        Map<String, ManifestFile> manifests = new HashMap<>();
        for (Snapshot snapshot : snapshots) {
            job.throttle().pause();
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
            job.throttle().pause();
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
