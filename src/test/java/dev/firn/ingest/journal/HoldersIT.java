package dev.firn.ingest.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.Producers;
import dev.firn.testing.S3Server;
import dev.firn.testing.StoredRows;
import dev.firn.testing.TestCatalog;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Three packaged replicas on PostgreSQL and MinIO, whose holders are killed and stopped under load. */
class HoldersIT {
    private static final String APPENDS = "held.appends";
    private static final String UPSERTS = "held.upserts";
    private static final int KEYS = 40;
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    @TempDir
    Path directory;

    @AutoClose
    final Producers producers = new Producers(APPENDS);

    private final List<FirnProcess> replicas = new ArrayList<>();
    private final Map<Long, Long> expected = new HashMap<>();
    private long changes;

    @AfterEach
    void killReplicas() {
        replicas.forEach(FirnProcess::kill);
    }

    @Test
    void everyRecordLandsOnceAndInOrderWhileHoldersDie() {
        try (PostgresServer postgres = new PostgresServer();
                S3Server s3 = new S3Server(directory.resolve("s3"))) {
            Map<String, String> catalog = s3.under(postgres.catalogProperties(S3Server.WAREHOUSE));
            for (String name : List.of("a", "b", "c")) {
                replicas.add(new FirnProcess(
                                directory.resolve(name), "firn.commit.interval=2s", "firn.maintenance.interval=3s")
                        .catalog(catalog)
                        .launch());
            }
            replicas.forEach(FirnProcess::awaitReady);
            String declaration = "{\"key\": [\"id\"], \"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}";
            assertThat(replicas.get(0)
                            .send("PUT", "/v1/tables/" + UPSERTS, declaration, "Content-Type", "application/json")
                            .statusCode())
                    .isBetween(200, 201);
            producers.mixInLargeBatches();
            producers.pauseBetweenBatches(Duration.ofMillis(50));
            for (int first = 0; first < replicas.size(); first++) {
                List<FirnProcess> order = new ArrayList<>(replicas);
                Collections.rotate(order, first);
                producers.start(1, order.toArray(FirnProcess[]::new));
            }
            producers.awaitProgress(40, replicas.toArray(FirnProcess[]::new));
            change(120);

            FirnProcess killed = awaitHolder(UPSERTS, replicas);
            killed.kill();
            change(40);
            List<FirnProcess> survivors =
                    replicas.stream().filter(replica -> replica != killed).toList();
            awaitHolder(UPSERTS, survivors);

            FirnProcess stopped = awaitHolder(APPENDS, survivors);
            stopped.terminate();
            FirnProcess last = survivors.get(1 - survivors.indexOf(stopped));
            assertThat(countLeases(postgres)).as("leases after SIGTERM").isOne();
            change(40);

            killed.start();
            producers.awaitProgress(20, killed, last);
            change(40);
            producers.stop();
            assertThat(producers.statuses(last)).isSubsetOf(200, 429, 503);
            for (String table : List.of(APPENDS, UPSERTS)) {
                assertThat(killed.send("POST", "/v1/tables/" + table + "/flush", "")
                                .statusCode())
                        .isEqualTo(200);
            }
            killReplicas();

            try (TestCatalog store = new TestCatalog(directory, catalog)) {
                producers.assertKeptIn(store.table(APPENDS));
                assertThat(StoredRows.of(store.table(UPSERTS)))
                        .extracting(row -> Map.entry((Long) row.getField("id"), (Long) row.getField("change")))
                        .containsExactlyInAnyOrderElementsOf(expected.entrySet());
            }
        }
    }

    /** Sends each change to another replica, once the one before it is acknowledged. Every seventh is a delete. */
    private void change(int count) {
        for (int i = 0; i < count; i++) {
            long change = changes++;
            long id = change * change % KEYS;
            boolean isDelete = change % 7 == 6;
            String path = "/v1/tables/" + UPSERTS + "/records" + (isDelete ? "?op=delete" : "");
            String record = "{\"id\": %d, \"change\": %d}".formatted(id, change);
            AtomicLong next = new AtomicLong(change);
            await().atMost(PATIENCE)
                    .pollDelay(Duration.ZERO)
                    .ignoreException(UncheckedIOException.class)
                    .until(() -> replicas.get((int) (next.getAndIncrement() % replicas.size()))
                                    .send(
                                            "POST",
                                            path,
                                            record,
                                            "Content-Type",
                                            "application/json",
                                            "Idempotency-Key",
                                            "change-" + change)
                                    .statusCode()
                            == 200);
            expected.compute(id, (key, earlier) -> isDelete ? null : change);
        }
    }

    private static FirnProcess awaitHolder(String table, List<FirnProcess> among) {
        return await().atMost(PATIENCE)
                .until(
                        () -> among.stream()
                                .filter(replica -> replica.metric("firn_table_holder", "table=\"" + table + "\"") == 1)
                                .toList(),
                        holders -> holders.size() == 1)
                .get(0);
    }

    private static int countLeases(PostgresServer postgres) {
        try (Connection connection = postgres.connect();
                Statement sql = connection.createStatement();
                ResultSet row = sql.executeQuery(
                        "SELECT count(*) FROM firn_journal_replicas WHERE lease_end_millis > 1000 * extract(epoch FROM now())")) {
            row.next();
            return row.getInt(1);
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }
}
