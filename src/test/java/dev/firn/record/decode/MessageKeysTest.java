package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** How a tombstone's key names its row. */
class MessageKeysTest {
    private final ChangeMessages messages = new ChangeMessages(ChangeMode.DEFAULT);

    @Test
    void keyOfOneColumnComesInAnyForm() {
        DecodingTable table = DecodingTable.keyed(List.of("id"), Map.of(), "id long", "n int!");
        messages.add("{'id':1,'other':true}", null)
                .add("2", null)
                .add("'3'", null)
                .add("{'schema':{'type':'int64'},'payload':4}", null)
                .add("{'schema':null,'payload':{'id':5}}", null)
                .add(avro("\"long\"", 12), null)
                .add(avro(AvroFiles.recordOf(AvroFiles.field("id", "'int'")), 14), null)
                .add(new Payload(InputFormat.UNREADABLE, new byte[] {'8'}, "No Avro", null), null);

        assertThat(table.change(messages))
                .isEqualTo(IntStream.rangeClosed(1, 8)
                        .mapToObj(id -> "DELETE {id=" + id + "}")
                        .toList());
    }

    @Test
    void textAndBytesStayAsTheyAre() {
        messages.add("007", null).add("{a", null).add("", null);

        assertThat(DecodingTable.keyed(List.of("id"), Map.of(), "id string").change(messages))
                .containsExactly("DELETE {id=007}", "DELETE {id={a}", "DELETE {id=}");
        assertThat(DecodingTable.keyed(List.of("id"), Map.of(), "id binary").change(messages))
                .containsExactly("DELETE {id=MDA3}", "DELETE {id=e2E=}", "DELETE {id=}");
    }

    @Test
    void jsonAfterASchemaIdIsReadUnlessTheKeyIsBytes() {
        messages.add("\0\0\0\0\7{'id':'a'}", null)
                .add("\1" + "g".repeat(16) + "'b'", null)
                .add(
                        new Payload(
                                InputFormat.UNREADABLE, ("\1" + "g".repeat(16)).getBytes(UTF_8), "No such GUID", null),
                        null);
        DecodingTable table = DecodingTable.keyed(List.of("id"), Map.of(), "id string");

        assertThat(table.change(messages)).containsExactly("DELETE {id=a}", "DELETE {id=b}");
        assertThat(table.reasons()).singleElement().asString().contains("No such GUID");
        assertThat(DecodingTable.keyed(List.of("id"), Map.of(), "id binary").change(messages))
                .first()
                .asString()
                .startsWith("DELETE {id=AAAAAAd7");
    }

    @Test
    void keyOfSeveralColumnsTakesConnectsTypes() {
        DecodingTable table = DecodingTable.keyed(List.of("id", "day"), Map.of(), "id long", "day date");
        messages.add(
                        "{'schema':{'type':'struct','fields':[{'field':'day','type':'int32','name':'io.debezium.time.Date'}]},"
                                + "'payload':{'id':1,'day':20788}}",
                        null)
                .add("1", null)
                .add("{'id':1}", null)
                .add((String) null, null)
                .add(Payload.of(InputFormat.JSON, new byte[] {0, 0, 0, 1}), null)
                .add(new Payload(InputFormat.UNREADABLE, new byte[5], "No schema 0", null), null)
                .add(avro("\"long\"", 1, 1), null);

        assertThat(table.change(messages)).containsExactly("DELETE {id=1, day=2026-12-01}");
        assertThat(table.reasons())
                .satisfiesExactly(
                        reason -> assertThat(reason).contains("it is \"1\", so send an object"),
                        reason -> assertThat(reason).contains("key column day"),
                        reason -> assertThat(reason).contains("no message key"),
                        reason -> assertThat(reason).contains("neither JSON nor text"),
                        reason -> assertThat(reason).contains("No schema 0"),
                        reason -> assertThat(reason).contains("Invalid Avro record"));
    }

    @Test
    void unreadableValueLeavesTheKeyOfItsMessage() {
        messages.add(
                Payload.of(InputFormat.JSON, new byte[] {'7'}),
                new Payload(InputFormat.UNREADABLE, new byte[1], "No", null));

        assertThat(DecodingTable.keyed(List.of("id"), Map.of(), "id long").change(messages))
                .containsExactly("REJECTED {id=7}");
    }

    private static Payload avro(String schema, int... values) {
        byte[] bytes = new byte[values.length];
        IntStream.range(0, values.length).forEach(at -> bytes[at] = (byte) values[at]);
        return new Payload(InputFormat.AVRO_RECORD, bytes, schema, null);
    }
}
