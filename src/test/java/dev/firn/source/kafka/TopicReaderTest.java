package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.RouteReport;
import dev.firn.source.driver.SourceDriver.State;
import dev.firn.source.driver.SourceLimits;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.table.status.TableStatus;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import dev.firn.testing.TwoReplicas;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.kafka.clients.admin.MockAdminClient;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The reader's states, against Kafka's own mock clients and a real table. */
class TopicReaderTest extends TwoReplicas {
    private static final String TOPIC = "orders";
    private static final TopicPartition PARTITION = new TopicPartition(TOPIC, 0);
    private static final Duration CHECK_INTERVAL = Duration.ofHours(1);

    private final MockConsumer<ByteBuffer, ByteBuffer> consumer = new MockConsumer<>("none");
    private final MockAdminClient admin = MockAdminClient.create().numBrokers(1).build();
    private final Map<String, SourceId> sourcesRead = new HashMap<>();
    private RouteHealthIndicator health;
    private TopicReader reader;

    @BeforeEach
    void assign() {
        createTopic();
        setLog(0, 0);
        health = new RouteHealthIndicator(one.registry, one.tables, clock);
        KafkaRoute route =
                new KafkaRoute(List.of(TOPIC), null, TABLE, KafkaRoute.ValueFormat.JSON, false, null, null, null, null);
        SourceLimits limits = new SourceLimits(one.budget, Replica.UNPACED, clock);
        RouteContext context = new RouteContext(
                route,
                ValueDeserializer.JSON,
                one.tables,
                new RoutedTables(one.tables, Runnable::run, clock),
                Runnable::run,
                one.ingest,
                TestRouters.of(one),
                limits,
                new RouteConsumers(1, limits),
                health,
                CHECK_INTERVAL);
        consumer.assign(List.of(PARTITION));
        consumer.pause(List.of(PARTITION));
        reader = new TopicReader(
                context, new TopicAdmin(admin, "mock", "group"), new TopicAssignment(consumer, TOPIC), sourcesRead);
        reader.assign(0);
    }

    @Test
    void fetchesOnlyOnceItHasSoughtToTheStartOfTheLog() {
        setLog(7, 9);
        assertThat(reader.state()).isEqualTo(State.SEEKING);

        reader.step(true);
        assertThat(consumer.paused()).containsExactly(PARTITION);
        stepUntil(State.READING);

        assertThat(consumer.position(PARTITION)).isEqualTo(7);
        assertThat(consumer.paused()).isEmpty();
        reader.step(false);
        assertThat(consumer.paused()).containsExactly(PARTITION);
    }

    @Test
    void failedCommitPausesTheRouteUntilItsRecordsAreReadAgain() {
        commit(0, 1);
        setLog(0, 3);
        onNextSwap(NAME, swap -> {
            throw new IllegalStateException("Cannot swap", new SQLException("No access with password=secret"));
        });

        poll(1, 3);
        stepUntil(State.SEEKING);
        stepUntil(State.READING);

        assertThat(consumer.position(PARTITION)).isEqualTo(1);
        assertThat(problems()).contains("PAUSED", "Cannot swap", "SQLException").doesNotContain("secret");
        commit(1, 3);
        assertThat(problems()).isEqualTo("[]");
        assertThat(ids()).containsExactly(0L, 1L, 2L);
    }

    @Test
    void rebalanceWaitsForTheBatchInFlightBeforeItSeeks() {
        commit(0, 1);
        CompletableFuture<Boolean> held = new CompletableFuture<>();
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        beforeNextSwap(() -> {
            held.complete(true);
            released.join();
        });
        poll(1, 2);
        stepUntil(held::isDone);

        reader.interrupt();
        reader.step(true);
        assertThat(reader.state()).isEqualTo(State.DRAINING);
        assertThat(consumer.paused()).containsExactly(PARTITION);
        released.complete(true);
        stepUntil(State.READING);

        assertThat(consumer.position(PARTITION)).isEqualTo(2);
    }

    @Test
    void batchesWaitInTheReaderWhileTheirTableGetsAColumn() {
        commit(0, 1);
        CompletableFuture<Boolean> held = new CompletableFuture<>();
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        beforeNextSwap(() -> {
            held.complete(true);
            released.join();
        });
        reader.add(0, List.of(record(1, "{\"id\":1,\"more\":1}")), new OffsetAndMetadata(2));
        stepUntil(held::isDone);

        poll(2, 3);
        for (int step = 0; step < 3; step++) {
            clock.advance(Duration.ofSeconds(1));
            reader.step(true);
        }
        long waitingBytes = reader.heldBytes();
        released.complete(true);
        stepUntil(() -> reader.committed().equals(Map.of(0, 3L)));

        assertThat(waitingBytes).isPositive();
        assertThat(ids()).containsExactly(0L, 1L, 2L);
    }

    @Test
    void readerThatAnotherHasOvertakenSeeksWithoutPausingOrDoublingRows() {
        commit(0, 1);
        OffsetRange theirs = new OffsetRange(sourcesRead.get(TOPIC), 0, 1, 3);
        Replica.await(two.submit(TABLE, Replica.Mode.URGENT_QUEUE, null, List.of(theirs), id(1), id(2)));

        poll(1, 2);
        stepUntil(State.SEEKING);
        assertThat(problems()).isEqualTo("[]");
        stepUntil(State.READING);

        assertThat(consumer.position(PARTITION)).isEqualTo(3);
        assertThat(ids()).containsExactly(0L, 1L, 2L);
    }

    @Test
    void recordsThatANewColumnSentBackAreNotSentBackByTheNext() {
        setLog(0, 3);
        commit(0, 1);
        submit(1, 2);
        submit(2, 3);
        addColumn("first");
        stepUntil(State.SEEKING);

        commit(1, 2);
        submit(2, 3);
        addColumn("second");
        stepUntil(() -> reader.state() != State.READING || reader.committed().equals(Map.of(0, 3L)));

        assertThat(ids()).containsExactly(0L, 1L, 2L);
    }

    @Test
    void gapStopsTheReaderUntilTheOffsetsAreReset() {
        commit(0, 1);
        setLog(5, 6);

        reader.outOfRange(0, 1, null);
        stepUntil(State.STOPPED);
        reader.interrupt();

        assertThat(reader.state()).isEqualTo(State.STOPPED);
        assertThat(problems()).contains("STOPPED", "offsets 1 to 4 were deleted");
        new OffsetReset(two.tables).reset(NAME, TOPIC, null, Map.of(0, 5L));
        clock.advance(CHECK_INTERVAL);
        stepUntil(State.READING);
        assertThat(consumer.position(PARTITION)).isEqualTo(5);
        assertThat(problems()).isEqualTo("[]");
    }

    @Test
    void logThatDivergesStopsTheReaderWithTheOffsetThatTheBrokerGave() {
        stepUntil(State.READING);
        reader.add(0, List.of(record(8, id(8))), new OffsetAndMetadata(9, Optional.of(3), ""));
        reader.add(0, List.of(), new OffsetAndMetadata(9));
        stepUntil(() -> reader.committed().equals(Map.of(0, 9L)));
        setLog(0, 20);

        reader.outOfRange(0, 9, new OffsetAndMetadata(5));
        stepUntil(State.STOPPED);

        assertThat(problems()).contains("lost its end", "\"offsets\": {\"0\": 5}");
        assertThat(SourceOffsets.all(two.tables.get(NAME).refresh())
                        .get(0)
                        .metadata()
                        .leaderEpoch())
                .isEqualTo(3);
    }

    @Test
    void messageThatWasTooLargeToTakeStopsTheReaderOnceAllBeforeItIsStored() {
        ConsumerRecord<ByteBuffer, ByteBuffer> omitted = new ConsumerRecord<>(
                TOPIC,
                0,
                1,
                0,
                TimestampType.CREATE_TIME,
                -1,
                60_000_000,
                null,
                ByteBuffer.allocate(0),
                new RecordHeaders(),
                Optional.empty());
        stepUntil(State.READING);

        reader.add(0, List.of(record(0, id(0)), omitted, record(2, id(2))), new OffsetAndMetadata(3));
        stepUntil(State.STOPPED);

        assertThat(problems()).contains("offset 1 takes 60000000 bytes", "heap of 344 MB", "\"offsets\": {\"0\": 2}");
        assertThat(reader.committed()).isEqualTo(Map.of(0, 1L));
        assertThat(ids()).containsExactly(0L);
    }

    @Test
    void tableWhosePropertiesAreFullTakesNoFurtherPartitionUntilSomeAreRemoved() {
        two.declare(TABLE, "{}");
        Table table = store.catalog().loadTable(NAME.identifier());
        table.updateProperties().set("filler", "x".repeat(4_000_000)).commit();

        stepUntil(State.STOPPED);

        assertThat(problems()).contains("4 MB", "firn.state.position.kafka.");
        table.updateProperties().remove("filler").commit();
        clock.advance(CHECK_INTERVAL);
        commit(0, 1);
    }

    @Test
    void offsetsOfMorePartitionsThanTheMetadataHoldsAreRefused() {
        commit(0, 1);
        Map<Integer, Long> many = IntStream.range(0, 80_000).boxed().collect(Collectors.toMap(at -> at, at -> 1L));

        assertThatThrownBy(() -> new OffsetReset(two.tables).reset(NAME, TOPIC, null, many))
                .isInstanceOf(ValidationException.class)
                .hasMessageContaining("4 MB");
        assertThat(SourceOffsets.all(two.tables.get(NAME).refresh())).hasSize(1);
    }

    @Test
    void recordsOfATopicThatWasCreatedAgainAreNotSubmitted() {
        commit(0, 1);
        admin.deleteTopics(List.of(TOPIC));
        createTopic();

        poll(1, 2);

        assertThatThrownBy(() -> stepUntil(State.STOPPED)).isInstanceOf(TopicReplacedException.class);
        assertThat(ids()).containsExactly(0L);
    }

    @Test
    void brokerThatStopsAnsweringPausesTheRouteAndLeavesItsLagUnknown() {
        setLog(0, 1);
        commit(0, 1);
        assertThat(route().lagRecords()).isZero();

        admin.timeoutNextRequest(1);
        clock.advance(CHECK_INTERVAL);
        stepUntil(() -> route().state() == RouteReport.State.PAUSED);

        assertThat(route().reason()).startsWith("Cannot ask Kafka");
        assertThat(route().lagRecords()).isNull();
        assertThat(one.registry.get("firn.source.lag.records").gauge().value()).isNaN();
        assertThat(one.tables.statuses().of(NAME).reason()).startsWith("Route from kafka orders: Cannot ask Kafka");

        setLog(0, 4);
        clock.advance(CHECK_INTERVAL);
        stepUntil(() -> route().state() == RouteReport.State.RUNNING);
        assertThat(route().lagRecords()).isEqualTo(3);
        assertThat(one.tables.statuses().troubled()).isEmpty();
    }

    @Test
    void pauseThatMeetsABatchInFlightStopsFetchingAndLosesNothing() {
        setLog(0, 3);
        commit(0, 1);
        beforeNextSwap(() -> two.declare(TABLE, "{\"properties\": {\"firn.ingest.paused\": \"true\"}}"));

        poll(1, 3);
        stepUntil(State.STOPPED);

        assertThat(consumer.paused()).containsExactly(PARTITION);
        assertThat(route().state()).isEqualTo(RouteReport.State.PAUSED);
        assertThat(route().lagRecords()).isEqualTo(2);
        assertThat(one.tables.statuses().of(NAME).state()).isEqualTo(TableStatus.State.PAUSED);
        assertThat(ids()).containsExactly(0L);

        two.declare(TABLE, "{\"properties\": {\"firn.ingest.paused\": \"false\"}}");
        clock.advance(CHECK_INTERVAL);
        stepUntil(State.READING);
        assertThat(consumer.position(PARTITION)).isEqualTo(1);
        commit(1, 3);
        assertThat(ids()).containsExactly(0L, 1L, 2L);
        assertThat(two.deadLetters(TABLE)).isEmpty();
        assertThat(route().state()).isEqualTo(RouteReport.State.RUNNING);
    }

    private RouteReport route() {
        return health.reports().get(0);
    }

    private void createTopic() {
        Node broker = admin.brokers().get(0);
        admin.addTopic(
                false, TOPIC, List.of(new TopicPartitionInfo(0, broker, List.of(broker), List.of(broker))), Map.of());
    }

    private void setLog(long start, long end) {
        admin.updateBeginningOffsets(Map.of(PARTITION, start));
        admin.updateEndOffsets(Map.of(PARTITION, end));
    }

    private void commit(long from, long to) {
        stepUntil(State.READING);
        poll(from, to);
        stepUntil(() -> reader.committed().equals(Map.of(0, to)));
    }

    /** Leaves the batch to linger, if it may. */
    private void submit(long from, long to) {
        poll(from, to);
        await().pollInSameThread().pollInterval(Duration.ofMillis(5)).until(() -> {
            reader.step(true);
            return reader.heldBytes() == 0;
        });
    }

    private void addColumn(String name) {
        two.declare(TABLE, "{\"columns\": [{\"name\": \"%s\", \"type\": \"long\"}]}".formatted(name));
    }

    private void poll(long from, long to) {
        reader.add(
                0,
                LongStream.range(from, to)
                        .mapToObj(offset -> record(offset, id(offset)))
                        .toList(),
                new OffsetAndMetadata(to));
    }

    private static ConsumerRecord<ByteBuffer, ByteBuffer> record(long offset, String value) {
        return new ConsumerRecord<>(TOPIC, 0, offset, null, ByteBuffer.wrap(value.getBytes(UTF_8)));
    }

    private void stepUntil(State state) {
        stepUntil(() -> reader.state() == state);
    }

    private void stepUntil(BooleanSupplier condition) {
        await().pollInSameThread().pollInterval(Duration.ofMillis(5)).until(() -> {
            reader.step(true);
            one.ingest.flush(NAME);
            return condition.getAsBoolean();
        });
    }

    private String problems() {
        return health.health().getDetails().get("problems").toString();
    }
}
