package dev.firn.source.kafka;

import static dev.firn.testing.KafkaBroker.get;
import static dev.firn.testing.KafkaBroker.record;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.firn.source.RoutedReplica;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.Status;

/** What a route reads, and where it puts it. */
class KafkaRouteIT extends KafkaFixture {
    private long seconds;

    @Test
    void recordsBatchesAndBadValuesLandWithTheirOffsets() {
        kafka.create(name, 2);
        kafka.send(Stream.of("{\"id\":0}", "[{\"id\":1},{\"id\":2}]", null, "{\"id\":", "{\"id\":3}\n{\"id\":4}")
                .map(value -> record(name, 0, value)));

        RoutedReplica firn = start("spring.kafka.consumer.auto-offset-reset=latest");

        awaitIds(5);
        eventually(() -> assertThat(groupOffsets()).isEqualTo(Map.of(0, 5L, 1, 0L)));
        assertThat(offsets()).isEqualTo(Map.of(0, 5L, 1, 0L));
        assertThat(observer.deadLetters(TABLE)).singleElement().satisfies(letter -> {
            assertThat(letter.raw().bytes()).asString(UTF_8).isEqualTo("{\"id\":");
            assertThat(letter.origin()).isEqualTo("kafka topic " + name + ", partition 0, offset 3, record 1");
        });
        assertThat(firn.meter("firn.source.tombstones", "source", "kafka", "topic", name))
                .isOne();
        assertThat(firn.meter("firn.records", "source", "kafka", "outcome", "committed"))
                .isEqualTo(5);
        eventually(() ->
                assertThat(firn.meter("firn.source.lag.records", "topic", name)).isZero());
        assertThat(firn.meter("firn.route.stopped", "topic", name)).isZero();
    }

    @Test
    void offsetsOutliveSnapshotExpiryAndTheGroup() {
        kafka.create(name, 2);
        kafka.sendIds(name, 2, 0, 100);
        RoutedReplica first = start();
        awaitIds(100);
        first.close();
        Table table = store.table(TABLE);
        table.newAppend().commit();
        table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
        get(kafka.admin().deleteConsumerGroups(List.of(name)).all());
        kafka.sendIds(name, 2, 100, 110);

        start();

        awaitIds(110);
    }

    @Test
    void abortedRecordsAreLeftOutAndPositionsPassTheMarkers() {
        kafka.create(name, 1);
        start("spring.kafka.consumer.isolation-level=read_uncommitted");
        try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("transactional.id", name))) {
            producer.initTransactions();
            producer.beginTransaction();
            producer.send(record(name, 0, "{\"id\":0}"));
            producer.commitTransaction();
            awaitIds(1);
            producer.beginTransaction();
            producer.send(record(name, 0, "{\"id\":99}"));
            producer.flush();
            producer.abortTransaction();
        }

        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 4L)));
        assertThat(ids(TABLE)).containsExactly(0);
    }

    @Test
    void gapsFromCompactionAreReadOver() {
        kafka.create(new NewTopic(name, 1, (short) 1)
                .configs(Map.of("cleanup.policy", "compact", "segment.ms", "1", "min.cleanable.dirty.ratio", "0")));
        kafka.send(Stream.of(keyed("a", 0)));
        RoutedReplica first = start();
        awaitIds(1);
        first.close();
        Stream.of(keyed("b", 98), keyed("b", 99), keyed("b", 1), keyed("c", 2))
                .forEach(record -> kafka.send(Stream.of(record)));
        Map<String, Object> reader = Map.of("bootstrap.servers", kafka.address(), "fetch.max.wait.ms", 10);
        try (KafkaConsumer<String, String> consumer =
                new KafkaConsumer<>(reader, new StringDeserializer(), new StringDeserializer())) {
            TopicPartition partition = new TopicPartition(name, 0);
            consumer.assign(List.of(partition));
            eventually(() -> {
                consumer.seek(partition, 1);
                assertThat(consumer.poll(Duration.ofSeconds(1))).first().matches(next -> next.offset() == 3);
            });
        }

        start();

        awaitIds(3);
    }

    @Test
    void tombstonesAloneWaitForTheCheckInterval() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 1);
        RoutedReplica firn = start("firn.kafka.check-interval=1h");
        awaitIds(1);

        IntStream.range(0, 5).forEach(i -> kafka.send(Stream.of(record(name, 0, null))));
        kafka.sendIds(name, 1, 1, 2);

        awaitIds(2);
        eventually(() -> assertThat(firn.meter("firn.source.tombstones")).isEqualTo(5));
        assertThat(store.table(TABLE).snapshots()).hasSize(2);
    }

    @Test
    void metadataColumnsHaveTheirTypesWhateverTheFirstKeys() {
        kafka.create(name, 2);
        byte[] date = "2024-03-01".getBytes(UTF_8);
        byte[] binary = {0, -1, '"', -128};
        kafka.send(Stream.of(new ProducerRecord<>(name, 1, 1500L, date, "{\"id\":0,\"key\":7}".getBytes(UTF_8))));
        start(ROUTE + "metadata-columns=true");
        awaitIds(1);

        kafka.send(Stream.of(
                new ProducerRecord<>(name, 1, 0L, binary, "[{\"id\":1},{\"id\":2}]".getBytes(UTF_8)),
                new ProducerRecord<>(name, 0, 0L, null, "{\"id\":3}".getBytes(UTF_8))));

        awaitIds(4);
        OffsetDateTime epoch = OffsetDateTime.parse("1970-01-01T00:00Z");
        assertThat(observer.column(TABLE, "_kafka_topic")).containsOnly(name);
        assertThat(observer.rows(TABLE))
                .extracting(
                        row -> row.getField("id"),
                        row -> row.getField("_kafka_partition"),
                        row -> row.getField("_kafka_offset"),
                        row -> row.getField("_kafka_timestamp"),
                        row -> row.getField("_kafka_key"))
                .containsExactlyInAnyOrder(
                        tuple(0L, 1, 0L, epoch.plusNanos(1_500_000_000), ByteBuffer.wrap(date)),
                        tuple(1L, 1, 1L, epoch, ByteBuffer.wrap(binary)),
                        tuple(2L, 1, 1L, epoch, ByteBuffer.wrap(binary)),
                        tuple(3L, 0, 0L, epoch, null));
    }

    @Test
    void patternFindsNewTopicsAndOneBadNameStopsOnlyItsTopic() {
        String misnamed = name + ".shop.a__dead_letters";
        kafka.create(misnamed, 1);
        kafka.sendIds(misnamed, 1, 0, 1);
        RoutedReplica firn =
                start(ROUTE + "topics=", ROUTE + "topic-pattern=" + name + "[.](\\w+)[.](.+)", ROUTE + "table={1}.{2}");

        kafka.create(name + ".shop.orders.v1", 1);
        kafka.sendIds(name + ".shop.orders.v1", 1, 0, 3);

        awaitIds("shop.orders_v1", 0, 1, 2);
        assertThat(firn.meter("firn.route.stopped", "topic", misnamed)).isOne();
        assertThat(firn.problems()).contains("shop.a__dead_letters", "is reserved");
    }

    @Test
    void twoRoutesOnOneTopicEachGetAllOfIt() {
        kafka.create(name, 2);
        kafka.sendIds(name, 2, 0, 4);

        start(
                "spring.kafka.client-id=" + name,
                "firn.kafka.routes[1].topics=" + name,
                "firn.kafka.routes[1].table=copy.{topic}");

        awaitIds(4);
        awaitIds("copy." + name, 0, 1, 2, 3);
    }

    @Test
    void missingTopicIsReportedAndThenReadWithItsNewPartitions() {
        RoutedReplica firn = start();
        eventually(() -> assertThat(firn.problems()).contains("PAUSED", "Cannot find the topic"));
        assertThat(firn.health().getStatus()).isEqualTo(Status.UP);

        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 10);
        awaitIds(10);
        get(kafka.admin()
                .createPartitions(Map.of(name, NewPartitions.increaseTo(3)))
                .all());
        kafka.sendIds(name, 3, 10, 20);

        awaitIds(20);
        eventually(() -> assertThat(firn.meter("firn.route.paused")).isZero());
    }

    @Test
    void messageThatCannotFitAloneIsADeadLetterAndItsNeighboursLand() {
        kafka.create(name, 1);
        String tooLargeToHold = "{\"id\":98,\"text\":\"" + "x".repeat(1_100_000) + "\"}";
        String tooLargeToDecode = "[" + "{\"id\":99},".repeat(90_000) + "{}]";
        kafka.sendIds(name, 1, 0, 50);
        kafka.send(Stream.of(record(name, 0, tooLargeToDecode)));
        kafka.sendIds(name, 1, 50, 60);
        kafka.send(Stream.of(record(name, 0, tooLargeToHold)));
        kafka.sendIds(name, 1, 60, 70);

        start("firn.limits.buffer=1MB");

        awaitIds(70);
        eventually(() -> assertThat(observer.deadLetters(TABLE))
                .allMatch(letter -> letter.reason().contains("firn.limits.buffer"))
                .extracting(letter -> letter.raw().bytes().length)
                .containsExactly(tooLargeToDecode.length(), tooLargeToHold.length()));
    }

    @Test
    void newGroupProtocolWorksWithTheDefaults() {
        kafka.create(name, 2);
        kafka.sendIds(name, 2, 0, 10);
        List<String> settings = commonSettings().stream()
                .map(setting -> setting.contains("heartbeat") ? CONSUMER + "group.protocol=consumer" : setting)
                .toList();

        try (RoutedReplica firn = new RoutedReplica(faulty, settings)) {
            awaitIds(10);
            assertThat(firn.health().getStatus()).isEqualTo(Status.UP);
        }
        assertThat(groupOffsets()).isEqualTo(Map.of(0, 5L, 1, 5L));
    }

    private ProducerRecord<byte[], byte[]> keyed(String key, long id) {
        // Timestamps far apart give each record a segment of its own, which the cleaner may then compact.
        return new ProducerRecord<>(
                name, 0, ++seconds * 1000, key.getBytes(UTF_8), ("{\"id\":" + id + "}").getBytes(UTF_8));
    }
}
