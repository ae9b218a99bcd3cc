package dev.firn.api.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.status.TableStatus;
import dev.firn.table.status.TableStatus.State;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What needs attention, as a replica learns it that did not see it happen. */
class TableSummariesTest extends TwoReplicas {
    private final List<TableSurvey> surveys = new ArrayList<>();

    @AfterEach
    void endSurveys() {
        surveys.forEach(TableSurvey::destroy);
    }

    @Test
    void deadLettersAreKnownWithoutReadingAPageAndUntilTheyAreReplayed() throws InterruptedException {
        TableSummaries ofOne = summariesOf(one);
        TableSummaries ofTwo = summariesOf(two);
        one.append("shop.carts", id(1));
        one.append(TABLE, id(1));
        assertThat(withDeadLetters(ofOne)).isEmpty();

        one.append(TABLE, id(2), "{\"id\": \"x\"}");

        assertThat(withDeadLetters(ofOne)).containsExactly(NAME);
        assertThat(withDeadLetters(ofTwo)).containsExactly(NAME);

        one.declare(TABLE, "{\"properties\": {\"firn.schema.on-mismatch\": \"adapt\"}}");
        one.replay.run(NAME);

        assertThat(withDeadLetters(ofOne)).isEmpty();
        clock.advance(Duration.ofSeconds(15));
        assertThat(withDeadLetters(ofTwo)).isEmpty();
    }

    @Test
    void repeatedListReadsNoTableAgain() throws InterruptedException {
        two.append(TABLE, id(1), "[]");
        TableSummaries summaries = summariesOf(one);
        assertThat(withDeadLetters(summaries)).containsExactly(NAME);
        List<TableName> read = new CopyOnWriteArrayList<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                read.add(table);
            }
        });

        assertThat(withDeadLetters(summaries)).containsExactly(NAME);

        assertThat(read).isEmpty();
    }

    @Test
    void tableWhoseMetadataCannotBeReadIsFailingUntilItCan() throws Exception {
        one.append(TABLE, id(1));
        Path metadata =
                LocalFileIO.path(store.store().pointer(NAME).orElseThrow().metadataLocation());
        byte[] whole = Files.readAllBytes(metadata);
        Files.writeString(metadata, "{");
        TableSummaries summaries = summariesOf(two);

        assertThat(troubled(summaries).get(NAME).reason())
                .startsWith("Metadata: Cannot")
                .contains("Verify the table");
        assertThat(summaries.overview(List.of(NAME)).read(List.of(NAME)).unreadable())
                .extracting(table -> table.status().state())
                .containsExactly(State.FAILING);

        Files.write(metadata, whole);
        clock.advance(Duration.ofSeconds(15));
        assertThat(troubled(summaries)).isEmpty();
    }

    @Test
    void whatVerifyFindsShowsOnEveryReplicaUntilAVerifyPassesOnAny() throws Exception {
        Path file = loseFile();
        verifyOn(one);
        TableSummaries summaries = summariesOf(two);
        TableStatus first = troubled(summaries).get(NAME);
        assertThat(first.reason()).startsWith("Verify: Found 1 missing or damaged file.");

        clock.advance(Duration.ofMinutes(1));
        one.append(TABLE, id(2));
        verifyOn(two);
        Files.move(directory.resolve("aside"), file);
        assertThat(summaries.of(NAME, two.tables.get(NAME).refresh()).status()).isEqualTo(first);

        verifyOn(two);
        assertThat(troubled(summariesOf(one))).isEmpty();
        assertThat(store.store().notes().startingWith("damaged.")).isEmpty();
    }

    @Test
    void findingDoesNotPassToANewTableOfTheSameName() throws Exception {
        loseFile();
        verifyOn(one);

        store.catalog().dropTable(NAME.identifier(), false);
        two.append(TABLE, id(1));

        assertThat(troubled(summariesOf(two))).isEmpty();
        one.tables.evict(NAME);
        assertThat(store.store().notes().startingWith("damaged.")).isEmpty();
    }

    @Test
    void storedFindingIsRead() throws InterruptedException {
        one.append(TABLE, id(1));
        store.store()
                .notes()
                .set(
                        "damaged.7458f44cdbf1d509ad510234ebaad178",
                        "{\"version\":1,\"uuid\":null,\"damagedFiles\":3,\"sinceMillis\":1767323045000}");

        TableStatus status = troubled(summariesOf(two)).get(NAME);

        assertThat(status.reason()).contains("3 missing or damaged files");
        assertThat(status.since()).isEqualTo("2026-01-02T03:04:05Z");
    }

    private Path loseFile() throws IOException {
        one.append(TABLE, id(1));
        Path file = files(".parquet").get(0);
        Files.move(file, directory.resolve("aside"));
        return file;
    }

    private void verifyOn(Replica replica) {
        new VerifyFindings(replica.tables, store.store(), clock)
                .record(NAME, new TableVerifier(store.store()).verify(NAME));
    }

    private TableSummaries summariesOf(Replica replica) {
        TableCatalog catalog = replica.equals(one) ? faulty : store.store();
        TableSurvey survey =
                new TableSurvey(replica.tables, catalog, replica.deadLetterQueue, clock, Duration.ofMinutes(1));
        surveys.add(survey);
        return new TableSummaries(replica.tables, survey, new VerifyFindings(replica.tables, catalog, clock), clock);
    }

    private Set<TableName> withDeadLetters(TableSummaries summaries) throws InterruptedException {
        List<TableName> all = store.store().list();
        return summaries.overview(all).withDeadLetters(all);
    }

    private Map<TableName, TableStatus> troubled(TableSummaries summaries) throws InterruptedException {
        List<TableName> all = store.store().list();
        return summaries.overview(all).troubled(all);
    }
}
