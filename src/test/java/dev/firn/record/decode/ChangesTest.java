package dev.firn.record.decode;

import static dev.firn.record.format.ChangeMode.Operation.APPEND;
import static dev.firn.record.format.ChangeMode.Operation.DELETE;
import static dev.firn.record.format.ChangeMode.Operation.PATCH;
import static dev.firn.testing.ChangeMessages.of;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

/** What records become on an upsert table. */
class ChangesTest {
    private static final Map<String, String> ADAPT = Map.of("firn.schema.on-mismatch", "adapt");
    private static final Map<String, String> VERSIONED =
            Map.of("firn.schema.on-mismatch", "adapt", "firn.upsert.version-column", "v");

    @Test
    void badRecordLeavesItsKeyInItsPlace() {
        DecodingTable table = keyed(Map.of(), "id long", "n int");

        DecodeResult decoded = table.send(
                of(
                        APPEND,
                        "{'id':1,'n':1}",
                        "{'n':'x','id':2}",
                        "{'n':3}",
                        "{'n':'\t','id':4}",
                        "[",
                        "{'id':6,'more':true}"),
                Map.of());

        assertThat(ChangeMessages.rowsOf(decoded))
                .containsExactly(
                        "UPSERT {id=1, n=1}",
                        "REJECTED {id=2}",
                        "REJECTED {}",
                        "REJECTED {id=4}",
                        "REJECTED {}",
                        "UPSERT {id=6, more=true}");
        assertThat(decoded.accepted()).containsExactly(2);
        assertThat(decoded.changes().placeOf(5)).isEqualTo(new RecordPlace(0, 6));
        assertThat(decoded.changes().rowOf(0, 4)).isEqualTo(3);
        assertThat(table.reasons())
                .hasSize(4)
                .contains("Cannot store a record without a value for key column id: send one");
    }

    @Test
    void refusedRecordIsBadAndAddsNoColumn() {
        DecodingTable table = keyed(Map.of(), "id long");

        DecodeResult decoded = table.send(
                of(APPEND, "{'id':1}", "{'id':2,'a':1}", "{'id':3}"),
                Map.of(new RecordPlace(0, 2), "No", new RecordPlace(0, 3), "Nor"));

        assertThat(ChangeMessages.rowsOf(decoded))
                .containsExactly("UPSERT {id=1}", "REJECTED {id=2}", "REJECTED {id=3}");
        assertThat(table.reasons()).containsExactly("No", "Nor");
        assertThat(table.types()).isEqualTo("id: long");
    }

    @Test
    void malformedMessageLeavesNoChange() {
        ChangeMessages messages =
                new ChangeMessages(ChangeMode.of(DELETE)).add(null, "{'id':1}{").add(null, "{'id':2}");
        messages.arena().changes().setMode(1, ChangeMode.DEFAULT);

        DecodeResult decoded = keyed(Map.of(), "id long").send(messages, Map.of());

        assertThat(ChangeMessages.rowsOf(decoded)).containsExactly("UPSERT {id=2}");
        assertThat(decoded.changes().placeOf(0)).isEqualTo(new RecordPlace(1, 1));
    }

    @Test
    void patchNamesWhatItGives() {
        DecodingTable table = keyed(
                ADAPT, "id long", "must string!", "n int", "at struct<x: int, y: int>", "tags list<struct<a: int>>");

        assertThat(table.change(of(
                        PATCH,
                        "{'id':1,'n':null}",
                        "{'id':2,'at':{'y':5},'tags':[{'a':1}]}",
                        "{'id':3,'at':null,'new':'z'}",
                        "{'id':4,'must':null}",
                        "{'id':5,'n':'x'}",
                        "{'id':6,'at':[]}",
                        "{'n':7}")))
                .containsExactly(
                        "PATCH {id=1} of id, n",
                        "PATCH {id=2, at={y=5}, tags=[{a=1}]} of at, at.y, id, tags",
                        "PATCH {id=3, new=z} of at, id, new",
                        "REJECTED {id=4}",
                        "PATCH {id=5, _rescued={\"/n\":\"x\"}} of _rescued, id, n",
                        "PATCH {id=6} of id");
        assertThat(table.reasons()).hasSize(2);
    }

    @Test
    void defaultsFillNeitherAPatchNorAKey() {
        Schema schema = new Schema(
                List.of(
                        withDefault(Types.NestedField.required("id").withId(1)),
                        withDefault(Types.NestedField.optional("n").withId(2)),
                        Types.NestedField.optional(
                                3,
                                "at",
                                Types.StructType.of(withDefault(
                                        Types.NestedField.required("x").withId(4))))),
                Set.of(1));
        DecodingTable table = new DecodingTable(
                schema, PartitionSpec.unpartitioned(), Map.of("format-version", "3", "firn.write.mode", "upsert"));

        assertThat(table.change(of(APPEND, "{'id':1}", "{'n':2}"))).containsExactly("UPSERT {id=1, n=7}");
        assertThat(table.change(of(PATCH, "{'id':1}", "{'id':2,'at':{}}")))
                .containsExactly("PATCH {id=1} of id", "REJECTED {id=2}");
    }

    @Test
    void deleteTakesOnlyItsKeyAndVersion() {
        DecodingTable table = DecodingTable.keyed(
                List.of("at.x", "id"), VERSIONED, "id string", "v long", "must int!", "at struct<x: int, y: int>");

        assertThat(table.change(of(
                        DELETE,
                        "{'id':'a','at':{'y':'?','x':1},'must':'x','new':1,'note':'\t'}",
                        "{'id':'b','at':{'x':2},'v':9}",
                        "{'note':'\t','id':'c\t','at':{'x':3}}",
                        "{'id':'d','at':{'x':4},'v':'x'}",
                        "{'id':'e'}")))
                .containsExactly(
                        "DELETE {id=a, at={x=1}}", "DELETE {id=b, v=9, at={x=2}}", "REJECTED {id=d, at={x=4}}");
        assertThat(table.reasons()).hasSize(3);
        assertThat(table.types()).doesNotContain("new", "note", "_rescued");
    }

    @Test
    void keyAndVersionAreNeverLeftOutOrRescued() {
        DecodingTable table = keyed(VERSIONED, "id int", "v int");

        assertThat(table.change(of(
                        APPEND,
                        "{'id':1,'v':1}",
                        "{'id':2}",
                        "{'id':3,'v':'x'}",
                        "{'id':'x','v':1}",
                        "{'id':5,'ID':6,'v':1}")))
                .containsExactly("UPSERT {id=1, v=1}", "REJECTED {id=2}", "REJECTED {id=3}");
        assertThat(table.change(of(PATCH, "{'id':1}", "{'id':2,'v':null}")))
                .containsExactly("PATCH {id=1} of id", "REJECTED {id=2}");
        assertThat(table.reasons())
                .satisfiesExactly(
                        reason -> assertThat(reason).contains("without a value for version column v"),
                        reason -> assertThat(reason).contains("key or version column is never rescued"),
                        reason -> assertThat(reason).contains("key or version column is never rescued"),
                        reason -> assertThat(reason).contains("two fields in column id"),
                        reason -> assertThat(reason).contains("without a value for version column v"));
    }

    @Test
    void tableWithoutAKeyTakesNoDelete() {
        DecodingTable table = DecodingTable.of("id long");

        assertThat(table.send(of(DELETE, "{'id':1}"), Map.of()).batch().rows()).isZero();
        assertThat(table.reasons())
                .singleElement()
                .asString()
                .startsWith("Cannot apply a delete to shop.orders, which has no key");
    }

    private static Types.NestedField withDefault(Types.NestedField.Builder field) {
        return field.ofType(Types.IntegerType.get())
                .withWriteDefault(Literal.of(7))
                .build();
    }

    private static DecodingTable keyed(Map<String, String> properties, String... columns) {
        return DecodingTable.keyed(List.of("id"), properties, columns);
    }
}
