package dev.firn.record.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.KafkaBroker;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.Python;
import dev.firn.testing.ServerProcess;
import dev.firn.testing.StoredRows;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** Mirrors a real PostgreSQL through a real Debezium and Kafka, while Firn is killed. */
class MirrorIT {
    private static final List<String> TABLES = List.of("orders", "stock");
    private static final int MAX_TRANSACTIONS = 2000;

    // Writes each value as MirrorRows does.
    private static final String READ = """
            import datetime, json, sys, uuid
            from pyiceberg.catalog.sql import SqlCatalog

            def text(value):
                if isinstance(value, list):
                    return " ".join(map(text, value))
                if isinstance(value, bytes):
                    return value.hex()
                if isinstance(value, (datetime.datetime, datetime.time)):
                    return value.replace(tzinfo=None).isoformat(timespec="microseconds")
                if isinstance(value, uuid.UUID):
                    return value.hex
                return json.dumps(value) if value is None or isinstance(value, bool) else str(value)

            rows = SqlCatalog("firn", uri=f"sqlite:///{sys.argv[1]}/catalog.db").load_table(sys.argv[2]).scan().to_arrow()
            print(json.dumps([{name: text(value) for name, value in row.items()} for row in rows.to_pylist()]))
            """;

    private final KafkaBroker kafka = KafkaBroker.shared();

    @Test
    void tablesEqualTheirSource(@TempDir Path directory) throws Exception {
        kafka.create("shop.public.orders", 3);
        kafka.create("shop.public.stock", 1);
        kafka.create("shop.transaction", 1);
        kafka.create("shop-signals", 1);
        kafka.create("__debezium-heartbeat.shop", 1);
        try (FirnProcess firn = firn(directory).launch();
                PostgresServer postgres = new PostgresServer("wal_level=logical", "fsync=off");
                SourceDatabase source = new SourceDatabase(postgres.connect());
                ServerProcess debezium = debezium(postgres, directory)) {
            debezium.awaitReady(() -> kafka.end("shop.public.orders", 0) > 0);
            firn.awaitReady();
            changeUntilDeletesLand(source, firn);
            firn.kill();
            change(source, 100);
            source.addColumnAndTruncate();
            firn.launch();
            change(source, 150);
            firn.awaitReady();
            changeUntilDeletesLand(source, firn);

            try (TestCatalog store = new TestCatalog(directory)) {
                for (String table : TABLES) {
                    assertMirrored(MirrorRows.texts(source.rows(table)), "mirror." + table, store, directory);
                }
                assertThat(store.table("mirror.stock").schema().identifierFieldNames())
                        .containsExactlyInAnyOrder("shop", "day");
                assertThat(store.catalog().listTables(Namespace.of("mirror")))
                        .extracting(TableIdentifier::name)
                        .containsExactlyInAnyOrder("orders", "stock", "transaction", "shop");
                assertThat(StoredRows.of(store.table("mirror.transaction"))).isEmpty();
                assertThat(StoredRows.of(store.table("mirror.shop"))).isEmpty();
            }
        }
    }

    private static void assertMirrored(
            List<Map<String, String>> expected, String table, TestCatalog store, Path directory) {
        assertThat(expected).isNotEmpty();
        await().atMost(Duration.ofSeconds(40))
                .pollInterval(Duration.ofMillis(500))
                .untilAsserted(() -> MirrorRows.assertSame(MirrorRows.of(store.table(table)), expected));
        MirrorRows.assertSame(
                JsonMapper.shared().readValue(Python.run(READ, directory.toString(), table), new TypeReference<>() {}),
                expected);
    }

    /** Returns while changes are still on their way. */
    private static void changeUntilDeletesLand(SourceDatabase source, FirnProcess firn) {
        AtomicInteger left = new AtomicInteger(MAX_TRANSACTIONS);
        await().atMost(Duration.ofSeconds(40))
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(200))
                .until(() -> {
                    boolean landed = firn.metric("firn_deleted_records_total") > 0;
                    change(source, left.addAndGet(-10) > 0 ? 10 : 0);
                    return landed;
                });
    }

    private static void change(SourceDatabase source, int transactions) throws SQLException {
        for (int i = 0; i < transactions; i++) {
            source.change();
        }
    }

    private FirnProcess firn(Path directory) {
        return new FirnProcess(
                directory,
                "firn.commit.queue-delay=200ms",
                "spring.kafka.bootstrap-servers=" + kafka.address(),
                "spring.kafka.consumer.group-id=mirror",
                "spring.kafka.consumer.properties.session.timeout.ms=4000",
                "firn.kafka.check-interval=1s",
                "firn.kafka.routes[0].topic-pattern=(?:shop|__debezium-heartbeat)[.](?:public[.])?(\\w+)",
                "firn.kafka.routes[0].table=mirror.{1}",
                "firn.kafka.routes[0].envelope=debezium");
    }

    private ServerProcess debezium(PostgresServer postgres, Path directory) throws IOException {
        Map<String, String> settings = new Recipe(Map.of("kafka:9092", kafka.address())).connector("PostgreSQL");
        settings.putAll(Map.of(
                "database.hostname", "127.0.0.1",
                "database.port", String.valueOf(postgres.port()),
                "database.user", PostgresServer.USER,
                "database.password", PostgresServer.PASSWORD,
                "database.dbname", "postgres",
                "provide.transaction.metadata", "true",
                "heartbeat.interval.ms", "500"));
        return new DebeziumEngine(directory).start(kafka.address(), settings);
    }
}
