package dev.firn.record.value;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.testing.DecodingTable;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a value becomes in a column that exists. */
class ValueConverterTest {
    private static final Map<String, String> VERSION_3 = Map.of("format-version", "3");

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            boolean | 'False' | false
            boolean | true | true
            int | -2147483648 | -2147483648
            int | '08' | 8
            long | 7.000 | 7
            long | 25e2 | 2500
            long | ' -61 ' | -61
            long | -0 | 0
            long | 0e9999 | 0
            long | 9223372036854775807 | 9223372036854775807
            long | -9223372036854775808 | -9223372036854775808
            long | 9007199254740995.0 | 9007199254740995
            float | 0.1 | 0.1
            float | 16777216 | 1.6777216E7
            float | 1.00000017881393432617187499 | 1.0000001
            double | 9007199254740992 | 9.007199254740992E15
            double | 100000000000000000000 | 1.0E20
            double | -0 | -0.0
            double | 4.9e-324 | 4.9E-324
            double | 'NaN' | NaN
            double | '-Infinity' | -Infinity
            decimal(6, 2) | 0.07 | 0.07
            decimal(6, 2) | '-9999.99' | -9999.99
            decimal(6, 2) | 1.5000 | 1.50
            decimal(6, 2) | 4E+1 | 40.00
            decimal(38, 0) | 18446744073709551615 | 18446744073709551615
            decimal(20, 20) | -0.5 | -0.50000000000000000000
            date | '2023-7-9' | 2023-07-09
            date | '2023/07/09' | 2023-07-09
            date | '2024-02-29T00:00:00' | 2024-02-29
            date | '0001-01-01' | 0001-01-01
            date | 20240519 | 2024-05-19
            date | '20240519' | 2024-05-19
            date | '15.04.2024' | 2024-04-15
            date | '2026-12-01Z' | 2026-12-01
            time | '10:30:00Z' | 10:30
            timestamp | 20240519 | 2024-05-19T00:00
            timestamp | '20240519' | 2024-05-19T00:00
            timestamp | 20240519.0 | 2024-05-19T00:00
            timestamp | 20240519103000 | 2024-05-19T10:30
            timestamptz | 'Sun, 19 May 2024 10:00:00 GMT' | 2024-05-19T10:00Z
            timestamptz | '9 May 2024 10:00:00 +0200' | 2024-05-09T08:00Z
            timestamptz | '2024-05-19T11:00:00+02:00[Europe/Oslo]' | 2024-05-19T09:00Z
            double | NaN | NaN
            double | -Infinity | -Infinity
            float | Infinity | Infinity
            long | '+047' | 47
            long | 0.012e3 | 12
            decimal(3, 3) | 0 | 0.000
            decimal(3, 3) | 999e-3 | 0.999
            list<struct<a: int>> | [[], {}] | [null, {}]
            list<struct<a: int> not null> | [[]] | [{}]
            map<string, int> | [] | {}
            map<string, int> | {'k': 1, 'k': 1} | {k:1}
            time | '7:05' | 07:05
            time | '23:59:59.9999999' | 23:59:59.999999
            timestamptz | '2023-11-05T01:30:00.25-04:00' | 2023-11-05T05:30:00.250Z
            timestamptz | '2023-11-05 01:30:00' | 2023-11-05T01:30Z
            timestamptz | '2023-11-05 01:30:00 UTC' | 2023-11-05T01:30Z
            timestamptz | '2023-11-05 01:30:00 +0545' | 2023-11-04T19:45Z
            timestamptz | '20231105T013000Z' | 2023-11-05T01:30Z
            timestamptz | '1969-12-31T23:59:59.999999999Z' | 1969-12-31T23:59:59.999999Z
            timestamptz | 1600000000 | 2020-09-13T12:26:40Z
            timestamptz | 1600000000.000001 | 2020-09-13T12:26:40.000001Z
            timestamptz | '1600000000250' | 2020-09-13T12:26:40.250Z
            timestamptz | 1600000000250001 | 2020-09-13T12:26:40.250001Z
            timestamptz | 1600000000250001999 | 2020-09-13T12:26:40.250001Z
            timestamptz | 0 | 1970-01-01T00:00Z
            timestamptz | 0.0 | 1970-01-01T00:00Z
            timestamptz | 631152000 | 1990-01-01T00:00Z
            timestamptz | 4133980799999 | 2100-12-31T23:59:59.999Z
            timestamptz | '1700000000123456000' | 2023-11-14T22:13:20.123456Z
            timestamp | '2023-03-26T02:30:00' | 2023-03-26T02:30
            timestamp | '2023-03-26T02:30:00+02:00' | 2023-03-26T00:30
            timestamp | '2023-03-26' | 2023-03-26T00:00
            timestamptz_ns | '2023-03-26T02:30:00.123456789Z' | 2023-03-26T02:30:00.123456789Z
            timestamp_ns | 1600000000250001999 | 2020-09-13T12:26:40.250001999
            uuid | '6F1E0A52-9C3B-4D7E-8A10-0000000000FF' | 6f1e0a52-9c3b-4d7e-8a10-0000000000ff
            binary | '/wAQ' | ff0010
            fixed[2] | 'q80=' | abcd
            string | 1.50 | 1.50
            string | 123456789012345678901234567890 | 123456789012345678901234567890
            string | false | false
            string | { 'k' : [1E2, null, 'a\\n\\u0001\\u00e9'] } | {"k":[1E2,null,"a\\n\\u0001é"]}
            list<int> | [1, null, '3'] | [1, null, 3]
            map<int, date> | {'4': '2020-01-31', '5': null} | {4:2020-01-31, 5:null}
            map<struct<x: int>, list<long>> | [{'value': [2], 'key': {'x': 1}}] | {{x=1}:[2]}
            struct<a: int, b: struct<c: string>> | {'b': {}} | {b={}}
            """)
    void isStoredExactly(String type, String json, String stored) {
        DecodingTable table = DecodingTable.of(VERSION_3, List.of(), "v " + type);
        table.lines("{'v': " + json + "}");
        assertThat(table.reasons()).isEmpty();
        assertThat(table.rows()).containsExactly("{v=" + stored + "}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            boolean | 'no' | send true or false
            boolean | 1 | send true or false
            int | 2147483648 | declare v as long with "convert": true in PUT /v1/tables/shop.orders
            int | 0.5 | not a whole number
            long | 1.9 | declare v as double with "convert": true
            long | 9223372036854775808 | decimal(38, 0)
            long | -9223372036854775809 | decimal(38, 0)
            long | 1e9999 | out of range, so declare v as string
            long | 1e-9999 | double
            long | 1e999999999 | plain number
            long | '12,500' | plain number
            long | 'abc' | such as 1234, or declare v as string
            long | '0x10' | plain number
            long | true | plain number
            long | [4] | plain number
            float | 16777217 | declare v as double
            float | 1e39 | declare v as double
            double | 9007199254740993 | would change
            double | '9007199254740993' | would change
            double | 9223372036854775807 | would change
            double | 1e309 | would change
            double | 1e-999 | would change
            double | '1.5d' | plain number
            decimal(6, 2) | 0.001 | decimal places
            decimal(6, 2) | 10000 | declare v as decimal(38, 2)
            decimal(20, 2) | 1e18 | declare v as decimal(38, 2)
            date | '09/07/2023' | year first
            date | '2023-02-29' | real date
            date | '0000-01-01' | 1 to 9999
            date | '2023-07-09T10:00:00' | it is a timestamp
            date | 20230709100000 | it is a timestamp
            date | 20231309 | real date
            date | '31.04.2023' | real date
            date | 19547 | real date
            time | '24:00:00' | time of day
            time | '10:00:00+02:00' | without an offset
            time | 1230 | time of day
            timestamptz | '2023-04-31T00:00:00Z' | ISO 8601
            timestamptz | '2023-04-30T00:00:00+19:00' | ISO 8601
            timestamptz | '2023-04-30T00:00:00 CET' | ISO 8601
            timestamptz | '9999-12-31T23:00:00-02:00' | 1 to 9999
            timestamptz | 1e30 | 1 to 9999
            timestamptz | -99999999999 | epoch-unit
            timestamptz | -31536000000 | epoch-unit
            timestamptz | 36669600000 | epoch-unit
            timestamptz | 631151999 | epoch-unit
            timestamptz | 4133980800000 | epoch-unit
            timestamptz | 202405191030 | epoch-unit
            timestamptz | 20241319 | epoch-unit
            timestamptz | 45659.5 | epoch-unit
            timestamptz | '10000101' | epoch-unit
            timestamptz | -1.5 | epoch-unit
            timestamptz | 0.5 | epoch-unit
            timestamp_ns | '2300-01-01T00:00:00' | 1678 to 2261
            uuid | '1-2-3-4-5' | hexadecimal
            uuid | '6f1e0a52-9c3b-4d7e-8a10-0000000000fg' | hexadecimal
            binary | 'a b' | Base64
            binary | 'abcde' | Base64
            binary | 'ab=' | Base64
            binary | '====' | Base64
            timestamptz | 'Fri, 31 Feb 2024 10:00:00 GMT' | ISO 8601
            binary | 1234 | Base64
            fixed[2] | '/wAQ' | exactly that many bytes
            list<int> | 1 | send an array
            struct<a: int> | [1] | send an object
            map<string, int> | [1] | a key and a value
            """)
    void isRefusedWithFieldValueAndHint(String type, String json, String hint) {
        DecodeResult decoded =
                DecodingTable.of(VERSION_3, List.of(), "v " + type).lines("{'v': " + json + "}");
        assertThat(decoded.batch().rows()).isZero();
        BadRecord bad = decoded.badRecords().get(0);
        assertThat(bad.field()).isEqualTo("v");
        assertThat(bad.reason())
                .contains(
                        "Cannot store " + json.replace('\'', '"') + " in ",
                        "column v: ",
                        hint,
                        "\"convert\": true",
                        "adapt");
    }

    @Test
    void recordThatFailsHalfwayLeavesNothing() {
        DecodingTable table =
                DecodingTable.of("s string", "items list<struct<m: map<string, string>, n: int>>", "last int");
        table.lines(
                "{'s': 'kept', 'items': [{'n': 1}]}",
                "{'s': 'lost', 'items': [{'m': {'k': 'lost'}, 'n': 2}, {'n': 3}], 'last': 'x'}",
                "{'items': [{}, {'m': {}}]}");
        assertThat(table.rows()).containsExactly("{s=kept, items=[{n=1}]}", "{items=[{}, {m={}}]}");
    }

    @Test
    void requiredValuesAreNeededAtEveryLevel() {
        DecodingTable table = DecodingTable.of("id long!", "o struct<k: int not null>", "l list<int not null>");
        DecodeResult decoded = table.lines(
                "{}", "{'id': null}", "{'id': 1, 'o': {}}", "{'id': 2, 'l': [null]}", "{'id': 3, 'o': null}");
        assertThat(decoded.badRecords()).extracting(BadRecord::field).containsExactly("id", "id", "o.k", "l.element");
        assertThat(table.rows()).containsExactly("{id=3}");
    }

    @Test
    void namesMatchIgnoringCaseAndSpacesButOnlyOnce() {
        DecodingTable table = DecodingTable.of("café string", "m map<int, int>");
        table.lines(
                "{' CAFÉ ': 'a'}",
                "{'caf\\u00e9': 'b'}",
                "{'café': 'c', 'Café': 'd'}",
                "{'café': null, 'café': 'e'}",
                "{'m': {'1': 1, '01': 2}}");
        assertThat(table.rows()).containsExactly("{café=a}", "{café=b}");
        assertThat(table.reasons()).hasSize(3).allMatch(reason -> reason.contains("send it once"));
    }

    @Test
    void columnsThatDifferInCaseNeedExactNames() {
        DecodingTable table = table(
                Types.NestedField.optional(1, "id", Types.LongType.get()),
                Types.NestedField.optional(2, "ID", Types.LongType.get()));
        table.lines("{'ID': 2, 'id': 1}", "{'Id': 3}");
        assertThat(table.rows()).containsExactly("{id=1, ID=2}");
        assertThat(table.reasons()).singleElement().asString().contains("several columns");
    }

    @ParameterizedTest
    @CsvSource({
        "seconds, 1970-01-02T00:00Z",
        "ms, 1970-01-01T00:01:26.400Z",
        "Microseconds, 1970-01-01T00:00:00.086400Z"
    })
    void epochUnitIsATableProperty(String unit, String stored) {
        DecodingTable table =
                DecodingTable.of(Map.of(FirnTableProperties.EPOCH_UNIT, unit), List.of(), "at timestamptz");
        table.lines("{'at': 86400}");
        table.send(InputFormat.CSV, "at\n86400.0");
        assertThat(table.rows()).containsExactly("{at=" + stored + "}", "{at=" + stored + "}");
    }

    @Test
    void valueWhosePartitionWouldOverflowIsRefused() {
        DecodingTable table =
                DecodingTable.of(Map.of(), List.of("truncate(10, d)", "truncate(10, n)"), "d decimal(3, 2)", "n int");
        table.lines("{'d': -9.91}", "{'n': -2147483641}", "{'d': -9.9, 'n': -2147483640}");
        assertThat(table.reasons()).hasSize(2).allMatch(reason -> reason.contains("truncate partition"));
        assertThat(table.rows()).containsExactly("{d=-9.90, n=-2147483640}");
    }

    @Test
    void absentFieldsGetTheirWriteDefault() {
        DecodingTable table = table(
                withDefault(1, "s", Types.StringType.get(), Literal.of("none")).asRequired(),
                withDefault(2, "f", Types.FloatType.get(), Literal.of(-1.5f)),
                withDefault(3, "d", Types.DecimalType.of(30, 1), Literal.of(new BigDecimal("-2.5"))),
                withDefault(4, "on", Types.DateType.get(), Literal.of(1)));
        table.lines("{}", "{'s': 'x', 'f': null, 'd': 1, 'on': null}");
        assertThat(table.rows()).containsExactly("{s=none, f=-1.5, d=-2.5, on=1970-01-02}", "{s=x, d=1.0}");
    }

    @Test
    void typesThatCannotBeWrittenTakeOnlyNull() {
        DecodingTable table = table(
                Types.NestedField.optional(1, "v", Types.VariantType.get()),
                Types.NestedField.optional(2, "g", Types.GeometryType.crs84()),
                Types.NestedField.optional(3, "u", Types.UnknownType.get()));
        DecodeResult decoded = table.lines("{'v': {'a': 1}}", "{'g': 'AQ=='}", "{'u': 1}", "{'v': null}");
        assertThat(decoded.accepted()).containsExactly(1);
        assertThat(table.reasons()).hasSize(3).allMatch(reason -> reason.contains("cannot write this type"));
    }

    private static Types.NestedField withDefault(int id, String name, Type type, Literal<?> value) {
        return Types.NestedField.optional(name)
                .withId(id)
                .ofType(type)
                .withWriteDefault(value)
                .build();
    }

    private static DecodingTable table(Types.NestedField... fields) {
        return new DecodingTable(new Schema(fields), PartitionSpec.unpartitioned(), VERSION_3);
    }

    @Test
    void compactDateIsAnEpochNumberOnceTheUnitIsSet() {
        DecodingTable table =
                DecodingTable.of(Map.of(FirnTableProperties.EPOCH_UNIT, "seconds"), List.of(), "at timestamp");
        table.lines("{'at': 20240519}");

        assertThat(table.rows()).containsExactly("{at=1970-08-23T06:21:59}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            date | dd/MM/yyyy | 03/04/2024 | 2024-04-03
            date | dd/MM/yyyy | 2024-04-03 | 2024-04-03
            date | dd/MM/yyyy | 31/02/2024 |
            date | MM.dd.uuuu | 04.03.2024 | 2024-04-03
            date | ddMMyyyy | 20122012 | 2012-12-20
            time | h:mm a | 1:05 pm | 13:05
            timestamptz | dd/MMM/yyyy:HH:mm:ss Z | 10/Oct/2000:13:55:36 -0700 | 2000-10-10T20:55:36Z
            timestamptz | M/d/yy HH:mm VV | 7/1/24 12:00 Europe/Oslo | 2024-07-01T10:00Z
            """)
    void columnsPatternIsTriedFirst(String type, String pattern, String text, String stored) {
        DecodingTable table =
                DecodingTable.of(Map.of("firn.column.o.At.format", pattern), List.of(), "o struct<at: " + type + ">");
        table.lines("{'o': {'at': '" + text + "'}}");

        assertThat(table.rows()).isEqualTo(stored == null ? List.of() : List.of("{o={at=" + stored + "}}"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"dd/MM/YYYY", "yyyy-MM-dd hh:mm", "MM/dd HH:mm", "yyyy", "{", ""})
    void patternThatGivesNoWholeDateOrTimeIsRefused(String pattern) {
        assertThatThrownBy(() -> DecodingTable.of(Map.of("firn.column.on.format", pattern), List.of(), "on date"))
                .isInstanceOf(InvalidDeclarationException.class)
                .hasMessageContaining("DateTimeFormatter pattern");
    }

    @ParameterizedTest
    @CsvSource({"1, 02134", "1, +4712345", "0.5, 45E0134", "0.5, 1234567890123456789.0123456789012345678"})
    void textThatWouldHaveInferredAStringDoesNotFitAnInferredNumber(String first, String later) {
        DecodingTable inferred = DecodingTable.of();
        inferred.send(InputFormat.CSV, "v\n" + first);
        DecodingTable declared = DecodingTable.of(inferred.types().replace(":", ""));

        assertThat(inferred.send(InputFormat.CSV, "v\n" + later + "\n0\n-0.0").accepted())
                .containsExactly(2);
        assertThat(inferred.lines("{'v': '" + later + "'}").accepted()).containsExactly(0);
        assertThat(inferred.reasons())
                .hasSize(2)
                .allMatch(reason -> reason.contains(later) && reason.contains("string"));
        assertThat(declared.send(InputFormat.CSV, "v\n" + later).accepted()).containsExactly(1);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            o.k | 4096 | 4097
            truncate(5000, o.k) | 4096 | 5001
            truncate(4096, o.k) | 100000 |
            bucket(4, o.k) | 100000 |
            """)
    void partitionValueHasALimit(String partition, int fits, Integer tooLong) {
        DecodingTable table = DecodingTable.of(
                Map.of(FirnTableProperties.ON_MISMATCH, "adapt"), List.of(partition), "o struct<k: string>");
        String record = "{'o': {'k': '%s'}}";

        assertThat(table.lines(record.formatted("x".repeat(fits)), "{}").accepted())
                .containsExactly(2);
        if (tooLong != null) {
            assertThat(table.lines(record.formatted("x".repeat(tooLong)), "{}").accepted())
                    .containsExactly(1);
            assertThat(table.reasons()).singleElement().asString().contains("o.k", "firn.limits.partition-value");
        }
    }

    @Test
    void truncatedPartitionValueIsMeasuredInBytes() {
        DecodingTable table = DecodingTable.of(Map.of(), List.of("truncate(2000, k)"), "k string");

        assertThat(table.lines("{'k': '" + "é".repeat(9000) + "'}", "{'k': '" + "雪".repeat(9000) + "'}")
                        .badRecords())
                .singleElement()
                .satisfies(bad -> assertThat(bad.reason()).contains("6000 bytes"));
    }

    @Test
    void inferredColumnDoesNotMixLocalTimesWithInstants() {
        DecodingTable table = DecodingTable.of();
        table.lines("{'local': '2024-05-19T10:00:00', 'instant': '2024-05-19T10:00:00Z'}");
        table.lines(
                "{'local': '2024-05-19T11:00:00+02:00'}",
                "{'local': '2024-05-19T11:00:00Z'}",
                "{'instant': '2024-05-19 11:00:00'}",
                "{'instant': 20240520}",
                "{'local': '2024-05-20', 'instant': 1600000000}");

        assertThat(table.rows())
                .containsExactly(
                        "{local=2024-05-19T10:00, instant=2024-05-19T10:00Z}",
                        "{local=2024-05-20T00:00, instant=2020-09-13T12:26:40Z}");
        assertThat(table.reasons()).hasSize(4).allMatch(reason -> reason.contains("offset, and the column's times"));
    }
}
