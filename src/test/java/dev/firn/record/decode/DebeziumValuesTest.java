package dev.firn.record.decode;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.debezium.SourceColumn;
import dev.firn.record.debezium.SourceColumn.OldRows;
import dev.firn.record.format.ChangeMode;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The types and values in Debezium's change events. */
class DebeziumValuesTest {
    private final ChangeMessages events = new ChangeMessages(ChangeMode.parse(null, "debezium"));

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            'type':'int32','name':'KAFKA.Date'             | -1                  | date           | 1969-12-31
            'type':'int32','name':'KAFKA.Time'             | 1500                | string         | 00:00:01.500000
            'type':'int64','name':'KAFKA.Timestamp'        | 5                   | timestamp      | 1970-01-01T00:00:00.005
            'type':'int32','name':'TIME.Time'              | 60000               | string         | 00:01:00
            'type':'int64','name':'TIME.NanoTime'          | 1000                | string         | 00:00:00.000001
            'type':'int64','name':'TIME.NanoTimestamp'     | 2000                | timestamp      | 1970-01-01T00:00:00.000002
            'type':'string','name':'TIME.ZonedTime'        | '10:30:00Z'         | string         | 10:30:00Z
            'type':'string','name':'TIME.IsoDate'          | '2026-12-01Z'       | date           | 2026-12-01
            'type':'string','name':'TIME.IsoTime'          | '10:30:00Z'         | string         | 10:30:00
            'type':'int64','name':'TIME.MicroTime'         | 108000000000        | string         | 30:00:00
            'type':'int64','name':'TIME.MicroTime'         | -90250000           | string         | -00:01:30.250000
            'name':'TIME.StructuredDate' | {'year':2024,'month':2,'day':29,'specialValue':null} | date | 2024-02-29
            'name':'TIME.StructuredTime' | {'hour':24,'minute':0,'second':0,'nanos':0} | string | 24:00:00
            'name':'TIME.StructuredZonedTime' | {'hour':9,'minute':5,'second':0,'nanos':0,'offsetSeconds':3600} | string | 09:05:00+01:00
            'name':'TIME.StructuredTimestamp' | {'year':2024,'month':1,'day':2,'hour':3,'minute':4,'second':5,'nanos':6000} | timestamp | 2024-01-02T03:04:05.000006
            'name':'TIME.StructuredZonedTimestamp' | {'year':2024,'month':1,'day':2,'hour':3,'minute':0,'second':0,'nanos':0,'offsetSeconds':7200} | timestamptz | 2024-01-02T01:00:00+00:00
            'name':'KAFKA.Decimal','parameters':{'scale':'-2','connect.decimal.precision':'6'} | 'BNI=' | decimal(8, 0) | 123400
            'name':'KAFKA.Decimal','parameters':{'scale':'5','connect.decimal.precision':'3'} | 'ew==' | decimal(5, 5) | 0.00123
            'name':'org.apache.flink.cdc.connectors.shaded.KAFKA.Decimal','parameters':{'scale':'2'} | 'Jw8=' | decimal(38, 2) | 99.99
            'type':'struct','fields':[{'field':'scale','type':'int32'},{'field':'value','type':'string'}] | {'scale':5,'value':'good'} | struct<scale: int, value: string> | {scale=5, value=good}
            'type':'string','name':'TIME.IsoTimestamp'     | '2026-12-01T10:00:00Z' | timestamp   | 2026-12-01T10:00:00
            'type':'int64','name':'TIME.MicroDuration'     | 7                   | long           | 7
            'type':'int16'                                 | 7                   | int            | 7
            'type':'float'                                 | 0.1                 | float          | 0.1
            'type':'double'                                | 'NaN'               | double         | NaN
            'type':'string'                                | '2026-01-01'        | string         | 2026-01-01
            'type':'bytes'                                 | 'AQI='              | binary         | AQI=
            'name':'KAFKA.Decimal','parameters':{'scale':'2'} | '/w=='           | decimal(38, 2) | -0.01
            'name':'KAFKA.Decimal','parameters':{'scale':'2'} | 1.25             | decimal(38, 2) | 1.25
            'name':'KAFKA.Decimal','parameters':{'scale':'0'} | '1234'           | decimal(38, 0) | -2658824
            'name':'KAFKA.Decimal','parameters':{'scale':'1','connect.decimal.precision':'50'} | 'Dw==' | string | 1.5
            'type':'array','items':{'type':'int32','name':'TIME.Date'} | [1,null] | list<date>    | [1970-01-02, null]
            'type':'map','keys':{'type':'int16'},'values':{'type':'double'} | [[3,0.5]] | map<string, double> | [3:0.5]
            'type':'struct','fields':[{'field':'x','type':'int32','name':'TIME.Date'}] | {'x':0} | struct<x: date> | {x=1970-01-01}
            """)
    void typesGoByTheirNames(String schema, String value, String column, String stored) {
        DecodingTable table = keyed("id int");

        assertThat(table.change(events.add(null, typed(schema, value))))
                .containsExactly("UPSERT {id=1, v=" + stored + "}");
        assertThat(table.types()).isEqualTo("id: int, v: " + column);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            time      | TIME.MicroTime      | 90000000000          | 25:00:00
            timestamp | TIME.Timestamp      | 9223372036825200000  | infinity
            timestamp | TIME.MicroTimestamp | -9223372036832400000 | -infinity
            timestamp | TIME.MicroTimestamp | -9223372036854775808 | -infinity
            timestamp | TIME.NanoTimestamp  | 9223372036854775807  | infinity
            date      | TIME.StructuredDate | {'specialValue':'NEGATIVE_INFINITY'} | -infinity
            """)
    void valuesBeyondTheirColumnsAreRescuedAsWhatTheyAre(String column, String name, String value, String rescued) {
        DecodingTable table =
                DecodingTable.keyed(List.of("id"), Map.of("firn.schema.on-mismatch", "adapt"), "id int", "v " + column);

        assertThat(table.change(events.add(null, typed("'name':'" + name + "'", value))))
                .containsExactly("UPSERT {id=1, _rescued={\"/v\":\"" + rescued + "\"}}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            int     | 'type':'boolean'        | false        | 0
            boolean | 'type':'int16'          | 1            | true
            long    | 'name':'TIME.MicroTime' | 108000000000 | 108000000000
            time    | 'name':'TIME.MicroTime' | 60000000     | 00:01
            """)
    void columnTakesAValueThatTheSourceWritesInAnotherWay(String column, String schema, String value, String stored) {
        assertThat(keyed("id int", "v " + column).change(events.add(null, typed(schema, value))))
                .containsExactly("UPSERT {id=1, v=" + stored + "}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            decimal(12,2) | '1200'                     | text         | 1200.00
            decimal(12,2) | '1200'                     | base64       | -26590.20
            decimal(4,0)  | '1234'                     | text         | 1234
            time          | 37800000                   | milliseconds | 10:30
            time          | 37800000                   | microseconds | 00:00:37.800
            string        | {'scale':5,'value':'good'} | text         | {'scale':5,'value':'good'}
            string        | {'scale':1,'value':'Dw=='} | base64       | 1.5
            """)
    void valueThatCouldBeReadInTwoWaysIsBadUntilItsFormatIsSet(
            String column, String value, String format, String stored) {
        events.add(null, "{'op':'c','after':{'id':1,'v':" + value + "}}");
        DecodingTable unsaid = keyed("id int", "v " + column);
        DecodingTable said =
                DecodingTable.keyed(List.of("id"), Map.of("firn.column.v.format", format), "id int", "v " + column);

        assertThat(unsaid.change(events)).containsExactly("REJECTED {id=1}");
        assertThat(unsaid.reasons()).singleElement().asString().contains("Cannot tell whether", ".format", "field v");
        assertThat(said.change(events)).containsExactly("UPSERT {id=1, v=" + stored.replace('\'', '"') + "}");
    }

    @Test
    void valuesThatCanBeReadInOneWayNeedNoFormat() {
        Stream.of("'123'", "'12.5'", "'AQ=='", "{'scale':1,'value':'Dw=='}")
                .forEach(value -> events.add(
                        null, "{'op':'c','after':{'id':1,'v':" + value + ",'o':{'scale':5,'value':'good'}}}"));

        assertThat(keyed("id int", "v decimal(9,1)").change(events))
                .isEqualTo(Stream.of("123.0", "12.5", "0.1", "1.5")
                        .map(value -> "UPSERT {id=1, v=" + value + ", o={scale=5, value=good}}")
                        .toList());
    }

    @Test
    void avroDecimalsMayHaveOraclesScales() {
        String decimal = "{'type':'bytes','logicalType':'decimal','precision':%d,'scale':%d}";
        String schema = AvroFiles.recordOf(String.join(
                ",",
                AvroFiles.field("id", "'int'"),
                AvroFiles.field("hundreds", decimal.formatted(6, -2)),
                AvroFiles.field("tiny", decimal.formatted(3, 5))));
        DecodingTable table = keyed("id int");

        assertThat(table.change(
                        events.add(null, AvroFiles.container(schema, "null", "{'id':1,'hundreds':'A','tiny':'A'}"))))
                .containsExactly("UPSERT {id=1, hundreds=6500, tiny=0.00065}");
        assertThat(table.types()).isEqualTo("id: int, hundreds: decimal(8, 0), tiny: decimal(5, 5)");
    }

    @Test
    void connectsTimestampHasNoZoneInAvroEither() {
        String type =
                "{'type':'long','logicalType':'timestamp-millis','connect.name':'org.apache.kafka.connect.data.Timestamp'}";
        String schema = AvroFiles.recordOf(AvroFiles.field("id", "'int'") + "," + AvroFiles.field("at", type));

        assertThat(keyed("id int").change(events.add(null, AvroFiles.container(schema, "null", "{'id':1,'at':5}"))))
                .containsExactly("UPSERT {id=1, at=1970-01-01T00:00:00.005}");
    }

    @Test
    void avroSchemaSaysWhatEarlierRowsHold() {
        String schema = AvroFiles.recordOf("""
                {'name':'id','type':'int'}, {'name':'plan','type':'string','default':'free'},
                {'name':'note','type':['null','string'],'default':null}, {'name':'n','type':['int','null'],'default':7}""");
        events.add(null, AvroFiles.container(schema, "null", "{'id':1,'plan':'a','note':null,'n':null}"));

        assertThat(keyed("id int")
                        .send(events, Map.of())
                        .sourceSchemas()
                        .get(0)
                        .schema()
                        .columns())
                .containsExactly(
                        new SourceColumn("id", "int", OldRows.UNKNOWN, null),
                        new SourceColumn("plan", "string", OldRows.DEFAULT, "\"free\""),
                        new SourceColumn("note", "string", OldRows.NULL, null),
                        new SourceColumn("n", "int", OldRows.DEFAULT_OR_NULL, "7"));
    }

    private static String typed(String schema, String value) {
        String field = schema.replace("KAFKA", "org.apache.kafka.connect.data").replace("TIME", "io.debezium.time");
        return "{'schema':{'type':'struct','fields':[{'field':'after','type':'struct','fields':[{'field':'v',%s}]}]},'payload':{'op':'c','after':{'id':1,'v':%s}}}"
                .formatted(field, value);
    }

    private static DecodingTable keyed(String... columns) {
        return DecodingTable.keyed(List.of("id"), Map.of(), columns);
    }
}
