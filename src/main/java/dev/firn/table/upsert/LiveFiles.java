package dev.firn.table.upsert;

import dev.firn.table.deletes.DeleteFileRewriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.ContentFileUtil;

/**
 * The data and delete files of a table's current snapshot. It follows the table by comparing manifests and never reads
 * its history, so other replicas, other engines, rollbacks and expiry are all one case.
 */
final class LiveFiles implements AutoCloseable {
    private static final List<String> DATA_COLUMNS = List.of(
            "content", "file_path", "file_format", "partition", "record_count", "file_size_in_bytes", "first_row_id");

    /** The live entries of a manifest, with the long values of their partitions. */
    private record Manifest(List<ListedFile<DataFile>> data, List<ListedFile<DeleteFile>> deletes, KeyRun values) {}

    private final ScratchFile scratch;
    private final FileAllowance allowance;
    private final Map<String, Manifest> manifests = new LinkedHashMap<>();
    private Map<String, LiveFile> files = Map.of();
    private int schemaId;
    private long entries;
    private boolean hasForeignDeletes;

    LiveFiles(ScratchFile scratch, FileAllowance allowance) {
        this.allowance = allowance;
        this.scratch = scratch;
    }

    /** Moves to the table's current snapshot. If this fails, the files may be used only after another call. */
    void follow(Table table, int formatVersion) {
        Snapshot snapshot = table.currentSnapshot();
        List<ManifestFile> current = snapshot == null ? List.of() : snapshot.allManifests(table.io());
        // Partition values are read as their columns' types, which a new schema may have widened.
        keepOnly(table.schema().schemaId() == schemaId ? current : List.of());
        schemaId = table.schema().schemaId();
        resetCount();
        for (ManifestFile manifest : current) {
            Manifest known = manifests.get(manifest.path());
            if (known == null) {
                known = new Manifest(new ArrayList<>(), new ArrayList<>(), new KeyRun(scratch, 1));
                read(table, manifest, known);
                manifests.put(manifest.path(), known);
            } else {
                count(table, known.data.size() + known.deletes.size());
            }
        }
        link(formatVersion);
    }

    /** A file is the same object for as long as it stays live. */
    Collection<LiveFile> all() {
        return files.values();
    }

    /** About what the entries take of the heap. */
    long heapBytes() {
        return FileAllowance.FILE_BYTES * entries;
    }

    long scratchBytes() {
        return manifests.values().stream()
                .mapToLong(each -> each.values.sizeBytes())
                .sum();
    }

    /** Whether another engine has left deletes that {@link DeleteFileRewriter} must rewrite before any key is looked up. */
    boolean hasForeignDeletes() {
        return hasForeignDeletes;
    }

    @Override
    public void close() {
        keepOnly(List.of());
        resetCount();
    }

    private void keepOnly(List<ManifestFile> wanted) {
        Set<String> gone = new HashSet<>(manifests.keySet());
        wanted.forEach(manifest -> gone.remove(manifest.path()));
        gone.forEach(
                path -> Objects.requireNonNull(manifests.remove(path)).values.close());
    }

    /** Gives each data file its delete files. */
    private void link(int formatVersion) {
        Map<String, List<ListedFile<DeleteFile>>> deletes = new HashMap<>();
        hasForeignDeletes = false;
        manifests.values().stream().flatMap(each -> each.deletes.stream()).forEach(file -> {
            if (DeleteFileRewriter.needsRewrite(file.outline(), formatVersion)) {
                hasForeignDeletes = true;
            } else {
                deletes.computeIfAbsent(
                                ContentFileUtil.referencedDataFileLocation(file.outline()),
                                location -> new ArrayList<>())
                        .add(file);
            }
        });
        Map<String, LiveFile> live = new LinkedHashMap<>();
        manifests.values().stream().flatMap(each -> each.data.stream()).forEach(entry -> {
            DataFile data = entry.outline();
            LiveFile file = Objects.requireNonNullElseGet(files.get(data.location()), () -> new LiveFile(entry));
            file.update(
                    entry,
                    deletes.getOrDefault(data.location(), List.of()).stream()
                            .filter(each -> each.outline().dataSequenceNumber() >= data.dataSequenceNumber())
                            .toList());
            live.put(data.location(), file);
        });
        files = live;
    }

    private void count(Table table, int more) {
        allowance.take(table.name(), more);
        entries += more;
    }

    private void resetCount() {
        allowance.release(entries);
        entries = 0;
    }

    private void read(Table table, ManifestFile manifest, Manifest into) {
        if (!manifest.hasAddedFiles() && !manifest.hasExistingFiles()) {
            return;
        }
        try {
            readEntries(table, manifest, into);
        } catch (IOException e) {
            into.values.close();
            throw new UncheckedIOException("Cannot read " + manifest.path(), e);
        } catch (RuntimeException e) {
            into.values.close();
            throw e;
        }
    }

    private void readEntries(Table table, ManifestFile manifest, Manifest into) throws IOException {
        if (manifest.content() == ManifestContent.DATA) {
            try (ManifestReader<DataFile> reader = ManifestFiles.read(manifest, table.io(), table.specs())) {
                for (DataFile file : reader.select(DATA_COLUMNS)) {
                    count(table, 1);
                    into.data.add(new ListedFile<>(file.copyWithoutStats(), into.values));
                }
            }
            return;
        }
        try (ManifestReader<DeleteFile> reader =
                ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
            for (DeleteFile file : reader) {
                count(table, 1);
                into.deletes.add(new ListedFile<>(
                        file.copyWithStats(Set.of(MetadataColumns.DELETE_FILE_PATH.fieldId())), into.values));
            }
        }
    }
}
