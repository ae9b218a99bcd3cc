package dev.firn.ingest.journal;

import static dev.firn.testing.RunningFirn.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Limits;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.dedup.CommitRequirements.Keyed;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.journal.EntryWriter;
import dev.firn.table.journal.JournalPosition;
import dev.firn.table.journal.NewEntry;
import dev.firn.testing.ClockedDisk;
import dev.firn.testing.FirnProcess;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** All of {@link JournalTest} on PostgreSQL, and what only a database with concurrent transactions can do. */
class PostgresJournalIT extends JournalTest {
    @AutoClose
    private static final PostgresServer POSTGRES = new PostgresServer();

    @Override
    protected TestCatalog openCatalog() {
        try (Connection connection = POSTGRES.connect()) {
            run(connection, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
        Map<String, String> properties = new HashMap<>(
                POSTGRES.catalogProperties(directory.resolve("warehouse").toString()));
        // A common piece of tuning, with which the driver no longer says how many rows each INSERT ... VALUES added.
        properties.put("uri", POSTGRES.uri() + "?reWriteBatchedInserts=true");
        return new TestCatalog(directory, new ClockedDisk(clock), 64_000, properties, Ticker.SYSTEM);
    }

    @Test
    void idThatBecomesVisibleAfterAHigherOneWasCommittedJoinsTheNextRound() throws SQLException {
        busy(one);
        busy(two);
        try (Connection gate = closeGate()) {
            CompletableFuture<IngestResult> late = begin(one, "late", "{'id':1}");
            awaitBlocked(1);
            journal(two, "{'id':2}");
            two.journal.flush(NAME);
            assertThat(ids()).containsExactly(2L);
            assertThat(late).isNotDone();

            openGate(gate);
            assertThat(Replica.await(late).committed()).isFalse();
        }
        String uuid = two.table(TABLE).uuid().toString();
        assertThat(journal.newestId(uuid).orElseThrow())
                .isLessThan(JournalPosition.of(two.tables.get(NAME).refresh(), journal.id())
                        .highestId());

        two.journal.flush(NAME);

        assertThat(ids()).containsExactly(1L, 2L);
    }

    @Test
    void repeatOnAnotherReplicaWaitsForTheFirstInsertOfItsKey() throws SQLException {
        busy(one);
        busy(two);
        try (Connection gate = closeGate()) {
            CompletableFuture<IngestResult> first = begin(one, "k", "{'id':1}");
            awaitBlocked(1);
            CompletableFuture<IngestResult> repeat = begin(two, "k", "{'id':1}");
            awaitBlocked(2);

            openGate(gate);

            assertThat(Replica.await(first).duplicate()).isFalse();
            assertThat(Replica.await(repeat).duplicate()).isTrue();
        }
        two.journal.flush(NAME);
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void repeatedKeyIsFoundAmongNewOnesOfTheSameStatement() {
        journal.register("uuid", NAME, new JournalPosition(0, 0, 0));
        List<NewEntry.Batch> batches = LongStream.range(0, 4)
                .mapToObj(key ->
                        new NewEntry.Batch(new byte[1], new Keyed(new IdempotencyKey(key, key, key), 1, 0), 1, 0))
                .toList();
        journal.writer().write(new NewEntry(journal.find("uuid").orElseThrow(), new byte[1], batches.subList(2, 3)));

        assertThat(journal.writer().write(new NewEntry(journal.find("uuid").orElseThrow(), new byte[1], batches)))
                .isInstanceOfSatisfying(
                        EntryWriter.Result.Written.class,
                        written -> assertThat(written.duplicates()).containsOnlyKeys(2));
    }

    @Test
    void replicaThatLastSawASealedRoundNoticesARestoreToBeforeItsSeal() throws SQLException {
        busy(one);
        busy(two);
        journal(two, "{'id':1}");
        journal(two, "{'id':2}");
        journal.rounds().seal(two.table(TABLE).uuid().toString());
        journal(one, "{'id':3}");
        try (Connection connection = POSTGRES.connect()) {
            // What came after the copy is gone, as after a failover to a standby that lags.
            run(connection, "DELETE FROM firn_journal_entries WHERE id = 3");
            two.journal.flush(NAME);
            run(
                    connection,
                    "UPDATE firn_journal_tables SET round = round - 1; ALTER TABLE firn_journal_entries ALTER id RESTART");
        }

        journal(one, "{'id':4}");
        two.journal.flush(NAME);

        assertThat(ids()).containsExactly(1L, 2L, 4L);
    }

    @Test
    void journalBesideAnotherCatalogKeepsItsRecordsWhenFirnAndPostgresDie() {
        Path dataDir = directory.resolve("embedded");
        try (PostgresServer own = new PostgresServer("synchronous_commit=off", "wal_writer_delay=10s");
                FirnProcess firn = new FirnProcess(
                                dataDir,
                                "firn.commit.interval=10m",
                                "firn.commit.min-interval=0ms",
                                "firn.commit.timeout=10s",
                                "firn.journal.url=" + own.uri(),
                                "firn.journal.username=" + PostgresServer.USER,
                                "firn.journal.password=" + PostgresServer.PASSWORD)
                        .start()) {
            LongStream.range(0, 34).forEach(id -> json(post(firn, id), 200));
            assertThat(json(post(firn, 34), 200).get("committed").asBoolean()).isFalse();

            own.crash();
            json(post(firn, 35), 503);
            own.start();
            await().atMost(Duration.ofSeconds(30)).until(() -> post(firn, 35).statusCode() == 200);
            firn.kill();
            firn.start();

            assertThat(json(post(firn, 34), 200).get("duplicate").asBoolean()).isTrue();
        }
        try (TestCatalog embedded = new TestCatalog(dataDir);
                Replica reader = new Replica(embedded.store())) {
            assertThat(reader.column(TABLE, "id"))
                    .containsExactlyInAnyOrderElementsOf(
                            LongStream.range(0, 36).boxed().toList());
        }
    }

    private static HttpResponse<String> post(FirnProcess firn, long id) {
        return firn.post(TABLE, "{\"id\":" + id + "}", "Idempotency-Key", "key-" + id);
    }

    /** Each replica has its own store, as the inserts of one store take turns. */
    @Override
    protected Replica replica(TableCatalog catalog, Limits limits) {
        journal = store.journal();
        return super.replica(catalog, limits);
    }

    private CompletableFuture<IngestResult> begin(Replica replica, String key, String line) {
        return replica.submit(
                request(ChangeMode.DEFAULT, key, ErrorPolicy.REJECT_MALFORMED, line), replica.budget.reserve());
    }

    /** Until the gate opens, the transaction of an entry with a key stays open once the entry has its id. */
    private static Connection closeGate() throws SQLException {
        Connection gate = POSTGRES.connect();
        run(gate, """
                SELECT pg_advisory_lock(1);
                CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql
                  AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
                CREATE TRIGGER gate AFTER INSERT ON firn_journal_entries
                  FOR EACH ROW WHEN (length(NEW.keys) > 0) EXECUTE FUNCTION pass_gate()""");
        return gate;
    }

    private static void openGate(Connection gate) throws SQLException {
        run(gate, "SELECT pg_advisory_unlock(1)");
    }

    private static void awaitBlocked(int transactions) throws SQLException {
        try (Connection connection = POSTGRES.connect();
                Statement statement = connection.createStatement()) {
            await().until(() -> {
                try (ResultSet count = statement.executeQuery("SELECT count(*) FROM pg_locks WHERE NOT granted")) {
                    return count.next() && count.getInt(1) == transactions;
                }
            });
        }
    }

    private static void run(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }
}
