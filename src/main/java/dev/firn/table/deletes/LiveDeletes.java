package dev.firn.table.deletes;

import dev.firn.table.scan.Scans;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.DeleteFileSet;

/**
 * The delete files of a table's current snapshot.
 *
 * @param tasks the data files that have any, by location
 * @param dangling those that apply to no data file
 */
record LiveDeletes(Map<String, FileScanTask> tasks, List<DeleteFile> dangling) {
    static LiveDeletes of(Table table) {
        Map<String, FileScanTask> tasks = new HashMap<>();
        List<DeleteFile> dangling = new ArrayList<>();
        Snapshot current = table.currentSnapshot();
        List<ManifestFile> manifests = current == null ? List.of() : current.deleteManifests(table.io());
        if (manifests.isEmpty()) {
            return new LiveDeletes(tasks, dangling);
        }

        Set<DeleteFile> applying = DeleteFileSet.create();
        Scans.forEachTask(table.newScan(), task -> {
            if (!task.deletes().isEmpty()) {
                tasks.put(task.file().location(), task);
                applying.addAll(task.deletes());
            }
        });
        long listed = manifests.stream()
                .mapToLong(manifest -> (long) manifest.addedFilesCount() + manifest.existingFilesCount())
                .sum();
        for (ManifestFile manifest : listed == applying.size() ? List.<ManifestFile>of() : manifests) {
            try (ManifestReader<DeleteFile> files =
                    ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
                for (DeleteFile file : files) {
                    if (!applying.contains(file)) {
                        dangling.add(file.copyWithoutStats());
                    }
                }
            } catch (IOException e) {
                throw new UncheckedIOException("Cannot read " + manifest.path(), e);
            }
        }
        return new LiveDeletes(tasks, dangling);
    }

    /** The delete files of this data file, which has none if it is gone. */
    Set<DeleteFile> of(String dataFile) {
        FileScanTask task = tasks.get(dataFile);
        return DeleteFileSet.of(task == null ? List.of() : task.deletes());
    }
}
