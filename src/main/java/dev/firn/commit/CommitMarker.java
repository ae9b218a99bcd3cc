package dev.firn.commit;

import dev.firn.table.FirnTableProperties;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.LongPredicate;
import org.apache.iceberg.TableMetadata;

/**
 * Tells a writer whether its swap landed when the reply was lost. Each swap sets the writer's own property, which
 * outlives the snapshot. A writer sends no new swap until it knows the fate of the last.
 */
record CommitMarker(String writer, long sequence, long millis) {
    private static final String KEY_PREFIX = "writer.";
    private static final Duration KEPT = Duration.ofDays(1);
    private static final Duration ACTIVE = Duration.ofSeconds(10);

    String key() {
        return KEY_PREFIX + writer;
    }

    String value() {
        return sequence + "@" + millis;
    }

    boolean isIn(TableMetadata table) {
        return value().equals(table.properties().get(FirnTableProperties.STATE_PREFIX + key()));
    }

    /** Whether another writer cannot have pruned this marker yet, with half a day to spare for clocks that differ. */
    boolean wouldBeKeptAt(long nowMillis) {
        return nowMillis - millis < KEPT.toMillis() / 2;
    }

    /** The keys of other writers that have long been silent. */
    List<String> outdated(TableMetadata table) {
        return others(table, ageMillis -> ageMillis > KEPT.toMillis());
    }

    /** How many other writers have committed lately. */
    int concurrentWriters(TableMetadata table) {
        return others(table, ageMillis -> ageMillis < ACTIVE.toMillis()).size();
    }

    private List<String> others(TableMetadata table, LongPredicate age) {
        return TableState.under(table, KEY_PREFIX).entrySet().stream()
                .filter(mark -> !mark.getKey().equals(key()) && age.test(millis - millisOf(mark.getValue())))
                .map(Map.Entry::getKey)
                .toList();
    }

    private static long millisOf(String value) {
        return Long.parseLong(value.substring(value.indexOf('@') + 1));
    }
}
