package dev.firn.maintenance.drop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.TableFolder;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableFeed;
import dev.firn.model.table.TableName;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.DeadLetterOwnership;
import dev.firn.testing.FaultyCatalog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.Test;

class TableDropperTest extends MaintenanceFixture {
    private static final TableName OTHER = TableName.parse("shop.other");

    @Test
    void dropTakesTheDeadLettersAlongAndLeavesTheFiles() throws IOException {
        replica.append(TABLE, row(1, 0), "7");
        replica.append("shop.other", row(1, 0));
        Set<Path> before = filesUnder(warehouse());

        dropper().drop(NAME, false);

        assertThat(replica.tables.list()).containsExactly(OTHER);
        assertThat(replica.tables.known(NAME)).isEmpty();
        assertThat(filesUnder(warehouse())).isEqualTo(before);
        assertThatThrownBy(() -> dropper().drop(NAME, false)).isInstanceOf(NoSuchTableException.class);
    }

    @Test
    void tableThatARouteFeedsIsNotDropped() {
        create();
        TableDropper dropper = dropper(store.store(), (name, table) -> Optional.of("the route from here"));

        assertThatThrownBy(() -> dropper.drop(NAME, true))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining("while the route from here feeds it");

        assertThat(replica.tables.list()).containsExactly(NAME);
    }

    @Test
    void purgeLeavesNothingOfTheTableOrItsLetters() throws IOException {
        create(byPart(), FirnTableProperties.MAX_SNAPSHOTS, "2");
        replica.appendKeyed(TABLE, "a", row(1, 41), "7");
        trickle(2, 9);
        maintenance.runIfDue(NAME, TaskType.EXPIRY);
        Path home = home();
        write(home.resolve("data/part=42/orphan.parquet"));
        write(home.resolve("dead-letter-payloads/_firn-" + UUID.randomUUID() + ".bin"));

        dropper().drop(NAME, true);

        assertThat(replica.tables.list()).isEmpty();
        assertThat(warehouse().resolve("shop")).isEmptyDirectory();
    }

    @Test
    void purgeSparesFilesOutsideTheLocationAndFilesOfOtherKinds() throws IOException {
        create();
        Path outside = write(directory.resolve("imported/a.parquet"));
        Path notes = write(home().resolve("data/notes.txt"));
        table().newAppend()
                .appendFile(DataFiles.builder(PartitionSpec.unpartitioned())
                        .withPath(outside.toString())
                        .withFileSizeInBytes(1)
                        .withRecordCount(1)
                        .build())
                .commit();

        dropper().drop(NAME, true);

        assertThat(outside).exists();
        assertThat(filesUnder(warehouse())).containsExactly(notes);
    }

    @Test
    void purgeOfASharedFolderTakesOnlyWhatWasThisTablesAlone() throws IOException {
        create();
        replica.append(TABLE, row(1, 0));
        store.catalog()
                .buildTable(OTHER.identifier(), SCHEMA)
                .withLocation(table().location())
                .create()
                .newAppend()
                .appendFile(table().newScan().planFiles().iterator().next().file())
                .commit();
        replica.append("shop.other", row(2, 0));
        Path home = home();
        Path uncommitted = write(home.resolve("data/being-written.parquet"));
        Path othersPayload = write(home.resolve("dead-letter-payloads/_firn-" + UUID.randomUUID() + ".bin"));
        Path ownPayload = write(home.resolve("dead-letter-payloads/_firn-" + UUID.randomUUID() + ".bin"));
        Set<Path> earlier = filesUnder(home);
        replica.appendKeyed(TABLE, "a", row(3, 0));
        DeadLetter letter = new DeadLetter(
                Payload.of(InputFormat.NDJSON, new byte[0])
                        .withCause(new UnreadableCause.InFile(
                                ownPayload.getFileName().toString())),
                "Its bytes are in " + ownPayload,
                null,
                "test",
                clock.instant());
        replica.tables.get(NAME).commit(attempt -> {
            replica.deadLetterQueue.stage(attempt, List.of(letter));
            return true;
        });

        dropper().drop(NAME, true);

        assertThat(replica.column("shop.other", "id")).containsExactlyInAnyOrder(1L, 2L);
        assertThat(filesUnder(home))
                .isSubsetOf(earlier)
                .contains(uncommitted, othersPayload)
                .doesNotContain(ownPayload);
    }

    @Test
    void purgeSparesATableThatNoCatalogKnows() throws IOException {
        trickle(1, 2);
        String location = table().location();
        Path home = home();
        dropper().drop(NAME, false);
        Set<Path> dropped = filesUnder(home);
        store.catalog()
                .buildTable(NAME.identifier(), SCHEMA)
                .withLocation(location)
                .create();
        trickle(2, 3);

        dropper().drop(NAME, true);

        assertThat(filesUnder(home)).isEqualTo(dropped);
    }

    @Test
    void purgeThatCannotReadTheOtherTableInItsFolderDeletesNothingAndSaysWhere() throws IOException {
        trickle(1, 2);
        Path home = home();
        store.catalog()
                .buildTable(OTHER.identifier(), SCHEMA)
                .withLocation(table().location())
                .create();
        Set<Path> before = filesUnder(home);
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (table.equals(OTHER)) {
                    throw new UncheckedIOException(new IOException("Connection reset"));
                }
            }
        });

        assertThatThrownBy(() -> dropper().drop(NAME, true))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining(home.toString());

        assertThat(replica.tables.list()).containsExactly(OTHER);
        assertThat(filesUnder(home)).isEqualTo(before);
    }

    @Test
    void lettersAreFoundAfterAnotherEngineHasRenamedTheTable() {
        replica.append(TABLE, row(1, 0), "7");
        store.catalog().renameTable(NAME.identifier(), OTHER.identifier());
        replica.append(TABLE, row(2, 0));

        dropper().drop(NAME, true);
        assertThat(replica.tables.list()).containsExactlyInAnyOrder(OTHER, NAME.deadLetters());

        dropper().drop(OTHER, true);
        assertThat(replica.tables.list()).isEmpty();
    }

    @Test
    void successorThatAProducerMakesDuringThePurgeKeepsItsRowsAndLetters() {
        replica.append(TABLE, row(1, 0), "7");
        AtomicBoolean first = new AtomicBoolean(true);
        replica.tables.onEvict(name -> {
            if (first.getAndSet(false)) {
                replica.append(TABLE, row(2, 0), "8", "9");
            }
        });

        dropper().drop(NAME, true);

        assertThat(replica.tables.list()).containsExactly(NAME, NAME.deadLetters());
        assertThat(ids()).containsExactly(2L);
        assertThat(replica.deadLetters(TABLE)).hasSize(2);
    }

    @Test
    void folderIsNotFreeForAStagedTableUntilThePurgeHasListedIt() throws IOException {
        trickle(1, 2);
        Path orphan = write(home().resolve("data/orphan.parquet"));
        TableFolder folder = TableFolder.at(table().location(), table().io());
        List<Boolean> taken = new ArrayList<>();
        TableCatalog watched = new FaultyCatalog(store.store()) {
            @Override
            public List<TableName> list() {
                if (Files.exists(orphan)) {
                    taken.add(folder.hasMetadata());
                }
                return super.list();
            }
        };

        dropper(watched).drop(NAME, true);

        assertThat(taken).containsOnly(true);
        assertThat(filesUnder(warehouse())).isEmpty();
    }

    @Test
    void replicaThatLostTheRaceToCreateTheTableLeavesNothingThatStopsThePurge() throws IOException {
        Transaction loser = store.catalog().newCreateTableTransaction(NAME.identifier(), SCHEMA);
        trickle(1, 2);
        assertThatThrownBy(loser::commitTransaction).hasMessageContaining("another writer was first");

        dropper().drop(NAME, true);

        assertThat(filesUnder(warehouse())).isEmpty();
    }

    @Test
    void tableThatForbidsDeletionIsNotPurgedAndStays() {
        create(TableProperties.GC_ENABLED, "false");
        trickle(1, 2);

        assertThatThrownBy(() -> dropper().drop(NAME, true)).hasMessageContaining("gc.enabled is false");

        assertThat(replica.column(TABLE, "id")).containsExactly(1L);
    }

    @Test
    void tableThatLacksAManifestListIsPurged() throws IOException {
        trickle(1, 3);
        Files.delete(LocalFileIO.path(table().currentSnapshot().manifestListLocation()));

        dropper().drop(NAME, true);

        assertThat(filesUnder(warehouse())).isEmpty();
    }

    @Test
    void tableWithDamagedMetadataCanBeDroppedButNotPurged() throws IOException {
        trickle(1, 2);
        Files.writeString(LocalFileIO.path(metadata().metadataFileLocation()), "{");
        restart();

        assertThatThrownBy(() -> dropper().drop(NAME, true)).hasMessageContaining("drop it without a purge");
        dropper().drop(NAME, false);

        assertThat(replica.tables.list()).isEmpty();
    }

    private TableDropper dropper() {
        return dropper(store.store());
    }

    private TableDropper dropper(TableCatalog catalog, TableFeed... feeds) {
        return new TableDropper(
                store.catalog(),
                catalog,
                replica.tables,
                new DeadLetterOwnership(replica.tables, replica.deadLetterQueue),
                replica.journal,
                List.of(feeds),
                SETTINGS,
                clock);
    }

    private Path warehouse() {
        return directory.resolve("warehouse");
    }

    private Path home() {
        return LocalFileIO.path(table().location());
    }

    private static Path write(Path file) throws IOException {
        Files.createDirectories(file.getParent());
        return Files.writeString(file, "x");
    }

    private static Set<Path> filesUnder(Path root) throws IOException {
        try (Stream<Path> all = Files.walk(root)) {
            return all.filter(Files::isRegularFile).collect(Collectors.toSet());
        }
    }
}
