package dev.firn.maintenance.cleanup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.TablePointer;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.SkewedTicker;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeleteOrphanFilesTest extends MaintenanceFixture {
    private static final Duration PAST_ORPHAN_AGE = Duration.ofDays(4);

    @Test
    void sweepsOnlyOldFilesOfATablesOwnKinds() throws IOException {
        create();
        replica.appendKeyed(TABLE, "key", row(0, 0), "not json");
        Set<Path> live = onDisk();
        List<Path> orphans = List.of(
                plant("data/lost.parquet"),
                plant("data/part=1/lost.parquet"),
                plant("metadata/lost-m0.avro"),
                plant("metadata/00002-lost.metadata.json"),
                plant("metadata/_firn-receipts-lost.bin"));
        List<Path> others = List.of(
                plant("data/notes.txt"),
                plant("export/rows.parquet"),
                plant("data/_temporary/task.parquet"),
                plant("metadata/version-hint.text"),
                plant("../orders2/data/other.parquet"));
        clock.advance(Duration.ofDays(2));
        maintenance.runIfDue(NAME, TaskType.ORPHANS);
        assertThat(orphans).allMatch(Files::exists);

        clock.advance(Duration.ofDays(2));
        maintenance.runIfDue(NAME, TaskType.ORPHANS);

        assertThat(orphans).noneMatch(Files::exists);
        assertThat(others).allMatch(Files::exists);
        assertThat(onDisk()).containsAll(live);
        assertThat(live).filteredOn(file -> file.toString().contains("_firn-")).hasSize(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "file:", "file://"})
    void deletesNothingLiveHoweverPathsAreSpelled(String scheme) throws IOException {
        Path home = Files.createDirectories(directory.resolve("a table 100%"));
        Path link = Files.createSymbolicLink(directory.resolve("link"), home);
        create();
        table().updateLocation().setLocation(scheme + home).commit();
        List<String> spellings =
                List.of(home.toString(), "file:" + home, "file://" + home, link.toString(), home + "/./");
        for (int id = 0; id < spellings.size(); id++) {
            table().newAppend()
                    .appendFile(write(spellings.get(id) + "/data/" + id + ".parquet", FileFormat.PARQUET, id))
                    .commit();
        }
        Set<Path> live = onDisk();
        plant("data/lost.parquet");
        clock.advance(PAST_ORPHAN_AGE);

        maintenance.runIfDue(NAME, TaskType.ORPHANS);

        assertThat(onDisk()).isEqualTo(live);
        assertThat(ids()).isEqualTo(range(0, 5));
    }

    @Test
    void replicaWhoseClockIsAheadSparesTheFilesOfASwapThatIsUnderWay() {
        create();
        try (Replica ahead = new Replica(store.store(), new SkewedTicker(clock, PAST_ORPHAN_AGE))) {
            faulty.inject(new FaultyCatalog.Faults() {
                @Override
                public void swap(TableName table, PreparedCommit swap) {
                    ahead.maintenance(SETTINGS).runIfDue(NAME, TaskType.ORPHANS);
                    swap.apply();
                }
            });

            trickle(0, 1);
        }

        assertThat(ids()).containsExactly(0L);
    }

    @Test
    void stopsWhenARenamedTablesNameIsTakenAgain() throws IOException {
        create();
        String location = table().location();
        store.catalog().renameTable(NAME.identifier(), TableIdentifier.of("shop", "renamed"));
        store.catalog()
                .buildTable(NAME.identifier(), SCHEMA)
                .withLocation(location)
                .withProperty("firn.maintenance.enabled", "true")
                .create();

        assertStoppedBy("shop.renamed shares");
    }

    @Test
    void stopsForATableNestedInItsFolders() throws IOException {
        create();
        maintenance.runAll(NAME);
        store.catalog()
                .buildTable(TableIdentifier.of("shop", "nested"), SCHEMA)
                .withLocation("file:" + path(table().location()) + "/data/nested")
                .create();

        assertStoppedBy("shop.nested shares");
    }

    @Test
    void stopsForATableThatWritesItsDataThere() throws IOException {
        create();
        store.create(
                "shop.guest",
                SCHEMA,
                PartitionSpec.unpartitioned(),
                Map.of("write.data.path", table().location() + "/data"));

        assertStoppedBy("shop.guest shares");
    }

    @Test
    void stopsForATableOfAnotherCatalog() throws IOException {
        create();
        try (TestCatalog other = new TestCatalog(directory.resolve("other"))) {
            other.create("shop.any", SCHEMA, PartitionSpec.unpartitioned(), Map.of());
            other.catalog()
                    .buildTable(NAME.identifier(), SCHEMA)
                    .withLocation(table().location())
                    .create();
        }

        assertStoppedBy("belongs to another table");
    }

    @Test
    void isNotStoppedByADamagedTableElsewhere() throws IOException {
        create();
        TablePointer damaged = store.create("shop.damaged", SCHEMA, PartitionSpec.unpartitioned(), Map.of());
        Files.write(path(damaged.current().metadataFileLocation()), new byte[0]);
        plant("data/lost.parquet");
        clock.advance(PAST_ORPHAN_AGE);

        try (Replica direct = new Replica(store.store(), clock)) {
            assertThat(direct.maintenance(SETTINGS).runAll(NAME).orphansDeleted())
                    .isEqualTo(1);
        }
    }

    @Test
    void deletesNothingWhileAManifestCannotBeRead() throws IOException {
        create();
        trickle(0, 1);
        Files.write(path(SnapshotFiles.currentManifests(table()).get(0).path()), new byte[0]);
        Set<Path> before = onDisk();
        clock.advance(PAST_ORPHAN_AGE);

        assertThatThrownBy(() -> maintenance.runIfDue(NAME, TaskType.ORPHANS)).isInstanceOf(UncheckedIOException.class);
        assertThat(onDisk()).isEqualTo(before);
    }

    @Test
    void deletesNothingWhileAManifestIsCutOffBetweenBlocks() throws IOException {
        create();
        trickle(0, 1);
        cutOffAfterHeader(SnapshotFiles.currentManifests(table()).get(0));
        Set<Path> before = onDisk();
        clock.advance(PAST_ORPHAN_AGE);

        assertThatThrownBy(() -> maintenance.runIfDue(NAME, TaskType.ORPHANS)).hasMessageContaining("verify the table");
        assertThat(onDisk()).isEqualTo(before);
    }

    private void assertStoppedBy(String reason) throws IOException {
        Path file = plant("data/theirs.parquet");
        clock.advance(PAST_ORPHAN_AGE);

        assertThat(maintenance.runAll(NAME).skipped()).anyMatch(why -> why.contains(reason));
        assertThat(file).exists();
    }

    private Path plant(String name) throws IOException {
        Path file = path(table().location()).resolve(name).normalize();
        Files.createDirectories(file.getParent());
        return Files.write(file, new byte[0]);
    }
}
