package dev.firn.maintenance.rewrite;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.Report;
import dev.firn.maintenance.RequestPhase;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskOutcome;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.TaskServices;
import dev.firn.maintenance.Tick;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.LongPartitionValues;
import dev.firn.table.commit.PrewrittenFiles;
import java.nio.ByteBuffer;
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
 * Merges small manifests. It also rewrites those that have needlessly many Avro blocks, those whose partition values
 * take too much of the heap, and on request those whose ranges of partitions overlap.
 */
public final class RewriteManifestsTask extends Task {
    private static final int MANY_SMALL_MANIFESTS = 16;
    private static final int TARGETS_IN_ONE_COMMIT = 8;
    private static final long MAX_BYTES_WITHIN_COMMIT = 2 << 20;

    private record BlockCounts(long blocks, long encodedBytes) {}

    private record Kind(ManifestContent content, int specId) {}

    private final Cache<String, BlockCounts> blockCounts =
            Caffeine.newBuilder().maximumSize(20_000).build();

    public RewriteManifestsTask(TaskServices services) {
        super(services, "manifests", TaskPool.REWRITE, RequestPhase.PREPARE, RequestPhase.CLEAN_UP);
    }

    @Override
    public boolean isDue(Tick tick) {
        return tick.allowsAutomaticWork() && tick.worthMerging();
    }

    @Override
    public boolean isDueAfterCommit(TableMetadata table, long commits) {
        return commits % COMMITS_BETWEEN_REWRITES == 0 && MaintenancePolicy.isAutomatic(table);
    }

    @Override
    public boolean isPaced() {
        return false;
    }

    @Override
    public TaskOutcome run(TaskContext context) {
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
            context.report()
                    .rewroteManifests(new Report.Rewritten(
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
            // The entry of a deleted file still has its column bounds, which are values that an erasure must remove.
            boolean needed = (context.trigger().erases() && manifest.hasDeletedFiles())
                    || LongPartitionValues.overfill(context.view(), manifest)
                    || isFragmented(context, manifest);
            repair |= needed;
            if (needed || manifest.length() < targetBytes / 2) {
                chosen.add(manifest);
            }
        }
        boolean settled = services.ticker().millis() - context.metadata().lastUpdatedMillis()
                > services.settings().settlingMillis();
        // Merged entries can take far less room, which makes the result a small manifest again. So that it is not
        // rewritten for ever, a merge must lower the number of manifests.
        long spared = chosen.size() - ManifestRewriter.manifestsFor(context.view(), chosen, targetBytes);
        return repair || spared >= (context.requested() || settled ? 1 : MANY_SMALL_MANIFESTS) ? chosen : List.of();
    }

    /** Returns the manifests of the new snapshot. */
    private List<ManifestFile> replace(TaskContext context, List<ManifestFile> batch, long targetBytes) {
        List<ManifestFile> written;
        List<ManifestFile> current = new ArrayList<>();
        try (PrewrittenFiles files = new PrewrittenFiles(context.table())) {
            written = new ManifestRewriter(context, files.io()).cluster(batch, targetBytes);
            context.commitFiles(files, attempt -> {
                if (!new HashSet<>(SnapshotFiles.currentManifests(attempt.table())).containsAll(batch)) {
                    return false;
                }
                stage(attempt, batch, written);
                current.clear();
                current.addAll(SnapshotFiles.currentManifests(attempt.table()));
                return true;
            });
        }
        // In a v1 table Iceberg commits copies that carry the new snapshot's id, so the written manifests are left
        // over.
        written.stream()
                .filter(manifest -> context.metadata().formatVersion() == 1 && !current.contains(manifest))
                .forEach(manifest -> context.view().io().deleteFile(manifest.path()));
        return current;
    }

    /**
     * Any upsert may replace some of the batch, so a rewrite ahead of the commit would seldom land. This one takes the
     * manifests that are left, while ingestion waits.
     */
    private List<ManifestFile> replaceWithinCommit(TaskContext context, List<ManifestFile> batch, long targetBytes) {
        List<ManifestFile> current = new ArrayList<>();
        context.commit(attempt -> {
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

    private void stage(CommitAttempt attempt, List<ManifestFile> replaced, List<ManifestFile> written) {
        RewriteManifests rewrite = attempt.table()
                .rewriteManifests()
                .scanManifestsWith(ThreadPools.SAME_THREAD)
                .set(SnapshotFiles.REWRITE_MARK, name());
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
        return layout.blocks()
                > 1 + 2 * layout.encodedBytes() / services.manifestSettings().syncIntervalBytes();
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
