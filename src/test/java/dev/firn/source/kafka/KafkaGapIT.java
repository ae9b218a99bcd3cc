package dev.firn.source.kafka;

import static dev.firn.testing.KafkaBroker.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.source.RoutedReplica;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.OffsetRange;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a route does where going on would lose or double records without a trace. */
class KafkaGapIT extends KafkaFixture {
    @Test
    void droppedTableStopsABusyRouteUntilItIsDeclaredAndGivenOffsets() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica firn = start(ROUTE + "metadata-columns=true");
        awaitIds(5);
        List<String> columns = columnTypes();
        String topicId = positions().get(0).source().id();

        store.catalog().dropTable(TableName.parse(TABLE).identifier(), false);
        kafka.sendIds(name, 1, 5, 10);

        awaitStop(firn, "dropped or renamed", "\"offsets\": {\"0\": 5}");
        assertThat(observer.tables.list()).isEmpty();
        observer.declare(TABLE, "{}");
        awaitStop(firn, "lacks the offsets");
        new OffsetReset(observer.tables).reset(TableName.parse(TABLE), name, topicId, Map.of(0, OffsetRange.START));
        awaitIds(10);
        assertThat(columnTypes())
                .containsExactlyInAnyOrderElementsOf(columns)
                .contains("_kafka_partition int", "_kafka_key binary");
    }

    @Test
    void tableThatIsRenamedBetweenTwoProcessesDoesNotComeBack() {
        TableName renamed = TableName.parse("web.renamed");
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica first = start();
        awaitIds(5);
        first.close();

        observer.tables.rename(TableName.parse(TABLE), renamed);
        kafka.sendIds(name, 1, 5, 10);

        awaitStop(start(), "dropped or renamed");
        assertThat(observer.tables.list()).containsExactly(renamed);
        observer.tables.rename(renamed, TableName.parse(TABLE));
        awaitIds(10);
    }

    @Test
    void droppedTableDoesNotComeBackOnceKafkaHasForgottenTheGroup() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica first = start(ROUTE + "group-id=" + name + ".expiring");
        awaitIds(5);
        String topicId = positions().get(0).source().id();
        first.close();

        store.catalog().dropTable(TableName.parse(TABLE).identifier(), false);
        get(kafka.admin().deleteConsumerGroups(List.of(name + ".expiring")).all());
        RoutedReplica second = start(ROUTE + "group-id=" + name + ".expiring");

        awaitStop(second, "dropped or renamed", "\"offsets\": {\"0\": -1}");
        assertThat(observer.tables.list()).isEmpty();
        observer.declare(TABLE, "{}");
        awaitStop(second, "lacks the offsets");
        new OffsetReset(observer.tables).reset(TableName.parse(TABLE), name, topicId, Map.of(0, OffsetRange.START));
        awaitIds(5);
    }

    @Test
    void tableIsFedByAPatternForAsLongAsItsTopicExists() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        observer.declare("web.other", "{}");
        RoutedReplica firn = start(ROUTE + "topics=", ROUTE + "topic-pattern=" + name);
        awaitIds(5);

        assertThat(firn.routeInto(TABLE)).contains("the route from Kafka topic " + name);
        assertThat(firn.routeInto("web.other")).isEmpty();
        get(kafka.admin().deleteTopics(List.of(name)).all());
        eventually(() -> assertThat(firn.routeInto(TABLE)).isEmpty());
    }

    @Test
    void routeThatIsFurtherBehindThanTombstonesAreKeptStopsAtTheFirstEmptyOffset() {
        createCompacted(Map.of("segment.ms", "1", "min.cleanable.dirty.ratio", "0", "delete.retention.ms", "0"));
        declareKey();
        kafka.send(Stream.of(change(1, 1, "{\"id\":1}")));
        RoutedReplica first = start();
        awaitIds(TABLE, 1);
        first.close();
        Stream.of(
                        change(2, 2, "{\"id\":2}"),
                        change(3, 1, null),
                        change(4, 3, "{\"id\":3}"),
                        change(5, 4, "{\"id\":4}"))
                .forEach(record -> kafka.send(Stream.of(record)));
        AtomicInteger second = new AtomicInteger(5);
        eventually(() -> {
            // The cleaner returns to a log only once it has grown.
            kafka.send(Stream.of(change(second.incrementAndGet(), 9, "{\"id\":9}")));
            assertThat(kafka.firstOffsetFrom(name, 2)).isEqualTo(3);
        });

        awaitStop(
                start(),
                "may have removed deletes from offset 2 on",
                "delete.retention.ms of 0",
                "\"offsets\": {\"0\": 3}");
        assertThat(ids(TABLE)).containsExactly(1, 2);
    }

    @Test
    void idleRouteKeepsStoringThatItIsCaughtUpOnceItsTableHasAKey() {
        createCompacted(Map.of("delete.retention.ms", "500"));
        kafka.send(Stream.of(change(1, 1, "{\"id\":1}")));
        start();
        awaitIds(TABLE, 1);
        declareKey();
        OffsetMetadata first = positions().get(0).metadata();

        eventually(() ->
                assertThat(positions().get(0).metadata().caughtUpMillis()).isGreaterThan(first.caughtUpMillis() + 500));

        assertThat(offsets()).isEqualTo(Map.of(0, 1L));
        assertThat(positions().get(0).metadata().leaderEpoch()).isEqualTo(first.leaderEpoch());
    }

    @Test
    void tableAtOffsetZeroHasMissedNoDelete() {
        createCompacted(Map.of("delete.retention.ms", "0"));
        declareKey();
        String topicId = get(kafka.admin().describeTopics(List.of(name)).allTopicNames())
                .get(name)
                .topicId()
                .toString();
        new OffsetReset(observer.tables).reset(TableName.parse(TABLE), name, topicId, Map.of(0, 0L));
        try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of("transactional.id", name))) {
            producer.initTransactions();
            producer.beginTransaction();
            // Dated now, it shares a segment, and so a poll, with its marker.
            List.of(change(Instant.now().getEpochSecond(), 1, "{\"id\":1}")).forEach(producer::send);
            producer.commitTransaction();
        }

        start();

        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 2L)));
    }

    @Test
    void servicesWithTheDefaultGroupEachGetTheWholeTopic(@TempDir Path volumes) {
        kafka.create(name, 2);
        List<String> settings = commonSettings().stream()
                .filter(setting -> !setting.contains("group-id"))
                .collect(Collectors.toList());
        settings.add("firn.data-dir=" + volumes);
        List<String> others = new ArrayList<>(settings);
        others.add(ROUTE + "table=audit.clicks");

        try (RoutedReplica one = new RoutedReplica(faulty, settings);
                RoutedReplica two = new RoutedReplica(faulty, others)) {
            eventually(
                    () -> assertThat(List.of(one, two)).allMatch(each -> each.meter("firn.source.lag.records") == 0));
            kafka.sendIds(name, 2, 0, 4);

            awaitIds(4);
            awaitIds("audit.clicks", 0, 1, 2, 3);
        }
    }

    private void declareKey() {
        observer.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}");
    }

    private void createCompacted(Map<String, String> settings) {
        Map<String, String> all = new HashMap<>(settings);
        all.put("cleanup.policy", "compact");
        kafka.create(new NewTopic(name, 1, (short) 1).configs(all));
    }

    /** Timestamps far apart give each record a segment of its own, which the cleaner may then compact. */
    private ProducerRecord<byte[], byte[]> change(long second, int key, String value) {
        return new ProducerRecord<>(
                name,
                0,
                second * 1000,
                String.valueOf(key).getBytes(UTF_8),
                value == null ? null : value.getBytes(UTF_8));
    }

    private List<String> columnTypes() {
        return observer.table(TABLE).schema().columns().stream()
                .map(column -> column.name() + " " + column.type())
                .toList();
    }
}
