package dev.firn.maintenance;

import dev.firn.storage.manifest.BlockLayout;
import dev.firn.storage.manifest.CutOffException;
import dev.firn.table.deletes.DeleteFileRewriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.PartitionStatisticsFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.StatisticsFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.PropertyUtil;

/** Reads what snapshots refer to. */
public final class SnapshotFiles {
    public static final String REWRITE_MARK = DeleteFileRewriter.REWRITE_MARK;

    private static final String APPEND_MARK = "firn.commit";

    private SnapshotFiles() {}

    /**
     * A snapshot of Firn's refers only to files of its parent, and to new files. Another engine's may bring old ones
     * back.
     */
    public static boolean isWrittenByFirn(Snapshot snapshot) {
        Map<String, String> summary = snapshot.summary();
        return summary != null && (summary.containsKey(APPEND_MARK) || summary.containsKey(REWRITE_MARK));
    }

    public static List<ManifestFile> currentManifests(Table table) {
        Snapshot current = table.currentSnapshot();
        return current == null ? List.of() : current.allManifests(table.io());
    }

    /**
     * Reads through a copy of the snapshot, as the original would cache the list for as long as its metadata is in
     * memory.
     */
    public static List<ManifestFile> manifests(Snapshot snapshot, FileIO io) {
        List<ManifestFile> manifests =
                SnapshotParser.fromJson(SnapshotParser.toJson(snapshot)).allManifests(io);
        Map<String, String> summary = Objects.requireNonNullElse(snapshot.summary(), Map.of());
        long recorded = PropertyUtil.propertyAsLong(summary, SnapshotSummary.TOTAL_DATA_FILES_PROP, 0);
        String list = snapshot.manifestListLocation();
        // Some writers get the total wrong, so a shortfall is only a reason to look at the file.
        if (list != null && dataFiles(manifests) < recorded) {
            requireWhole(list, BlockLayout.read(io.newInputFile(list)).entries() > 0);
        }
        return manifests;
    }

    /** Gives the location of each data or delete file that is live in the manifest, or fails if some are missing. */
    public static void forEachFile(Table table, ManifestFile manifest, Consumer<String> action) {
        if (!manifest.hasAddedFiles() && !manifest.hasExistingFiles()) {
            return;
        }
        long files = 0;
        try (CloseableIterable<String> locations = ManifestFiles.readPaths(manifest, table.io(), table.specs())) {
            for (String location : locations) {
                action.accept(location);
                files++;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        requireWhole(manifest.path(), files >= liveFiles(manifest));
    }

    /**
     * How many live files the manifest has, by the manifest list. It is 0 where an old writer of v1 tables left that
     * out.
     */
    static long liveFiles(ManifestFile manifest) {
        return Stream.of(manifest.addedFilesCount(), manifest.existingFilesCount())
                .mapToLong(count -> Objects.requireNonNullElse(count, 0))
                .sum();
    }

    static long dataFiles(List<ManifestFile> manifests) {
        return manifests.stream()
                .filter(manifest -> manifest.content() == ManifestContent.DATA)
                .mapToLong(SnapshotFiles::liveFiles)
                .sum();
    }

    /** Avro takes a file that is cut off for a shorter one. The files in its lost part would then look unused. */
    private static void requireWhole(String location, boolean whole) {
        if (!whole) {
            throw new CutOffException(location);
        }
    }

    /** The statistics files of the chosen snapshots. */
    public static Stream<String> statistics(TableMetadata table, Predicate<Long> snapshotIds) {
        return Stream.concat(
                table.statisticsFiles().stream()
                        .filter(file -> snapshotIds.test(file.snapshotId()))
                        .map(StatisticsFile::path),
                table.partitionStatisticsFiles().stream()
                        .filter(file -> snapshotIds.test(file.snapshotId()))
                        .map(PartitionStatisticsFile::path));
    }
}
