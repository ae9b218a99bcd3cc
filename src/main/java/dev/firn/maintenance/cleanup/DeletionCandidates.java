package dev.firn.maintenance.cleanup;

import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.TableLocations;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.Throttle;
import dev.firn.table.commit.StateProperties;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.SupportsBulkOperations;

/**
 * Files that may be deleted unless something turns out to need them. Files are compared by name alone, without their
 * folders, so that a live file is spared however its scheme, link or mount is spelled.
 */
public final class DeletionCandidates {
    private final Map<String, Set<String>> byName = new HashMap<>();

    public void add(String location) {
        byName.computeIfAbsent(TableLocations.fileName(location), name -> new HashSet<>(2))
                .add(location);
    }

    /** Takes the file out of the candidates, as something needs it. */
    public void keep(String location) {
        byName.remove(TableLocations.fileName(location));
    }

    public int size() {
        return byName.size();
    }

    List<String> locations() {
        return byName.values().stream().flatMap(Set::stream).toList();
    }

    /** Spares every file that the table refers to. */
    public void keepUsedBy(Table table, Throttle throttle) {
        keepUsedBy(table, Long.MAX_VALUE, throttle);
    }

    /**
     * The same, but faster, given that every candidate was in a snapshot up to this sequence number. A later snapshot
     * of Firn's can have such a file only from its parent, so it is not read if the parent is still there. On a table
     * that only Firn writes, that leaves one snapshot to read instead of all.
     */
    public void keepUsedBy(Table table, long throughSequence, Throttle throttle) {
        TableMetadata metadata = TaskContext.operations(table).current();
        Optional.ofNullable(metadata.metadataFileLocation()).ifPresent(this::keep);
        metadata.previousFiles().forEach(previous -> keep(previous.file()));
        SnapshotFiles.statistics(metadata, id -> true).forEach(this::keep);
        byName.keySet()
                .removeIf(name ->
                        name.startsWith(StateProperties.SIDE_FILE_PREFIX) && StateProperties.mentions(metadata, name));
        Set<String> manifestsRead = new HashSet<>();
        for (Snapshot snapshot : metadata.snapshots()) {
            Optional.ofNullable(snapshot.manifestListLocation()).ifPresent(this::keep);
            boolean coveredByParent = snapshot.sequenceNumber() > throughSequence
                    && SnapshotFiles.isWrittenByFirn(snapshot)
                    && snapshot.parentId() != null
                    && metadata.snapshot(snapshot.parentId()) != null;
            if (coveredByParent || byName.isEmpty()) {
                continue;
            }
            for (ManifestFile manifest : SnapshotFiles.manifests(snapshot, table.io())) {
                throttle.pause();
                if (manifestsRead.add(manifest.path())) {
                    keep(manifest.path());
                    SnapshotFiles.forEachFile(table, manifest, this::keep);
                }
            }
        }
    }

    /** Deletes the candidates that are inside these folders, and returns how many those are. */
    public int deleteWithin(TableLocations folders, FileIO io) {
        List<String> unused = locations().stream().filter(folders::contain).toList();
        if (io instanceof SupportsBulkOperations bulk) {
            bulk.deleteFiles(unused);
        } else {
            unused.forEach(io::deleteFile);
        }
        return unused.size();
    }
}
