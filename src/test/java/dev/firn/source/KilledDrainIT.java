package dev.firn.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.KafkaBroker;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.RabbitServer;
import dev.firn.testing.StoredRows;
import dev.firn.testing.TestCatalog;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Kills real processes while they drain real brokers into PostgreSQL's catalog. */
class KilledDrainIT {
    private static final String TOPIC = "killed-drain";
    private static final String CLICKS = "drain.clicks";
    private static final String ORDERS = "drain.orders";
    private static final int KAFKA_RECORDS = 400_000;
    private static final int RABBIT_RECORDS = 12_000;
    private static final int BROKEN_RECORDS = 8;

    private final KafkaBroker kafka = KafkaBroker.shared();
    private TestCatalog store;

    @Test
    void everyRecordAndDeadLetterLandsOnce(@TempDir Path directory) throws Exception {
        try (PostgresServer postgres = new PostgresServer();
                RabbitServer rabbit = new RabbitServer()) {
            fill(rabbit);
            Map<String, String> catalog = postgres.catalogProperties(
                    directory.resolve("warehouse").toUri().toString());
            try (TestCatalog opened = new TestCatalog(directory, catalog);
                    FirnProcess one = new FirnProcess(directory, settings(rabbit)).catalog(catalog);
                    FirnProcess two = new FirnProcess(directory, settings(rabbit)).catalog(catalog)) {
                store = opened;
                one.launch();
                two.launch();
                killMidDrain(one);
                one.launch();
                killMidDrain(two);
                one.awaitReady();

                until(() -> rows(CLICKS) >= KAFKA_RECORDS && rows(ORDERS) >= RABBIT_RECORDS);
                until(() -> one.metric("firn_source_lag_records") == 0);
                one.terminate();

                assertThat(rabbit.ready("orders")).isZero();
                assertLandedOnce(CLICKS, KAFKA_RECORDS);
                assertLandedOnce(ORDERS, RABBIT_RECORDS);
            }
        }
    }

    private void fill(RabbitServer rabbit) throws Exception {
        kafka.create(TOPIC, 4);
        rabbit.declare("orders", "classic");
        for (long part = 0; part < BROKEN_RECORDS; part++) {
            kafka.send(Stream.of(KafkaBroker.record(TOPIC, (int) part % 4, "{\"id\":")));
            kafka.sendIds(TOPIC, 4, part * KAFKA_RECORDS / BROKEN_RECORDS, (part + 1) * KAFKA_RECORDS / BROKEN_RECORDS);
            rabbit.publish("orders", "broken-" + part, "{\"id\":");
            rabbit.publishIds(
                    "orders", part * RABBIT_RECORDS / BROKEN_RECORDS, (part + 1) * RABBIT_RECORDS / BROKEN_RECORDS);
        }
    }

    /** A small buffer and prefetch make each drain take many commits. */
    private String[] settings(RabbitServer rabbit) {
        List<String> settings = new ArrayList<>(rabbit.settings());
        settings.addAll(List.of(
                "firn.limits.buffer=4MB",
                "firn.commit.queue-delay=200ms",
                "spring.kafka.bootstrap-servers=" + kafka.address(),
                "spring.kafka.consumer.group-id=" + TOPIC,
                "spring.kafka.consumer.properties.session.timeout.ms=4000",
                "firn.kafka.check-interval=1s",
                "firn.kafka.routes[0].topics=" + TOPIC,
                "firn.kafka.routes[0].table=" + CLICKS,
                "firn.amqp.routes[0].queue=orders",
                "firn.amqp.routes[0].table=" + ORDERS,
                "firn.amqp.routes[0].deduplicate=true",
                "firn.amqp.routes[0].prefetch=100"));
        return settings.toArray(String[]::new);
    }

    private void killMidDrain(FirnProcess victim) {
        victim.awaitReady();
        until(() -> Stream.of("source=\"kafka\"", "source=\"amqp\"")
                .allMatch(source -> victim.metric("firn_records_total", source) > 0));
        victim.kill();
        assertThat(rows(CLICKS)).isLessThan(KAFKA_RECORDS);
        assertThat(rows(ORDERS)).isLessThan(RABBIT_RECORDS);
    }

    private void assertLandedOnce(String table, int records) {
        long[] ids = StoredRows.of(store.table(table)).stream()
                .mapToLong(row -> (Long) row.getField("id"))
                .sorted()
                .toArray();
        assertThat(ids).isEqualTo(LongStream.range(0, records).toArray());
        assertThat(StoredRows.of(store.table(table + "__dead_letters")))
                .extracting(letter -> letter.getField("origin"))
                .hasSize(BROKEN_RECORDS)
                .doesNotHaveDuplicates();
    }

    private long rows(String table) {
        return Long.parseLong(store.table(table).currentSnapshot().summary().get("total-records"));
    }

    private static void until(Callable<Boolean> condition) {
        await().atMost(Duration.ofSeconds(90))
                .pollInterval(Duration.ofMillis(250))
                .until(condition);
    }
}
