package dev.firn.record.decode;

import static dev.firn.record.decode.AvroFiles.container;
import static dev.firn.record.decode.AvroFiles.field;
import static dev.firn.record.decode.AvroFiles.recordOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.BadRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.DecodingTable;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AvroTest {
    private static final String READING = recordOf(field("n", "'long'") + "," + field("s", "['null', 'string']"));

    private final DecodingTable table = DecodingTable.of();

    @ParameterizedTest
    @ValueSource(strings = {"null", "deflate", "snappy", "zstandard", "bzip2"})
    void everyCodecIsReadAndNoticesACut(String codec) {
        Payload file = container(READING, codec, "{'n': -1, 's': {'string': 'é'}}", "{'n': 2, 's': null}");
        assertThat(table.malformed(Payload.of(InputFormat.AVRO, Arrays.copyOf(file.bytes(), file.bytes().length - 1))))
                .startsWith("Invalid Avro container");
        table.send(file);
        assertThat(table.rows()).containsExactly("{n=-1, s=é}", "{n=2}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'boolean' | true | boolean | true
            'int' | -7 | int | -7
            'float' | 0.1 | float | 0.1
            'double' | 0.1 | double | 0.1
            'string' | '2020-01-01' | string | 2020-01-01
            'bytes' | '\\u00ff' | binary | ff
            ['long', 'null'] | {'long': 3} | long | 3
            {'type': 'enum', 'name': 'E', 'symbols': ['ON', 'OFF']} | 'OFF' | string | OFF
            {'type': 'fixed', 'name': 'F', 'size': 2} | 'AB' | fixed[2] | 4142
            {'type': 'bytes', 'logicalType': 'decimal', 'precision': 5, 'scale': 2} | '\\u00ff\\u0000' | decimal(5, 2) | -2.56
            {'type': 'bytes', 'logicalType': 'decimal', 'precision': 60, 'scale': 1} | '\\u000f' | string | 1.5
            {'type': 'int', 'logicalType': 'date'} | -1 | date | 1969-12-31
            {'type': 'int', 'logicalType': 'time-millis'} | 60001 | string | 00:01:00.001000
            {'type': 'long', 'logicalType': 'time-micros'} | -90250000 | string | -00:01:30.250000
            {'type': 'long', 'logicalType': 'timestamp-millis'} | 5 | timestamptz | 1970-01-01T00:00:00.005Z
            {'type': 'long', 'logicalType': 'local-timestamp-micros'} | 5 | timestamp | 1970-01-01T00:00:00.000005
            {'type': 'long', 'logicalType': 'timestamp-nanos'} | 5999 | timestamptz | 1970-01-01T00:00:00.000005Z
            {'type': 'string', 'logicalType': 'uuid'} | '6f1e0a52-9c3b-4d7e-8a10-0000000000ff' | uuid | 6f1e0a52-9c3b-4d7e-8a10-0000000000ff
            {'type': 'map', 'values': {'type': 'array', 'items': 'int'}} | {'k': [1], 'K': []} | map<string, list<int>> | {k:[1], K:[]}
            """)
    void writersTypeBecomesTheColumns(String avroType, String value, String type, String stored) {
        table.send(container(recordOf(field("v", avroType)), "null", "{'v': " + value + "}"));
        assertThat(table.types()).isEqualTo("v: " + type);
        assertThat(table.rows()).containsExactly("{v=" + stored + "}");
    }

    @Test
    void fieldsWithoutValuesBecomeColumnsUnlessTheyCanHaveNone() {
        String schema = recordOf(String.join(
                ",",
                field("a", "['null', {'type': 'record', 'name': 'A', 'fields': [{'name': 'b', 'type': 'float'}]}]"),
                field("l", "{'type': 'array', 'items': 'int'}"),
                field("nothing", "'null'"),
                field("nothings", "{'type': 'array', 'items': 'null'}")));
        table.send(container(schema, "null", "{'a': null, 'l': [], 'nothing': null, 'nothings': []}"));
        assertThat(table.types()).isEqualTo("a: struct<b: float>, l: list<int>");
        assertThat(table.rows()).containsExactly("{l=[]}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'double' | 4611686018427387904 | long | {v=4611686018427387904}
            'double' | 2.5 | long |
            'double' | 1e300 | float |
            'double' | 0.25 | decimal(3, 2) | {v=0.25}
            'bytes' | '1234' | long |
            'bytes' | 'hi' | string | {v=aGk=}
            'long' | 1600000000000 | timestamptz | {v=2020-09-13T12:26:40Z}
            {'type': 'int', 'logicalType': 'date'} | 3000000 | date |
            {'type': 'int', 'logicalType': 'date'} | 1 | long |
            {'type': 'long', 'logicalType': 'timestamp-millis'} | 9000000000000000000 | timestamptz |
            {'type': 'long', 'logicalType': 'timestamp-millis'} | 1000 | string | {v=1970-01-01T00:00:01Z}
            {'type': 'map', 'values': 'float'} | {'k': 0.1} | string | {v={"k":0.1}}
            """)
    void valuesAreConvertedToAnExistingColumnOrRefused(String avroType, String value, String type, String row) {
        DecodingTable declared = DecodingTable.of("v " + type);
        declared.send(container(recordOf(field("v", avroType)), "null", "{'v': " + value + "}"));
        assertThat(declared.reasons()).hasSize(row == null ? 1 : 0);
        assertThat(declared.rows()).containsExactly(row == null ? new String[0] : new String[] {row});
    }

    @Test
    void badRecordIsReplayedWithItsSchema() {
        BadRecord bad = DecodingTable.of("n int")
                .send(container(READING, "deflate", "{'n': 1, 's': null}", "{'n': 4000000000, 's': {'string': 'x'}}"))
                .badRecords()
                .get(0);
        assertThat(bad.raw().format()).isEqualTo(InputFormat.AVRO_RECORD);
        table.send(bad.raw());
        assertThat(table.rows()).containsExactly("{n=4000000000, s=x}");
    }

    @Test
    void writerSchemasOfOneBatchAreMerged() {
        table.send(
                container(recordOf(field("n", "'int'")), "null", "{'n': 1}"),
                container(READING, "null", "{'n': 4000000000, 's': null}"));
        assertThat(table.types()).isEqualTo("n: long, s: string");
        assertThat(table.rows()).containsExactly("{n=1}", "{n=4000000000}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ['null', 'Row'] | recursive
            {'type': 'array', 'items': 'Row'} | recursive
            """)
    void schemaThatIcebergCannotHoldIsMalformed(String type, String reason) {
        assertThat(table.malformed(container(recordOf(field("v", type)), "null")))
                .contains("field v", reason);
    }

    @Test
    void shortSchemaCannotStandForAHugeOne() {
        String type = "'int'";
        for (int level = 0; level < 40; level++) {
            String again = level == 0 ? "'int'" : "'T" + (level - 1) + "'";
            type = "{'type': 'record', 'name': 'T" + level + "', 'fields': [" + field("a", type) + ","
                    + field("b", again) + "]}";
        }
        Payload message = new Payload(InputFormat.AVRO_RECORD, new byte[0], type.replace('\'', '"'), null);
        assertThat(table.malformed(message)).contains("too many fields");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            'string' | feffffff0f | middle of a value
            'string' | 01 | middle of a value
            'string' | 02ff | UTF-8
            'int' | 0202 | 1 bytes are left
            'long' | ffffffffffffffffff7f | 64 bits
            ['null', 'int'] | 04 | choice 2
            {'type': 'array', 'items': 'int'} | feffffffffffffff7f | middle of a value
            {'type': 'array', 'items': 'null'} | feffffffffffffff7f00 | no bytes
            """)
    void recordThatLiesIsBad(String type, String hex, String reason) {
        table.send(
                new Payload(InputFormat.AVRO_RECORD, HexFormat.of().parseHex(hex), recordOf(field("v", type)), null));
        assertThat(table.reasons()).singleElement().asString().contains(reason);
    }

    @Test
    void otherBytesAreMalformed() {
        assertThat(table.malformed(DecodingTable.message(InputFormat.AVRO, "{\"n\": 1}")))
                .contains("Obj");
        assertThat(table.malformed(new Payload(InputFormat.AVRO_RECORD, new byte[1], "{", null)))
                .contains("Invalid Avro schema");
        assertThat(table.malformed(container(recordOf(""), "null", "{}"))).contains("claims 1 records");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ['null', 'int', 'long'] | {'int': 5} | long | 5
            ['int', 'float'] | {'int': 5} | double | 5.0
            ['int', 'string'] | {'int': 5} | string | 5
            ['int', {'type': 'array', 'items': 'int'}] | {'array': [5]} | string | [5]
            """)
    void unionIsItsWidestNumberOrText(String union, String value, String type, String stored) {
        table.send(container(recordOf(field("v", union)), "null", "{'v': " + value + "}"));

        assertThat(table.types()).isEqualTo("v: " + type);
        assertThat(table.rows()).containsExactly("{v=" + stored + "}");
    }

    @Test
    void ignoredFieldOfAWriterSchemaGetsNoColumn() {
        DecodingTable discreet = DecodingTable.of(Map.of("firn.schema.ignore-fields", "user.pin"), List.of());
        String user = "{'type': 'record', 'name': 'U', 'fields': [" + field("pin", "'int'") + ", "
                + field("id", "'int'") + "]}";
        discreet.send(container(recordOf(field("user", user)), "null", "{'user': {'pin': 1, 'id': 2}}"));

        assertThat(discreet.types()).isEqualTo("user: struct<id: int>");
        assertThat(discreet.rows()).containsExactly("{user={id=2}}");
    }
}
