package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.Producers;
import dev.firn.testing.Python;
import dev.firn.testing.RestCatalogServer;
import dev.firn.testing.S3Server;
import dev.firn.testing.StoredRows;
import dev.firn.testing.TestCatalog;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The packaged service as it is scaled out, read back by Iceberg and by PyIceberg. */
class ReplicasIT {
    private static final String TABLE = "scaled.rows";
    private static final String SUMMARISE = """
            import sys
            from pyiceberg.table import StaticTable
            properties = dict(pair.split("=", 1) for pair in sys.argv[2:])
            ids = StaticTable.from_metadata(sys.argv[1], properties).scan().to_arrow()["id"].to_pylist()
            print(len(ids), len(set(ids)), sum(ids))
            """;

    @TempDir
    Path directory;

    @AutoClose
    final Producers producers = new Producers(TABLE);

    @Test
    void threeReplicasKeepEveryBatchOnceThroughAKillAndRestartsOfTheirServers() {
        try (PostgresServer postgres = new PostgresServer();
                S3Server s3 = new S3Server(directory.resolve("s3"))) {
            Map<String, String> catalog = s3.under(postgres.catalogProperties(S3Server.WAREHOUSE));
            try (FirnProcess a = replica(catalog);
                    FirnProcess b = replica(catalog);
                    FirnProcess victim = replica(catalog)) {
                List.of(a, b, victim).forEach(FirnProcess::awaitReady);
                producers.start(2, a);
                producers.start(2, b);
                producers.start(2, victim, a);
                producers.awaitProgress(10, a, b, victim);

                victim.kill();
                producers.awaitProgress(5, a, b);
                victim.start();
                producers.awaitProgress(5, a, b, victim);

                postgres.crash();
                awaitRefusal(b);
                postgres.start();
                producers.awaitProgress(5, a, b, victim);

                s3.close();
                awaitRefusal(b);
                s3.start();
                producers.awaitProgress(10, a, b, victim);
                producers.stop();

                assertThat(producers.statuses(a)).isSubsetOf(200, 429, 503);
                assertThat(producers.statuses(b)).isSubsetOf(200, 429, 503);
                assertThat(producers.statuses(victim)).isSubsetOf(200, 429, 503, Producers.BROKEN);
                List.of(a, b, victim).forEach(ReplicasIT::assertShowsNoSecret);
            }
            assertReadable(catalog, s3);
        }
    }

    @Test
    void replicaWritesThroughARestCatalogWithVendedCredentials() {
        try (S3Server s3 = new S3Server(directory.resolve("s3"));
                TestCatalog backend = new TestCatalog(directory, s3.under(Map.of()));
                RestCatalogServer rest = new RestCatalogServer(backend.catalog())) {
            rest.vend(S3Server.keyProperties());
            Map<String, String> keyless = new HashMap<>(RestCatalogServer.clientProperties(rest.port()));
            keyless.putAll(s3.addressProperties());
            try (FirnProcess firn = replica(keyless).awaitReady()) {
                producers.start(4, firn);
                producers.awaitProgress(20, firn);
                assertThat(firn.send("POST", "/v1/tables/" + TABLE + "/maintenance", "")
                                .statusCode())
                        .isEqualTo(200);
                producers.awaitProgress(4, firn);
                producers.stop();
                assertThat(producers.statuses(firn)).containsOnly(200);
                assertShowsNoSecret(firn);
            }
            assertReadable(s3.under(Map.of()), s3);
        }
    }

    @Test
    void pyIcebergAndFirnWriteToEachOthersTablesInTheEmbeddedCatalog() {
        try (FirnProcess firn = new FirnProcess(directory).start()) {
            assertThat(firn.post("ours.rows", Producers.batch(0)).statusCode()).isEqualTo(200);
            Python.run("""
                    import sys
                    from pyiceberg.catalog.sql import SqlCatalog
                    catalog = SqlCatalog("firn", uri=f"sqlite:///{sys.argv[1]}/catalog.db", warehouse=f"file://{sys.argv[1]}/warehouse")
                    ours = catalog.load_table("ours.rows")
                    rows = ours.scan().to_arrow()
                    ours.append(rows)
                    catalog.create_namespace("theirs")
                    catalog.create_table("theirs.rows", rows.schema).append(rows)
                    """, directory.toString());
            assertThat(firn.post("ours.rows", Producers.batch(1)).statusCode()).isEqualTo(200);
            assertThat(firn.post("theirs.rows", Producers.batch(1)).statusCode())
                    .isEqualTo(200);
        }
        try (TestCatalog store = new TestCatalog(directory)) {
            assertThat(StoredRows.of(store.table("ours.rows"))).hasSize(3 * Producers.ROWS_A_BATCH);
            assertThat(StoredRows.of(store.table("theirs.rows"))).hasSize(2 * Producers.ROWS_A_BATCH);
        }
    }

    private FirnProcess replica(Map<String, String> catalog) {
        return new FirnProcess(directory.resolve("unused"), "firn.commit.timeout=10s", "firn.maintenance.interval=5s")
                .catalog(catalog)
                .launch();
    }

    /** Holds the outage until a client has felt it, and looks at what a client is told meanwhile. */
    private void awaitRefusal(FirnProcess replica) {
        HttpResponse<String> reply = replica.post("scaled.probe", Producers.batch(0));
        assertThat(reply.statusCode()).as(reply.body()).isEqualTo(503);
        assertShowsNoSecret(reply.body());
    }

    private static void assertShowsNoSecret(FirnProcess replica) {
        assertShowsNoSecret(replica.log() + replica.get("/actuator/prometheus").body());
    }

    private static void assertShowsNoSecret(String text) {
        assertThat(text).doesNotContain(PostgresServer.PASSWORD, S3Server.SECRET_KEY, RestCatalogServer.CLIENT_SECRET);
    }

    private void assertReadable(Map<String, String> catalog, S3Server s3) {
        try (TestCatalog store = new TestCatalog(directory, catalog)) {
            Table table = store.table(TABLE);
            List<Long> ids = producers.assertKeptIn(table);
            List<String> arguments = new ArrayList<>();
            arguments.add(((BaseTable) table).operations().current().metadataFileLocation());
            s3.under(Map.of()).forEach((key, value) -> arguments.add(key + "=" + value));
            assertThat(Python.run(SUMMARISE, arguments.toArray(String[]::new)))
                    .isEqualTo(
                            "%d %d %d",
                            ids.size(),
                            ids.size(),
                            ids.stream().mapToLong(id -> id).sum());
        }
    }
}
