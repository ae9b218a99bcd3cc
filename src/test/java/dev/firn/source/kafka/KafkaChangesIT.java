package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.source.RoutedReplica;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.SourceOffsets;
import java.time.LocalDate;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

/** Routes into upsert tables. */
class KafkaChangesIT extends KafkaFixture {
    private static final String KEYED = """
            {"columns": [{"name": "id", "type": "long"}, {"name": "n", "type": "long"}], "key": ["id"]}""";
    private static final String DEBEZIUM = ROUTE + "envelope=debezium";

    @Test
    void headerOverridesTheRoutesOperationAndTombstonesDelete() {
        kafka.create(name, 1);
        send(
                withOp("upsert", message(name, null, "[{'id':0,'n':1},{'id':1},{'id':2},{'id':3,'n':3}]")),
                message(name, null, "{'id':0,'n':5}"),
                message(name, "1", null),
                withOp("delete", message(name, null, "{'id':2}")),
                withOp("drop", message(name, null, "{'id':3}")),
                message(name, null, "{'id':3}"));

        RoutedReplica firn = start(ROUTE + "op=patch");
        eventually(() -> assertThat(firn.problems()).contains("STOPPED", "op=patch", "not an upsert table"));
        observer.declare(TABLE, KEYED);

        awaitIds(TABLE, 0, 3);
        assertThat(observer.column(TABLE, "n")).containsExactlyInAnyOrder(5L, 3L);
        assertThat(observer.deadLetters(TABLE))
                .extracting(DeadLetter::reason)
                .singleElement()
                .asString()
                .contains("Invalid op 'drop'", "firn-op");
    }

    @Test
    void headersReachATransformFromTheMomentThatItReadsThem() {
        kafka.create(name, 1);
        send(withAgent(message(name, null, "{'id':0}")));
        start();
        awaitIds(1);

        observer.declare(TABLE, "{\"properties\": {\"firn.transform.set.agent\": \"headers['x-agent']\"}}");
        send(withAgent(message(name, null, "{'id':1}")));

        awaitIds(2);
        assertThat(observer.column(TABLE, "agent")).containsExactlyInAnyOrder(null, "ios");
    }

    private static ProducerRecord<byte[], byte[]> withAgent(ProducerRecord<byte[], byte[]> message) {
        message.headers().add("X-Agent", "ios".getBytes(UTF_8));
        return message;
    }

    @Test
    void tombstonesDeleteFromTheMomentThatTheTableHasAKey() {
        kafka.create(name, 1);
        send(message(name, "0", "{'id':0}"), message(name, "0", null), message(name, "1", "{'id':1}"));
        start();
        awaitIds(2);

        observer.declare(TABLE, KEYED);
        send(message(name, "1", null));

        awaitIds(1);
        assertThat(observer.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void onePatternMirrorsTablesWithAndWithoutAKey() {
        Stream.of("keyed", "log", "transaction").forEach(table -> kafka.create(name + "." + table, 1));
        send(
                message(name + ".keyed", null, "{'op':'t','source':{}}"),
                message(name + ".keyed", "{'id':9}", "{'op':'c','after':{'id':9}}"),
                message(name + ".keyed", null, "{'op':'t','source':{}}"),
                message(name + ".keyed", "{'id':1}", "{'op':'c','after':{'id':1}}"),
                message(name + ".keyed", "{'id':1}", "{'op':'u','after':{'id':1}}"),
                message(name + ".log", null, "{'op':'c','after':{'id':2}}"),
                message(name + ".log", null, "{'op':'u','after':{'id':2}}"),
                message(
                        name + ".transaction",
                        "{'id':'7'}",
                        "{'status':'END','id':'7','event_count':1,'data_collections':[]}"));

        start(DEBEZIUM, ROUTE + "topics=", ROUTE + "topic-pattern=" + name + "[.](.+)", ROUTE + "table=db.{1}");

        awaitIds("db.keyed", 1);
        awaitIds("db.log", 2);
        eventually(() -> assertThat(observer.deadLetters("db.log")).hasSize(1));
        eventually(() -> assertThat(SourceOffsets.all(
                        observer.tables.get(TableName.parse("db.transaction")).refresh()))
                .hasSize(1));
        assertThat(observer.table("db.keyed").schema().identifierFieldNames()).containsExactly("id");
        assertThat(observer.table("db.transaction").schema().columns()).isEmpty();
        assertThat(observer.deadLetters("db.transaction")).isEmpty();
    }

    @Test
    void keyWithoutASchemaTakesItsTypesFromTheRow() {
        String event = """
                {'schema':{'type':'struct','fields':[{'field':'after','type':'struct','fields':[
                 {'field':'day','type':'int32','name':'io.debezium.time.Date'}]}]},'payload':{'op':'c','after':{'day':%d}}}""";
        kafka.create(name, 1);
        send(
                message(name, "{'day':0}", null),
                message(name, "{'day':1}", event.formatted(1)),
                message(name, "{'day':2}", event.formatted(2)),
                message(name, "{'day':1}", null));

        start(DEBEZIUM);

        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 4L)));
        assertThat(observer.column(TABLE, "day")).containsExactly(LocalDate.ofEpochDay(2));
    }

    @Test
    void tableWithRowsGetsNoKeyUnasked() {
        kafka.create(name, 1);
        observer.append(TABLE, "{\"id\":1}", "{\"id\":1}");
        send(message(name, "{'id':2}", "{'op':'c','after':{'id':2}}"));

        RoutedReplica firn = start(DEBEZIUM);

        eventually(() -> assertThat(firn.problems()).contains("STOPPED", "declare its \"key\""));
        assertThat(ids(TABLE)).containsExactly(1, 1);
    }

    @Test
    void truncateInOneOfSeveralPartitionsStopsTheRouteRightBeforeIt() {
        kafka.create(name, 2);
        send(
                message(name, "{'id':0}", "{'op':'c','after':{'id':0}}"),
                message(name, null, "{'op':'t','source':{}}"),
                message(name, "{'id':1}", "{'op':'c','after':{'id':1}}"));

        RoutedReplica firn = start(DEBEZIUM);

        eventually(() -> assertThat(firn.problems()).contains("STOPPED", "truncate at offset 1", "{\"0\": 2}"));
        awaitIds(1);
        reset(Map.of(0, 2L));
        awaitIds(2);
        eventually(() -> assertThat(firn.problems()).isEqualTo("[]"));
    }

    private static ProducerRecord<byte[], byte[]> message(String topic, String key, String value) {
        return new ProducerRecord<>(topic, 0, bytes(key), bytes(value));
    }

    private static ProducerRecord<byte[], byte[]> withOp(String op, ProducerRecord<byte[], byte[]> message) {
        message.headers().add("firn-op", bytes(op)).add("trace", bytes("1"));
        return message;
    }

    private static byte[] bytes(String text) {
        return text == null ? null : text.replace('\'', '"').getBytes(UTF_8);
    }

    @SafeVarargs
    @SuppressWarnings("varargs") // The array is only read.
    private void send(ProducerRecord<byte[], byte[]>... messages) {
        kafka.send(Stream.of(messages));
    }
}
