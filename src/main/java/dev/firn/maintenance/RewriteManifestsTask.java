package dev.firn.maintenance;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.LongPartitionValues;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteManifests;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.BinPacking;

/**
 * Merges small manifests, rewrites those whose Avro blocks are needlessly many or whose partition values overfill the
 * heap, and on request also those whose partition ranges overlap.
 */
final class RewriteManifestsTask {
    private static final int MANY_SMALL_MANIFESTS = 16;
    private static final int TARGETS_IN_ONE_COMMIT = 8;
    private static final long MAX_BYTES_WITHIN_COMMIT = 2 << 20;

    private record BlockCounts(long blocks, long encodedBytes) {}

    private record Kind(ManifestContent content, int specId) {}

    private final int syncIntervalBytes;
    private final MaintenanceSettings settings;
    private final Clock clock;
    private final Cache<String, BlockCounts> blockCounts =
            Caffeine.newBuilder().maximumSize(20_000).build();

    RewriteManifestsTask(ManifestSettings manifests, MaintenanceSettings settings, Clock clock) {
        this.syncIntervalBytes = manifests.syncIntervalBytes();
        this.settings = settings;
        this.clock = clock;
    }

    TaskOutcome run(TaskContext context) {
        Table table = context.view();
        List<ManifestFile> before = SnapshotFiles.currentManifests(table);
        long targetBytes = MaintenancePolicy.positive(
                context.metadata(),
                TableProperties.MANIFEST_TARGET_SIZE_BYTES,
                TableProperties.MANIFEST_TARGET_SIZE_BYTES_DEFAULT);
        Map<Kind, List<ManifestFile>> kinds = before.stream()
                .filter(manifest -> canRewrite(context.metadata(), manifest))
                .collect(Collectors.groupingBy(manifest -> new Kind(manifest.content(), manifest.partitionSpecId())));
        List<ManifestFile> after = before;
        TaskOutcome outcome = TaskOutcome.IDLE;
        for (List<ManifestFile> kind : kinds.values()) {
            for (List<ManifestFile> batch : new BinPacking.ListPacker<ManifestFile>(
                            TARGETS_IN_ONE_COMMIT * targetBytes, 1, false)
                    .pack(choose(context, kind, targetBytes), ManifestFile::length)) {
                after = MaintenancePolicy.hasUpserts(context.metadata()) && bytes(batch) <= MAX_BYTES_WITHIN_COMMIT
                        ? replaceWithinCommit(context, batch, targetBytes)
                        : replace(context, batch, targetBytes);
                outcome = TaskOutcome.DONE;
            }
        }
        if (context.requested()) {
            context.report().manifests = context.report()
                    .manifests
                    .followedBy(new Report.Rewritten(
                            before.size(),
                            after.size(),
                            blocks(table, before),
                            blocks(table, after),
                            bytes(before),
                            bytes(after)));
        }
        return outcome;
    }

    private List<ManifestFile> choose(TaskContext context, List<ManifestFile> kind, long targetBytes) {
        if (context.requested() && overlap(context.view(), kind)) {
            return kind;
        }
        List<ManifestFile> chosen = new ArrayList<>();
        boolean repair = false;
        for (ManifestFile manifest : kind) {
            context.throttle().pause();
            // The entry of a deleted file keeps its bounds, which are values of its rows.
            boolean needed = (context.trigger().erases() && manifest.hasDeletedFiles())
                    || LongPartitionValues.overfill(context.view(), manifest)
                    || isFragmented(context, manifest);
            repair |= needed;
            if (needed || manifest.length() < targetBytes / 2) {
                chosen.add(manifest);
            }
        }
        boolean settled = clock.millis() - context.metadata().lastUpdatedMillis() > settings.settlingMillis();
        // Entries can take far less room once merged, and then the result is small again. Its count must fall.
        long spared = chosen.size() - ManifestRewriter.manifestsFor(context.view(), chosen, targetBytes);
        return repair || spared >= (context.requested() || settled ? 1 : MANY_SMALL_MANIFESTS) ? chosen : List.of();
    }

    /** Returns the manifests of the new snapshot. */
    private static List<ManifestFile> replace(TaskContext context, List<ManifestFile> batch, long targetBytes) {
        List<ManifestFile> written = new ArrayList<>();
        List<ManifestFile> current = new ArrayList<>();
        context.writeAndCommit(io -> {
            written.addAll(new ManifestRewriter(context, io).cluster(batch, targetBytes));
            return attempt -> {
                if (!new HashSet<>(SnapshotFiles.currentManifests(attempt.table())).containsAll(batch)) {
                    return false;
                }
                stage(attempt, batch, written);
                current.clear();
                current.addAll(SnapshotFiles.currentManifests(attempt.table()));
                return true;
            };
        });
        // A v1 table takes copies, which carry its snapshot's id.
        written.stream()
                .filter(manifest -> context.metadata().formatVersion() == 1 && !current.contains(manifest))
                .forEach(manifest -> context.view().io().deleteFile(manifest.path()));
        return current;
    }

    /** Every upsert may replace some of the batch, so this takes those that are left while ingestion waits. */
    private static List<ManifestFile> replaceWithinCommit(
            TaskContext context, List<ManifestFile> batch, long targetBytes) {
        List<ManifestFile> current = new ArrayList<>();
        context.commitWithPriority(attempt -> {
            List<ManifestFile> left = SnapshotFiles.currentManifests(attempt.table()).stream()
                    .filter(batch::contains)
                    .toList();
            if (!left.isEmpty()) {
                stage(attempt, left, new ManifestRewriter(context, attempt.io()).cluster(left, targetBytes));
            }
            current.clear();
            current.addAll(SnapshotFiles.currentManifests(attempt.table()));
            return true;
        });
        return current;
    }

    private static void stage(CommitAttempt attempt, List<ManifestFile> replaced, List<ManifestFile> written) {
        RewriteManifests rewrite = attempt.table()
                .rewriteManifests()
                .scanManifestsWith(ThreadPools.SAME_THREAD)
                .set(SnapshotFiles.REWRITE_MARK, TaskType.MANIFESTS.label());
        replaced.forEach(rewrite::deleteManifest);
        written.forEach(rewrite::addManifest);
        rewrite.commit();
    }

    private static boolean canRewrite(TableMetadata table, ManifestFile manifest) {
        // After an upgrade to v3, the next commit gives these their row ids, and a rewrite must not give them others.
        boolean awaitsRowIds = table.formatVersion() >= 3
                && manifest.content() == ManifestContent.DATA
                && manifest.firstRowId() == null;
        return !awaitsRowIds
                && table.spec(manifest.partitionSpecId()).fields().stream()
                        .allMatch(field -> table.schema().findField(field.sourceId()) != null);
    }

    private boolean isFragmented(TaskContext context, ManifestFile manifest) {
        Table table = context.view();
        Snapshot origin = table.snapshot(manifest.snapshotId());
        if (!context.requested() && origin != null && SnapshotFiles.isWrittenByFirn(origin)) {
            return false;
        }
        BlockCounts layout = layout(table, manifest);
        return layout.blocks() > 1 + 2 * layout.encodedBytes() / syncIntervalBytes;
    }

    /** Whether a manifest begins inside another's range of the first partition field. */
    private static boolean overlap(Table table, List<ManifestFile> kind) {
        PartitionSpec spec =
                Objects.requireNonNull(table.specs().get(kind.get(0).partitionSpecId()));
        if (spec.fields().isEmpty()) {
            return false;
        }
        Type.PrimitiveType type = spec.partitionType().fields().get(0).type().asPrimitiveType();
        Comparator<ByteBuffer> order = Comparator.comparing(
                bound -> Conversions.fromByteBuffer(type, bound), Comparators.<Object>forType(type));
        List<ManifestFile.PartitionFieldSummary> ranges = kind.stream()
                .filter(manifest -> manifest.partitions() != null)
                .map(manifest -> manifest.partitions().get(0))
                .filter(range -> range.lowerBound() != null && range.upperBound() != null)
                .sorted(Comparator.comparing(ManifestFile.PartitionFieldSummary::lowerBound, order)
                        .thenComparing(ManifestFile.PartitionFieldSummary::upperBound, order))
                .toList();
        return IntStream.range(1, ranges.size())
                .anyMatch(i -> order.compare(
                                ranges.get(i).lowerBound(), ranges.get(i - 1).upperBound())
                        < 0);
    }

    private BlockCounts layout(Table table, ManifestFile manifest) {
        return blockCounts.get(manifest.path(), path -> {
            BlockLayout layout = BlockLayout.read(table.io().newInputFile(path));
            return new BlockCounts(layout.blocks().size(), layout.encodedBytes());
        });
    }

    private long blocks(Table table, List<ManifestFile> manifests) {
        return manifests.stream()
                .mapToLong(manifest -> layout(table, manifest).blocks())
                .sum();
    }

    private static long bytes(List<ManifestFile> manifests) {
        return manifests.stream().mapToLong(ManifestFile::length).sum();
    }
}
