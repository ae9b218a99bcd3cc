package dev.firn.maintenance.rewrite;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.Report;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.storage.durability.Disk;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.testing.Deletes;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.MetadataTableType;
import org.apache.iceberg.MetadataTableUtils;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RewriteManifestsTest extends MaintenanceFixture {
    @Test
    void repairsManifestsOfOneBlockAnEntry() {
        store.create(TABLE, SCHEMA, byPart(), Map.of());
        try (TestCatalog other = new TestCatalog(directory, new Disk(), 1, Map.of(), clock);
                Replica writer = new Replica(other.store())) {
            writer.tables.get(NAME).commit(attempt -> {
                appendEntries(attempt.table(), IntStream.range(0, 50));
                return true;
            });
        }
        long bytes = manifests().get(0).length();

        Report.Rewritten report = maintenance.runAll(NAME).manifests();

        ManifestFile repaired = manifests().get(0);
        assertThat(report).isEqualTo(new Report.Rewritten(1, 1, 50, 1, bytes, repaired.length()));
        assertThat(BlockLayout.read(table().io().newInputFile(repaired.path())).blocks())
                .hasSize(1);
        assertThat(files()).hasSize(50);
        assertThat(table().properties()).doesNotContainKey("firn.state.commit");
    }

    @Test
    void clustersByRangesOfPartitionsAndThenRests() {
        create(byPart());
        for (int first = 0; first < 4; first++) {
            appendEntries(table(), IntStream.iterate(first, part -> part < 400, part -> part + 4));
        }
        long bytes = manifests().stream().mapToLong(ManifestFile::length).sum();
        table().updateProperties()
                .set("commit.manifest.target-size-bytes", Long.toString(bytes / 2 + 1))
                .commit();

        maintenance.runAll(NAME);

        assertThat(manifests())
                .extracting(manifest -> manifest.partitions().get(0))
                .extracting(range -> range.lowerBound()
                                .order(ByteOrder.LITTLE_ENDIAN)
                                .getInt(0) + ".."
                        + range.upperBound().order(ByteOrder.LITTLE_ENDIAN).getInt(0))
                .containsExactly("0..199", "200..399");
        String rested = metadata().metadataFileLocation();
        maintenance.runAll(NAME);
        assertThat(metadata().metadataFileLocation()).isEqualTo(rested);
    }

    @ParameterizedTest
    @ValueSource(strings = {"1", "2", "3"})
    void keepsEverythingThatAnEntrySays(String version) throws IOException {
        create("format-version", version);
        trickle(0, 3);
        if (!version.equals("1")) {
            Deletes.position(table(), files().get(0), 0);
            Deletes.where(table(), "id", 1L);
        }
        replica.append(TABLE, row(1, 0));
        List<Long> ids = ids();
        Set<String> entries = entries();
        Set<Path> before = onDisk();
        clock.advance(Duration.ofMinutes(11));

        maintenance.runIfDue(NAME, TaskType.MANIFESTS);

        assertThat(manifests()).hasSize(version.equals("1") ? 1 : 2);
        assertThat(entries()).isEqualTo(entries);
        assertThat(ids()).isEqualTo(ids);
        assertThat(onDisk())
                .filteredOn(file -> file.toString().endsWith("-m0.avro") && !before.contains(file))
                .hasSameSizeAs(manifests());
    }

    @Test
    void givesWayWhenItsManifestsWereReplaced() {
        create();
        trickle(0, 3);
        clock.advance(Duration.ofMinutes(11));
        beforeNextCommit(() -> table().newDelete().deleteFile(files().get(0)).commit());

        maintenance.runIfDue(NAME, TaskType.MANIFESTS);

        assertThat(runs(TaskType.MANIFESTS, "conflict")).isEqualTo(1);
        assertThat(ids()).isEqualTo(range(1, 3));
    }

    private List<ManifestFile> manifests() {
        return SnapshotFiles.currentManifests(table());
    }

    private Set<String> entries() throws IOException {
        Set<String> entries = new HashSet<>();
        Table table = MetadataTableUtils.createMetadataTableInstance(table(), MetadataTableType.ENTRIES);
        try (CloseableIterable<FileScanTask> tasks = table.newScan().planFiles()) {
            for (FileScanTask task : tasks) {
                for (StructLike entry : task.asDataTask().rows()) {
                    entries.add(Stream.of(
                                    "snapshot_id",
                                    "sequence_number",
                                    "file_sequence_number",
                                    "data_file.file_path",
                                    "data_file.first_row_id",
                                    "data_file.value_counts")
                            .map(name -> String.valueOf(table.schema()
                                    .accessorForField(
                                            table.schema().findField(name).fieldId())
                                    .get(entry)))
                            .collect(Collectors.joining(" ")));
                }
            }
        }
        return entries;
    }

    /** Each partition gets one file, which no test reads. */
    private static void appendEntries(Table table, IntStream parts) {
        AppendFiles append = table.newFastAppend();
        parts.forEach(part -> append.appendFile(DataFiles.builder(table.spec())
                .withPath(table.location() + "/data/" + part + ".parquet")
                .withPartitionPath("part=" + part)
                .withFileSizeInBytes(100)
                .withRecordCount(1)
                .build()));
        append.commit();
    }

    @ParameterizedTest
    @ValueSource(strings = {"string", "binary"})
    void partitionsThatDifferOnlyAtTheEndOfLongValuesStayApart(String type) {
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "z", "type": "%s"}], "partitionBy": ["z"],
                 "properties": {"commit.manifest.target-size-bytes": "20000"}}""".formatted(type));
        for (int id = 0; id < 8; id++) {
            replica.append(TABLE, "{\"id\": %d, \"z\": \"%s%d\"}".formatted(id, "x".repeat(399), id % 2));
        }

        maintenance.runAll(NAME);

        assertThat(files()).extracting(DataFile::recordCount).containsExactly(4L, 4L);
        assertThat(ids()).isEqualTo(range(0, 8));
    }
}
