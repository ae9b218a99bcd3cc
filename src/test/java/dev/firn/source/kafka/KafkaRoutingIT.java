package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.source.RoutedReplica;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.KafkaBroker;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KafkaRoutingIT extends KafkaFixture {
    private static final String BY_KIND = ROUTE + "route-by=kind";
    private static final TableName EVEN = TableName.parse(TABLE + "_even");
    private static final String ODD = TABLE + "_odd";
    private static final String KEYED = "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}";

    @BeforeEach
    void createTopic() {
        kafka.create(name, 2);
    }

    @Test
    void tableThatIsDownLosesNothingAndTheOthersGetNothingTwice() {
        send(0, 10);
        kafka.send(Stream.of("[{\"id\":-1,\"kind\":\"rare\"},{\"id\":-2}]", "{\"id\":", null)
                .map(value -> KafkaBroker.record(name, 0, value)));
        RoutedReplica first = start(BY_KIND, ROUTE + "metadata-columns=true");
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 9L, 1, 4L)));
        failSwapsOf(EVEN);

        send(10, 20);
        awaitIds(ODD, everySecond(1, 20));
        eventually(() -> assertThat(first.problems()).contains("PAUSED"));
        first.close();
        faulty.inject(FaultyCatalog.NONE);
        start(BY_KIND, ROUTE + "metadata-columns=true");

        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 13L, 1, 10L)));
        assertThat(ids(EVEN.toString())).isEqualTo(everySecond(0, 20));
        assertThat(ids(ODD)).isEqualTo(everySecond(1, 20));
        assertThat(observer.column(TABLE + "_rare", "_kafka_offset")).containsExactly(6L);
        assertThat(ids(TABLE)).containsExactly(-2);
        assertThat(observer.deadLetters(TABLE))
                .singleElement()
                .matches(letter -> letter.origin().contains("offset 7"));
    }

    @Test
    void rolledBackTableStopsTheRouteAndIsFilledAgainOnceOffsetsAreSetBack() {
        send(0, 4);
        RoutedReplica firn = start(BY_KIND);
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 2L, 1, 2L)));
        long kept = observer.table(EVEN.toString()).currentSnapshot().snapshotId();
        send(4, 8);
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 4L, 1, 4L)));

        store.table(EVEN.toString()).manageSnapshots().rollbackTo(kept).commit();
        send(8, 12);

        eventually(() -> assertThat(firn.problems()).contains("STOPPED", "PUT /v1/tables/" + EVEN + "/positions"));
        firn.close();
        reset(Map.of(0, 2L, 1, 2L));
        new OffsetReset(observer.tables).reset(EVEN, name, null, Map.of(0, 2L, 1, 2L));
        start(BY_KIND);
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 6L, 1, 6L)));
        assertThat(ids(EVEN.toString())).isEqualTo(everySecond(0, 12));
        assertThat(ids(ODD)).isEqualTo(everySecond(1, 12));
    }

    @Test
    void oneRequestFillsARolledBackTableWhileTheRouteRunsAndTheBaseStoresNothingAgain() {
        send(0, 4);
        RoutedReplica firn = start(BY_KIND);
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 2L, 1, 2L)));
        long kept = observer.table(EVEN.toString()).currentSnapshot().snapshotId();
        send(4, 8);
        kafka.send(Stream.of("{\"id\":-1}", "{\"id\":").map(value -> KafkaBroker.record(name, 0, value)));
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 6L, 1, 4L)));
        store.table(EVEN.toString()).manageSnapshots().rollbackTo(kept).commit();
        send(8, 12);
        kafka.send(Stream.of(KafkaBroker.record(name, 0, "{\"id\":-2}")));
        eventually(() -> assertThat(firn.problems()).contains("STOPPED", "PUT /v1/tables/" + EVEN + "/positions"));

        new OffsetReset(observer.tables).reset(EVEN, name, null, Map.of(0, 2L, 1, 2L));

        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 9L, 1, 6L)));
        assertThat(ids(EVEN.toString())).isEqualTo(everySecond(0, 12));
        assertThat(ids(ODD)).isEqualTo(everySecond(1, 12));
        assertThat(ids(TABLE)).containsExactly(-2, -1);
        assertThat(observer.deadLetters(TABLE)).hasSize(1);
    }

    @Test
    void tableOverTheLimitStopsTheRouteUntilItIsDeclared() {
        observer.declare(TABLE, "{}");
        send(0, 4);
        RoutedReplica firn = start(BY_KIND, "firn.limits.tables=1");
        eventually(() -> assertThat(firn.problems()).contains("STOPPED", "firn.limits.tables"));

        observer.declare(ODD, "{}");

        awaitIds(ODD, 1, 3);
        awaitIds(EVEN.toString(), 0, 2);
    }

    @Test
    void backlogOfManyWindowsDrainsWithoutLingering() {
        send(0, 60_000);

        start(BY_KIND, "firn.limits.buffer=2MB", "firn.commit.queue-delay=1h");

        eventually(
                () -> assertThat(offsets().values().stream().mapToLong(at -> at).sum())
                        .isGreaterThan(30_000));
        assertThat(ids(ODD)).hasSizeGreaterThan(14_000).doesNotHaveDuplicates();
    }

    @Test
    void tombstoneAndDeleteWithoutTheFieldReachTablesThatAnEarlierProcessFed() {
        declareKeyedTables();
        send(0, 6);
        RoutedReplica first = start(BY_KIND);
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 4L, 1, 2L)));
        first.close();
        ProducerRecord<byte[], byte[]> delete = KafkaBroker.record(name, 0, "{\"id\":4}");
        delete.headers().add("firn-op", "delete".getBytes(UTF_8));

        kafka.send(Stream.of(
                tombstone(0),
                tombstone(1),
                KafkaBroker.record(name, 0, "{\"id\":1,\"kind\":\"odd\"}"),
                tombstone(5),
                delete));
        start(BY_KIND);

        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 9L, 1, 2L)));
        assertThat(ids(EVEN.toString())).containsExactly(2);
        assertThat(ids(ODD)).containsExactly(1, 3);
    }

    @ParameterizedTest
    @ValueSource(strings = {"metadata-columns=false", "route-by=id"})
    void otherRuleStopsTheRouteWhileATableIsAheadOfTheBase(String setting) {
        send(0, 4);
        failSwapsOf(TableName.parse(TABLE));
        RoutedReplica killed = start(BY_KIND);
        awaitIds(ODD, 1, 3);
        killed.close();
        faulty.inject(FaultyCatalog.NONE);

        RoutedReplica changed = start(ROUTE + setting);
        awaitStop(changed, "run the route with route-by=kind");
        changed.close();
        RoutedReplica restored = start(BY_KIND);
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 2L, 1, 2L)));
        restored.close();
        send(4, 6);
        start();

        awaitIds(TABLE, 4, 5);
        assertThat(ids(ODD)).containsExactly(1, 3);
    }

    @Test
    void routedTableMayNotBeDroppedAndStopsTheRouteIfItIs() {
        observer.declare(TABLE + "_daily", "{}");
        send(0, 4);
        RoutedReplica firn = start(BY_KIND);
        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 2L, 1, 2L)));
        assertThat(List.of(TABLE, ODD)).allMatch(table -> firn.routeInto(table).isPresent());
        assertThat(firn.routeInto(TABLE + "_daily")).isEmpty();

        eventually(() -> assertThat(observer.table(TABLE).properties().values())
                .anyMatch(state -> state.contains(EVEN.toString())));
        store.catalog().dropTable(EVEN.identifier(), false);
        send(4, 8);

        eventually(() -> assertThat(firn.problems()).contains("STOPPED", EVEN + ", which this route has fed"));
        firn.close();
        awaitStop(start(BY_KIND), EVEN + ", which this route has fed");
        assertThat(observer.tables.list()).doesNotContain(EVEN);
        observer.declare(EVEN.toString(), "{}");
        awaitIds(EVEN.toString(), 4, 6);
    }

    @Test
    void tombstoneWhoseKeyHasTheFieldDeletesFromThatTableAlone() {
        declareKeyedTables();
        kafka.send(Stream.of("odd", "even")
                .flatMap(kind -> Stream.of(1, 2)
                        .map(id -> KafkaBroker.record(name, 0, "{\"id\":%d,\"kind\":\"%s\"}".formatted(id, kind)))));
        kafka.send(Stream.of(
                tombstone("{\"kind\":\"odd\",\"id\":1}"),
                tombstone("{\"schema\":null,\"payload\":{\"kind\":\"even\",\"id\":2}}"),
                tombstone("{\"kind\":\"unheard\",\"id\":1}")));

        start(BY_KIND);

        eventually(() -> assertThat(offsets()).containsEntry(0, 7L));
        assertThat(ids(ODD)).containsExactly(2);
        assertThat(ids(EVEN.toString())).containsExactly(1);
        assertThat(observer.tables.list()).hasSize(3);
    }

    @Test
    void deleteThatNamesTheBaseStaysThereAndOneThatNamesOnlySomeTablesIsADeadLetter() {
        declareKeyedTables();
        observer.declare(TABLE, KEYED);
        send(0, 2);
        kafka.send(Stream.of("{\"id\":0,\"kind\":\"\"}", "[{\"id\":0,\"kind\":\"even\"},{\"id\":1}]")
                .map(value -> KafkaBroker.record(name, 0, value))
                .peek(delete -> delete.headers().add("firn-op", "delete".getBytes(UTF_8))));

        start(BY_KIND);

        eventually(() -> assertThat(observer.deadLetters(TABLE))
                .singleElement()
                .matches(letter -> letter.reason().contains("a record lacks kind")));
        assertThat(ids(EVEN.toString())).containsExactly(0);
        assertThat(ids(ODD)).containsExactly(1);
    }

    private void declareKeyedTables() {
        for (String table : List.of(EVEN.toString(), ODD)) {
            observer.declare(table, KEYED);
        }
    }

    private ProducerRecord<byte[], byte[]> tombstone(Object key) {
        return new ProducerRecord<>(name, 0, key.toString().getBytes(UTF_8), null);
    }

    /** Each partition gets two ids in turn, and so both kinds. */
    private void send(int from, int to) {
        kafka.send(IntStream.range(from, to)
                .mapToObj(id -> KafkaBroker.record(
                        name, id / 2 % 2, "{\"id\":%d,\"kind\":\"%s\"}".formatted(id, id % 2 == 0 ? "even" : "odd"))));
    }

    private static long[] everySecond(int from, int to) {
        return LongStream.iterate(from, id -> id < to, id -> id + 2).toArray();
    }
}
