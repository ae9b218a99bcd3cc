package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Debezium's change events. Those in src/test/resources/debezium are real ones. */
class DebeziumTest {
    private static final ChangeMode DEBEZIUM = ChangeMode.parse(null, "debezium");
    private static final String UNAVAILABLE = "__debezium_unavailable_value";
    private static final String ANN = "id=1, customer=ann, amount=%s, ratio=1.5, order_date=2026-12-01,"
            + " created_at=2026-12-01T10:00:00.123456, created_ms=1971-03-01T10:00:00, updated_at=2026-12-01T10:00:00+00:00,"
            + " t=10:30:00, uid=a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11, attrs={\"a\": 1}, tags=[x, y]";
    private static final String[] DECLARED = {
        "id int", "customer string", "amount decimal(10,2)", "ratio string", "order_date date", "created_at timestamp",
        "created_ms timestamp", "updated_at timestamptz", "t string", "uid uuid", "attrs string", "tags list<string>",
        "note string", "big string", "discount decimal(5,2)"
    };

    private final ChangeMessages events = new ChangeMessages(DEBEZIUM);

    @Test
    void schemaGivesEachColumnItsExactType() throws IOException {
        DecodingTable table = keyed("id int");

        List<String> rows = table.change(captured("with-schema"));

        assertThat(table.types()).isEqualTo(keyed(DECLARED).types());
        assertThat(rows)
                .extracting(row -> row.substring(0, row.indexOf('=') + 2))
                .containsExactly(
                        "UPSERT {id=1",
                        "UPSERT {id=2",
                        "UPSERT {id=3",
                        "PATCH {id=1",
                        "DELETE {id=2",
                        "DELETE {id=2",
                        "UPSERT {id=3",
                        "DELETE {id=3",
                        "DELETE {id=3",
                        "UPSERT {id=3",
                        "UPSERT {id=4");
        assertThat(rows.get(0)).isEqualTo("UPSERT {" + ANN.formatted("10.00") + ", big=" + "x".repeat(5000) + "}");
        assertThat(rows.get(3))
                .startsWith("PATCH {" + ANN.formatted("12.50") + "} of ")
                .contains("note")
                .doesNotContain("big");
        assertThat(rows.get(4)).isEqualTo("DELETE {id=2}");
        assertThat(rows.get(9)).contains("id=30", "discount=0.10");
        assertThat(table.warnings()).isEmpty();
    }

    @Test
    void declaredColumnsAndTheirFormatsStandInForTheSchema() throws IOException {
        Map<String, String> formats = Map.of(
                "firn.column.created_ms.format", "milliseconds",
                "firn.column.t.format", "microseconds",
                "firn.column.ratio.format", "base64");

        assertThat(DecodingTable.keyed(List.of("id"), formats, DECLARED).change(captured("without-schema")))
                .isEqualTo(keyed(DECLARED).change(captured("with-schema")));
    }

    @Test
    void unwrappedEventsAreTheSameChanges() throws IOException {
        DecodingTable table = DecodingTable.keyed(List.of("id"), Map.of("firn.schema.evolution", "ignore"), DECLARED);

        // Without a schema, nothing says that this text is a time.
        assertThat(table.change(captured("unwrapped")))
                .map(row -> row.replace(":30:00Z", ":30:00"))
                .isEqualTo(keyed(DECLARED).change(captured("with-schema")).stream()
                        .distinct()
                        .toList());
        DecodingTable inferring = keyed("id int");
        inferring.change(captured("unwrapped"));
        assertThat(inferring.types()).contains("__lsn").doesNotContain("__deleted");
    }

    @Test
    void unwrappedEventIsADeleteByItsOpAlone() {
        DecodingTable table = DecodingTable.keyed(List.of("id"), Map.of("firn.schema.evolution", "ignore"), "id int");

        assertThat(table.change(events.add(null, "{'id':1,'__op':'u'}").add(null, "{'id':1,'__op':'d'}")))
                .containsExactly("UPSERT {id=1}", "DELETE {id=1}");
    }

    @Test
    void placeholderInEachFormMakesAPatch() {
        byte[] bytes = UNAVAILABLE.getBytes(UTF_8);
        String base64 = "'" + Base64.getEncoder().encodeToString(bytes) + "'";
        List<String> forms = List.of(
                "'P'",
                base64,
                "'" + HexFormat.of().formatHex(bytes) + "'",
                "['P']",
                "[" + base64 + "]",
                "{'P':'P'}",
                "'{\\'P\\':\\'P\\'}'",
                Arrays.toString(bytes),
                "['" + UUID.nameUUIDFromBytes(bytes) + "']");
        forms.forEach(form ->
                events.add(null, "{'op':'u','after':{'id':1,'v':" + form.replace("'P", "'" + UNAVAILABLE) + "}}"));
        events.add(null, "{'op':'r','after':{'id':2,'v':'" + UNAVAILABLE + "'}}");

        assertThat(keyed("id int", "v string").change(events))
                .hasSize(forms.size() + 1)
                .containsOnly("PATCH {id=1} of id", "UPSERT {id=2, v=" + UNAVAILABLE + "}");
    }

    @Test
    void avroHasTheTypesOfItsConnectNames() {
        String row = """
                {'type':'record','name':'Value','fields':[{'name':'id','type':'int'},
                 {'name':'at','type':['null',{'type':'long','connect.name':'io.debezium.time.MicroTimestamp'}]},
                 {'name':'amount','type':{'type':'bytes','logicalType':'decimal','precision':64,'scale':2,
                  'connect.parameters':{'scale':'2'},'connect.name':'org.apache.kafka.connect.data.Decimal'}},
                 {'name':'ratio','type':{'type':'record','name':'VariableScaleDecimal','namespace':'io.debezium.data',
                  'fields':[{'name':'scale','type':'int'},{'name':'value','type':'bytes'}]}},
                 {'name':'day','type':{'type':'int','logicalType':'date','connect.name':'org.apache.kafka.connect.data.Date'}},
                 {'name':'blob','type':'bytes'}]}""";
        String schema = AvroFiles.recordOf(String.join(
                ",",
                AvroFiles.field("before", "['null'," + row + "]"),
                AvroFiles.field("after", "['null','Value']"),
                AvroFiles.field("op", "'string'")));
        String value =
                "{'Value':{'id':1,'at':{'long':5},'amount':'d','ratio':{'scale':1,'value':'A'},'day':1,'blob':'%s'}}";
        DecodingTable table = keyed("id int");

        List<String> rows = table.change(events.add(
                null,
                AvroFiles.container(
                        schema,
                        "null",
                        "{'before':null,'after':" + value.formatted(UNAVAILABLE) + ",'op':'u'}",
                        "{'before':null,'after':" + value.formatted("a") + ",'op':'c'}",
                        "{'before':" + value.formatted("") + ",'after':null,'op':'d'}")));

        String values = "id=1, at=1970-01-01T00:00:00.000005, amount=1.00, ratio=6.5, day=1970-01-02";
        assertThat(rows)
                .containsExactly(
                        "PATCH {" + values + "} of amount, at, day, id, ratio",
                        "UPSERT {" + values + ", blob=YQ==}",
                        "DELETE {id=1}");
        assertThat(table.types())
                .isEqualTo("id: int, at: timestamp, amount: decimal(38, 2), ratio: string, day: date, blob: binary");
    }

    @Test
    void deleteHasNoVersionAndFallsBackOnTheMessageKey() {
        DecodingTable table = DecodingTable.keyed(
                List.of("id", "shard"), Map.of("firn.upsert.version-column", "v"), "id int", "shard string", "v long");
        events.add("{'id':1,'shard':'a'}", "{'op':'c','after':{'id':1,'v':5}}")
                .add("{'id':1,'shard':'a'}", "{'op':'d','before':{'id':1,'v':0}}")
                .add("{'id':2,'shard':'a','v':0}", "{'op':'d','before':null,'source':{}}")
                .add("{'id':3,'shard':'a'}", "{'schema':null,'payload':null}");

        assertThat(table.change(events))
                .containsExactly(
                        "UPSERT {id=1, shard=a, v=5}",
                        "DELETE {id=1, shard=a}",
                        "DELETE {id=2, shard=a}",
                        "DELETE {id=3, shard=a}");
    }

    @Test
    void messagesThatChangeNoRowAreNoRecords() {
        DecodingTable table = keyed("id int");
        events.add("{'serverName':'shop'}", "{'ts_ms':1}")
                .add(
                        "{'id':'7:1'}",
                        "{'status':'BEGIN','id':'7:1','event_count':null,'data_collections':null,'ts_ms':1}")
                .add("{'databaseName':'shop'}", "{'source':{},'ddl':'DROP TABLE t','tableChanges':[]}")
                .add("{'prefix':'p'}", "{'op':'m','source':{},'message':{'prefix':'p'}}")
                .add(null, "null");

        assertThat(table.change(events)).isEmpty();
        assertThat(table.reasons()).isEmpty();
        assertThat(new BatchDecoder(DecodingTable.LIMITS)
                        .keyColumns(
                                DecodingTable.of().target(), events.batch(), new BitSet(), MemoryBudget.unlimited()))
                .isEmpty();
    }

    @Test
    void whatIsNoEventIsABadRecord() {
        DecodingTable table = keyed("id int");
        events.add(null, "{'op':'x','after':{'id':1}}")
                .add(null, "{'op':'c','after':7,'source':{}}")
                .add(null, "7")
                .add(null, "{'id':1,'__deleted':'yes'}")
                .add(null, "{'source':{'name':'\t'},'op':'c','after':{'id':5,'v':'\t'}}");

        assertThat(table.change(events)).containsExactly("REJECTED {id=5}");
        assertThat(table.reasons())
                .satisfiesExactly(
                        reason -> assertThat(reason).startsWith("Invalid op \"x\""),
                        reason -> assertThat(reason).contains("has no row in \"after\""),
                        reason -> assertThat(reason).startsWith("Cannot read 7"),
                        reason -> assertThat(reason).startsWith("Invalid __deleted \"yes\""),
                        reason -> assertThat(reason).endsWith("(in field v)"));
    }

    @Test
    void truncateNeedsAnOrder() {
        events.add(null, "{'op':'t','source':{}}");

        assertThat(keyed("id int").change(events)).containsExactly("TRUNCATE {}");
        events.arena().changes().setUnordered();
        assertThatThrownBy(() -> keyed("id int").change(events)).isInstanceOf(UnorderedTruncateException.class);
    }

    @Test
    void tableWithoutAKeyTakesOnlyInserts() {
        DecodingTable table = DecodingTable.of("id int");
        Stream.of("r", "c", "u", "d", "t").forEach(op -> events.add(null, "{'op':'" + op + "','after':{'id':1}}"));

        assertThat(table.send(events, Map.of()).batch().rows()).isEqualTo(2);
        assertThat(table.reasons())
                .hasSize(3)
                .allMatch(reason -> reason.contains("give the source table a primary key"));
    }

    @Test
    void mutatedEventsAreRowsBadRecordsOrMalformed() throws IOException {
        Random random = new Random(1);
        MessageArena real = captured("with-schema").arena();
        for (int round = 0; round < 300; round++) {
            int message = 2 + random.nextInt(2);
            events.add(
                    Payload.of(
                            InputFormat.JSON,
                            Mutations.of(real.changes().keys().payload(message).bytes(), random)),
                    round % 5 == 0
                            ? null
                            : Payload.of(
                                    InputFormat.JSON,
                                    Mutations.of(real.payload(message).bytes(), random)));
        }

        DecodeResult decoded = keyed("id int").send(events, Map.of());

        assertThat(decoded.batch().rows()).isPositive();
        assertThat(Arrays.stream(decoded.accepted()).sum()
                        + decoded.badRecords().size()
                        + decoded.malformed().size())
                .isGreaterThan(290);
    }

    private static ChangeMessages captured(String name) throws IOException {
        ChangeMessages messages = new ChangeMessages(DEBEZIUM);
        for (String line : Files.readAllLines(Path.of("src/test/resources/debezium", name + ".ndjson"))) {
            JsonNode message = JsonMapper.shared().readTree(line);
            messages.add(
                    message.get("key").toString(),
                    message.get("value").isNull() ? null : message.get("value").toString());
        }
        return messages;
    }

    private static DecodingTable keyed(String... columns) {
        return DecodingTable.keyed(List.of("id"), Map.of(), columns);
    }
}
