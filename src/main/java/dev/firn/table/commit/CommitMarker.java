package dev.firn.table.commit;

import dev.firn.model.table.FirnTableProperties;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;

/**
 * Tells a writer whether its swap landed when the catalog's reply was lost. Each swap sets a table property named after
 * its writer, which stays when the snapshot expires. A writer sends no new swap under that name until it knows what
 * became of the last one.
 */
record CommitMarker(String writer, long sequence, long millis) {
    private static final String KEY_PREFIX = "writer.";
    private static final String PRUNED = "pruned-writers";
    private static final Duration KEPT = Duration.ofDays(1);
    private static final int MAX_KEPT = 256;

    String key() {
        return KEY_PREFIX + writer;
    }

    String value() {
        return sequence + "@" + millis;
    }

    boolean isIn(TableMetadata table) {
        return value().equals(property(table, key()));
    }

    /**
     * Stages the removal of the markers of writers that have not committed for a long time. This writer's clock may be
     * wrong about that. So the table also records the time in the newest removed marker, by which a writer can tell
     * that its own may be among them: see {@link #mayBePruned}.
     */
    void pruneOthers(CommitAttempt attempt) {
        List<Map.Entry<String, Long>> newestFirst = others(attempt.base())
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .toList();
        int kept = (int) newestFirst.stream()
                .limit(MAX_KEPT)
                .filter(other -> millis - other.getValue() <= KEPT.toMillis())
                .count();
        if (kept < newestFirst.size()) {
            newestFirst.subList(kept, newestFirst.size()).forEach(other -> attempt.remove(other.getKey()));
            long newestMillis = Math.max(newestFirst.get(kept).getValue(), millisOf(property(attempt.base(), PRUNED)));
            attempt.put(PRUNED, attempt.commitNumber() + "@" + newestMillis);
        }
    }

    /** Whether a swap on {@code base} may have set this marker, and another writer have removed it since. */
    boolean mayBePruned(TableMetadata base, TableMetadata current) {
        String pruned = property(current, PRUNED);
        return !pruned.equals(property(base, PRUNED)) && millisOf(pruned) >= millis;
    }

    /** The keys of the other writers' markers, with their times. */
    private Stream<Map.Entry<String, Long>> others(TableMetadata table) {
        return StateProperties.under(table, KEY_PREFIX).entrySet().stream()
                .filter(mark -> !mark.getKey().equals(key()))
                .map(mark -> Map.entry(mark.getKey(), millisOf(mark.getValue())));
    }

    private static String property(TableMetadata table, String key) {
        return table.property(FirnTableProperties.STATE_PREFIX + key, "0@0");
    }

    private static long millisOf(String value) {
        return Long.parseLong(value.substring(value.indexOf('@') + 1));
    }
}
