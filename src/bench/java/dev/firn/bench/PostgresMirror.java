package dev.firn.bench;

import dev.firn.testing.PostgresServer;
import dev.firn.testing.ServerProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.exceptions.NoSuchTableException;

/** A PostgreSQL route against Debezium, Kafka and a Kafka route. The CPU time of all but PostgreSQL counts. */
final class PostgresMirror {
    private static final int ROWS_A_SCALE = 100_000;
    private static final int COPIED_SCALE = 100;
    // Debezium's events carry their schemas, so ten million of them would take 25 GB in the broker.
    private static final int COMPARED_SCALE = 10;
    private static final int TRANSACTIONS = 20_000;
    private static final int CHANGES_A_TRANSACTION = 4;
    private static final int WARM_UP_ROUNDS = 6;
    private static final int TABLES = 300;
    private static final String ACCOUNTS = "pgbench_accounts";
    private static final String HISTORY = "pgbench_history";

    private PostgresMirror() {}

    static void againstDebezium(Run run) throws Exception {
        try (PostgresServer server = newServer()) {
            double copiedByFirn = firstCopy(run, server);
            int scale = run.scaled(COMPARED_SCALE);
            fill(server, "small", scale);
            String broker = "127.0.0.1:" + ServerProcess.freePort();
            try (Child kafka = KafkaDrain.startBroker(run.directory("broker"), broker);
                    FirnServer behindKafka = startKafkaRoute(run, broker);
                    Child connect = startDebezium(run.directory("debezium"), server, broker)) {
                List<Child> chain = List.of(kafka, connect, behindKafka.process);
                // Only the second half counts, so that the three processes are warm.
                long rows = (long) scale * ROWS_A_SCALE;
                awaitRows(behindKafka, ACCOUNTS, rows / 2);
                long rest = rows - rowsOf(behindKafka, ACCOUNTS);
                double copiedByChain = rest / cpuMillis(chain, () -> awaitRows(behindKafka, ACCOUNTS, rows));
                run.header("The first copy, thousand rows a CPU-second", "Through Debezium and Kafka", "Ratio");
                run.row(copiedByFirn, copiedByChain, copiedByFirn / copiedByChain);
                try (FirnServer direct = startMirror(run.directory("direct"), server, "small")) {
                    awaitRows(direct, ACCOUNTS, rows);
                    changes(run, server, direct, behindKafka, chain);
                }
            }
        }
    }

    static void inTheHeap(Run run) throws Exception {
        int rows = run.scaled(5_000_000);
        try (PostgresServer server = newServer()) {
            execute(
                    server,
                    "postgres",
                    IntStream.range(0, TABLES)
                            .mapToObj(
                                    "CREATE TABLE t%d (id int PRIMARY KEY, note text); INSERT INTO t%1$d VALUES (0)"
                                            ::formatted)
                            .collect(Collectors.joining(";")));
            try (FirnServer firn = startMirror(run.directory("firn"), server, "postgres")) {
                run.header("In a 512 MB heap", "Seconds", "CPU-seconds", "Peak resident MB");
                measure(run, firn, "The first copies of %d tables".formatted(TABLES), () -> awaitAll(firn, 1));
                execute(
                        server,
                        "postgres",
                        IntStream.range(0, TABLES)
                                .mapToObj(
                                        "INSERT INTO t%d SELECT i, md5(i::text) FROM generate_series(1, 1000) i"
                                                ::formatted)
                                .collect(Collectors.joining(";")));
                measure(run, firn, "One transaction with 1,000 rows for each", () -> awaitAll(firn, 1001));
                execute(
                        server,
                        "postgres",
                        "INSERT INTO t0 SELECT i + 1000, md5(i::text) FROM generate_series(1, %d) i".formatted(rows));
                measure(
                        run,
                        firn,
                        "One transaction of %,d rows".formatted(rows),
                        () -> awaitRows(firn, "t0", rows + 1001L));
            }
        }
    }

    /** From a cold start, with the time that the JIT compiler takes. */
    private static double firstCopy(Run run, PostgresServer server) throws Exception {
        int scale = run.scaled(COPIED_SCALE);
        execute(server, "postgres", "CREATE DATABASE large");
        server.pgbench("large", "--initialize", "--init-steps=dtGp", "--scale=" + scale);
        try (FirnServer firn = startMirror(run.directory("copy"), server, "large")) {
            long rows = (long) scale * ROWS_A_SCALE;
            return rows / cpuMillis(List.of(firn.process), () -> awaitRows(firn, ACCOUNTS, rows));
        } finally {
            execute(server, "postgres", "SELECT pg_terminate_backend(active_pid, 10000) FROM pg_replication_slots");
            execute(server, "postgres", "DROP DATABASE large WITH (FORCE)");
        }
    }

    /** Both follow the same transactions as they are made. Until both are warm, most of the CPU time is the JIT compiler's. */
    private static void changes(
            Run run, PostgresServer server, FirnServer direct, FirnServer behindKafka, List<Child> chain)
            throws Exception {
        int transactions = 2 * run.scaled(TRANSACTIONS / 2);
        Samples ours = new Samples();
        Samples theirs = new Samples();
        for (int round = 0; round < WARM_UP_ROUNDS + run.rounds(); round++) {
            long history = (long) transactions * (round + 1);
            double before = direct.process.cpuMillis();
            double ofChain = cpuMillis(chain, () -> {
                server.pgbench("small", "--no-vacuum", "--client=2", "--transactions=" + transactions / 2);
                awaitRows(direct, HISTORY, history);
                awaitRows(behindKafka, HISTORY, history);
            });
            if (round >= WARM_UP_ROUNDS) {
                ours.add(CHANGES_A_TRANSACTION * transactions / (direct.process.cpuMillis() - before));
                theirs.add(CHANGES_A_TRANSACTION * transactions / ofChain);
            }
        }
        run.header("Under pgbench, thousand changes a CPU-second", "Through Debezium and Kafka", "Ratio");
        run.row(ours, theirs, ours.over(theirs));
    }

    private static void measure(Run run, FirnServer firn, String what, Run.Step work) throws Exception {
        double before = firn.process.cpuMillis();
        double millis = Run.millis(work);
        run.row(what, millis / 1000, (firn.process.cpuMillis() - before) / 1000, firn.process.peakResidentMegabytes());
    }

    private static double cpuMillis(List<Child> processes, Run.Step work) throws Exception {
        double before = processes.stream().mapToDouble(Child::cpuMillis).sum();
        work.run();
        return processes.stream().mapToDouble(Child::cpuMillis).sum() - before;
    }

    private static void awaitAll(FirnServer firn, long rows) throws Exception {
        for (int table = 0; table < TABLES; table++) {
            awaitRows(firn, "t" + table, rows);
        }
    }

    private static void awaitRows(FirnServer firn, String table, long rows) throws Exception {
        firn.process.await("%d rows in %s".formatted(rows, table), () -> rowsOf(firn, table) >= rows);
    }

    private static long rowsOf(FirnServer firn, String table) {
        try {
            return firn.warehouse.liveRows(table);
        } catch (NoSuchTableException e) {
            return 0;
        }
    }

    private static PostgresServer newServer() {
        return new PostgresServer("wal_level=logical", "fsync=off", "max_wal_size=8GB");
    }

    private static void fill(PostgresServer server, String database, int scale) throws SQLException {
        execute(server, "postgres", "CREATE DATABASE " + database);
        server.pgbench(database, "--initialize", "--init-steps=dtGp", "--scale=" + scale);
        execute(server, database, "ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY");
    }

    private static void execute(PostgresServer server, String database, String sql) throws SQLException {
        try (Connection connection =
                DriverManager.getConnection(url(server, database), PostgresServer.USER, PostgresServer.PASSWORD)) {
            connection.createStatement().execute(sql);
        }
    }

    private static String url(PostgresServer server, String database) {
        return "jdbc:postgresql://127.0.0.1:%d/%s".formatted(server.port(), database);
    }

    private static FirnServer startMirror(Path directory, PostgresServer server, String database) throws Exception {
        return new FirnServer(
                directory,
                FirnServer.NO_MAINTENANCE,
                "firn.postgres.routes[0].url=" + url(server, database),
                "firn.postgres.routes[0].username=" + PostgresServer.USER,
                "firn.postgres.routes[0].password=" + PostgresServer.PASSWORD,
                "firn.postgres.routes[0].tables=public.*",
                "firn.postgres.routes[0].table=bench.{table}");
    }

    private static FirnServer startKafkaRoute(Run run, String broker) throws Exception {
        List<String> settings = KafkaDrain.settings(broker);
        settings.addAll(List.of(
                "spring.kafka.consumer.properties.metadata.max.age.ms=5000",
                "firn.kafka.routes[0].topic-pattern=shop[.]public[.](.+)",
                "firn.kafka.routes[0].table=bench.{1}",
                "firn.kafka.routes[0].envelope=debezium"));
        return new FirnServer(run.directory("behind-kafka"), settings.toArray(String[]::new));
    }

    /** With the converters of the Debezium guide. */
    private static Child startDebezium(Path directory, PostgresServer server, String broker) throws IOException {
        Path worker = Files.writeString(directory.resolve("worker.properties"), """
                bootstrap.servers=%s
                listeners=http://127.0.0.1:%d
                offset.storage.file.filename=%s
                plugin.discovery=service_load
                key.converter=org.apache.kafka.connect.json.JsonConverter
                value.converter=org.apache.kafka.connect.json.JsonConverter
                producer.batch.size=262144
                producer.linger.ms=50
                """.formatted(
                        broker, ServerProcess.freePort(), directory.resolve("offsets")));
        Path connector = Files.writeString(directory.resolve("connector.properties"), """
                name=shop
                connector.class=io.debezium.connector.postgresql.PostgresConnector
                plugin.name=pgoutput
                database.hostname=127.0.0.1
                database.port=%d
                database.dbname=small
                database.user=%s
                database.password=%s
                topic.prefix=shop
                """.formatted(
                        server.port(), PostgresServer.USER, PostgresServer.PASSWORD));
        return KafkaPeers.start(
                directory,
                "debezium",
                List.of("org.apache.kafka.connect.cli.ConnectStandalone", worker.toString(), connector.toString()));
    }
}
