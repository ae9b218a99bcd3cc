package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import dev.firn.source.RoutedReplica;
import dev.firn.source.replay.DeadLetterReplay;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.testing.FaultyCatalog;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.LocalDateTime;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.iceberg.data.Record;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.json.JsonMapper;

/** The Confluent wire format, against a registry that serves a few fixed entries. */
class SchemaRegistryIT extends KafkaFixture {
    private static final String REGISTRY = "firn.kafka.schema-registry.";
    private static final String GUID = "6f1e0a52-9c3b-4d7e-8a10-0000000000ff";
    private static final String BY_GUID = "01" + GUID.replace("-", "");
    private static final Map<String, Object> PROTOBUF = Map.of(
            "schemaType", "PROTOBUF",
            "subject", ":.prod:clicks-value",
            "schema", """
          syntax = "proto3"; import "place.proto";
          message Click { int64 id = 1; geo.Place place = 2; }
          message Outer { message Other {} message Inner { int64 id = 3; } }""",
            "references", List.of(Map.of("name", "place.proto", "subject", "place", "version", 1)));
    private static final Map<String, Object> PLACE = Map.of(
            "schemaType", "PROTOBUF", "schema", "syntax = \"proto3\"; package geo; message Place { string city = 1; }");
    private static final String CLICK = """
            {"type": "record", "name": "Click", "fields": [{"name": "id", "type": "long"}%s]}""";
    private static final Map<String, Map<String, Object>> ENTRIES = Map.of(
            "/api/schemas/ids/1",
            Map.of("schema", CLICK.formatted("")),
            "/api/schemas/ids/2",
            Map.of(
                    "schema",
                    CLICK.formatted(", {\"name\": \"place\", \"type\": \"geo.Place\"}"),
                    "references",
                    List.of(Map.of("name", "geo.Place", "subject", "geo/place", "version", 3))),
            "/api/subjects/geo%2Fplace/versions/3",
            Map.of("schema", """
                    {"type": "record", "name": "geo.Place", "fields": [{"name": "city", "type": "string"}]}"""),
            "/api/schemas/ids/3",
            Map.of("schemaType", "PROTOBUF", "schema", "message Click {}"));

    private final List<String> asked = new CopyOnWriteArrayList<>();
    private final Map<String, Map<String, Object>> entries = new ConcurrentHashMap<>(ENTRIES);
    private HttpServer registry;
    private volatile String authorization = "Basic bWU6c2VjcmV0";
    private volatile int outageStatus;

    @BeforeEach
    void startRegistry() throws IOException {
        registry = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        registry.createContext("/", this::answer);
        registry.start();
        kafka.create(name, 1);
    }

    @AfterEach
    void stopRegistry() {
        registry.stop(0);
    }

    @Test
    void schemasAndTheirReferencesAreFetchedOnce() {
        send("000000000100", "000000000202" + "08" + "4f736c6f");
        startWith(REGISTRY + "username=me", REGISTRY + "password=secret");
        awaitIds(2);

        send("000000000104");

        awaitIds(3);
        assertThat(observer.column(TABLE, "place"))
                .filteredOn(place -> place != null)
                .extracting(place -> ((Record) place).getField("city"))
                .containsExactly("Oslo");
        assertThat(asked).hasSize(3).doesNotHaveDuplicates();
    }

    @Test
    void tombstoneDeletesByItsAvroKeyOnceTheRegistryHasThatSchema() {
        authorization = "Bearer abc";
        observer.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        send("000000000100", "000000000102", "000000000104");
        RoutedReplica firn = startWith(REGISTRY + "token=abc");
        awaitIds(3);
        kafka.send(Stream.of("000000000104", "000000006302")
                .map(key -> new ProducerRecord<>(name, HexFormat.of().parseHex(key), null)));
        eventually(() -> assertThat(observer.deadLetters(TABLE)).hasSize(1));
        awaitIds(2);

        entries.put("/api/schemas/ids/99", Map.of("schema", "\"long\""));
        firn.replay(TABLE);

        assertThat(observer.deadLetters(TABLE)).extracting(DeadLetter::reason).isEmpty();
        awaitIds(1);
    }

    @Test
    void routedRecordWhoseSchemaTurnsUpBeforeItsDeadLetterIsStoredIsNotSkipped() {
        authorization = "Bearer abc";
        observer.declare(TABLE, "{}");
        failSwapsOf(TableName.parse(TABLE));
        send("000000006302", "000000000102");
        RoutedReplica first = startWith(REGISTRY + "token=abc", ROUTE + "route-by=id");
        eventually(() -> assertThat(first.problems()).contains("PAUSED"));
        first.close();

        entries.put("/api/schemas/ids/99", Map.of("schema", CLICK.formatted("")));
        faulty.inject(FaultyCatalog.NONE);
        send("000000006202", "7b7d", "000000000102");
        startWith(REGISTRY + "token=abc", ROUTE + "route-by=id");

        eventually(() -> assertThat(offsets()).isEqualTo(Map.of(0, 5L)));
        assertThat(ids(TABLE + "_1")).containsExactly(1, 1, 1);
        assertThat(observer.deadLetters(TABLE)).hasSize(2);
    }

    @Test
    void debeziumsAvroCreatesItsTableWithTheKeyAndTheTypes() {
        authorization = "Bearer abc";
        entries.put("/api/schemas/ids/10", Map.of("schema", """
                {"type": "record", "name": "Envelope", "fields": [{"name": "after", "type": %s}, {"name": "op", "type": "string"}]}""".formatted(CLICK.formatted("""
                , {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis",
                   "connect.name": "org.apache.kafka.connect.data.Timestamp"}}"""))));
        HexFormat hex = HexFormat.of();
        kafka.send(Stream.of("02", "04")
                .map(id -> new ProducerRecord<>(
                        name, hex.parseHex("0000000001" + id), hex.parseHex("000000000a" + id + "d00f0263"))));
        kafka.send(Stream.of(new ProducerRecord<>(name, hex.parseHex("000000000102"), null)));

        startWith(REGISTRY + "token=abc", ROUTE + "envelope=debezium");

        awaitIds(TABLE, 2);
        assertThat(observer.column(TABLE, "at")).containsExactly(LocalDateTime.of(1970, 1, 1, 0, 0, 1));
        assertThat(observer.table(TABLE).schema().identifierFieldNames()).containsExactly("id");
    }

    @Test
    void valuesThatNoSchemaCanReadAreDeadLettersWithAllTheirBytes() {
        authorization = "Bearer abc";
        send("7b7d", "000000006300", "000000000300", "000000000100");

        startWith(REGISTRY + "token=abc");

        awaitIds(1);
        eventually(() -> assertThat(observer.deadLetters(TABLE))
                .extracting(letter -> HexFormat.of().formatHex(letter.raw().bytes()) + " " + letter.reason())
                .satisfiesExactly(
                        json -> assertThat(json).startsWith("7b7d ").contains("Confluent wire format"),
                        unknown ->
                                assertThat(unknown).startsWith("000000006300 ").contains("id 99", "not know"),
                        protobuf -> assertThat(protobuf).contains("PROTOBUF")));
    }

    @Test
    void brokenSchemasMakeDeadLettersThatLandOnceTheRegistryHasTheirSchema() {
        authorization = "Bearer abc";
        Map<String, Object> place = entries.remove("/api/subjects/geo%2Fplace/versions/3");
        entries.put(
                "/api/schemas/ids/4", Map.of("schema", CLICK.formatted(", {\"name\": \"p\", \"type\": \"Absent\"}")));
        entries.put(
                "/api/schemas/ids/5",
                Map.of("schema", CLICK.formatted(", {\"name\": \"p\", \"type\": \"long\", \"order\": \"up\"}")));
        entries.put("/api/schemas/ids/6", Map.of("schema", " ".repeat(5 << 20) + CLICK.formatted("")));
        send(
                "000000000202" + "08" + "4f736c6f",
                "000000006304",
                "000000000400",
                "000000000500",
                "000000000600",
                "000000000100");
        RoutedReplica firn = startWith(REGISTRY + "token=abc");
        awaitIds(1);
        assertThat(observer.deadLetters(TABLE))
                .extracting(DeadLetter::reason)
                .satisfiesExactly(
                        reason -> assertThat(reason).contains("version 3 of subject geo/place"),
                        // The release stored these very words, by which a replay knows such a letter.
                        reason -> assertThat(reason).startsWith("Cannot read a value with schema id 99: "),
                        reason -> assertThat(reason).contains("not valid Avro"),
                        reason -> assertThat(reason).contains("not valid Avro"),
                        reason -> assertThat(reason).contains("longer than 4 MB"));

        entries.put("/api/subjects/geo%2Fplace/versions/3", place);
        entries.put("/api/schemas/ids/99", Map.of("schema", CLICK.formatted("")));

        assertThat(firn.replay(TABLE)).isEqualTo(new DeadLetterReplay.ReplayResult(2, 3, 0));
        awaitIds(3);
    }

    @Test
    void outagesWrongAddressesAndRefusedCredentialsPauseAndMakeNoDeadLetters() {
        outageStatus = 503;
        send("000000000100", "000000000102");
        RoutedReplica firn = startWith(REGISTRY + "username=me", REGISTRY + "password=secret");

        for (int status : new int[] {503, 404, 401, 200}) {
            outageStatus = status;
            eventually(() -> assertThat(firn.problems())
                    .contains("PAUSED", "answers " + status)
                    .doesNotContain("secret"));
        }
        outageStatus = 0;

        awaitIds(2);
        assertThat(observer.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void protobufIsReadByIndexesFromItsPrefixOrHeaderInTheSubjectsContext() {
        authorization = "Bearer abc";
        entries.put("/api/schemas/ids/7?subject=" + name + "-value", PROTOBUF);
        entries.put("/api/schemas/ids/7", ENTRIES.get("/api/schemas/ids/1"));
        entries.put("/api/schemas/guids/" + GUID, PROTOBUF);
        entries.put("/api/subjects/%3A.prod%3Aplace/versions/1", PLACE);
        send("0000000007" + "00" + "1206" + "0a044f736c6f", "0000000007" + "040202" + "1801");
        sendWithHeader(BY_GUID + "00", "0802");
        sendWithHeader("0000000007" + "040202", "1803");
        sendWithHeader("3432", "0000000007" + "00" + "0804");
        send("0000000007" + "0208" + "0805", "0000000007", "0000000007" + "00" + "08");
        start(ROUTE + "format=protobuf", url(), REGISTRY + "token=abc");

        awaitIds(5);

        assertThat(observer.column(TABLE, "place"))
                .filteredOn(place -> place != null)
                .extracting(place -> ((Record) place).getField("city"))
                .containsExactly("Oslo");
        eventually(() -> assertThat(observer.deadLetters(TABLE))
                .extracting(DeadLetter::reason)
                .zipSatisfy(
                        List.of(
                                "no message at the indexes 4",
                                "no message indexes",
                                "Invalid Protobuf message of type Click"),
                        (reason, cause) -> assertThat(reason).contains(cause)));
    }

    @Test
    void deadLettersReplayByTheirHeadersIdAndTheRegistrysType() {
        authorization = "Bearer abc";
        entries.put("/api/schemas/ids/7?subject=" + name + "-value", PROTOBUF);
        entries.put("/api/subjects/%3A.prod%3Aplace/versions/1", PLACE);
        entries.put("/api/schemas/ids/8", Map.of("schemaType", "JSON", "schema", "{}"));
        sendWithHeader(BY_GUID, "02");
        send("0000000007" + "00" + "0802", "0000000008" + hex("{\"id\": 3}"));
        sendWithHeader("0000000001", "00");
        RoutedReplica firn = startWith(REGISTRY + "token=abc");
        awaitIds(1);
        assertThat(observer.deadLetters(TABLE))
                .extracting(DeadLetter::reason)
                .zipSatisfy(
                        List.of(GUID + ": the registry has no GUIDs", "set format to protobuf", "set format to json"),
                        (reason, cause) -> assertThat(reason).contains(cause));

        entries.put("/api/schemas/guids/" + GUID, ENTRIES.get("/api/schemas/ids/1"));
        assertThat(firn.replay(TABLE)).isEqualTo(new DeadLetterReplay.ReplayResult(3, 0, 0));

        awaitIds(4);
    }

    @Test
    void tombstoneDeletesByAKeyWhoseSchemaIsNamedInItsHeader() {
        authorization = "Bearer abc";
        entries.put("/api/schemas/ids/7?subject=" + name + "-key", PROTOBUF);
        entries.put("/api/subjects/%3A.prod%3Aplace/versions/1", PLACE);
        observer.declare(TABLE, """
{"columns": [{"name": "id", "type": "long"}], "key": ["id"]}""");
        send("000000000100", "000000000102");
        ProducerRecord<byte[], byte[]> tombstone =
                new ProducerRecord<>(name, HexFormat.of().parseHex("1801"), null);
        tombstone.headers().add("__key_schema_id", HexFormat.of().parseHex("0000000007" + "040202"));
        kafka.send(Stream.of(tombstone));
        startWith(REGISTRY + "token=abc");

        eventually(() -> assertThat(offsets()).containsEntry(0, 3L));
        assertThat(ids(TABLE)).containsExactly(0);
    }

    @Test
    void jsonIsReadWithOrWithoutASchemaIdAndNeedsNoRegistry() {
        send("0000000008" + hex("{\"id\": 0}"), BY_GUID + hex("[{\"id\": 1}]"), "000000000802");
        sendWithHeader(BY_GUID, hex("{\"id\": 2}"));
        start();

        awaitIds(3);

        assertThat(observer.deadLetters(TABLE))
                .extracting(letter -> HexFormat.of().formatHex(letter.raw().bytes()))
                .containsExactly("000000000802");
    }

    @Test
    void replayResolvesKeys() {
        authorization = "Bearer abc";
        entries.put("/api/schemas/ids/9?subject=clicks-key", ENTRIES.get("/api/schemas/ids/1"));
        MessageArena letters = new MessageArena(MessageChanges.withKeys(ChangeMode.DEFAULT));
        MessageArena keys = letters.changes().keys();
        letters.add(Payload.of(InputFormat.JSON, "{}".getBytes(UTF_8)), null, 0);
        keys.add(
                new Payload(InputFormat.UNREADABLE, HexFormat.of().parseHex("000000000902"), "Unknown", null)
                        .withCause(new UnreadableCause.MissingSchema("clicks-key")),
                null,
                0);

        new RegistryReplayResolver(new SchemaRegistryClient(
                        new RegistrySettings(URI.create(url().split("=")[1]), null, null, "abc")))
                .resolveUnreadable(letters);

        assertThat(letters.payload(0).bytes()).asString().isEqualTo("{}");
        assertThat(keys.payload(0).format()).isEqualTo(InputFormat.AVRO_RECORD);
        assertThat(keys.payload(0).bytes()).containsExactly(2);
    }

    private static String hex(String text) {
        return HexFormat.of().formatHex(text.getBytes(UTF_8));
    }

    private void sendWithHeader(String schemaId, String value) {
        ProducerRecord<byte[], byte[]> record =
                new ProducerRecord<>(name, HexFormat.of().parseHex(value));
        record.headers().add("__value_schema_id", HexFormat.of().parseHex(schemaId));
        kafka.send(Stream.of(record));
    }

    private String url() {
        return REGISTRY + "url=http://127.0.0.1:" + registry.getAddress().getPort() + "/api/";
    }

    private RoutedReplica startWith(String... credentials) {
        return start(Stream.concat(Stream.of(ROUTE + "format=avro", url()), Stream.of(credentials))
                .toArray(String[]::new));
    }

    private void send(String... values) {
        kafka.send(Stream.of(values)
                .map(value -> new ProducerRecord<>(name, HexFormat.of().parseHex(value))));
    }

    private void answer(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getRawPath();
        asked.add(path);
        Object entry =
                entries.getOrDefault(path + "?" + exchange.getRequestURI().getRawQuery(), entries.get(path));
        int outage = outageStatus;
        if (outage != 0) {
            reply(exchange, outage, "<html>A proxy's page</html>");
        } else if (!authorization.equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
            reply(exchange, 401, "{\"error_code\": 401}");
        } else if (entry != null) {
            reply(exchange, 200, JsonMapper.shared().writeValueAsString(entry));
        } else if (path.contains("/guids/")) {
            reply(exchange, 404, "{\"error_code\": 404, \"message\": \"HTTP 404 Not Found\"}");
        } else {
            reply(exchange, 404, "{\"error_code\": 40403, \"message\": \"Schema not found\"}");
        }
    }

    private static void reply(HttpExchange exchange, int status, String body) throws IOException {
        try (exchange) {
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody().write(body.getBytes(UTF_8));
        }
    }
}
