package dev.firn.ingest.journal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.maintenance.drop.TableDropper;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.deadletter.DeadLetterOwnership;
import dev.firn.table.status.TableStatus;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What drops, purges, erasures and the orphan sweep do about records that wait in the journal. */
class JournalUpkeepTest extends JournalFixture {
    private static final TableName COPY = TableName.parse("shop.copy");
    private static final String SECRET = "4111-1111-secret";

    @BeforeEach
    void declareTable() {
        declare("{'columns': [{'name': 'id', 'type': 'long'}, {'name': 'v', 'type': 'string'}]}");
    }

    @Test
    void droppedTableHasAllThatWasAcknowledged() throws IOException {
        busy(one);
        journal(one, "{'id':1}");
        String uuid = metadata().uuid();

        drop(two, NAME, false);

        Path newest = files(".metadata.json").stream().max(Path::compareTo).orElseThrow();
        store.catalog().registerTable(NAME.identifier(), "file:" + newest);
        assertThat(ids()).containsExactly(1L);
        assertThat(journal.find(uuid)).isEmpty();
    }

    @Test
    void tableThatCannotCommitItsEntriesIsNeitherDroppedNorErasedButCanBePurged() throws IOException {
        busy(one);
        journal(one, large(0));
        journal(one, "{'id':-1,'v':'%s'}".formatted(SECRET));
        refuseCommits();

        assertThatThrownBy(() -> drop(one, NAME, false))
                .isInstanceOf(CommitFailedException.class)
                .hasMessageContaining("wait in the journal");
        assertThatThrownBy(() -> one.maintenance(Replica.MAINTENANCE).erase(NAME))
                .hasStackTraceContaining("No commits");
        assertThat(journal.backlogs()).hasSize(1);

        drop(one, NAME, true);

        assertThat(journal.backlogs()).isEmpty();
        assertThat(directory.resolve("warehouse/shop/orders")).doesNotExist();
        assertThat(databaseFiles()).doesNotContain(SECRET);
    }

    @Test
    void purgeTakesTheDeadLetterTableThatItsOwnFlushCreates() throws IOException {
        busy(one);
        journal(one, "{'id':'bad'}");

        drop(two, NAME, true);

        await().until(() -> two.budget.usedBytes() == 0);
        assertThat(two.tables.list()).isEmpty();
        try (Stream<Path> left = Files.walk(directory.resolve("warehouse"))) {
            assertThat(left.filter(Files::isRegularFile)).isEmpty();
        }
    }

    @Test
    void purgeOfASecondNameLeavesTheEntriesAndFilesOfTheFirst() {
        store.catalog().registerTable(COPY.identifier(), metadata().metadataFileLocation());
        busy(one);
        journal(one, large(0));

        drop(two, COPY, true);

        two.journal.flush(NAME);
        assertThat(ids()).hasSize(400);
    }

    @Test
    void purgeOfASuccessorLeavesTheStagedFilesOfATableThatAnotherEnginePurged() throws IOException {
        busy(one);
        journal(one, large(0));
        List<Path> staged = files(".parquet");
        store.catalog().dropTable(NAME.identifier(), true);
        send(two, "{'id':1}");

        drop(two, NAME, true);

        assertThat(files(".parquet")).hasSize(1).isEqualTo(staged);
        assertThat(journal.backlogs()).hasSize(1);
    }

    @Test
    void sweepSparesWhatEntriesNameHoweverOldAndDeletesOtherStagedFiles() throws IOException {
        busy(one);
        journal(one, "{'id':-1}", "{'id':'bad'}");
        journal(one, large(0));
        // With a dead letter, the entry names a file of its own, and only that names the data file.
        journal(
                one,
                Stream.concat(Stream.of(large(400)), Stream.of("{'id':'bad'}")).toArray(String[]::new));
        assertThat(files("_firn-journal")).hasSize(1);
        Path orphan = Files.createFile(directory.resolve("warehouse/shop/orders/metadata/_firn-journal-0.bin"));
        for (Path file : files(".")) {
            Files.setLastModifiedTime(file, FileTime.from(clock.instant().minus(Duration.ofDays(30))));
        }
        refuseCommits();

        one.maintenance(Replica.MAINTENANCE).runIfDue(NAME, TaskType.ORPHANS);

        assertThat(orphan).doesNotExist();
        two.journal.flush(NAME);
        assertThat(ids()).hasSize(801);
    }

    @Test
    void erasureAppliesAJournaledDeleteAndLeavesItsValueInNoFileOfTheDatabase() throws IOException {
        declare("{'key': ['id']}");
        busy(one);
        for (int id = 0; id < 20; id++) {
            journal(one, "{'id':%d,'v':'%s'}".formatted(id, SECRET.repeat(1 + id * id)));
            journal(one, DELETE, "{'id':%d}".formatted(id));
        }
        assertThat(databaseFiles()).contains(SECRET);

        two.maintenance(Replica.MAINTENANCE).erase(NAME);

        assertThat(journal.backlogs()).isEmpty();
        assertThat(ids()).isEmpty();
        assertThat(databaseFiles()).doesNotContain(SECRET);
        journal(one, "{'id':1}");
        two.maintenance(Replica.MAINTENANCE).runAll(NAME);
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void ignoredFieldsValueReachesNoEntry() throws IOException {
        declare("{'key': ['id'], 'properties': {'firn.schema.ignore-fields': 'card'}}");
        busy(one);

        journal(
                one,
                "{'id':1,'v':'kept','card':'%s'}".formatted(SECRET),
                "{'v':'no key','card':'%s'}".formatted(SECRET));
        journal(one, PATCH, "{'id':2,'card':'%s'}".formatted(SECRET));

        assertThat(databaseFiles()).contains("kept").doesNotContain(SECRET);
        two.journal.flush(NAME);
        // A letter is compressed in its entry, so it is searched once it is committed.
        assertThat(two.deadLetters(TABLE))
                .hasSize(2)
                .noneMatch(letter -> new String(letter.raw().bytes(), ISO_8859_1).contains(SECRET));
    }

    @Test
    void entriesAreDiscardedOnRequestOnlyOnceTheirTableIsGoneUnderEveryName() {
        busy(one);
        journal(one, "{'id':1}", "{'id':2}");
        String uuid = metadata().uuid();
        store.catalog().renameTable(NAME.identifier(), COPY.identifier());
        assertThatThrownBy(() -> two.journal.discardAbandoned(uuid))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining("shop.copy");
        store.catalog().dropTable(COPY.identifier(), false);
        execute("UPDATE firn_journal_entries SET created_millis = created_millis - 60000");
        ((SqlJournal) two.journal).poll();
        await().until(() -> two.tables.statuses().of(NAME).state() == TableStatus.State.FAILING);

        assertThat(two.journal.discardAbandoned(uuid)).isEqualTo(2);

        await().untilAsserted(() -> {
            ((SqlJournal) two.journal).poll();
            assertThat(two.tables.statuses().of(NAME)).isEqualTo(TableStatus.OK);
        });
        assertThatThrownBy(() -> two.journal.discardAbandoned(uuid)).isInstanceOf(NoSuchTableException.class);
    }

    private void drop(Replica replica, TableName name, boolean purge) {
        new TableDropper(
                        store.catalog(),
                        store.store(),
                        replica.tables,
                        new DeadLetterOwnership(replica.tables, replica.deadLetterQueue),
                        replica.journal,
                        List.of(),
                        Replica.MAINTENANCE,
                        clock)
                .drop(name, purge);
    }

    private static String[] large(int firstId) {
        return IntStream.range(firstId, firstId + 400)
                .mapToObj(id -> "{'id':%d,'v':'%s'}".formatted(id, "x".repeat(1000)))
                .toArray(String[]::new);
    }

    private TableMetadata metadata() {
        return two.tables.get(NAME).refresh();
    }

    private void refuseCommits() {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                throw new ForbiddenException("No commits");
            }
        });
    }

    /** The bytes of SQLite's database, log and index, as one text. */
    private String databaseFiles() throws IOException {
        StringBuilder all = new StringBuilder();
        try (Stream<Path> files = Files.list(directory)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                all.append(Files.readString(file, ISO_8859_1));
            }
        }
        return all.toString();
    }
}
