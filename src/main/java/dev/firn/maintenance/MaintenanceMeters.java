package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Table;

/** The metrics of maintenance, and of the file counts of each table that it manages. */
final class MaintenanceMeters {
    private static final Duration[] BUCKETS =
            LongStream.of(1, 10, 60, 600).mapToObj(Duration::ofSeconds).toArray(Duration[]::new);

    private record FileCounts(long dataFiles, long deleteFiles, long deletedRows, long manifests, long snapshots) {}

    private final MeterRegistry registry;
    private final Map<TaskType, Counter> failures = new EnumMap<>(TaskType.class);
    private final Map<TableName, FileCounts> fileCounts = new ConcurrentHashMap<>();
    private final Map<TableName, Long> backlogs = new ConcurrentHashMap<>();
    private final Map<TableName, List<Gauge>> gauges = new ConcurrentHashMap<>();

    MaintenanceMeters(MeterRegistry registry) {
        this.registry = registry;
        for (TaskType task : TaskType.values()) {
            failures.put(
                    task,
                    Counter.builder("firn.maintenance.failures")
                            .description("Runs of a maintenance task that failed")
                            .tag("task", task.label())
                            .register(registry));
        }
    }

    void record(TableName table, TaskType task, TaskOutcome outcome, long tookNanos) {
        Timer.builder("firn.maintenance")
                .description("Runs of a maintenance task that were requested or found work")
                .tags("table", table.toString(), "task", task.label(), "outcome", outcome.label())
                .serviceLevelObjectives(BUCKETS)
                .register(registry)
                .record(tookNanos, TimeUnit.NANOSECONDS);
        if (outcome == TaskOutcome.FAILED) {
            Objects.requireNonNull(failures.get(task)).increment();
        }
    }

    void measure(TableName name, Table table) {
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
                        TaskContext.operations(table).current().snapshots().size()));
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

    void carried(TableName name, long rows) {
        if (rows > 0) {
            Counter.builder("firn.compaction.carried.deletes")
                    .description(
                            "Rows that were deleted while they were being rewritten, and so again in their new files")
                    .tag("table", name.toString())
                    .register(registry)
                    .increment((double) rows);
        }
    }

    /** Sets how much compaction had left to do when this replica last planned it. */
    void backlog(TableName name, long bytes) {
        backlogs.put(name, bytes);
    }

    /** Stops reporting the file counts of all other tables. */
    void retain(Set<TableName> tables) {
        for (TableName name : List.copyOf(gauges.keySet())) {
            if (!tables.contains(name)) {
                evict(name);
            }
        }
    }

    void evict(TableName name) {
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
