package dev.firn.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.Python;
import dev.firn.testing.TestCatalog;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The packaged service under random transactions, migrations and kills, and in a small heap. */
class KilledMirrorIT {
    private static final List<String> TABLES = List.of("a", "b", "c");
    private static final int ROUNDS = 4;
    private static final int TRANSACTIONS_A_ROUND = 250;
    private static final String PYICEBERG_ROWS = """
            import sys
            from pyiceberg.catalog.rest import RestCatalog
            rows = RestCatalog("firn", uri=sys.argv[1]).load_table(sys.argv[2]).scan().to_arrow().to_pylist()
            text = lambda row: "{%s}" % ", ".join(f"{name}={'null' if row[name] is None else row[name]}" for name in sorted(row))
            print("|".join(sorted(map(text, rows))))""";

    private final PostgresServer server =
            new PostgresServer(PostgresServer.Release.NEWEST, SourceDatabase.SERVER_SETTINGS);
    private final Random random = new Random(Long.getLong("mirror.seed", 1));
    private int columns;

    @TempDir
    Path directory;

    @AfterEach
    void stopServer() {
        server.close();
    }

    @Test
    void mirrorsEqualTheirSourcesAfterRandomWorkAndKillsOfTwoReplicas() throws SQLException {
        SourceDatabase source = new SourceDatabase(server);
        TABLES.forEach(table -> source.run(
                "CREATE TABLE %s (id int PRIMARY KEY, n int, body text); INSERT INTO %1$s SELECT generate_series(1, 300, 2)"
                        .formatted(table)));
        Map<String, String> catalog =
                server.catalogProperties(directory.resolve("warehouse").toString());
        try (FirnProcess one = new FirnProcess(directory.resolve("one"), source.settings())
                        .catalog(catalog)
                        .start();
                FirnProcess two = new FirnProcess(directory.resolve("two"), source.settings())
                        .catalog(catalog)
                        .start();
                TestCatalog tables = new TestCatalog(directory, catalog);
                Connection connection = source.connect()) {
            for (int round = 0; round < ROUNDS; round++) {
                work(connection);
                FirnProcess reader = round % 2 == 0 ? one : two;
                FirnProcess standby = (round % 2 == 0 ? two : one).awaitReady();
                reader.kill();
                work(connection);
                awaitEqual(source, tables);
                assertThat(standby.log()).contains("This replica reads the route");
                reader.launch();
            }

            two.awaitReady();
            MirrorFixture.soon()
                    .until(() -> two.get("/v1/routes?table=shop.a").body().contains("\"running\""));
            for (String table : TABLES) {
                assertThat(Python.run(PYICEBERG_ROWS, two.uri("/iceberg").toString(), "shop." + table))
                        .isEqualTo(String.join("|", source.rows("TABLE " + table)));
            }
            assertThat(one.log() + two.log()).doesNotContain(PostgresServer.PASSWORD);
        }
    }

    @Test
    void smallHeapTakesALargeCopyAndTransactionAndOutlivesARowThatItCannotHold() throws SQLException {
        SourceDatabase source = new SourceDatabase(server);
        String rows = "INSERT INTO wide SELECT i, repeat(md5(i::text), 20) FROM generate_series(%d, %d) i";
        source.run("CREATE TABLE wide (id int PRIMARY KEY, body text); CREATE TABLE huge (LIKE wide INCLUDING ALL);"
                + rows.formatted(1, 250_000));
        try (FirnProcess firn = new FirnProcess(directory, source.settings())
                .javaOptions("-Xmx128m", "-XX:+ExitOnOutOfMemoryError")
                .start()) {
            awaitRows(firn, "wide", 250_000);

            source.run(
                    "INSERT INTO huge VALUES (1, repeat('x', 150 * 1000 * 1000));" + rows.formatted(250_001, 500_000));

            awaitRows(firn, "wide", 500_000);
            MirrorFixture.soon()
                    .until(() ->
                            firn.get("/v1/routes?table=shop.huge").body().contains("give Firn a heap of at least"));
            source.run("UPDATE huge SET body = 'small'");
            awaitRows(firn, "huge", 1);
        }
    }

    private static void awaitRows(FirnProcess firn, String table, int rows) {
        MirrorFixture.soon()
                .atMost(Duration.ofMinutes(2))
                .untilAsserted(
                        () -> assertThat(firn.get("/v1/tables/shop." + table).body())
                                .contains("\"rows\":%d,".formatted(rows)));
    }

    private static void awaitEqual(SourceDatabase source, TestCatalog tables) {
        for (String table : TABLES) {
            List<String> expected = source.rows("TABLE " + table);
            MirrorFixture.soon()
                    .untilAsserted(() -> assertThat(SourceDatabase.rowsOf(tables.table("shop." + table)))
                            .isEqualTo(expected));
        }
    }

    private void work(Connection connection) throws SQLException {
        for (int transaction = 0; transaction < TRANSACTIONS_A_ROUND; transaction++) {
            String statements = Stream.generate(this::statement)
                    .limit(1 + random.nextInt(4))
                    .collect(Collectors.joining(";"));
            connection
                    .createStatement()
                    .execute("BEGIN; SELECT pg_sleep(0.005);" + statements
                            + (random.nextInt(10) == 0 ? ";ROLLBACK" : ";COMMIT"));
        }
    }

    private String statement() {
        int id = random.nextInt(300);
        int kind = random.nextInt(300);
        String sql = kind == 0
                ? migration()
                : switch (kind % 5) {
                    case 0 ->
                        "INSERT INTO @ (id, body) VALUES (#, " + MirrorFixture.LARGE_TEXT + ") ON CONFLICT DO NOTHING";
                    case 1 ->
                        "INSERT INTO @ (id, n) SELECT generate_series(#, # + 9), 0 ON CONFLICT (id) DO UPDATE SET n = @.n + 1";
                    case 2 -> "UPDATE @ SET n = id + # WHERE id BETWEEN # AND # + 20";
                    case 3 -> "DELETE FROM @ WHERE id = # + 1; UPDATE @ SET id = id + 1 WHERE id = #";
                    default -> "DELETE FROM @ WHERE id BETWEEN # AND # + 3";
                };
        return sql.replace("@", TABLES.get(random.nextInt(TABLES.size()))).replace("#", Integer.toString(id));
    }

    private String migration() {
        String add = "ALTER TABLE @ ADD c" + columns++;
        return switch (random.nextInt(6)) {
            case 0 -> add + " int DEFAULT #";
            case 1 -> add + " text; UPDATE @ SET c%d = 'x' WHERE id < #".formatted(columns - 1);
            case 2 -> "ALTER TABLE @ RENAME n TO n%d; ALTER TABLE @ ADD n int".formatted(columns);
            case 3 -> "ALTER TABLE @ DROP body, ADD body text";
            case 4 -> "ALTER TABLE @ ALTER n TYPE bigint USING n + 1";
            default -> "TRUNCATE @";
        };
    }
}
