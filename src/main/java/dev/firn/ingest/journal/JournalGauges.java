package dev.firn.ingest.journal;

import dev.firn.model.table.TableName;
import dev.firn.table.journal.Backlog;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/** Shows what waits in the journal for each table, as of the last poll. */
final class JournalGauges {
    private record Values(long records, double ageSeconds, boolean isHeld) {
        static final Values EMPTY = new Values(0, 0, false);
    }

    private final MeterRegistry registry;
    private volatile Map<TableName, Values> values = Map.of();

    JournalGauges(MeterRegistry registry) {
        this.registry = registry;
    }

    /** {@code held} are the UUIDs of the tables that this replica holds. */
    void show(List<Backlog> backlogs, Set<String> held) {
        Map<TableName, Values> next = new HashMap<>();
        for (Backlog backlog : backlogs) {
            // A dropped table's entries and those of its successor have one name.
            next.merge(
                    backlog.table(),
                    new Values(
                            backlog.records(), backlog.age().toMillis() / 1000.0, held.contains(backlog.tableUuid())),
                    (one, other) -> new Values(
                            one.records() + other.records(),
                            Math.max(one.ageSeconds(), other.ageSeconds()),
                            one.isHeld() || other.isHeld()));
        }
        values = next;
        // Each time, as the eviction of a dropped table removes its meters.
        next.keySet().forEach(this::register);
    }

    private void register(TableName table) {
        gauge("firn.journal.records", table, Values::records)
                .description("Acknowledged records that wait for their commit")
                .register(registry);
        gauge("firn.journal.age", table, Values::ageSeconds)
                .description("How long the oldest of those has waited")
                .baseUnit("seconds")
                .register(registry);
        gauge("firn.table.holder", table, shown -> shown.isHeld() ? 1 : 0)
                .description("1 on the replica that commits the table's rounds")
                .register(registry);
    }

    private Gauge.Builder<?> gauge(String name, TableName table, ToDoubleFunction<Values> value) {
        return Gauge.builder(name, this, gauges -> value.applyAsDouble(gauges.values.getOrDefault(table, Values.EMPTY)))
                .tag("table", table.toString());
    }
}
