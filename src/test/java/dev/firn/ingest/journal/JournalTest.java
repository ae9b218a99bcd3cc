package dev.firn.ingest.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.Limits;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.journal.JournalFullException;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

class JournalTest extends JournalFixture {
    private static final String PADDING = "x".repeat(1000);

    @BeforeEach
    void declareTable() {
        declare("{'columns': [{'name': 'id', 'type': 'long'}, {'name': 'v', 'type': 'string'}]}");
    }

    @Test
    void tableCommitsThirtyRepliesAndThenRegainsOneEachInterval() {
        for (int id = 0; id < 30; id++) {
            assertThat(send(one, "{'id':" + id + "}").committed()).isTrue();
        }
        IngestResult journaled = send(one, "{'id':30}", "{'id':'x'}");

        assertThat(journaled)
                .extracting(
                        IngestResult::committed,
                        IngestResult::snapshotId,
                        IngestResult::accepted,
                        IngestResult::rejected)
                .containsExactly(false, null, 1, 1);
        assertThat(ids()).hasSize(30);

        clock.advance(INTERVAL);
        assertThat(send(one, "{'id':31}").committed()).isTrue();
        assertThat(ids()).hasSize(32);
        assertThat(two.deadLetters(TABLE)).hasSize(1);
        journal(one, "{'id':32}");
    }

    @Test
    void anyReplicaCommitsManyEntriesInOneSnapshotAndOneFile() {
        busy(one);
        IntStream.range(0, 20).forEach(id -> journal(one, "{'id':" + id + "}"));
        assertThat(two.journal.status(NAME, two.tables.get(NAME).refresh()).records())
                .isEqualTo(20);

        two.journal.flush(NAME);

        assertThat(ids()).hasSize(20).doesNotHaveDuplicates();
        assertThat(two.table(TABLE).snapshots())
                .singleElement()
                .satisfies(snapshot -> assertThat(snapshot.summary()).containsEntry("added-data-files", "1"));
        assertThat(journal.backlogs()).isEmpty();
    }

    @Test
    void nestedAndSparseValuesComeBackAsACommitWouldStoreThem() {
        String[] lines = {
            "{'id':1,'o':{'l':[1,null,3],'m':[{'a':'x'},{'b':[[],['y']]}]},'d':1.5,'t':'2026-01-02T03:04:05Z'}",
            "{'id':2}",
            "{'id':3,'o':{'l':[],'m':[null,{'a':'é'}]},'v':''}"
        };
        send(one, lines);
        List<String> committed = two.rows(TABLE).stream().map(Object::toString).toList();
        busy(one);

        journal(one, lines);
        Arrays.stream(lines).forEach(line -> journal(one, line));
        one.journal.flush(NAME);

        assertThat(two.rows(TABLE).stream().map(Object::toString))
                .containsExactlyInAnyOrderElementsOf(Stream.of(committed, committed, committed)
                        .flatMap(List::stream)
                        .toList());
    }

    @Test
    void keyCountsInTheJournalAndThenAsAReceipt() {
        busy(one);
        busy(two);
        send(one, ChangeMode.DEFAULT, "k", "{'id':1}");

        IngestResult repeat = send(two, ChangeMode.DEFAULT, "k", "{'id':1}");
        assertThat(repeat)
                .extracting(IngestResult::duplicate, IngestResult::committed, IngestResult::accepted)
                .containsExactly(true, false, 1);
        assertThatThrownBy(() -> send(two, ChangeMode.DEFAULT, "k", "{'id':2}")).hasMessageContaining("another body");

        one.journal.flush(NAME);
        repeat = send(two, ChangeMode.DEFAULT, "k", "{'id':1}");

        assertThat(repeat)
                .extracting(IngestResult::duplicate, IngestResult::committed)
                .containsExactly(true, true);
        assertThat(journal.backlogs()).isEmpty();
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void keyThatAStalledReplicaCommitsAfterItsRepeatWasJournaledLandsOnce() throws IOException {
        busy(two);
        String[] lines = large(0);
        beforeNextSwap(
                () -> assertThat(send(two, ChangeMode.DEFAULT, "k", lines).committed())
                        .isFalse());

        assertThat(send(one, ChangeMode.DEFAULT, "k", lines).committed()).isTrue();
        journal(two, "{'id':-1}");
        two.journal.flush(NAME);

        assertThat(ids()).hasSize(lines.length + 1).doesNotHaveDuplicates();
        assertThat(files(".parquet")).hasSize(2);
    }

    @Test
    void rollbackVoidsTheKeysOfARound() {
        long first = send(one, "{'id':0}").snapshotId();
        busy(one);
        send(one, ChangeMode.DEFAULT, "k", "{'id':1}");
        one.journal.flush(NAME);
        store.table(TABLE).manageSnapshots().rollbackTo(first).commit();

        assertThat(send(one, ChangeMode.DEFAULT, "k", "{'id':1}").duplicate()).isFalse();
        one.journal.flush(NAME);

        assertThat(ids()).containsExactly(0L, 1L);
    }

    @Test
    void staleCommitterOfARoundLosesAtTheSwap() {
        busy(two);
        journal(two, "{'id':1}");
        beforeNextSwap(() -> {
            two.journal.flush(NAME);
            journal(two, "{'id':2}");
        });

        one.journal.flush(NAME);
        assertThat(ids()).containsExactly(1L);

        one.journal.flush(NAME);
        assertThat(ids()).containsExactly(1L, 2L);
    }

    @Test
    void largeBatchIsStagedAsADataFileThatTheRoundAddsAsItIs() throws IOException {
        busy(one);
        journal(one, large(0));
        List<Path> staged = files(".parquet");
        assertThat(ids()).isEmpty();

        two.journal.flush(NAME);

        assertThat(staged).hasSize(1).isEqualTo(files(".parquet"));
        assertThat(ids()).hasSize(large(0).length);
    }

    @Test
    void changesKeepTheirOrderAndAPatchWithoutARowBecomesADeadLetter() throws IOException {
        declare("{'key': ['id']}");
        busy(one);
        journal(one, large(0));
        journal(one, PATCH, "{'id':1,'v':null}", "{'id':-5,'v':null}");
        journal(one, DELETE, "{'id':2}");
        journal(one, "{'id':3,'v':'journaled'}");
        assertThat(files("_firn-journal")).hasSize(1);

        assertThat(send(two, "{'id':3,'v':'committed'}").committed()).isTrue();

        assertThat(ids()).hasSize(large(0).length - 1).doesNotContain(2L, -5L);
        assertThat(values()).containsEntry(1L, "null").containsEntry(3L, "committed");
        assertThat(files("_firn-journal")).isEmpty();
        assertThat(two.deadLetters(TABLE)).singleElement().satisfies(letter -> {
            assertThat(letter.mode()).isEqualTo(PATCH);
            assertThat(letter.origin()).isEqualTo("http from test, record 2");
            assertThat(new String(letter.raw().bytes(), StandardCharsets.UTF_8)).startsWith("{\"id\":-5,\"v\":null}");
        });
    }

    @Test
    void stagedFileKeepsItsPartitionSpecAndMayHaveNaNAsItsPartition() throws IOException {
        declare("{'columns': [{'name': 'd', 'type': 'double'}], 'partitionBy': ['d']}");
        busy(one);
        journal(one, large(0));
        List<Path> staged = files(".parquet");
        journal(
                one,
                Arrays.stream(large(1000))
                        .map(line -> line.replace("}", ",'d':'NaN'}"))
                        .toArray(String[]::new));
        store.table(TABLE).updateSpec().addField(Expressions.bucket("id", 2)).commit();

        two.journal.flush(NAME);

        assertThat(ids()).hasSize(2 * large(0).length).doesNotHaveDuplicates();
        assertThat(files(".parquet")).hasSize(3).containsAll(staged);
    }

    @Test
    void entriesFollowAnotherEnginesRenameAndDrop() {
        declare("{'columns': [{'name': 'gone', 'type': 'long'}, {'name': 'n', 'type': 'int'}]}");
        busy(one);
        journal(one, "{'id':-1,'v':'a','gone':5,'n':7}");
        journal(one, large(0));
        store.table(TABLE)
                .updateSchema()
                .renameColumn("v", "w")
                .deleteColumn("gone")
                .updateColumn("n", Types.LongType.get())
                .commit();
        journal(one, "{'id':-2,'v':'new'}");

        one.journal.flush(NAME);

        assertThat(two.table(TABLE).schema().findField("gone")).isNull();
        assertThat(two.rows(TABLE).stream()
                        .map(row -> "%s %s %s %s"
                                .formatted(
                                        row.getField("id"), row.getField("w"), row.getField("v"), row.getField("n"))))
                .hasSize(large(0).length + 2)
                .contains("-1 a null 7", "-2 null new null", "0 " + PADDING + " null null");
    }

    @Test
    void entryBringsItsColumnBackToATableThatWasSetBackToBeforeIt() {
        String before = one.tables.get(NAME).refresh().metadataFileLocation();
        busy(one);
        journal(one, "{'id':1,'added':7}");
        execute("UPDATE iceberg_tables SET metadata_location = '%s'".formatted(before));

        two.journal.flush(NAME);

        assertThat(two.column(TABLE, "added")).containsExactly(7L);
    }

    @Test
    void entriesThatArriveDuringAConversionAreConverted() {
        declare("{'columns': [{'name': 'n', 'type': 'string'}], 'key': ['id']}");
        send(two, "{'id':1,'n':'1'}");
        busy(two);
        beforeNextSwap(() -> {
            journal(two, PATCH, "{'id':1,'n':'5'}");
            journal(two, "{'id':2,'n':'many'}");
        });
        one.declare(TABLE, "{\"columns\": [{\"name\": \"n\", \"type\": \"long\", \"convert\": true}]}");
        one.maintenance(Replica.MAINTENANCE).runAll(NAME);
        assertThat(two.table(TABLE).schema().findType("n")).isEqualTo(Types.LongType.get());

        one.journal.flush(NAME);

        assertThat(two.rows(TABLE).stream().map(row -> row.getField("n") + " " + row.getField("_rescued")))
                .containsExactlyInAnyOrder("5 null", "null {\"/n\":\"many\"}");
    }

    @Test
    void appendsThatArriveWhileAKeyIsDeclaredBecomeUpsertsOrDeadLetters() {
        busy(two);
        beforeNextSwap(() -> journal(two, "{'id':1,'v':'a'}", "{'v':'no key'}", "{'id':1,'v':'b'}"));
        one.declare(TABLE, "{\"key\": [\"id\"]}");

        one.journal.flush(NAME);

        assertThat(values()).isEqualTo(Map.of(1L, "b"));
        assertThat(two.deadLetters(TABLE)).extracting(DeadLetter::field).containsExactly("id");
    }

    @Test
    void roundThatDoesNotFitInMemoryIsCommittedInParts() {
        busy(one);
        IntStream.range(0, 40).forEach(id -> journal(one, "{'id':%d,'v':'%s'}".formatted(id, PADDING.repeat(30))));
        Limits small =
                new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 100, 100, DataSize.ofMegabytes(2));

        try (Replica smaller = replica(store.store(), small)) {
            smaller.journal.flush(NAME);
        }

        assertThat(two.table(TABLE).snapshots()).hasSizeGreaterThan(2);
        assertThat(ids()).hasSize(40).doesNotHaveDuplicates();
    }

    @Test
    void restoredDatabaseLandsNothingTwiceAndLosesNothingNew() {
        busy(one);
        journal(one, "{'id':1}");
        List<String> tables = List.of("firn_journal_tables", "firn_journal_entries");
        tables.forEach(table -> execute("CREATE TABLE copy_of_%s AS SELECT * FROM %1$s".formatted(table)));
        one.journal.flush(NAME);
        journal(one, "{'id':2}");
        one.journal.flush(NAME);
        for (String table : tables) {
            execute("DELETE FROM " + table);
            execute("INSERT INTO %s %s SELECT * FROM copy_of_%1$s"
                    .formatted(table, store.database().isSqlite() ? "" : "OVERRIDING SYSTEM VALUE"));
        }
        execute(
                store.database().isSqlite()
                        ? "UPDATE sqlite_sequence SET seq = 1"
                        : "ALTER TABLE firn_journal_entries ALTER id RESTART WITH 2");

        journal(one, "{'id':3}");
        two.journal.flush(NAME);

        assertThat(ids()).containsExactly(1L, 2L, 3L);
    }

    @Test
    void holderCommitsOnceTheIntervalIsOverAndFollowsARename() {
        busy(one);
        journal(one, "{'id':1}");
        two.tables.refresh(NAME);
        ((SqlJournal) two.journal).poll();
        assertThat(ids()).isEmpty();

        store.catalog()
                .renameTable(NAME.identifier(), TableName.parse("shop.renamed").identifier());
        execute("UPDATE firn_journal_entries SET created_millis = created_millis - 60000");

        await().until(() -> {
            ((SqlJournal) two.journal).poll();
            return journal.backlogs().isEmpty();
        });
        assertThat(two.column("shop.renamed", "id")).containsExactly(1L);
    }

    @Test
    void entriesOfADroppedTableAreKeptAndReportedAndDoNotReachItsSuccessor() {
        busy(one);
        journal(one, "{'id':1}");
        store.catalog().dropTable(NAME.identifier(), false);
        send(two, "{'id':2}");
        execute("UPDATE firn_journal_entries SET created_millis = created_millis - 60000");

        ((SqlJournal) two.journal).poll();

        await().untilAsserted(() ->
                assertThat(two.tables.statuses().of(NAME).reason()).contains("1 acknowledged records wait"));
        assertThat(ids()).containsExactly(2L);
        assertThat(journal.backlogs()).hasSize(1);
    }

    @Test
    void fullJournalRefusesBatches() {
        busy(one);
        journal(one, "{'id':1}");
        execute("UPDATE firn_journal_entries SET bytes = "
                + Replica.JOURNAL.maxSize().toBytes());
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                throw new UncheckedIOException(new IOException("The catalog is down"));
            }
        });
        ((SqlJournal) one.journal).poll();

        assertThatThrownBy(() -> send(one, "{'id':2}")).isInstanceOf(JournalFullException.class);
        faulty.inject(FaultyCatalog.NONE);

        one.journal.flush(NAME);
        ((SqlJournal) one.journal).poll();
        journal(one, "{'id':2}");
    }

    private static String[] large(int firstId) {
        return IntStream.range(firstId, firstId + 400)
                .mapToObj(id -> "{'id':%d,'v':'%s'}".formatted(id, PADDING))
                .toArray(String[]::new);
    }

    private Map<Object, String> values() {
        return two.rows(TABLE).stream()
                .collect(Collectors.toMap(row -> row.getField("id"), row -> String.valueOf(row.getField("v"))));
    }

    private void beforeNextSwap(Runnable event) {
        AtomicBoolean done = new AtomicBoolean();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                if (table.equals(NAME) && !done.getAndSet(true)) {
                    event.run();
                }
                swap.apply();
            }
        });
    }
}
