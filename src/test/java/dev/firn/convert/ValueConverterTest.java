package dev.firn.convert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.decode.DecodeResult;
import dev.firn.format.BadRecord;
import dev.firn.format.InputFormat;
import dev.firn.table.FirnTableProperties;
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
            timestamptz | '10000101' | 1970-04-26T17:48:21Z
            timestamptz | 1600000000250001 | 2020-09-13T12:26:40.250001Z
            timestamptz | 1600000000250001999 | 2020-09-13T12:26:40.250001Z
            timestamptz | 99999999999 | 5138-11-16T09:46:39Z
            timestamptz | 100000000000 | 1973-03-03T09:46:40Z
            timestamptz | -1.5 | 1969-12-31T23:59:58.500Z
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
            int | 2147483648 | widen it to long with PUT /v1/tables/shop.orders
            int | 0.5 | renamedFrom
            long | 1.9 | declare v anew as double, then replay
            long | 9223372036854775808 | decimal(38, 0)
            long | -9223372036854775809 | decimal(38, 0)
            long | 1e9999 | decimal(38, 0)
            long | 1e-9999 | double
            long | 1e999999999 | plain number
            long | '12,500' | plain number
            long | '' | plain number
            long | '0x10' | plain number
            long | true | plain number
            long | [4] | plain number
            float | 16777217 | widen the column to double
            float | 1e39 | widen the column to double
            double | 9007199254740993 | would change
            double | '9007199254740993' | would change
            double | 9223372036854775807 | would change
            double | 1e309 | would change
            double | 1e-999 | would change
            double | '1.5d' | plain number
            decimal(6, 2) | 0.001 | decimal places
            decimal(6, 2) | 10000 | raise its precision
            decimal(20, 2) | 1e18 | raise its precision
            date | '09/07/2023' | year first
            date | '2023-02-29' | real date
            date | '0000-01-01' | 1 to 9999
            date | '2023-07-09T10:00:00' | real date
            date | 19547 | real date
            time | '24:00:00' | time of day
            time | '10:00:00Z' | without an offset
            time | 1230 | time of day
            timestamptz | '2023-04-31T00:00:00Z' | ISO 8601
            timestamptz | '2023-04-30T00:00:00+19:00' | ISO 8601
            timestamptz | '2023-04-30T00:00:00 CET' | ISO 8601
            timestamptz | '9999-12-31T23:00:00-02:00' | 1 to 9999
            timestamptz | 1e30 | 1 to 9999
            timestamptz | -99999999999 | 1 to 9999
            timestamp_ns | '2300-01-01T00:00:00' | 1678 to 2261
            uuid | '1-2-3-4-5' | hexadecimal
            uuid | '6f1e0a52-9c3b-4d7e-8a10-0000000000fg' | hexadecimal
            binary | 'a b' | Base64
            binary | 1234 | Base64
            fixed[2] | '/wAQ' | exactly that many bytes
            list<int> | 1 | send an array
            struct<a: int> | [] | send an object
            map<string, int> | [1] | a key and a value
            """)
    void isRefusedWithFieldValueAndHint(String type, String json, String hint) {
        DecodeResult decoded =
                DecodingTable.of(VERSION_3, List.of(), "v " + type).lines("{'v': " + json + "}");
        assertThat(decoded.batch().rows()).isZero();
        BadRecord bad = decoded.badRecords().get(0);
        assertThat(bad.field()).isEqualTo("v");
        assertThat(bad.reason()).contains("Cannot store " + json.replace('\'', '"') + " in ", "column v: ", hint);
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
}
