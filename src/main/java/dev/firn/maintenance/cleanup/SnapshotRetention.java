package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.Trigger;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.table.commit.MetadataSize;
import dev.firn.table.commit.OpenTable;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.iceberg.ExpireSnapshots;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.util.SnapshotUtil;

/** Which snapshots a table keeps. Iceberg's own expiry applies the rule, and so honours branches and tags. */
final class SnapshotRetention {
    private static final int STEPS_IN_TAIL = 20;
    private static final long SHORTENED_BYTES = MetadataSize.SOFT_LIMIT_BYTES * 3 / 4;
    // An expiry and its cleanup each add a snapshot. It must remove more than those, or an idle table would never rest.
    private static final int MIN_STEP = 3;

    /** What an expiry takes out of the metadata. */
    record Removal(Set<Long> snapshotIds, Set<String> refs) {
        boolean includes(Removal other) {
            return snapshotIds.containsAll(other.snapshotIds) && refs.containsAll(other.refs);
        }

        void stage(Table table) {
            TableOperations operations = TaskContext.operations(table);
            TableMetadata.Builder next = TableMetadata.buildFrom(operations.current());
            refs.forEach(next::removeRef);
            operations.commit(
                    operations.current(), next.removeSnapshots(snapshotIds).build());
        }
    }

    private final TableMetadata table;
    private final boolean erases;
    private final boolean byAge;
    // How many of the newest snapshots are kept, unless age decides.
    private final int tail;
    private final int step;
    private final long nowMillis;

    /** For an erasure it keeps only the snapshots that a tag, a branch or a property of the table demands. */
    SnapshotRetention(TableMetadata table, Trigger trigger, long nowMillis) {
        this.table = table;
        this.erases = trigger.erases();
        this.byAge = !trigger.erases() && table.properties().containsKey(TableProperties.MAX_SNAPSHOT_AGE_MS);
        this.nowMillis = nowMillis;
        int limit = erases
                ? 1
                : (int) Math.min(
                        MaintenancePolicy.positive(
                                table, FirnTableProperties.MAX_SNAPSHOTS, DefaultHistory.MIN_SNAPSHOTS),
                        Integer.MAX_VALUE);
        boolean isDefault = !erases && !byAge && !table.properties().containsKey(FirnTableProperties.MAX_SNAPSHOTS);
        this.tail = isDefault ? DefaultHistory.snapshotsToKeep(table, nowMillis) : limit;
        this.step = Math.max(MIN_STEP, limit / STEPS_IN_TAIL);
    }

    /** By how many snapshots the history may outgrow its bound before an expiry is worth a commit. */
    int step() {
        return step;
    }

    /** How many snapshots an expiry may add besides its own, without making the next one due. */
    int spareSnapshots() {
        return erases ? Integer.MAX_VALUE : step() - MIN_STEP + 1;
    }

    /** Whether an expiry could find anything, as far as that can be told at no cost. */
    boolean mayHaveExcess() {
        return byAge || table.snapshots().size() > tail || isOversized();
    }

    /** The next time at which a snapshot or a reference passes an age that could make it expire. */
    OptionalLong nextAgingMillis() {
        Set<Long> agesMillis = new HashSet<>();
        agesMillis.add(
                table.propertyAsLong(TableProperties.MAX_SNAPSHOT_AGE_MS, TableProperties.MAX_SNAPSHOT_AGE_MS_DEFAULT));
        agesMillis.add(table.propertyAsLong(TableProperties.MAX_REF_AGE_MS, TableProperties.MAX_REF_AGE_MS_DEFAULT));
        if (table.snapshots().size() > DefaultHistory.MIN_SNAPSHOTS) {
            agesMillis.add(DefaultHistory.AGE.toMillis());
        }
        for (SnapshotRef ref : table.refs().values()) {
            Stream.of(ref.maxRefAgeMs(), ref.maxSnapshotAgeMs())
                    .filter(Objects::nonNull)
                    .forEach(agesMillis::add);
        }
        // A sum that overflows is negative, and so counts as past.
        return table.snapshots().stream()
                .flatMapToLong(snapshot -> agesMillis.stream().mapToLong(age -> snapshot.timestampMillis() + age + 1))
                .filter(millis -> millis > nowMillis)
                .min();
    }

    /** Whether the metadata has grown so large that an expiry cannot wait. */
    boolean isOversized() {
        return MetadataSize.bytes(table) > MetadataSize.SOFT_LIMIT_BYTES;
    }

    /**
     * Whether the removal is worth a commit.
     *
     * @param steps how many {@linkplain #step steps} of excess to put up with
     */
    boolean isDue(Removal removal, int steps) {
        int excess = removal.snapshotIds().size() - (byAge || tail == 1 ? 0 : 1);
        return !removal.refs().isEmpty()
                || excess >= Math.max(1, steps * (byAge ? MIN_STEP : step()))
                || (isOversized()
                        && (excess >= MIN_STEP || !UnusedMetadata.schemas(table).isEmpty() || freesASchema(removal)));
    }

    Removal removal(OpenTable live) {
        Table scratch = live.view(table);
        long ageMillis =
                table.propertyAsLong(TableProperties.MAX_SNAPSHOT_AGE_MS, TableProperties.MAX_SNAPSHOT_AGE_MS_DEFAULT);
        ExpireSnapshots expire = scratch.expireSnapshots().cleanupLevel(ExpireSnapshots.CleanupLevel.NONE);
        if (byAge) {
            expire.expireOlderThan(nowMillis - ageMillis);
        } else {
            // One fewer than the limit is kept, as the expiry adds a snapshot of its own.
            int wanted = isOversized() ? Math.min(tail - 1, snapshotsThatFit()) : tail - 1;
            int kept = Math.max(Math.max(1, wanted), table.propertyAsInt(TableProperties.MIN_SNAPSHOTS_TO_KEEP, 1));
            expire.retainLast(kept).expireOlderThan(startOfTail(kept) + 1);
        }
        expire.commit();

        Set<Long> onBranches = new HashSet<>();
        table.refs().values().stream()
                .filter(SnapshotRef::isBranch)
                .forEach(branch -> ancestors(branch.snapshotId()).forEach(on -> onBranches.add(on.snapshotId())));
        Set<Long> snapshotIds = table.snapshots().stream()
                .filter(snapshot -> scratch.snapshot(snapshot.snapshotId()) == null)
                // A snapshot that another engine has staged is on no branch, and may wait long for its audit. It
                // expires by age.
                .filter(snapshot -> onBranches.contains(snapshot.snapshotId())
                        || SnapshotFiles.isWrittenByFirn(snapshot)
                        || snapshot.timestampMillis() < nowMillis - ageMillis)
                .map(Snapshot::snapshotId)
                .collect(Collectors.toSet());
        Set<String> refs = new HashSet<>(table.refs().keySet());
        refs.removeAll(scratch.refs().keySet());
        return new Removal(snapshotIds, refs);
    }

    private boolean freesASchema(Removal removal) {
        Set<Integer> schemas = new HashSet<>();
        removal.snapshotIds().forEach(id -> schemas.add(table.snapshot(id).schemaId()));
        table.snapshots().stream()
                .filter(snapshot -> !removal.snapshotIds().contains(snapshot.snapshotId()))
                .forEach(snapshot -> schemas.remove(snapshot.schemaId()));
        return !schemas.isEmpty();
    }

    /** How many of the newest snapshots, with their schemas, leave the metadata room to grow. */
    private int snapshotsThatFit() {
        Set<Integer> schemas = new HashSet<>(Set.of(table.currentSchemaId()));
        long bytes = MetadataSize.bytes(table.schema());
        int count = 0;
        Snapshot current = table.currentSnapshot();
        for (Snapshot snapshot : current == null
                ? List.<Snapshot>of()
                : ancestors(current.snapshotId()).toList()) {
            Schema schema =
                    snapshot.schemaId() == null ? null : table.schemasById().get(snapshot.schemaId());
            bytes += MetadataSize.bytes(snapshot)
                    + (schema != null && schemas.add(schema.schemaId()) ? MetadataSize.bytes(schema) : 0);
            if (bytes > SHORTENED_BYTES) {
                break;
            }
            count++;
        }
        return count;
    }

    private long startOfTail(int kept) {
        Snapshot current = table.currentSnapshot();
        return current == null
                ? 0
                : ancestors(current.snapshotId())
                        .limit(kept)
                        .reduce(current, (newer, older) -> older)
                        .timestampMillis();
    }

    private Stream<Snapshot> ancestors(long snapshotId) {
        return StreamSupport.stream(
                SnapshotUtil.ancestorsOf(snapshotId, table::snapshot).spliterator(), false);
    }
}
