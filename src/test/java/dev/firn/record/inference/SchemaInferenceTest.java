package dev.firn.record.inference;

import static dev.firn.testing.DecodingTable.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.testing.DecodingTable;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.TypeUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SchemaInferenceTest {
    private final DecodingTable table = DecodingTable.of();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            4; -9223372036854775808 | long | 4; -9223372036854775808
            4; 4.25 | double | 4.0; 4.25
            1e2 | double | 100.0
            18446744073709551615; 5 | decimal(38, 0) | 18446744073709551615; 5
            100000000000000000000; 0.5 | double | 1.0E20; 0.5
            0.5; 18446744073709551615 | string | 0.5; 18446744073709551615
            12345678901234567.89 | string | 12345678901234567.89
            0.30000000000000004; 1.50000000000000000000 | double | 0.30000000000000004; 1.5
            1; NaN | double | 1.0; NaN
            '15.04.2024' | string | 15.04.2024
            true | boolean | true
            '17' | string | 17
            2.50; true; 'none' | string | 2.50; true; none
            '2025-06-30' | date | 2025-06-30
            '2025-06-30 08:00:00' | timestamp | 2025-06-30T08:00
            '2025-06-30T08:00:00.123456789+01:00' | timestamptz | 2025-06-30T07:00:00.123456Z
            '2025-06-30'; '2025-06-30T08:00:00Z' | string | 2025-06-30; 2025-06-30T08:00:00Z
            '2025-06-30'; '2025-06-31' | string | 2025-06-30; 2025-06-31
            '2025-6-3' | string | 2025-6-3
            '20250630' | string | 20250630
            'text'; {'a': 1} | string | text; {"a":1}
            []; [null, 1]; [0.5] | list<double> | []; [null, 1.0]; [0.5]
            {}; {'a': [[], [{'b': 1}]], 'c': null} | struct<a: list<list<struct<b: long>>>> | {}; {a=[[], [{b=1}]]}
            """)
    void typeHoldsAllValuesOfTheBatch(String values, String type, String stored) {
        table.lines(each(values, "{'v': %s}"));
        assertThat(table.types()).isEqualTo("v: " + type);
        assertThat(table.rows()).containsExactly(each(stored, "{v=%s}"));
    }

    private static String[] each(String values, String pattern) {
        return Arrays.stream(values.split("; ")).map(pattern::formatted).toArray(String[]::new);
    }

    @Test
    void nullsAndEmptiesWaitForATypedValue() {
        Schema before = table.target().schema();
        DecodeResult first = table.lines("{'a': null, 'b': [[], null], 'c': {'d': {}}}", "{}");
        assertThat(first.batch().schema()).isSameAs(before);
        assertThat(first.accepted()).containsExactly(2);

        table.lines("{'a': 1, 'b': ['x'], 'c': {'d': {}, 'e': false}}");
        assertThat(table.types()).isEqualTo("a: long, b: list<string>, c: struct<e: boolean>");
    }

    @Test
    void newTableGetsTheIdsThatCreationAssigns() {
        Schema schema = table.lines("{'a': {'x': [{'y': 1}], 'z': 1}, 'b': [1], 'c': 1}")
                .batch()
                .schema();
        assertThat(schema.asStruct())
                .isEqualTo(TypeUtil.assignIncreasingFreshIds(schema).asStruct());
    }

    @Test
    void nestedFieldsAreAddedAboveTheLastId() {
        DecodingTable nested = DecodingTable.of("l list<struct<a: int> not null>", "m map<string, struct<a: int>>");
        Schema before = nested.target().schema();
        nested.lines("{'l': [{'a': 1}]}");
        Schema after = nested.lines("{'l': [{'b': 'x'}, {'a': 2}], 'm': {'k': {'c': [true]}}}")
                .batch()
                .schema();

        assertThat(nested.rows()).containsExactly("{l=[{a=1}]}", "{l=[{b=x}, {a=2}], m={k:{c=[true]}}}");
        assertThat(after.idToName())
                .containsAllEntriesOf(before.idToName())
                .containsOnlyKeys(IntStream.rangeClosed(1, 10).boxed().toList());
        assertThat(after.findField("l.element").isRequired()).isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {'n': 0.5, 'own': 1, 'id': 'x'} | int column id
            {'n': 0.5, 'own': 1, '': 1} | name is empty
            {'n': 0.5, 'own': 1, 'OWN': 2} | two fields
            {'n': 0.5, 'own': null, 'own': 1} | two fields
            {'n': 0.5, 'own': 1e999} | out of range
            {'n': [1], 'own': 1e-999} | out of range
            {'n': 0.5, 'own': [1, [2]]} | one shape
            {'n': 0.5, 'own': [0.5, 9007199254740993]} | would change
            {'n': 0.5, 'own': '\\ud800'} | lone surrogate
            {'n': 0.5, '_file': 'x'} | metadata column
            {'n': 0.5, 'id_bucket': 1} | partition field
            {'n': 0.5, 'a.b': 1, 'A': {'b': 1}} | same full name
            {'n': 0.5, 'a': [1], 'a.element': 1} | same full name
            {'n': 0.5, 'a-b': 1, 'a_x2Db': 1} | same name in Parquet
            """)
    void rejectedRecordAddsNoColumnAndSwaysNoType(String bad, String reason) {
        DecodingTable partitioned = DecodingTable.of(Map.of(), List.of("bucket(2, id)"), "id int");
        partitioned.lines(bad, "{'n': 7}");
        assertThat(partitioned.reasons()).singleElement().asString().contains(reason);
        assertThat(partitioned.types()).isEqualTo("id: int, n: long");
        assertThat(partitioned.rows()).containsExactly("{n=7}");
    }

    @Test
    void firstShapeWinsWithinABatchAndAfterIt() {
        DecodeResult decoded = table.lines("{'v': 1}", "{'v': {'a': 1}, 'w': 1}", "{'v': []}", "{'v': 2}");
        assertThat(decoded.badRecords()).extracting(BadRecord::record).containsExactly(2, 3);
        assertThat(table.lines("{'v': [3]}").badRecords()).hasSize(1);
        assertThat(table.rows()).containsExactly("{v=1}", "{v=2}");
        assertThat(table.types()).isEqualTo("v: long");
    }

    @Test
    void namesKeepTheirSignsAndTheirFirstSpelling() {
        table.lines("{'http.status': 1, '@Version': 'a', ' x-y ': 2, '9': 3}", "{'@version': 'b', 'X-Y': 4}");
        table.lines("{'http': {'status': 5}}", "{'http': {'method': 'GET'}}");
        assertThat(table.rows())
                .containsExactly(
                        "{http.status=1, @Version=a, x-y=2, 9=3}", "{@Version=b, x-y=4}", "{http={method=GET}}");
        assertThat(table.reasons()).singleElement().asString().contains("http.status");
    }

    @Test
    void columnsEndAtTheLimitWhenEachRecordBringsANewName() {
        DecodeResult decoded = table.lines(
                IntStream.range(0, 20_000).mapToObj("{'k%d': 1}"::formatted).toArray(String[]::new));
        assertThat(decoded.batch().schema().columns()).hasSize(2000);
        assertThat(decoded.accepted()).containsExactly(2000);
        assertThat(table.reasons()).hasSize(18_000).allMatch(reason -> reason.contains("firn.limits.columns"));
    }

    @Test
    void overlongNameIsRefusedInAShortReason() {
        table.lines("{'" + "n".repeat(100_000) + "': 1}");
        assertThat(table.reasons())
                .singleElement()
                .asString()
                .contains("1000 characters")
                .hasSizeLessThan(250);
    }

    @Test
    void malformedMessageLeavesNothingAmongOthers() {
        DecodeResult decoded = table.send(
                message(InputFormat.JSON, "{\"n\": 1}"),
                message(InputFormat.JSON, "[{\"n\": 0.5, \"own\": 1}, 7, {"),
                message(InputFormat.JSON, "[{\"n\": 2}, 8, {\"n\": 3}]"));
        assertThat(decoded.accepted()).containsExactly(1, 0, 2);
        assertThat(decoded.malformed()).singleElement().extracting("message").isEqualTo(1);
        assertThat(decoded.badRecords())
                .singleElement()
                .extracting("message", "record")
                .containsExactly(2, 2);
        assertThat(table.types()).isEqualTo("n: long");
        assertThat(table.rows()).containsExactly("{n=1}", "{n=2}", "{n=3}");
    }

    @ParameterizedTest
    @CsvSource({"ignore, 3, 0", "reject, 1, 2"})
    void evolutionCanBeTurnedOff(String mode, int accepted, int rejected) {
        DecodingTable fixed =
                DecodingTable.of(Map.of(FirnTableProperties.SCHEMA_EVOLUTION, mode), List.of(), "o struct<a: int>");
        DecodeResult decoded = fixed.lines("{'more': 1}", "{'o': {'a': 1, 'more': 2}}", "{'more': null}");
        assertThat(decoded.accepted()).containsExactly(accepted);
        assertThat(fixed.reasons()).hasSize(rejected).allMatch(reason -> reason.contains("more"));
        assertThat(fixed.types()).isEqualTo("o: struct<a: int>");
    }

    @Test
    void keysOfMapsDoNotEvolve() {
        DecodingTable keyed = DecodingTable.of("m map<struct<a: int>, int>");
        keyed.lines("{'m': [{'key': {'a': 1, 'b': 2}, 'value': 3}]}");
        assertThat(keyed.reasons()).singleElement().asString().contains("key of a map");
    }

    @Test
    void columnLimitBlamesTheObjectWithTheMostKeys() {
        table.lines(IntStream.range(0, 2000)
                .mapToObj("{'hits': {'k%d': 1}}"::formatted)
                .toArray(String[]::new));
        table.lines("{'session': 's'}");

        assertThat(table.reasons())
                .singleElement()
                .asString()
                .contains("hits has 2000 fields", "declare hits as a map", "adapt");
    }
}
