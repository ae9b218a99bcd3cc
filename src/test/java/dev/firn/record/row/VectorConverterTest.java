package dev.firn.record.row;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.table.InferredColumns;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.record.tape.BadRecordException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.testing.DecodingTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VectorConverterTest {
    private final Reservation memory = new MemoryBudget(1 << 24).reserve();

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            long | double | 10 | | 10.0 | | 0
            long | double | 9007199254740993 | | | {'/v':9007199254740993} | 1
            long | double | null | {'/w':1.50,'/V':10.5} | 10.5 | {'/w':1.50} | 0
            long | double | null | {'/v':10.5} | 10.5 | | 0
            long | double | null | { '/v' : 'x' } | | { '/v' : 'x' } | 0
            long | double | 1 | {'/V':2} | 1.0 | {'/V':2} | 0
            long | string | 7 | | 7 | | 0
            long | string | null | {'/v':{'a':1}} | {'a':1} | | 0
            long | timestamptz | 1600000000 | | 2020-09-13T12:26:40Z | | 0
            long | int | 3000000000 | not json | | {'/v':3000000000,'/_rescued':'not json'} | 1
            double | long | 2.5 | {'/w':1} | | {'/v':2.5,'/w':1} | 1
            double | decimal(9, 2) | 0.1 | | 0.10 | | 0
            double | float | 0.123456789012 | | | {'/v':0.123456789012} | 1
            float | string | 0.1 | | 0.1 | | 0
            decimal(6, 2) | decimal(30, 3) | -1.5 | | -1.500 | | 0
            decimal(30, 2) | string | -1.5 | | -1.50 | | 0
            boolean | string | true | | true | | 0
            string | long | '42' | | 42 | | 0
            string | date | '03/04/2024' | | 2024-04-03 | | 0
            string | struct<a: int> | {'a': 1, 'b': 2} | | {a=1} | {'/v/b':2} | 1
            date | timestamp | '2024-05-19' | | 2024-05-19T00:00 | | 0
            date | timestamptz | null | {'/v':'2024-05-19T10:00:00Z'} | 2024-05-19T10:00Z | | 0
            timestamptz | date | '2024-05-19T10:00:00Z' | | | {'/v':'2024-05-19T10:00:00Z'} | 1
            timestamptz_ns | string | '2024-05-19T10:00:00.123456789Z' | | 2024-05-19T10:00:00.123456789Z | | 0
            time | string | '10:30:00.5' | | 10:30:00.500000 | | 0
            uuid | string | '00000000-0000-4000-8000-00000000002a' | | 00000000-0000-4000-8000-00000000002a | | 0
            binary | string | '/wAQ' | | /wAQ | | 0
            struct<a: int, b: int> | map<string, long> | {'a': 1} | {'/v/k~1':2,'/v/z':'x'} | {a:1, k/:2, z:null} | {'/v/z':'x'} | 0
            struct<a: int, o: struct<b: int>> | string | {'a': 1, 'o': {}} | {'/v/o/b':'x'} | {'a':1,'o':{'b':'x'}} | | 0
            struct<a: int> | long | {'a': 1} | {'/v/b':2} | | {'/v':{'a':1},'/v/b':2} | 1
            struct<a: int, b: int> | struct<a: int not null> | {'b': 1} | | | {'/v':{'b':1}} | 1
            map<int, string> | map<string, long> | {'4': '5'} | | {4:5} | | 0
            map<struct<x: int>, int> | string | [{'key': {'x': 1}, 'value': 2}] | | [{'key':{'x':1},'value':2}] | | 0
            list<long> | list<double> | [1, null] | | [1.0, null] | | 0
            list<long> | list<double> | null | {'/v':[1,1.5]} | [1.0, 1.5] | | 0
            list<long> | list<string> | [1, null] | {'/v/1':'x'} | [1, x] | | 0
            """)
    void valueMovesOverOrIsRescued(
            String from, String to, String json, String rescued, String stored, String rescuedAfter, long count) {
        DecodingTable table = table("v " + from, "next " + to);
        ColumnBatch batch = table.lines("{}", "{'v': " + json + ", '_rescued': " + quoted(rescued) + "}", "{}")
                .batch();
        List<String> before = table.rows();

        assertThat(convert(batch, Map.of("v", "next"))).isEqualTo(count);
        String added = ((stored == null ? "" : ", next=" + stored)
                        + (rescued == null ? "" : ", _rescued=" + rescued)
                        + (rescuedAfter == null ? "" : ", after=" + rescuedAfter))
                .replace('\'', '"');
        String old = before.get(1).replaceFirst("(, )?_rescued=.*}$|}$", "");
        assertThat(table.rows()).containsExactly("{}", (old + added + "}").replace("{, ", "{"), "{}");
    }

    @Test
    void fieldsInStructsListsAndMapsAreReplacedTogether() {
        DecodingTable table =
                table("l list<struct<o: struct<n: string, n2: long>>>", "m map<int, struct<n: long, n2: string>>");
        ColumnBatch batch = table.lines(
                        "{'l': [{'o': {'n': '1'}}, null, {}, {'o': {'n': 'x'}}], 'm': {'4': {'n': 5}, '6': {}}, '_rescued': "
                                + quoted("{'/m/6/n':'y'}") + "}",
                        "{'l': [{'o': {}}], '_rescued': " + quoted("{'/l/0/o/n':2}") + "}")
                .batch();

        assertThat(convert(batch, Map.of("l.element.o.n", "l.element.o.n2", "m.value.n", "m.value.n2")))
                .isEqualTo(1);
        assertThat(table.rows())
                .containsExactly(
                        "{l=[{o={n=1, n2=1}}, null, {}, {o={n=x}}], m={4:{n=5, n2=5}, 6:{n2=y}}, _rescued={\"/m/6/n\":\"y\"}, after={\"/l/3/o/n\":\"x\"}}",
                        "{l=[{o={n2=2}}], _rescued={\"/l/0/o/n\":2}}");
    }

    @Test
    void replacementThatStaysInferredTakesNoCodeBack() {
        DecodingTable table = table("v long", "next double");
        ColumnBatch batch =
                table.lines("{'_rescued': " + quoted("{'/v':'02134'}") + "}").batch();
        Map<String, String> inferred = InferredColumns.NONE.with(List.of(2)).addTo(Map.of());

        new VectorConverter("shop.orders", inferred, batch.schema(), Map.of(1, 2), 3, 4).apply(batch, memory);

        assertThat(table.rows()).containsExactly("{_rescued={\"/v\":\"02134\"}, after={\"/v\":\"02134\"}}");
    }

    @Test
    void requiredReplacementCannotLoseAValue() {
        Schema schema = table("v string!", "next long!").target().schema();
        ColumnBatch batch = ColumnBatch.empty(schema, memory);
        ((BytesVector) batch.root().field(0)).add(batch.root().add(0), new byte[] {'x'}, 0, 1);

        assertThatThrownBy(() -> convert(batch, Map.of("v", "next")))
                .isInstanceOf(BadRecordException.class)
                .hasMessageStartingWith("Cannot convert \"x\" in required column v");
    }

    private long convert(ColumnBatch batch, Map<String, String> names) {
        Schema schema = batch.schema();
        Map<Integer, Integer> ids = new HashMap<>();
        names.forEach((old, next) ->
                ids.put(schema.findField(old).fieldId(), schema.findField(next).fieldId()));
        return new VectorConverter(
                        "shop.orders",
                        Map.of("firn.column.v.format", "dd/MM/yyyy"),
                        schema,
                        ids,
                        schema.findField("_rescued").fieldId(),
                        schema.findField("after").fieldId())
                .apply(batch, memory);
    }

    private static DecodingTable table(String first, String second) {
        return DecodingTable.of(
                Map.of("format-version", "3"), List.of(), first, second, "_rescued string", "after string");
    }

    private static String quoted(String text) {
        return text == null ? "null" : "'" + text.replace("'", "\\'") + "'";
    }
}
