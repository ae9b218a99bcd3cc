package dev.firn.ingest.journal;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.journal.Backlog;
import dev.firn.table.journal.TableHolders;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Shows what waits in the journal for each table as of the last poll, and whether this replica holds the table. */
final class JournalGauges {
    private record Values(long records, double ageSeconds) {
        static final Values EMPTY = new Values(0, 0);
    }

    private final MeterRegistry registry;
    private final OpenTables tables;
    private final TableHolders holders;
    private final Set<TableName> registered = ConcurrentHashMap.newKeySet();
    private volatile Map<TableName, Values> values = Map.of();

    JournalGauges(MeterRegistry registry, OpenTables tables, TableHolders holders) {
        this.registry = registry;
        this.tables = tables;
        this.holders = holders;
        tables.onEvict(registered::remove);
    }

    void show(List<Backlog> backlogs) {
        Map<TableName, Values> next = new HashMap<>();
        for (Backlog backlog : backlogs) {
            // A dropped table's entries and those of its successor have one name.
            next.merge(
                    backlog.table(),
                    new Values(backlog.records(), backlog.age().toMillis() / 1000.0),
                    (one, other) -> new Values(
                            one.records() + other.records(), Math.max(one.ageSeconds(), other.ageSeconds())));
        }
        values = next;
        Stream.concat(next.keySet().stream(), tables.knownNames().stream())
                .filter(table -> !table.isDeadLetters() && registered.add(table))
                .forEach(this::register);
    }

    private void register(TableName table) {
        gauge("firn.journal.records", table, () -> valuesOf(table).records())
                .description("Acknowledged records that wait for their commit")
                .register(registry);
        gauge("firn.journal.age", table, () -> valuesOf(table).ageSeconds())
                .description("How long the oldest of those has waited")
                .baseUnit("seconds")
                .register(registry);
        gauge("firn.table.holder", table, () -> holders.holds(table) ? 1 : 0)
                .description("1 on the replica that commits and maintains the table")
                .register(registry);
    }

    private Values valuesOf(TableName table) {
        return values.getOrDefault(table, Values.EMPTY);
    }

    private static Gauge.Builder<?> gauge(String name, TableName table, Supplier<Number> value) {
        return Gauge.builder(name, value).tag("table", table.toString());
    }
}
