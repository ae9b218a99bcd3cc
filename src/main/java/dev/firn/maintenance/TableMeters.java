package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/** The metrics of each table that maintenance manages: its counts of files, and what compaction has left to do. */
public final class TableMeters {

    private record FileCounts(
            long dataFiles,
            long deleteFiles,
            long deletedRows,
            long manifests,
            long snapshots,
            @Nullable String metadata) {}

    private final MeterRegistry registry;

    private final Map<TableName, FileCounts> fileCounts = new ConcurrentHashMap<>();
    private final Map<TableName, Long> backlogs = new ConcurrentHashMap<>();
    private final Map<TableName, List<Gauge>> gauges = new ConcurrentHashMap<>();

    public TableMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    /** It reads nothing if it has measured the same metadata before. */
    public void measure(TableName name, Table table) {
        TableMetadata metadata = TaskContext.operations(table).current();
        FileCounts last = fileCounts.get(name);
        if (last != null && last.metadata() != null && last.metadata().equals(metadata.metadataFileLocation())) {
            return;
        }
        List<ManifestFile> manifests = SnapshotFiles.currentManifests(table);
        long dataFiles = SnapshotFiles.dataFiles(manifests);
        List<ManifestFile> deletes = manifests.stream()
                .filter(manifest -> manifest.content() == ManifestContent.DELETES)
                .toList();
        fileCounts.put(
                name,
                new FileCounts(
                        dataFiles,
                        deletes.stream().mapToLong(SnapshotFiles::liveFiles).sum(),
                        deletes.stream()
                                .mapToLong(manifest -> manifest.addedRowsCount() + manifest.existingRowsCount())
                                .sum(),
                        manifests.size(),
                        metadata.snapshots().size(),
                        metadata.metadataFileLocation()));
        gauges.computeIfAbsent(
                name,
                key -> List.of(
                        gauge(
                                name,
                                "firn.table.data.files",
                                "Data files in the current snapshot",
                                FileCounts::dataFiles),
                        gauge(
                                name,
                                "firn.table.delete.files",
                                "Delete files and deletion vectors in the current snapshot",
                                FileCounts::deleteFiles),
                        gauge(
                                name,
                                "firn.table.deleted.rows",
                                "Deletes in the current snapshot, whose rows its data files still hold",
                                FileCounts::deletedRows),
                        gauge(name, "firn.table.manifests", "Manifests in the current snapshot", FileCounts::manifests),
                        gauge(name, "firn.table.snapshots", "Snapshots in the table's metadata", FileCounts::snapshots),
                        Gauge.builder("firn.compaction.backlog", () -> backlogs.getOrDefault(name, 0L))
                                .description("The size of the data files that compaction wants to rewrite")
                                .baseUnit("bytes")
                                .tag("table", name.toString())
                                .register(registry)));
    }

    /**
     * Counts rows that a rewrite had to delete from its new files, as they were deleted from the old ones meanwhile.
     */
    public void carried(TableName name, long rows) {
        if (rows > 0) {
            Counter.builder("firn.compaction.carried.deletes")
                    .description(
                            "Rows that were deleted while they were being rewritten, and so again in their new files")
                    .tag("table", name.toString())
                    .register(registry)
                    .increment((double) rows);
        }
    }

    /** Counts data files that this replica has rewritten, for a table of its own or as another replica's job. */
    public void rewrote(TableName name, long bytes) {
        Counter.builder("firn.rewritten")
                .description("The size of the data files that this replica has read to rewrite them")
                .baseUnit("bytes")
                .tag("table", name.toString())
                .register(registry)
                .increment((double) bytes);
    }

    /** Sets how much compaction had left to do when this replica last planned it. */
    public void backlog(TableName name, long bytes) {
        backlogs.put(name, bytes);
    }

    /** Stops reporting the file counts of all other tables. */
    public void retain(Set<TableName> tables) {
        for (TableName name : List.copyOf(gauges.keySet())) {
            if (!tables.contains(name)) {
                evict(name);
            }
        }
    }

    public void evict(TableName name) {
        Optional.ofNullable(gauges.remove(name)).ifPresent(its -> its.forEach(registry::remove));
        fileCounts.remove(name);
        backlogs.remove(name);
    }

    private Gauge gauge(TableName table, String name, String description, Function<FileCounts, Long> value) {
        return Gauge.builder(
                        name,
                        () -> Optional.ofNullable(fileCounts.get(table))
                                .map(value)
                                .orElse(0L))
                .description(description)
                .tag("table", table.toString())
                .register(registry);
    }
}
