package dev.firn.record.decode;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The change events of Debezium's MongoDB connector. */
class MongoDocumentsTest {
    private static final String OID = "65a1f0c2e4b0a1b2c3d4e5f6";

    private final ChangeMessages events = new ChangeMessages(ChangeMode.parse(null, "debezium"));
    private final DecodingTable table = DecodingTable.keyed(List.of("_id"), Map.of(), "_id string");

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            {'$oid':'65a1'}                                | string      | 65a1
            {'$numberLong':'9007199254740993'}             | long        | 9007199254740993
            {'$numberInt':'7'}                             | long        | 7
            {'$numberDouble':'-Infinity'}                  | double      | -Infinity
            {'$numberDecimal':'1.10'}                      | string      | 1.10
            {'$date':-1000}                                | timestamptz | 1969-12-31T23:59:59+00:00
            {'$date':{'$numberLong':'1500'}}               | timestamptz | 1970-01-01T00:00:01.5+00:00
            {'$date':'2024-01-02T03:04:05Z'}               | timestamptz | 2024-01-02T03:04:05+00:00
            {'$binary':'AQI=','$type':'00'}                | binary      | AQI=
            {'$binary':{'base64':'AQI=','subType':'00'}}   | binary      | AQI=
            {'$binary':'Ej5FZ+ibEtOkVkJmFBdAAA==','$type':'04'} | string | 123e4567-e89b-12d3-a456-426614174000
            [{'n':{'$numberLong':'1'}}]                    | list<struct<n: long>> | [{n=1}]
            {'$numberLong':'many'}                         | struct<$numberLong: string> | {$numberLong=many}
            """)
    void extendedJsonBecomesValues(String value, String column, String stored) {
        assertThat(table.change(events.add(null, event("c", "{'_id':'k','v':" + value + "}"))))
                .containsExactly("UPSERT {_id=k, v=" + stored + "}");
        assertThat(table.types()).isEqualTo("_id: string, v: " + column);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            {'$oid': '65a1'}         | string | 65a1
            'k 1'                    | string | k 1
            1004                     | long   | 1004
            {'$numberLong': '1004'}  | long   | 1004
            {'shop': 'a', 'n': 1}    | string | {'shop':'a','n':1}
            """)
    void keyIsTheIdWhateverOtherIdTheDocumentHas(String id, String type, String stored) {
        String key = "{'id':" + text(id) + "}";
        events.add(key, event("c", "{'_id':" + id + ",'id':'u7'}"))
                .add(key, "{'op':'d','before':null,'after':null,'source':{'connector':'mongodb'}}")
                .add(key, null);
        String row = "{_id=" + stored.replace('\'', '"');

        assertThat(keyColumns()).containsExactly("_id " + type);
        assertThat(DecodingTable.keyed(List.of("_id"), Map.of(), "_id " + type).change(events))
                .containsExactly("UPSERT " + row + ", id=u7}", "DELETE " + row + "}", "DELETE " + row + "}");
    }

    @Test
    void updateWithoutItsDocumentIsAPatchOrElseBad() {
        String key = "{'id':" + text("{'$oid':'" + OID + "'}") + "}";
        DecodingTable known =
                DecodingTable.keyed(List.of("_id"), Map.of(), "_id string", "n long", "old string", "kept string");
        events.add(key, update("{'n':{'$numberLong':'2'}}", "['old']", "null"))
                .add(key, update("{'address.city':'Oslo'}", "null", "null"))
                .add(key, update("{'address':{'city':'Oslo'}}", "null", "null"))
                .add(key, update("{}", "null", "[{'field':'tags','size':1}]"));

        assertThat(known.change(events)).first().isEqualTo("PATCH {_id=" + OID + ", n=2} of _id, n, old");
        assertThat(known.reasons()).hasSize(3).allMatch(reason -> reason.contains("change_streams_update_full"));
    }

    @Test
    void unwrappedDocumentsAreKeyedByTheirIdAndAPartialOneIsAPatch() {
        events.add("{'id':'a'}", "{'_id':'a','id':'u7','n':1}")
                .add("{'id':'b'}", "{'_id':'b','id':'u7','n':2}")
                .add("{'id':'a'}", "{'n':3,'_id':'a','__deleted':false}")
                .add("{'id':'b'}", "{'__deleted':true}")
                .add("{'id':'b'}", null);

        assertThat(keyColumns()).containsExactly("_id string");
        assertThat(table.change(events))
                .containsExactly(
                        "UPSERT {_id=a, id=u7, n=1}",
                        "UPSERT {_id=b, id=u7, n=2}",
                        "PATCH {_id=a, n=3} of _id, n",
                        "DELETE {_id=b}",
                        "DELETE {_id=b}");
    }

    @Test
    void relationalRowMayHaveAColumnThatIsNamedAsADocumentsId() {
        events.add("{'id':1}", "{'id':1,'_id':'a'}");

        assertThat(keyColumns()).containsExactly("id long");
    }

    @Test
    void textThatIsNoDocumentIsABadRecord() {
        events.add(null, event("c", "[1]")).add(null, event("c", "{'_id':"));

        table.change(events);

        assertThat(table.reasons()).hasSize(2).allMatch(reason -> reason.contains("as a MongoDB document"));
    }

    private List<String> keyColumns() {
        return new BatchDecoder(DecodingTable.LIMITS)
                        .keyColumns(DecodingTable.of().target(), events.batch(), new BitSet(), MemoryBudget.unlimited())
                        .orElseThrow()
                        .stream()
                        .map(column -> column.name() + " " + column.type())
                        .toList();
    }

    private static String event(String op, String document) {
        return "{'op':'%s','after':%s,'source':{'connector':'mongodb'}}".formatted(op, text(document));
    }

    private static String update(String updated, String removed, String truncated) {
        return ("{'op':'u','after':null,'source':{'connector':'mongodb'},"
                        + "'updateDescription':{'updatedFields':%s,'removedFields':%s,'truncatedArrays':%s}}")
                .formatted(text(updated), removed, truncated);
    }

    private static String text(String json) {
        return "'" + json.replace("'", "\\'") + "'";
    }
}
