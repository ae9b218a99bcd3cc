package dev.firn.table.status;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.io.Failures;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;

/**
 * Keeps what makes each table {@link TableStatus failing or paused}: an activity whose last run failed, work that hangs or
 * is blocked, and the property that pauses ingestion. A name need not be a table's yet. No call does I/O.
 */
public final class TableStatuses {
    // While the catalog is down, producers can fail to create any number of tables.
    private static final int MAX_FAILURE_BYTES = 8 << 20;
    private static final int FAILURE_BYTES = 800;
    private static final Duration UNCREATED_KEPT = Duration.ofMinutes(10);

    private record Failure(String reason, Instant since, long lastNanos) {}

    /** Work that makes its table failing once its patience is over, and until it is closed. */
    public final class Watch implements AutoCloseable {
        private final TableName table;
        private final Activity activity;
        private final String reason;
        private final Instant since;
        private final long dueNanos;

        private Watch(TableName table, Activity activity, String reason, Instant since, Duration patience) {
            this.table = table;
            this.activity = activity;
            this.reason = reason;
            this.since = since;
            this.dueNanos = ticker.nanos() + patience.toNanos();
            watches.add(this);
        }

        @Override
        public void close() {
            watches.remove(this);
        }

        private boolean isDue() {
            return ticker.nanos() - dueNanos >= 0;
        }
    }

    private final Duration timeout;
    private final Ticker ticker;
    private final Map<TableName, Map<Activity, Failure>> failures = Caffeine.newBuilder()
            .maximumWeight(MAX_FAILURE_BYTES)
            .<TableName, Map<Activity, Failure>>weigher((table, ofTable) ->
                    ofTable.size() * (FAILURE_BYTES + 4 * table.toString().length()))
            .executor(Runnable::run)
            .build()
            .asMap();
    private final Set<Watch> watches = ConcurrentHashMap.newKeySet();
    private final Map<TableName, Instant> pausedSince = new ConcurrentHashMap<>();

    /** {@code timeout} is how long work may take before it counts as hung. */
    public TableStatuses(Duration timeout, Ticker ticker) {
        this.timeout = timeout;
        this.ticker = ticker;
    }

    public TableStatus of(TableName table) {
        List<TableStatus> causes = new ArrayList<>();
        failures.getOrDefault(table, Map.of())
                .forEach((activity, failure) -> causes.add(activity.failing(failure.reason(), failure.since())));
        watches.stream()
                .filter(watch -> watch.table.equals(table) && watch.isDue())
                .forEach(watch -> causes.add(watch.activity.failing(watch.reason, watch.since)));
        Instant paused = pausedSince.get(table);
        if (paused != null) {
            causes.add(new TableStatus(TableStatus.State.PAUSED, IngestPause.reason(table), paused));
        }
        return TableStatus.worstOf(causes);
    }

    /** The names that are failing or paused. */
    public SortedMap<TableName, TableStatus> troubled() {
        SortedMap<TableName, TableStatus> troubled = new TreeMap<>();
        Stream.of(
                        failures.keySet().stream(),
                        pausedSince.keySet().stream(),
                        watches.stream().filter(Watch::isDue).map(watch -> watch.table))
                .flatMap(names -> names)
                .forEach(table -> troubled.computeIfAbsent(table, this::of));
        troubled.values().removeIf(TableStatus.OK::equals);
        return troubled;
    }

    /** Whether the table was paused when it was last seen. */
    public boolean isPaused(TableName table) {
        return pausedSince.containsKey(table);
    }

    /** Makes the table failing until this activity {@linkplain #succeeded succeeds}. */
    public void failed(TableName table, Activity activity, Throwable failure) {
        String reason = Failures.publicReason(failure, Failures.publicMessage(failure, "Cannot go on"));
        failures.compute(table, (name, before) -> {
            Map<Activity, Failure> after = before == null ? new ConcurrentHashMap<>() : before;
            Failure last = after.get(activity);
            after.put(activity, new Failure(reason, last == null ? ticker.instant() : last.since(), ticker.nanos()));
            return after;
        });
    }

    public void succeeded(TableName table, Activity activity) {
        failures.computeIfPresent(table, (name, ofTable) -> {
            ofTable.remove(activity);
            return ofTable.isEmpty() ? null : ofTable;
        });
    }

    /** The tables on which this activity has failed, each with the ticker's nanoseconds at its last failure. */
    public Map<TableName, Long> lastFailures(Activity activity) {
        Map<TableName, Long> found = new HashMap<>();
        failures.forEach((table, ofTable) ->
                Optional.ofNullable(ofTable.get(activity)).ifPresent(failure -> found.put(table, failure.lastNanos())));
        return found;
    }

    /** Ends this activity's failure, unless it has failed again since the time that {@link #lastFailures} gave. */
    public void mended(TableName table, Activity activity, long lastNanos) {
        failures.computeIfPresent(table, (name, ofTable) -> {
            ofTable.computeIfPresent(activity, (key, failure) -> failure.lastNanos() == lastNanos ? null : failure);
            return ofTable.isEmpty() ? null : ofTable;
        });
    }

    /** Begins work that makes the table failing if it outlasts the timeout. */
    public Watch watch(TableName table, Activity activity) {
        return new Watch(
                table,
                activity,
                "Cannot finish within firn.commit.timeout. Check that the catalog and the store answer",
                ticker.instant(),
                timeout);
    }

    /** Makes the table failing at once, for a reason that is fit for any reader of the table. */
    public Watch blocked(TableName table, Activity activity, String reason, Instant since) {
        return new Watch(table, activity, reason, since, Duration.ZERO);
    }

    /** Takes note of metadata that was just read or committed. */
    public void saw(TableName table, TableMetadata metadata) {
        if (IngestPause.isSet(metadata.properties())) {
            pausedSince.putIfAbsent(table, Instant.ofEpochMilli(metadata.lastUpdatedMillis()));
        } else {
            pausedSince.remove(table);
        }
    }

    /** Takes note that the table is gone, and with it its pause. */
    public void sawAbsent(TableName table) {
        pausedSince.remove(table);
    }

    /** Forgets a table that was dropped. */
    public void evict(TableName table) {
        failures.remove(table);
        sawAbsent(table);
    }

    /** Forgets the names, other than these, that nobody has lately tried to create. */
    public void forgetUncreated(Set<TableName> tables) {
        failures.entrySet()
                .removeIf(ofTable -> !tables.contains(ofTable.getKey())
                        && ofTable.getValue().values().stream()
                                .allMatch(failure -> ticker.hasElapsed(failure.lastNanos(), UNCREATED_KEPT)));
    }
}
