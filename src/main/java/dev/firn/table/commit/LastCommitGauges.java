package dev.firn.table.commit;

import dev.firn.model.table.TableName;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;

/** Shows when each table that Firn has written to last got a snapshot, from whichever replica or engine. */
final class LastCommitGauges {
    private final MeterRegistry registry;
    private final Map<TableName, AtomicLong> millis = new ConcurrentHashMap<>();

    LastCommitGauges(MeterRegistry registry) {
        this.registry = registry;
    }

    void saw(TableName table, TableMetadata metadata) {
        Snapshot current = StateProperties.hasCommitted(metadata) ? metadata.currentSnapshot() : null;
        if (current != null) {
            // A slow read may return older metadata than a commit has reported meanwhile, so the time only moves
            // forward.
            millis.computeIfAbsent(table, name -> register(name, current.timestampMillis()))
                    .accumulateAndGet(current.timestampMillis(), Math::max);
        }
    }

    void evict(TableName table) {
        millis.remove(table);
    }

    private AtomicLong register(TableName table, long firstMillis) {
        AtomicLong last = new AtomicLong(firstMillis);
        Gauge.builder("firn.last.commit.timestamp", () -> last.get() / 1000.0)
                .description("When the newest snapshot that this replica has seen was committed")
                .baseUnit("seconds")
                .tag("table", table.toString())
                .register(registry);
        return last;
    }
}
