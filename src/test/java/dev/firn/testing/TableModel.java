package dev.firn.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode.Operation;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** What an upsert table must hold, as a map. Its rows have a key {@code id}, a {@code zone}, a number {@code n} and a version {@code v}. */
public final class TableModel {
    /** One record. Only an upsert has a zone. */
    public record Change(Operation operation, long id, String zone, long n, long v) {
        public String json() {
            return "{\"id\":%d,%s\"n\":%d,\"v\":%d}"
                    .formatted(id, zone == null ? "" : "\"zone\":\"" + zone + "\",", n, v);
        }
    }

    private final boolean versioned;
    private final Map<Long, Change> rows = new TreeMap<>();
    private final Map<Long, Long> versions = new HashMap<>();

    public TableModel(boolean versioned) {
        this.versioned = versioned;
    }

    public static Change randomChange(Random random, Operation operation, long id) {
        return new Change(
                operation,
                id,
                operation == Operation.UPSERT ? "z" + random.nextInt(2) : null,
                random.nextInt(1_000_000),
                random.nextInt(6));
    }

    /** The table's declaration, with more properties as members of a JSON object. */
    public String declaration(int formatVersion, String properties) {
        return """
                {"columns": [{"name": "id", "type": "long"}, {"name": "zone", "type": "string"},
                             {"name": "n", "type": "long"}, {"name": "v", "type": "long"}],
                 "key": ["id"], "partitionBy": ["zone"], "properties": {%s %s, "format-version": "%d"}}""".formatted(versioned ? "\"firn.upsert.version-column\": \"v\"," : "", properties, formatVersion);
    }

    public void apply(Change change) {
        Change old = rows.get(change.id);
        if ((versioned && change.v < versions.getOrDefault(change.id, Long.MIN_VALUE))
                || (change.operation == Operation.PATCH && old == null)) {
            return;
        }
        versions.put(change.id, change.v);
        switch (change.operation) {
            case DELETE -> rows.remove(change.id);
            case PATCH -> rows.put(change.id, new Change(Operation.UPSERT, change.id, old.zone, change.n, change.v));
            default -> rows.put(change.id, change);
        }
    }

    /** Removes a row and its version, as another engine's delete does. */
    public void forget(long id) {
        rows.remove(id);
        versions.remove(id);
    }

    public TableModel copy() {
        TableModel copy = new TableModel(versioned);
        copy.rows.putAll(rows);
        copy.versions.putAll(versions);
        return copy;
    }

    public void check(Replica reader, String table) {
        assertThat(reader.rows(table).stream()
                        .map(row -> new Change(
                                Operation.UPSERT,
                                (Long) row.getField("id"),
                                (String) row.getField("zone"),
                                (Long) row.getField("n"),
                                (Long) row.getField("v")))
                        .sorted(Comparator.comparingLong(Change::id)))
                .as("the rows of %s", table)
                .containsExactlyElementsOf(rows.values());
    }
}
