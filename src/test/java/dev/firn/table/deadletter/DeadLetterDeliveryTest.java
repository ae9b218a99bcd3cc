package dev.firn.table.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.TableName;
import dev.firn.source.replay.DeadLetterReplay;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.CommitSettings;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of letters whose table cannot be written, whose file is lost, or whose main table is replaced. */
class DeadLetterDeliveryTest extends TwoReplicas {
    private static final TableName LETTERS = NAME.deadLetters();
    private static final TableName RENAMED = TableName.parse("shop.sales");

    @Test
    void storedBatchSucceedsAndItsLettersAreListedWhileTheirTableFails() {
        one.append(TABLE, id(1), "first");
        onLetterSwaps(() -> {
            throw new NoSuchTableException("Dropped");
        });

        assertThat(one.append(TABLE, id(2), "second", "third").rejected()).isEqualTo(2);
        assertThat(one.append(TABLE, "fourth").rejected()).isOne();

        assertThat(ids()).containsExactly(1L, 2L);
        assertThat(two.rows(LETTERS.toString())).hasSize(1);
        assertThat(texts(TABLE)).containsExactly("first", "second", "third", "fourth");
        List<String> whilePending = page(2, 4);
        two.deadLetterQueue.deliver(NAME);
        assertThat(page(2, 4)).isEqualTo(whilePending).containsExactly("3 third", "4 fourth");
    }

    @Test
    void listThatADeliveryOvertakesHasTheLetters() {
        one.append(TABLE, id(1), "first");
        onLetterSwaps(() -> {
            throw new NoSuchTableException("Dropped");
        });
        one.append(TABLE, "second");
        DeadLetterReader log = DeadLetterReader.open(one.tables, one.deadLetterQueue, NAME);
        two.deadLetterQueue.deliver(NAME);
        two.append(TABLE, id(2), "third");

        try (DeadLetterPage page = log.read(0, log.lastId())) {
            assertThat(page.letters())
                    .extracting(each -> new String(each.letter().raw().bytes(), UTF_8))
                    .containsExactly("first", "second");
        }
    }

    @Test
    void storedBatchSucceedsWhileTheDeliveryHangs() {
        CompletableFuture<Void> release = new CompletableFuture<>();
        onLetterSwaps(release::join);
        CommitSettings impatient = new CommitSettings(Duration.ZERO, Duration.ofMillis(400), Duration.ZERO);
        try (Replica replica = new Replica(faulty, clock, impatient, Replica.LIMITS)) {
            assertThat(replica.append(TABLE, id(1), "first").accepted()).isOne();
            assertThat(replica.append(TABLE, id(2), "second").accepted()).isOne();
            assertThat(texts(TABLE)).containsExactly("first", "second");

            release.complete(null);
            await().ignoreExceptions().until(() -> two.rows(LETTERS.toString()).size() == 2);
        }
    }

    @Test
    void missingFileIsNamedAndItsLettersReturnWithIt() throws IOException {
        Path file = losePendingFile("first");

        one.append(TABLE, "second");

        assertThat(two.rows(LETTERS.toString())).hasSize(1);
        assertThatThrownBy(() -> two.deadLetters(TABLE)).hasMessageContaining(file.toString());
        assertThatThrownBy(() -> two.replay.run(NAME))
                .hasMessageContainingAll(file.toString(), "firn.state.dead-letters");
        one.append(TABLE, id(2));
        Files.move(directory.resolve("lost"), file);
        assertThat(two.replay.run(NAME).rejected()).isEqualTo(2);
        assertThat(texts(TABLE)).containsExactlyInAnyOrder("first", "second");
    }

    @Test
    void lettersOfAMissingFileCanBeGivenUp() throws IOException {
        losePendingFile("first");

        catalogTable(NAME).updateProperties().remove("firn.state.dead-letters").commit();
        one.append(TABLE, "second");

        assertThat(texts(TABLE)).containsExactly("second");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void tableThatIsCreatedAgainHasOnlyItsOwnLetters(boolean fromRelease) {
        appendFirstLetter(fromRelease);
        store.catalog().dropTable(NAME.identifier(), false);

        one.append(TABLE, "{\"id\":\"new\"}");

        assertThat(one.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(0, 0, 0));
        assertThat(ids()).containsExactly("new");
        one.append(TABLE, "broken");
        assertThat(texts(TABLE)).containsExactly("broken");
        assertThat(two.rows(LETTERS.toString())).hasSize(1);
    }

    @Test
    void unmarkedLettersThatAreSetAsideGetANameOnWhichAllReplicasAgree() {
        appendFirstLetter(true);
        store.catalog().dropTable(NAME.identifier(), false);

        one.append(TABLE, id(1), "broken");

        assertThat(two.rows(TABLE + "_00000000__dead_letters")).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void newLettersGetAFolderApartFromThoseSetAside(boolean byAnotherReplica) {
        appendFirstLetter(false);
        String folder = catalogTable(LETTERS).location();
        TableName aside = TableName.parse(
                        TABLE + "_" + catalogTable(NAME).uuid().toString().substring(0, 8))
                .deadLetters();
        store.catalog().dropTable(NAME.identifier(), false);
        if (byAnotherReplica) {
            two.tables.rename(LETTERS, aside);
        }
        TableCatalog foldersByName = new FaultyCatalog(store.store()) {
            @Override
            public void create(TableName name, NewTable table, String location) {
                super.create(name, table, location == null && name.equals(LETTERS) ? folder : location);
            }
        };

        try (Replica replica = new Replica(foldersByName, clock)) {
            replica.append(TABLE, id(1), "broken");
        }

        assertThat(catalogTable(aside).location()).isEqualTo(folder);
        assertThat(catalogTable(LETTERS).location()).startsWith(folder + "-");
        assertThat(texts(TABLE)).containsExactly("broken");
    }

    @ParameterizedTest
    @CsvSource({"false, false", "false, true", "true, false", "true, true"})
    void lettersFollowTheirRenamedTable(boolean fromRelease, boolean nameIsTakenAgain) {
        appendFirstLetter(fromRelease);
        one.append(TABLE, id(2));

        store.catalog().renameTable(NAME.identifier(), RENAMED.identifier());
        if (nameIsTakenAgain) {
            one.append(TABLE, id(3), "of the successor");
        }

        assertThat(texts(RENAMED.toString())).containsExactly("{\"id\":\"old\"}");
        one.append(RENAMED.toString(), "later");
        assertThat(texts(RENAMED.toString())).containsExactly("{\"id\":\"old\"}", "later");
        assertThat(two.rows(RENAMED.deadLetters().toString())).hasSize(2);
        if (nameIsTakenAgain) {
            assertThat(texts(TABLE)).containsExactly("of the successor");
        }
    }

    @Test
    void lettersThatTheReleaseDeliveredAreListedJoinedAndReplayed() {
        appendFirstLetter(true);
        assertThat(texts(TABLE)).hasSize(1);

        one.append(TABLE, "later");

        assertThat(texts(TABLE)).containsExactly("{\"id\":\"old\"}", "later");
        assertThat(two.replay.run(NAME).rejected()).isEqualTo(2);
        assertThat(catalogTable(LETTERS).properties())
                .containsEntry("firn.state.owner", catalogTable(NAME).uuid().toString());
    }

    @Test
    void lettersThatTheFirstReleaseDeliveredForATableOfTheSecondAreItsOwn() {
        appendFirstLetter(false);
        one.append(TABLE, id(2));
        String names = catalogTable(NAME).properties().get("firn.state.names");
        catalogTable(NAME)
                .updateProperties()
                .set("firn.state.names", names.replace("false", "true"))
                .commit();
        catalogTable(LETTERS).updateProperties().remove("firn.state.owner").commit();

        assertThat(texts(TABLE)).containsExactly("{\"id\":\"old\"}");
    }

    /** The release marked neither table, and had no column {@code context_id}. */
    private void appendFirstLetter(boolean asTheReleaseDid) {
        one.append(TABLE, id(1));
        one.append(TABLE, "{\"id\":\"old\"}");
        if (asTheReleaseDid) {
            catalogTable(NAME).updateProperties().remove("firn.state.names").commit();
            catalogTable(LETTERS).updateProperties().remove("firn.state.owner").commit();
            catalogTable(LETTERS).updateSchema().deleteColumn("context_id").commit();
        }
    }

    private Path losePendingFile(String record) throws IOException {
        onLetterSwaps(() -> {
            throw new UncheckedIOException(new IOException("Injected"));
        });
        one.append(TABLE, id(1), record);
        faulty.inject(FaultyCatalog.NONE);
        Path file = files("_firn-dead-letters").get(0);
        Files.move(file, directory.resolve("lost"));
        return file;
    }

    private void onLetterSwaps(Runnable event) {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                if (table.isDeadLetters()) {
                    event.run();
                }
                swap.apply();
            }
        });
    }

    private Table catalogTable(TableName name) {
        return store.catalog().loadTable(name.identifier());
    }

    private List<String> texts(String table) {
        return two.deadLetters(table).stream()
                .map(letter -> new String(letter.raw().bytes(), UTF_8))
                .toList();
    }

    private List<String> page(long after, long through) {
        try (DeadLetterPage page =
                DeadLetterReader.open(two.tables, two.deadLetterQueue, NAME).read(after, through)) {
            return page.letters().stream()
                    .map(each ->
                            each.id() + " " + new String(each.letter().raw().bytes(), UTF_8))
                    .toList();
        }
    }
}
