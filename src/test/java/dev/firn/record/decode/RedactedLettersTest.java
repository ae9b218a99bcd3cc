package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.StringValue;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.otlp.OtlpJsonTranscoder;
import dev.firn.record.format.otlp.OtlpSignal;
import dev.firn.record.format.protobuf.ProtobufSchemas;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A record that lacks the required column {@code must} is a dead letter, which lands once that column is optional. */
class RedactedLettersTest extends TwoReplicas {

    private static final String SECRET = "hunter2";
    private static final String CONTROL = "shop.control";
    private static final ChangeMode DEBEZIUM = ChangeMode.parse(null, "debezium");
    private static final String DECLARED = """
            {"columns": [{"name": "id", "type": "long"}, {"name": "must", "type": "int", "required": %b}], "key": ["id"],
             "properties": {"firn.schema.ignore-fields": "password, *.token"}}""";
    private static final String ROW = """
            {'type':'record','name':'Row','fields':[{'name':'id','type':'long'},{'name':'password','type':'string'},
             {'name':'f','type':'float'},{'name':'raw','type':'bytes'},{'name':'least','type':'long'},
             {'name':'day','type':{'type':'int','logicalType':'date'}},
             {'name':'at','type':{'type':'long','connect.name':'io.debezium.time.MicroTimestamp'}},
             {'name':'price','type':{'type':'bytes','logicalType':'decimal','precision':9,'scale':0}},
             {'name':'tags','type':{'type':'map','values':'string'}}]}""";
    private static final String VALUES = """
            {'id':1,'password':'hunter2','f':0.1,'raw':'ab','least':-9223372036854775808,'day':3,'at':5,'price':'a',
             'tags':{'token':'hunter2','k':'v'}}""";

    static Stream<Arguments> records() throws IOException {
        String event = """
                {'type':'record','name':'Envelope','fields':[{'name':'before','type':%s},{'name':'after','type':'Row'},
                 {'name':'op','type':'string'}]}""".formatted(ROW);
        return Stream.of(
                Arguments.of(DEBEZIUM, avro(event, "{'before':%s,'after':%s,'op':'u'}".formatted(VALUES, VALUES))),
                plain(text(InputFormat.JSON, "{'id':1,'Password':'hunter2','l':[{'token':'hunter2','x':1.50}]}")),
                plain(text(InputFormat.NDJSON, "{'id':1,'password':'hunter2','x':NaN}")),
                plain(text(InputFormat.CSV, "id;password;x;on;note\n1;hunter2;1,5;true;'a''b\nc'\n")),
                plain(text(InputFormat.CSV, "id,password,Password\n1,hunter2,hunter2\n")),
                plain(avro(ROW, VALUES)),
                plain(protobuf()),
                plain(ParquetFiles.of(
                        "required int64 id; required binary password (STRING); required binary note; required int32 n;",
                        row -> row.append("id", 1L)
                                .append("password", SECRET)
                                .append("note", "text")
                                .append("n", 1))),
                Arguments.of(DEBEZIUM, text(InputFormat.JSON, """
                                {'op':'u','before':{'id':1,'password':'hunter2'},'after':{'id':1,'password':'hunter2','n':1},
                                 'source':{'query':'update t set password = hunter2'}}""")),
                Arguments.of(DEBEZIUM, text(InputFormat.JSON, "{'id':1,'password':'hunter2','__deleted':'false'}")));
    }

    @ParameterizedTest
    @MethodSource("records")
    void letterLacksIgnoredValuesAndReplaysToTheSameRow(ChangeMode mode, Payload record) {
        one.declare(TABLE, DECLARED.formatted(true));
        one.declare(CONTROL, DECLARED.formatted(false));
        Payload key = text(InputFormat.JSON, mode.equals(DEBEZIUM) ? "{'id':1}" : "{'id':1,'password':'hunter2'}");
        send(CONTROL, new ChangeMessages(mode).add(key, record));

        send(TABLE, new ChangeMessages(mode).add(key, record));
        onlyLetter();
        one.replay.run(NAME);
        onlyLetter();
        one.declare(TABLE, DECLARED.formatted(false));
        one.replay.run(NAME);

        assertThat(one.table(TABLE).schema().asStruct())
                .isEqualTo(one.table(CONTROL).schema().asStruct());
        assertThat(one.rows(TABLE)).hasSize(1).isEqualTo(one.rows(CONTROL));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'id':1,'password':hunter2}",
                "[{'id':1,'password':'hunter2'}]",
                "'password=hunter2'",
                "{'id':1,'password':'hunter2','note':'\t'}"
            })
    void recordThatCannotBeParsedKeepsItsOriginAndSize(String line) {
        one.declare(TABLE, DECLARED.formatted(false));

        IngestResult result =
                send(TABLE, new ChangeMessages(ChangeMode.DEFAULT).add(null, text(InputFormat.NDJSON, line)));

        assertThat(result.errors().toString()).doesNotContain(SECRET, "'h'");
        DeadLetter letter = onlyLetter();
        assertThat(letter.raw().length()).isZero();
        assertThat(letter.reason()).contains("Its " + line.length() + " bytes are not kept");
        one.replay.run(NAME);
        assertThat(onlyLetter().reason()).isEqualTo(letter.reason());
    }

    /** Letters are stored in this form, so the text must never be changed. */
    @Test
    void typedJsonOfVersionOneIsRead() {
        String context = """
                1
                {"type":"struct","schema-id":0,"fields":[{"id":1,"name":"t1","required":false,"type":"int"}]}
                """;
        byte[] record = "{\"n\":7,\"day\":\"1970-01-04\",\"on\":\"true\"}\n1:text:1 4:date:3 6:cell:0".getBytes(UTF_8);

        send(
                TABLE,
                new ChangeMessages(ChangeMode.DEFAULT)
                        .add(null, new Payload(InputFormat.TYPED_JSON, record, context, null)));

        assertThat(one.table(TABLE).schema().columns())
                .extracting(column -> column.name() + " " + column.type())
                .containsExactlyInAnyOrder("n int", "day date", "on boolean");
        assertThat(one.column(TABLE, "day")).containsExactly(LocalDate.ofEpochDay(3));
    }

    @Test
    void logRecordLacksIgnoredAttributesAndReplaysToTheSameRow() {
        String declared = DECLARED.replace("\"key\": [\"id\"],", "");
        String pairs = "[{'key':'token','value':{'stringValue':'hunter2'}},{'key':'n','value':{'intValue':3}}]";
        Payload request =
                otlp("{'timeUnixNano':1000,'attributes':%1$s,'body':{'kvlistValue':{'values':%1$s}}}".formatted(pairs));
        one.declare(TABLE, declared.formatted(true));
        one.declare(CONTROL, declared.formatted(false));
        send(CONTROL, new ChangeMessages(ChangeMode.DEFAULT).add(null, request));
        send(TABLE, new ChangeMessages(ChangeMode.DEFAULT).add(null, request));

        onlyLetter();
        one.declare(TABLE, declared.formatted(false));
        one.replay.run(NAME);

        assertThat(one.rows(TABLE)).hasSize(1).isEqualTo(one.rows(CONTROL));
    }

    @ParameterizedTest
    @ValueSource(strings = {"'hunter2'", "{'intValue':'hunter2'}", "{'stringValue':hunter2}"})
    void refusalOfOtlpJsonQuotesNoValue(String value) {
        assertThatThrownBy(() -> otlp("{'attributes':[{'key':'token','value':%s}]}".formatted(value)))
                .hasMessageMatching(".*(attributes/0/value|in line 1 near column).*")
                .hasMessageNotContaining(SECRET);
    }

    @Test
    void messageThatIsTooLargeKeepsNoBytes() {
        one.declare(TABLE, DECLARED.formatted(false));
        ChangeMessages messages =
                new ChangeMessages(ChangeMode.DEFAULT).add("{'password':hunter2", "{'password':'hunter2'}");
        messages.arena().reject(0, "Too large");

        send(TABLE, messages);

        assertThat(onlyLetter().reason()).startsWith("Too large. Its 22 bytes are not kept");
    }

    @Test
    void recordWhoseOnlyFaultIsInAnIgnoredFieldCanBeReplayed() {
        one.declare(TABLE, DECLARED.formatted(false));
        send(TABLE, new ChangeMessages(ChangeMode.DEFAULT).add(null, "{'id':1,'password':'hunter2\t'}"));
        onlyLetter();

        one.replay.run(NAME);

        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void documentWithinAnEventLacksIgnoredValues() {
        one.declare(TABLE, DECLARED.formatted(true));
        String document = "{'a':1,'password':'hunter2','password.0.x':'hunter2'}".replace("'", "\\'");

        send(
                TABLE,
                new ChangeMessages(DEBEZIUM)
                        .add(
                                null,
                                "{'op':'u','source':{},'after':'%s','updateDescription':{'updatedFields':'%s'}}"
                                        .formatted(document, document)));

        assertThat(new String(onlyLetter().raw().bytes(), UTF_8)).contains("\"after\":\"{\\\"a\\\":1}\"");
    }

    private DeadLetter onlyLetter() {
        List<DeadLetter> letters = one.deadLetters(TABLE);
        assertThat(letters).hasSize(1);
        DeadLetter letter = letters.get(0);
        assertThat(Stream.of(letter.raw(), letter.key()))
                .allSatisfy(part -> assertThat(
                                part == null ? "" : new String(part.bytes(), ISO_8859_1) + part.context())
                        .doesNotContain(SECRET));
        assertThat(letter.reason()).doesNotContain(SECRET);
        return letter;
    }

    private IngestResult send(String table, ChangeMessages messages) {
        return Replica.await(one.submit(table, Replica.Mode.REQUEST, messages.arena(), Map.of(), List.of()));
    }

    private static Arguments plain(Payload record) {
        return Arguments.of(ChangeMode.DEFAULT, record);
    }

    private static Payload text(InputFormat format, String text) {
        return Payload.of(format, text.replace('\'', '"').getBytes(UTF_8));
    }

    private static Payload otlp(String record) {
        byte[] json = text(InputFormat.JSON, "{'resourceLogs':[{'scopeLogs':[{'logRecords':[%s]}]}]}".formatted(record))
                .bytes();
        return Payload.of(
                InputFormat.OTLP_LOGS,
                OtlpJsonTranscoder.toProtobuf(OtlpSignal.LOGS, json, DecodingTable.LIMITS, MemoryBudget.unlimited()));
    }

    private static Payload protobuf() throws IOException {
        String file = ProtobufSchemas.file("""
                syntax = "proto3";
                message Row { int64 id = 1; string password = 2; bytes raw = 3; float f = 4; User user = 5; }
                message User { string token = 1; int32 age = 2; }""", Map.of());
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        CodedOutputStream fields = CodedOutputStream.newInstance(bytes);
        fields.writeInt64(1, 1);
        fields.writeString(2, SECRET);
        fields.writeString(3, "ab");
        fields.writeFloat(4, 0.1f);
        fields.writeBytes(5, StringValue.of(SECRET).toByteString());
        fields.flush();
        return new Payload(
                InputFormat.PROTOBUF, bytes.toByteArray(), ProtobufSchemas.messageType(file, List.of(0)), null);
    }

    private static Payload avro(String schemaText, String json) throws IOException {
        Schema schema = new Schema.Parser().parse(schemaText.replace('\'', '"'));
        Object record = new GenericDatumReader<>(schema)
                .read(null, DecoderFactory.get().jsonDecoder(schema, json.replace('\'', '"')));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(bytes, null);
        new GenericDatumWriter<>(schema).write(record, encoder);
        return new Payload(InputFormat.AVRO_RECORD, bytes.toByteArray(), schema.toString(), null);
    }
}
