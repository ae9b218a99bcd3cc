package dev.firn.table.upsert;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.Schema;

/** Changes to one table. In JSON and in rows, single quotes stand for double ones. */
abstract class UpsertFixture extends TwoReplicas {
    void declare(String json) {
        one.declare(TABLE, json.replace('\'', '"'));
    }

    IngestResult upsert(String... lines) {
        return send(one, Operation.UPSERT, lines);
    }

    IngestResult patch(String... lines) {
        return send(one, Operation.PATCH, lines);
    }

    IngestResult delete(String... lines) {
        return send(one, Operation.DELETE, lines);
    }

    static IngestResult send(Replica replica, Operation operation, String... lines) {
        return send(replica, ChangeMessages.of(operation, lines));
    }

    static IngestResult send(Replica replica, ChangeMessages messages) {
        return Replica.await(replica.submit(TABLE, Replica.Mode.REQUEST, messages.arena(), Map.of(), List.of()));
    }

    /** Each row's values, by Iceberg's own reader, sorted. */
    List<String> rows() {
        Schema schema = two.table(TABLE).schema();
        // That reader leaves its own columns in the rows of a file with deletes.
        return two.rows(TABLE).stream()
                .map(row -> schema.columns().stream()
                        .map(column -> String.valueOf(row.getField(column.name())))
                        .collect(Collectors.joining(", ", "(", ")")))
                .map(row -> row.replace("Record", "").replace('"', '\''))
                .sorted()
                .toList();
    }

    String summary(String key) {
        return two.table(TABLE).currentSnapshot().summary().get(key);
    }

    double indexedRows(Replica replica) {
        return replica.registry.get("firn.upsert.indexed.rows").counter().count();
    }
}
