package dev.firn.maintenance;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.PartitionStatisticsFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.StatisticsFile;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileIO;

/** Reads what snapshots refer to. */
final class Snapshots {
    /** In the summary of each snapshot that upkeep makes by rewriting. Its value is the task. */
    static final String REWRITE_MARK = "firn.maintenance";

    private static final String APPEND_MARK = "firn.commit";

    private Snapshots() {}

    /** Such a snapshot refers only to files of its parent, and to files that were written for it. */
    static boolean isWrittenByFirn(Snapshot snapshot) {
        Map<String, String> summary = snapshot.summary();
        return summary != null && (summary.containsKey(APPEND_MARK) || summary.containsKey(REWRITE_MARK));
    }

    static List<ManifestFile> currentManifests(Table table) {
        Snapshot current = table.currentSnapshot();
        return current == null ? List.of() : current.allManifests(table.io());
    }

    /** Reads through a copy, as a snapshot would keep the list for as long as the table's metadata is cached. */
    static List<ManifestFile> manifests(Snapshot snapshot, FileIO io) {
        return SnapshotParser.fromJson(SnapshotParser.toJson(snapshot)).allManifests(io);
    }

    /** Gives the location of each data or delete file that is live in the manifest. */
    static void forEachFile(Table table, ManifestFile manifest, Consumer<String> action) {
        if (!manifest.hasAddedFiles() && !manifest.hasExistingFiles()) {
            return;
        }
        try (CloseableIterable<String> locations = ManifestFiles.readPaths(manifest, table.io(), table.specs())) {
            locations.forEach(action);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The statistics files of the chosen snapshots. */
    static Stream<String> statistics(TableMetadata table, Predicate<Long> snapshotIds) {
        return Stream.concat(
                table.statisticsFiles().stream()
                        .filter(file -> snapshotIds.test(file.snapshotId()))
                        .map(StatisticsFile::path),
                table.partitionStatisticsFiles().stream()
                        .filter(file -> snapshotIds.test(file.snapshotId()))
                        .map(PartitionStatisticsFile::path));
    }
}
