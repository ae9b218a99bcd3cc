package dev.firn.record.decode;

import static dev.firn.testing.DecodingTable.message;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.BadRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.DecodingTable;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class JsonTest {
    private final DecodingTable table = DecodingTable.of();

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[{'a':5},{'a':6}]",
                "{'a':5}{'a':6}",
                "\ufeff [\r\n\t{ 'a' : 5 } ] [] [{'a':6}]\n",
                "{\n'a':5\n}\n{'a':6}"
            })
    void everyFramingGivesTheSameRows(String body) {
        table.send(InputFormat.JSON, body.replace('\'', '"'));
        assertThat(table.rows()).containsExactly("{a=5}", "{a=6}");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"\ufeff{'a':5}\r\n \r\n\r\n{'a':6}\r\n", "\n {'a':5} \n\ufeff{'a':6}", "{'a':5}\r{'a':6}\r"})
    void linesMayEndAsAnySystemEndsThem(String body) {
        assertThat(table.lines(body).badRecords()).isEmpty();
        assertThat(table.rows()).containsExactly("{a=5}", "{a=6}");
    }

    @ParameterizedTest
    @EnumSource(names = {"JSON", "NDJSON", "CSV", "TSV", "AVRO"})
    void emptyBodyHoldsNoRecord(InputFormat format) {
        assertThat(table.send(format, ""))
                .extracting(DecodeResult::accepted, DecodeResult::badRecords, DecodeResult::malformed)
                .containsExactly(new int[] {0}, List.of(), List.of());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[{'a':5},{'a'",
                "[{'a':5}",
                "[{'a':5},]",
                "{'a':5},{'a':6}",
                "{'a':5}]",
                "{'a':'5\n'}",
                "a=5&b=6"
            })
    void bodyThatCannotBeSplitIsMalformed(String body) {
        assertThat(table.malformed(message(InputFormat.JSON, body.replace('\'', '"'))))
                .startsWith("Invalid JSON in line 1 at byte");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "{'a':",
                "{'a':'open",
                "{'a':'open\\",
                "[{'a':1},{'a':2}]",
                "7",
                "null",
                "{'a':1}{'a':2}",
                "{'a':Nan}",
                "{'a':01}",
                "{a:1}",
                "{'a':1,}"
            })
    void brokenLineIsOneBadRecordAlsoWhenReplayed(String line) {
        BadRecord bad =
                table.lines("{'a':5}\r", line + "\r", "{'a':6}").badRecords().get(0);
        assertThat(table.rows()).containsExactly("{a=5}", "{a=6}");
        assertThat(bad.record()).isEqualTo(2);
        assertThat(bad.raw().bytes()).asString(UTF_8).isEqualTo(line.replace('\'', '"'));
        assertThat(table.decode(bad.raw()).badRecords()).hasSize(1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\377",
                "\300\257",
                "\355\240\200",
                "\364\220\200\200",
                "\342\202",
                "\\udc00",
                "\\ud83dx",
                "\\ud83d\\u0041",
                "\\x",
                "\\u12",
                "\t"
            })
    void textThatIsNoUnicodeIsABadRecordEvenInAnArray(String text) {
        DecodeResult decoded = table.send(
                Payload.of(InputFormat.JSON, ("[{\"s\":[\"" + text + "\"]},{\"a\":6}]").getBytes(ISO_8859_1)));
        assertThat(decoded.badRecords()).extracting(BadRecord::field).containsExactly("s");
        assertThat(table.rows()).containsExactly("{a=6}");
    }

    @Test
    void escapesAndOtherScriptsSurvive() {
        table.lines("{'città': '\\u20ac \\ud834\\udd1e \\t\\\\\\/ Ελλάδα 🧊'}");
        assertThat(table.rows()).containsExactly("{città=€ 𝄞 \t\\/ Ελλάδα 🧊}");
    }

    @Test
    void arrayWithinTheArrayIsOneBadRecordAlsoWhenReplayed() {
        BadRecord bad = table.send(InputFormat.JSON, "[[{\"a\":1},\n{\"a\":2}]]")
                .badRecords()
                .get(0);
        DecodeResult replayed = table.decode(bad.raw());
        assertThat(replayed.accepted()).containsExactly(0);
        assertThat(replayed.badRecords()).extracting(BadRecord::reason).containsExactly(bad.reason());
    }

    @Test
    void nestingEndsAtTheLimit() {
        DecodeResult decoded = table.send(InputFormat.JSON, nested(65) + nested(200_000) + nested(64));
        assertThat(table.reasons()).hasSize(2).allMatch(reason -> reason.contains("firn.limits.depth"));
        assertThat(decoded.accepted()).containsExactly(1);
        assertThat(table.rows()).containsExactly("{a=".repeat(64) + "]}" + "}".repeat(64));
    }

    private static String nested(int depth) {
        return "{\"a\":".repeat(depth) + "\"]}\"" + "}".repeat(depth);
    }

    @Test
    void extraFieldsJoinEachRecordAndItsDeadLetter() {
        byte[] extra = "{\"_source\":{\"offset\":9}}".getBytes(UTF_8);
        DecodeResult decoded = table.send(
                new Payload(InputFormat.JSON, "{\"a\":5}{\"a\":[]}".getBytes(UTF_8), null, extra),
                new Payload(InputFormat.CSV, "a\n6".getBytes(UTF_8), null, extra));
        assertThat(table.rows()).containsExactly("{a=5, _source={offset=9}}", "{a=6, _source={offset=9}}");
        assertThat(decoded.badRecords().get(0).raw().extraFields()).isSameAs(extra);
    }

    @Test
    void unreadableMessageIsOneBadRecord() {
        Payload message = new Payload(InputFormat.UNREADABLE, new byte[0], "Cannot find schema 7", null);
        assertThat(table.send(message).badRecords())
                .usingRecursiveFieldByFieldElementComparator()
                .containsExactly(new BadRecord(0, 1, null, "Cannot find schema 7", message));
    }

    @Test
    void logShippersNeedNoDeclaration() {
        DecodingTable vector = DecodingTable.of();
        vector.send(InputFormat.JSON, """
                [{"message":"up","kubernetes":{"pod_labels":{"app.kubernetes.io/name":"api"}},"timestamp":"2025-02-03T04:05:06.123456789Z"},
                 {"message":"down","timestamp":"2025-02-03T04:05:07Z"}]""");
        assertThat(vector.types())
                .isEqualTo(
                        "message: string, kubernetes: struct<pod_labels: struct<app.kubernetes.io/name: string>>, timestamp: timestamptz");

        DecodingTable fluentBit = DecodingTable.of();
        fluentBit.send(
                InputFormat.JSON,
                "{\"date\":1738555506.0,\"log\":\"up\"}{\"date\":1738555506.123456,\"log\":\"down\"}");
        assertThat(fluentBit.rows())
                .containsExactly("{date=1.738555506E9, log=up}", "{date=1.738555506123456E9, log=down}");

        DecodingTable logstash = DecodingTable.of();
        logstash.send(InputFormat.JSON, "{\"@timestamp\":\"2025-02-03T04:05:06.123Z\",\"@version\":\"1\",\"tags\":[]}");
        assertThat(logstash.rows()).containsExactly("{@timestamp=2025-02-03T04:05:06.123Z, @version=1}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"{\n 'a': 5\n}\n{\n 'a': 6\n}\n", "\ufeff\r\n[ \r\n{'a':5},\r\n{'a':6}\r\n]"})
    void indentedJsonIsReadAsSuchWhateverItIsSentAs(String body) {
        assertThat(table.lines(body).badRecords()).isEmpty();
        assertThat(table.rows()).containsExactly("{a=5}", "{a=6}");
    }

    @Test
    void brokenLineThatLooksIndentedIsOneBadRecordWhenReplayed() {
        BadRecord bad = table.lines("{'a':5}", "{\r}1").badRecords().get(0);

        assertThat(table.decode(bad.raw()))
                .extracting(
                        result -> result.batch().rows(),
                        result -> result.badRecords().size())
                .containsExactly(0, 1);
    }

    @Test
    void emptyTextIsNullOutsideTextColumnsAndNoBarToAType() {
        table.lines("{'n': '', 'o': '', 's': ''}", "{'n': 1, 'o': {'a': true}}", "{'n': '', 'o': ''}");

        assertThat(table.types()).isEqualTo("n: long, o: struct<a: boolean>, s: string");
        assertThat(table.rows()).containsExactly("{s=}", "{n=1, o={a=true}}", "{}");
    }

    @Test
    void keyRepeatedWithTheSameValueIsOneValue() {
        table.lines("{'n': 2, 'o': {'a': [1]}, 'n': 2, 'O': {'a': [1]}}");
        table.lines("{'n': 3, 'n': 3}", "{'o': {'a': [1]}, 'o': {'a': [2]}}");

        assertThat(table.rows()).containsExactly("{n=2, o={a=[1]}}", "{n=3}");
        assertThat(table.reasons()).singleElement().asString().contains("two fields in column o");
    }
}
