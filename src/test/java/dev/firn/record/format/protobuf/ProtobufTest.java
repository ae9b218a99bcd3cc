package dev.firn.record.format.protobuf;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.TextFormat;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.testing.DecodingTable;
import io.opentelemetry.proto.metrics.v1.Metric;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.ClassPathResource;

/** Messages as protobuf-java writes them, and schemas against what protoc makes of them. */
class ProtobufTest {
    private static final String SCALARS = type("""
            enum Kind { NONE = 0; BIG = 5; }
            message M {
              int32 i = 1; sint32 s = 2; sfixed32 sf = 3; uint32 u = 4; fixed32 f = 5; int64 l = 6; sint64 sl = 7;
              uint64 ul = 8; fixed64 fl = 9; float x = 10; double y = 11; bool b = 12; string t = 13; bytes raw = 14;
              Kind kind = 15; optional int32 maybe = 16;
            }""");
    private static final String NESTED = type("""
            message M {
              message Geo { optional int32 lat = 1; optional int32 lon = 2; }
              oneof choice { Geo a = 1; string b = 2; }
              Geo geo = 3; repeated sint32 packed = 4; repeated int32 loose = 5 [packed = false]; repeated Geo path = 6;
              map<string, Geo> places = 7; map<sint64, string> names = 8; M next = 9;
            }""");
    private static final String WELL_KNOWN = type("""
            import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
            import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
            import "google/protobuf/empty.proto"; import "google/type/date.proto"; import "google/type/timeofday.proto";
            import "google/type/money.proto"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
            message M {
              google.protobuf.Timestamp at = 1; google.protobuf.Duration took = 2; google.protobuf.Int32Value n = 3;
              google.protobuf.Struct json = 4; google.protobuf.Empty seen = 5; google.type.Date day = 6;
              google.type.TimeOfDay time = 7; google.type.Money money = 8;
              confluent.type.Decimal price = 9 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}];
            }""");

    private final DecodingTable table = DecodingTable.of();

    @Test
    void scalarsKeepTheirRangeAndOnlyFieldsWithPresenceAreNull() throws IOException {
        table.send(
                message(
                        SCALARS,
                        "i: -1 s: -2 sf: -3 u: 4294967295 f: 4294967294 l: -6 sl: -7 ul: 18446744073709551615 fl: 9"
                                + " x: 1.5 y: 0.1 b: true t: '\\303\\251' raw: '\\377' kind: BIG maybe: 0"),
                message(SCALARS, ""),
                bytes(SCALARS, "7807"));

        assertThat(table.types())
                .isEqualTo(
                        "i: int, s: int, sf: int, u: long, f: long, l: long, sl: long, ul: decimal(20, 0),"
                                + " fl: decimal(20, 0), x: float, y: double, b: boolean, t: string, raw: binary, kind: string, maybe: int");
        String defaults = "{i=0, s=0, sf=0, u=0, f=0, l=0, sl=0, ul=0, fl=0, x=0.0, y=0.0, b=false, t=, raw=, kind=";
        assertThat(table.rows())
                .containsExactly(
                        "{i=-1, s=-2, sf=-3, u=4294967295, f=4294967294, l=-6, sl=-7, ul=18446744073709551615, fl=9, x=1.5, y=0.1,"
                                + " b=true, t=é, raw=ff, kind=BIG, maybe=0}",
                        defaults + "NONE}",
                        defaults + "7}");
    }

    @Test
    void messagesListsMapsAndOneofsAreNestedColumnsAndRecursionIsJson() throws IOException {
        table.send(message(
                NESTED,
                "b: '' geo {} packed: [1, -1] loose: [2, 3] path { lat: 1 } places { key: 'k' value { lon: 2 } }"
                        + " names { key: -4 value: 'v' } next { b: 'inner' }"));

        assertThat(table.types())
                .isEqualTo(
                        "a: struct<lat: int, lon: int>, b: string, geo: struct<lat: int, lon: int>, packed: list<int>,"
                                + " loose: list<int>, path: list<struct<lat: int, lon: int>>, places: map<string, struct<lat: int, lon: int>>,"
                                + " names: map<long, string>, next: string");
        assertThat(table.rows())
                .singleElement()
                .asString()
                .startsWith(
                        "{b=, geo={}, packed=[1, -1], loose=[2, 3], path=[{lat=1}], places={k:{lon=2}}, names={-4:v}, next={\"a\":null,\"b\":\"inner\",");
    }

    @Test
    void wellKnownTypesAreSingleValues() throws IOException {
        table.send(
                message(
                        WELL_KNOWN,
                        "at { seconds: 1 nanos: 1000 } took { seconds: -1 nanos: -5 } n {} seen {}"
                                + " json { fields { key: 'k' value { list_value { values { number_value: 1.5 } values { null_value: NULL_VALUE } } } } }"
                                + " day { year: 2024 month: 4 day: 3 } time { hours: 13 } money { units: 2 } price { value: '\\377' scale: 2 }"),
                message(WELL_KNOWN, ""),
                message(WELL_KNOWN, "day { month: 4 }"),
                message(WELL_KNOWN, "at { seconds: 9223372036854775807 }"));

        assertThat(table.types())
                .isEqualTo(
                        "at: timestamptz, took: decimal(21, 9), n: int, json: string, seen: boolean, day: date,"
                                + " time: string, money: struct<currency_code: string, units: long, nanos: int>, price: string");
        assertThat(table.rows())
                .containsExactly(
                        "{at=1970-01-01T00:00:01.000001Z, took=-1.000000005, n=0, json={\"k\":[1.5,null]}, seen=true, day=2024-04-03, time=13:00:00,"
                                + " money={currency_code=, units=2, nanos=0}, price=-0.01}",
                        "{}");
        assertThat(table.reasons())
                .zipSatisfy(
                        List.of("field day", "field at"),
                        (reason, field) -> assertThat(reason).contains(field));
    }

    @Test
    void messagesOneAfterAnotherAreMergedAsProtobufJavaDoes() throws IOException {
        List<Payload> parts = new ArrayList<>();
        for (String text : List.of(
                "a { lat: 1 }",
                "a { lon: 2 }",
                "b: 'x'",
                "geo { lat: 3 } packed: 1",
                "geo { lon: 4 } packed: 2 loose: 5",
                "places { key: 'k' value { lat: 5 } }",
                "places { key: 'k' value { lon: 6 } } names { key: 1 }",
                "next { a { lat: 7 } }",
                "next { b: 'y' }")) {
            parts.add(message(NESTED, text));
        }
        // The packed field as loose numbers, and the loose one packed.
        parts.add(bytes(NESTED, "2003" + "2a020102"));
        DecodingTable merged = DecodingTable.of();
        Random random = new Random(1);
        for (int i = 0; i < 200; i++) {
            ByteArrayOutputStream joined = new ByteArrayOutputStream();
            random.ints(6, 0, parts.size())
                    .forEach(part -> joined.writeBytes(parts.get(part).bytes()));
            table.send(payload(NESTED, joined.toByteArray()));
            merged.send(payload(
                    NESTED,
                    DynamicMessage.parseFrom(ProtobufSchemas.descriptorOf(NESTED), joined.toByteArray())
                            .toByteArray()));
        }

        assertThat(table.rows()).hasSize(200).isEqualTo(merged.rows());
    }

    @Test
    void damagedMessagesAreBadRecordsThatKeepTheirBytesAndSchema() throws IOException {
        String proto2 = ProtobufSchemas.messageType(
                ProtobufSchemas.file("message M { required int32 id = 1; }", Map.of()), List.of(0));
        Payload deep = message(NESTED, "next {".repeat(70) + "}".repeat(70));

        DecodeResult decoded = table.send(
                bytes(SCALARS, "6a05"), bytes(SCALARS, "0a00"), bytes(SCALARS, "6a01c3"), bytes(proto2, ""), deep);

        assertThat(table.reasons())
                .zipSatisfy(
                        List.of("cut off", "wire type", "UTF-8", "required field id", "firn.limits.depth"),
                        (reason, cause) -> assertThat(reason).contains(cause));
        assertThat(decoded.badRecords().get(4).raw()).usingRecursiveComparison().isEqualTo(deep);
    }

    @Test
    void indexesCountOnlyTheMessagesThatAreWritten() {
        String file = ProtobufSchemas.file(
                "syntax = \"proto3\"; enum E { X = 0; } message A {} message B { map<string, E> m = 1; enum F { Y = 0; } message C {} message D {} }",
                Map.of());

        assertThat(ProtobufSchemas.descriptorOf(ProtobufSchemas.messageType(file, List.of(1, 1)))
                        .getFullName())
                .isEqualTo("B.D");
        for (List<Integer> absent : List.of(List.of(2), List.of(1, 2), List.of(-1))) {
            assertThatThrownBy(() -> ProtobufSchemas.messageType(file, absent))
                    .hasMessageContaining("no message at the indexes");
        }
    }

    @Test
    void fieldThatTheSchemaLacksKeepsItsBytes() {
        String type = type("message M { int64 id = 1; N inner = 4; } message N { bool ok = 1; }");
        // Text and a number in field 2, a group in field 3, and 32 bits in the inner message's field 5.
        Payload message = bytes(type, "0807" + "12026869" + "1b08011c" + "1005" + "2207" + "0801" + "2d01020304");
        DecodingTable adapting = DecodingTable.of(Map.of("firn.schema.on-mismatch", "adapt"), List.of());
        DecodingTable ignoring = DecodingTable.of(Map.of("firn.schema.ignore-fields", "*#*"), List.of());

        adapting.send(message);
        ignoring.send(message);
        table.send(message);

        assertThat(adapting.rows())
                .containsExactly(
                        "{id=7, inner={ok=true}, _rescued={\"/inner/#5\":\"LQECAwQ=\",\"/#2\":\"EgJoaRAF\",\"/#3\":\"GwgBHA==\"}}");
        assertThat(ignoring.rows()).containsExactly("{id=7, inner={ok=true}}");
        assertThat(table.reasons()).singleElement().asString().contains("#", "schema lacks");
    }

    @Test
    void schemaMayImportVariantOrBeOnlyAPublicImport() {
        String inner =
                "syntax = \"proto3\"; import \"confluent/type/variant.proto\"; message M { confluent.type.Variant v = 1; }";
        String file = ProtobufSchemas.file("syntax = \"proto3\"; import public \"m.proto\";", Map.of("m.proto", inner));

        table.send(bytes(ProtobufSchemas.messageType(file, List.of(0)), "0a08" + "0a03010000" + "120104"));

        assertThat(table.rows()).containsExactly("{v={metadata=010000, value=04}}");
    }

    @Test
    void schemasThatCannotBeReadOrHeldSayWhy() {
        assertThatThrownBy(() -> type("message M { Absent a = 1; }")).hasMessageContaining("\"Absent\" is not defined");
        assertThatThrownBy(() -> type("import \"other.proto\"; message M {}"))
                .hasMessageContaining("imports other.proto");
        assertThatThrownBy(() -> type("message M {".repeat(20_000))).isInstanceOf(MalformedInputException.class);
        String doubling = IntStream.range(0, 40)
                .mapToObj(i -> "message M%d { M%d a = 1; M%2$d b = 2; }".formatted(i, i + 1))
                .collect(Collectors.joining());
        assertThat(table.malformed(bytes(type(doubling + "message M40 { bool b = 1; }"), "")))
                .contains("more than 30000 fields");
    }

    @Test
    void textWithImportsGivesTheFieldsThatProtocGives() throws IOException {
        FileDescriptor compiled = Metric.getDescriptor().getFile();
        Map<String, String> imports = new LinkedHashMap<>();
        for (FileDescriptor imported : compiled.getDependencies()) {
            imports.put(imported.getName(), new ClassPathResource(imported.getName()).getContentAsString(UTF_8));
        }

        String file =
                ProtobufSchemas.file(new ClassPathResource(compiled.getName()).getContentAsString(UTF_8), imports);

        assertThat(compiled.getMessageTypes())
                .hasSizeGreaterThan(10)
                .allSatisfy(message -> assertThat(fieldsOf(ProtobufSchemas.descriptorOf(
                                ProtobufSchemas.messageType(file, List.of(message.getIndex())))))
                        .isEqualTo(fieldsOf(message)));
    }

    private static List<List<Object>> fieldsOf(Descriptor message) {
        return message.getFields().stream()
                .map(field -> List.<Object>of(
                        field.getFullName(),
                        field.getNumber(),
                        field.getType(),
                        field.isRepeated(),
                        field.hasPresence(),
                        field.getRealContainingOneof() == null
                                ? ""
                                : field.getRealContainingOneof().getName(),
                        field.getType() == FieldDescriptor.Type.MESSAGE
                                ? field.getMessageType().getFullName()
                                : ""))
                .toList();
    }

    private static String type(String proto3) {
        return ProtobufSchemas.messageType(
                ProtobufSchemas.file("syntax = \"proto3\"; package shop; " + proto3, Map.of()), List.of(0));
    }

    /** A message that is given in Protobuf's text format. */
    private static Payload message(String type, String text) throws IOException {
        DynamicMessage.Builder message = DynamicMessage.newBuilder(ProtobufSchemas.descriptorOf(type));
        TextFormat.merge(text, message);
        return payload(type, message.build().toByteArray());
    }

    private static Payload bytes(String type, String hex) {
        return payload(type, HexFormat.of().parseHex(hex));
    }

    private static Payload payload(String type, byte[] bytes) {
        return new Payload(InputFormat.PROTOBUF, bytes, type, null);
    }
}
