package dev.firn.record.debezium;

import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Collects what a batch's events say of their source table. The runs stay charged to the memory, as the rows do. */
public final class SchemaRuns {
    private static final int RUN_BYTES = 256;
    private static final int NAME_BYTES = 200;

    private final Reservation memory;
    private final List<SchemaRun> runs = new ArrayList<>();
    private final Map<String, SourceSchema> schemas = new HashMap<>();

    public SchemaRuns(Reservation memory) {
        this.memory = memory;
    }

    /** In the order sent. */
    public List<SchemaRun> all() {
        return runs;
    }

    /**
     * Adds an event to the last run, or begins a new run. {@code content} gives the event's bytes, and is called only
     * if the event begins a run and has no position: a checksum of them then stands in for one.
     */
    void add(SourceSchema schema, Set<String> key, SourcePosition position, Supplier<byte[]> content) {
        SchemaRun last = runs.isEmpty() ? null : runs.get(runs.size() - 1);
        if (last != null && key.equals(last.key())) {
            if (schema.hasSameColumnsAs(last.schema())) {
                runs.set(runs.size() - 1, new SchemaRun(last.schema(), last.key(), last.first(), position));
                return;
            }
            if (schema.columns().isEmpty()) {
                return;
            }
        }
        memory.grow(RUN_BYTES + key.stream().mapToLong(SchemaRuns::bytes).sum());
        boolean isUnplaced =
                position.equals(SourcePosition.UNKNOWN) && !schema.columns().isEmpty();
        SourcePosition first = isUnplaced ? SourcePosition.ofContent(content.get()) : position;
        runs.add(new SchemaRun(
                schemas.computeIfAbsent(schema.fingerprint(), unseen -> kept(schema)), key, first, position));
    }

    private SourceSchema kept(SourceSchema schema) {
        memory.grow(schema.columns().stream()
                .mapToLong(column -> bytes(column.name() + column.defaultValue()))
                .sum());
        return schema;
    }

    private static long bytes(String text) {
        return NAME_BYTES + 2L * text.length();
    }
}
