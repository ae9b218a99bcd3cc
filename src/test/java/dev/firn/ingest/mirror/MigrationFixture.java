package dev.firn.ingest.mirror;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.model.schema.ColumnNames;
import dev.firn.record.debezium.SourceTable;
import dev.firn.record.format.ChangeMode;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Sends the events of a source table whose columns change to its mirror, and answers the stops. */
abstract class MigrationFixture extends TwoReplicas {
    static final ChangeMode DEBEZIUM = ChangeMode.parse(null, "debezium");
    static final Source NAMED = new Source("id int32!", "name string");
    static final Source RENAMED = new Source("id int32!", "full_name string");
    static final Source BARE = new Source("id int32!");
    static final Source WITH_PLAN = new Source("id int32!", "plan string! 'free'");

    record Event(String key, String value) {}

    /** A source table's columns, each as its name, its Connect type with a ! if it is required, and any default. */
    record Source(List<String> key, List<String> columns) {
        Source(String... columns) {
            this(List.of(columns[0].split(" ")[0]), List.of(columns));
        }

        Source keyedBy(String... names) {
            return new Source(List.of(names), columns);
        }

        /** The log position 0 stands for none. */
        Event row(int lsn, Object... values) {
            StringJoiner fields = new StringJoiner(",");
            StringJoiner after = new StringJoiner(",", "{", "}");
            StringJoiner keyFields = new StringJoiner(",", "{", "}");
            for (int i = 0; i < values.length; i++) {
                String[] column = columns.get(i).split(" ");
                String value =
                        "'%s':%s".formatted(column[0], values[i] instanceof String text ? "'" + text + "'" : values[i]);
                fields.add("{'field':'%s',%s,'optional':%s%s}"
                        .formatted(
                                column[0],
                                typeOf(column[1].replace("!", "")),
                                !column[1].endsWith("!"),
                                column.length > 2 ? ",'default':" + column[2] : ""));
                after.add(value);
                if (key.contains(column[0])) {
                    keyFields.add(value);
                }
            }
            return new Event(
                    keyFields.toString(),
                    "{'schema':{'type':'struct','fields':[{'field':'after','type':'struct','fields':[%s]}]},'payload':{'op':'c','after':%s,'source':{'lsn':%d}}}"
                            .formatted(fields, after, lsn));
        }

        private static String typeOf(String type) {
            Matcher decimal = Pattern.compile("decimal\\((\\d+),(\\d+)\\)").matcher(type);
            if (decimal.matches()) {
                return "'name':'org.apache.kafka.connect.data.Decimal','parameters':{'connect.decimal.precision':'%s','scale':'%s'}"
                        .formatted(decimal.group(1), decimal.group(2));
            }
            if (type.equals("serial")) {
                return "'type':'int32','parameters':{'__debezium.source.column.type':'SERIAL'}";
            }
            if (type.equals("array")) {
                return "'type':'array','items':{'type':'int32'}";
            }
            return Character.isUpperCase(type.charAt(0))
                    ? "'name':'io.debezium.time." + type + "'"
                    : "'type':'" + type + "'";
        }
    }

    void send(Event... events) {
        send(one, events);
    }

    static void send(Replica replica, Event... events) {
        ChangeMessages messages = new ChangeMessages(DEBEZIUM);
        Stream.of(events).forEach(event -> messages.add(event.key, event.value));

        Replica.await(replica.submit(TABLE, Replica.Mode.REQUEST, messages.arena(), Map.of(), List.of()));
    }

    String refused(Event... events) {
        BatchRejectedException stop = catchThrowableOfType(BatchRejectedException.class, () -> send(events));
        assertThat(stop).isNotNull();
        assertThat(stop.why()).isEqualTo(BatchRejectedException.Cause.SOURCE_CHANGED);
        return stop.getMessage();
    }

    /** Sends the request that the reason gives. */
    void goOn(String reason) {
        JsonNode request = request(reason);
        Map<String, String> rename = new HashMap<>();
        request.path("rename")
                .forEachEntry((former, present) -> rename.put(ColumnNames.fold(former), present.asString()));
        two.migrations.decide(NAME, new SourceTable.Decision(request.get("id").asString(), rename, Map.of()));
    }

    static JsonNode request(String reason) {
        Matcher request = Pattern.compile("/migration and (\\{.*?\\})[.,] ").matcher(reason);
        assertThat(request.find()).as(reason).isTrue();
        return JsonMapper.shared().readTree(request.group(1));
    }

    String types() {
        return DecodingTable.fields(two.table(TABLE).schema().asStruct());
    }

    List<String> rows() {
        Schema schema = two.table(TABLE).schema();
        return two.rows(TABLE).stream()
                .map(row -> schema.columns().stream()
                        .filter(column -> row.getField(column.name()) != null)
                        .map(column -> column.name() + "=" + row.getField(column.name()))
                        .collect(Collectors.joining(", ")))
                .sorted()
                .toList();
    }
}
