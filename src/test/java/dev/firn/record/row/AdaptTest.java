package dev.firn.record.row;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.format.InputFormat;
import dev.firn.testing.DecodingTable;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of misfits in a table that adapts. */
class AdaptTest {
    private static final Map<String, String> ADAPT = Map.of(FirnTableProperties.ON_MISMATCH, "adapt");

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            int | 3000000000 | long | 3000000000
            float | 16777217 | double | 1.6777217E7
            float | 3.141592653589793 | double | 3.141592653589793
            float | 0.1 | float | 0.1
            decimal(4, 2) | '12345.5' | decimal(7, 2) | 12345.50
            decimal(4, 2) | 1e30 | decimal(33, 2) | 1000000000000000000000000000000.00
            list<int> | [1, 3000000000] | list<long> | [1, 3000000000]
            map<string, struct<n: int>> | {'k': {'n': 3000000000}} | map<string, struct<n: long>> | {k:{n=3000000000}}
            """)
    void columnIsPromotedWhereIcebergCan(String type, String json, String promoted, String stored) {
        DecodingTable table = adapting("v " + type);
        table.lines("{'v': " + json + "}");

        assertThat(table.types()).isEqualTo("v: " + promoted);
        assertThat(table.rows()).containsExactly("{v=" + stored + "}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '^', textBlock = """
            long | 'anon-7' | | {'/v':'anon-7'}
            long | {'a': [1.50]} | | {'/v':{'a':[1.50]}}
            long | 1e30 | | {'/v':1e30}
            decimal(4, 2) | 0.125 | | {'/v':0.125}
            date | '2024-05-19T10:00:00Z' | | {'/v':'2024-05-19T10:00:00Z'}
            struct<a: int> | 'c_1' | | {'/v':'c_1'}
            struct<a: int, `a/~`: int> | {'a': 1, 'a/~': 'x'} | {a=1} | {'/v/a~1~0':'x'}
            struct<a: int> | {'a': 1, 'A': 2, '': 3} | {a=1} | {'/v/A':2,'/v/':3}
            list<int> | [1, 'x'] | | {'/v':[1,'x']}
            list<struct<a: int not null>> | [{'a': 1}, {}] | | {'/v':[{'a':1},{}]}
            list<struct<a: int>> | [{'a': 1, '': 2}] | | {'/v':[{'a':1,'':2}]}
            map<string, struct<n: int>> | {'a': {'n': 1}, 'b': {'n': 'x'}, 'c': 2} | {a:{n=1}, b:{}, c:null} | {'/v/b/n':'x','/v/c':2}
            map<int, int> | {'1': 'x', 'b': 2} | | {'/v':{'1':'x','b':2}}
            """)
    void anyOtherMisfitIsRescued(String type, String json, String stored, String rescued) {
        DecodingTable table = adapting("id long", "v " + type);
        String row = "{id=1, " + (stored == null ? "" : "v=" + stored + ", ") + "_rescued=" + rescued.replace('\'', '"')
                + "}";
        String record = "{'id': 1, 'v': " + json + "}";

        assertThat(table.lines(record, "{'id': 2}").evolved().addedColumns()).containsExactly("_rescued");
        assertThat(table.lines("{'id': 2}", record).rescued()).isEqualTo(1);
        assertThat(table.rows()).containsExactly(row, "{id=2}", "{id=2}", row);
        assertThat(table.warnings()).isNotEmpty().allMatch(warning -> warning.contains("_rescued"));
    }

    @Test
    void fractionInAnIntegerColumnAsksForADoubleUnlessItsRecordIsBad() {
        DecodingTable table = adapting("id long!", "a long", "b int", "c long", "d long", "_rescued string");
        DecodeResult decoded = table.lines(
                "{'id': 1, 'a': 10.5, 'b': '0.5', 'c': 0.12345678901234567891}", "{'d': 0.5}", "{'id': 2, 'd': 0.5} x");

        assertThat(decoded.wantedTypes().keySet()).containsExactlyInAnyOrder(2, 3);
        assertThat(table.rows())
                .containsExactly("{id=1, _rescued={\"/a\":10.5,\"/b\":\"0.5\",\"/c\":0.12345678901234567891}}");
    }

    @Test
    void misfitThatNoRowCanLoseMakesABadRecordAndChangesNothing() {
        DecodingTable table = DecodingTable.of(ADAPT, List.of("o.day"), "id int!", "o struct<day: date>", "n int");
        table.lines(
                "{'id': 3000000000}",
                "{'id': 1, 'o': {'day': 'x'}}",
                "{'id': 1, 'o': 7}",
                "{'n': 3000000000}",
                "{'n': 'x'}",
                "{'id': 1, 'n'");

        assertThat(table.reasons()).hasSize(6);
        assertThat(table.types()).isEqualTo("id: int, o: struct<day: date>, n: int");
    }

    @Test
    void malformedMessageAddsNoColumnForItsRescuedValues() {
        assertThat(adapting("n long").malformed(DecodingTable.message(InputFormat.JSON, "[{\"n\": \"x\"}, {")))
                .startsWith("Invalid JSON");
    }

    @Test
    void newColumnTakesItsFirstShapeAndTheOthersAreRescued() {
        DecodingTable table = adapting();
        table.lines("{'v': 1, 'e': {'': 1}, '_rescued': 'mine'}", "{'v': [1], 'big': 1e999}");
        table.lines("{'_rescued': 'again'}");

        assertThat(table.rows())
                .containsExactly(
                        "{v=1, _rescued={\"/e\":{\"\":1},\"/_rescued\":\"mine\"}}",
                        "{_rescued={\"/v\":[1],\"/big\":1e999}}",
                        "{_rescued={\"/_rescued\":\"again\"}}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"int", "long", "float", "double"})
    void numberThatNoDoubleHoldsIsRescued(String type) {
        List<String> numbers = List.of("1e999", "-1.5e309", "1e-999", "9".repeat(400), "9".repeat(400) + ".5");
        DecodingTable table = adapting("n " + type);
        table.lines(numbers.stream().map("{'n': %s}"::formatted).toArray(String[]::new));

        assertThat(table.rows())
                .isEqualTo(numbers.stream()
                        .map("{_rescued={\"/n\":%s}}"::formatted)
                        .toList());
        assertThat(table.types()).startsWith("n: " + type);
    }

    @Test
    void tableWithAnotherUseForTheNameRescuesNothing() {
        DecodingTable table = adapting("n long", "_rescued long");
        table.lines("{'n': 'x'}", "{'_rescued': 1}");

        assertThat(table.rows()).containsExactly("{_rescued=1}");
        assertThat(table.reasons()).singleElement().asString().contains("rename the column _rescued");
    }

    @ParameterizedTest
    @CsvSource({"1, 256", "20, 75"})
    void varyingKeysLeaveRoomForOtherColumns(int fieldsEach, int keys) {
        DecodingTable table = adapting();
        String value = IntStream.range(0, fieldsEach)
                .mapToObj("'f%d': 1"::formatted)
                .collect(Collectors.joining(", ", "{", "}"));
        DecodeResult decoded = table.lines(IntStream.range(0, 3000)
                .mapToObj(i -> "{'hits': {'k" + i + "': " + value + "}}")
                .toArray(String[]::new));

        assertThat(decoded.batch().schema().findType("hits").asStructType().fields())
                .hasSize(keys);
        assertThat(decoded.rescued()).isEqualTo(3000 - keys);
        assertThat(table.lines("{'session': {'id': 's'}}").evolved().addedColumns())
                .containsExactly("session");
    }

    @Test
    void fieldsPastTheColumnLimitAreRescued() {
        DecodeResult decoded = adapting()
                .lines(IntStream.range(0, 2100)
                        .mapToObj("{'k%d': 1}"::formatted)
                        .toArray(String[]::new));

        assertThat(decoded.accepted()).containsExactly(2100);
        assertThat(decoded.rescued()).isEqualTo(100);
    }

    @Test
    void evolutionStillDecidesOnFieldsWithoutAColumn() {
        DecodingTable table = DecodingTable.of(
                Map.of(FirnTableProperties.ON_MISMATCH, "adapt", FirnTableProperties.SCHEMA_EVOLUTION, "reject"),
                List.of(),
                "n long");
        table.lines("{'n': 'x'}", "{'more': 1}");

        assertThat(table.rows()).containsExactly("{_rescued={\"/n\":\"x\"}}");
        assertThat(table.reasons()).singleElement().asString().contains("has no column");
    }

    @Test
    void ignoredFieldsAreStoredNowhere() {
        DecodingTable table = DecodingTable.of(
                Map.of(
                        FirnTableProperties.ON_MISMATCH,
                        "adapt",
                        FirnTableProperties.IGNORE_FIELDS,
                        "pin, *.token, Tmp_*"),
                List.of(),
                "pin long",
                "doc string",
                "n long");
        table.lines(
                "{'PIN': 1, 'tmp_a': {'b': 1}, 'doc': {'token': [1], 'a': 2}, 'n': [{'token': 3}], 'l': [{'token': 4, 'pin': 5}], 'token': 6}");

        assertThat(table.rows()).containsExactly("{doc={\"a\":2}, l=[{pin=5}], token=6, _rescued={\"/n\":[{}]}}");
    }

    private static DecodingTable adapting(String... columns) {
        return DecodingTable.of(ADAPT, List.of(), columns);
    }
}
