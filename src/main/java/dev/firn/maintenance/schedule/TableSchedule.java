package dev.firn.maintenance.schedule;

import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.Tick;
import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/**
 * Decides which tasks are due on one table, from what this process remembers of it.
 *
 * <p>A table that commits fast is merged at every tick. Any other is merged once in the time that it
 * takes to settle: at a few commits a minute, merging more often would cost more commits and requests than ingestion does.
 */
final class TableSchedule {
    // A table commits fast if it has made this many commits within one interval, and within this time.
    private static final int FAST_COMMITS = 8;
    private static final Duration MAX_FAST_TIME = Duration.ofMinutes(1);

    // Rests are reckoned from the wall clock, which may have been wrong.
    private static final Duration MAX_REST = Duration.ofDays(1);

    private final Collection<Task> tasks;
    private final MaintenanceSettings settings;
    private final Ticker ticker;
    private final long firstLookNanos;
    private final Duration fastTime;

    // These two are guarded by this object's lock.
    private final Deque<Long> latestCommitNanos = new ArrayDeque<>();
    private long commits;

    // The rest is used by the timer's thread alone.
    private final Map<Task, Long> lastDueNanos = new HashMap<>();
    // The time of the table's last change, once a tick has found that the table has settled since.
    private long settledAtMillis;
    private final Map<Task, Long> restEndNanos = new HashMap<>();
    // The metadata that all tasks have been asked about, and when one of them may be due although it is still current.
    private @Nullable String seenLocation;
    private long nextLookNanos;

    /** No tick begins automatic work until {@code firstLookDelay} has passed. */
    TableSchedule(Collection<Task> tasks, MaintenanceSettings settings, Ticker ticker, Duration firstLookDelay) {
        this.tasks = tasks;
        this.settings = settings;
        this.ticker = ticker;
        this.firstLookNanos = ticker.nanos() + firstLookDelay.toNanos();
        this.fastTime = Collections.min(List.of(settings.interval(), MAX_FAST_TIME));
    }

    /** Whether nothing can be due on the table, as long as its metadata is still at this location. */
    boolean isResting(@Nullable String metadataLocation) {
        return metadataLocation != null && metadataLocation.equals(seenLocation) && ticker.nanos() - nextLookNanos < 0;
    }

    List<Task> dueAtTick(TableMetadata table, Predicate<Task> mustRepeat) {
        long nowNanos = ticker.nanos();
        boolean firstIntervalOver = nowNanos - firstLookNanos >= 0;
        boolean isNew = seenLocation == null || !seenLocation.equals(table.metadataFileLocation());
        boolean changed = settledAtMillis != table.lastUpdatedMillis();
        long untilSettledMillis = table.lastUpdatedMillis() + settings.settlingMillis() + 1 - ticker.millis();
        boolean settled = untilSettledMillis <= 0;
        if (firstIntervalOver && settled) {
            settledAtMillis = table.lastUpdatedMillis();
        }
        List<Task> due = new ArrayList<>();
        List<Duration> rests = new ArrayList<>(List.of(settled ? MAX_REST : Duration.ofMillis(untilSettledMillis)));
        for (Task task : tasks) {
            Long lastNanos = lastDueNanos.get(task);
            Duration sinceLastDue =
                    lastNanos == null ? ChronoUnit.FOREVER.getDuration() : Duration.ofNanos(nowNanos - lastNanos);
            boolean repeats = mustRepeat.test(task);
            boolean hasWaited = sinceLastDue.compareTo(mergePeriod(task)) >= 0;
            boolean worthMerging = repeats || (changed && (settled || hasWaited || commitsFast()));
            boolean mayHaveWork = isNew || repeats || nowNanos - restEndNanos.getOrDefault(task, nowNanos) >= 0;
            Tick tick = new Tick(table, firstIntervalOver, mayHaveWork, changed || repeats, worthMerging, sinceLastDue);
            if (task.isDue(tick)) {
                lastDueNanos.put(task, nowNanos);
                due.add(task);
            } else if (changed && !hasWaited && task.pool() == TaskPool.MINOR) {
                rests.add(mergePeriod(task).minus(sinceLastDue));
            }
            if (mayHaveWork) {
                restEndNanos.put(task, nowNanos + restTime(task, tick).toNanos());
            }
            rests.add(Duration.ofNanos(restEndNanos.getOrDefault(task, nowNanos) - nowNanos));
        }
        seenLocation = firstIntervalOver ? table.metadataFileLocation() : null;
        nextLookNanos = nowNanos + Collections.min(rests).toNanos();
        return due;
    }

    private static Duration restTime(Task task, Tick tick) {
        try {
            Duration rest = task.restTime(tick);
            return rest.isNegative() ? Duration.ZERO : Collections.min(List.of(rest, MAX_REST));
        } catch (RuntimeException badProperty) {
            // The run meets the same property, reports it in the table's status, and is repeated while it fails.
            return MAX_REST;
        }
    }

    /** Takes note of a commit of this process, and returns the tasks that cannot wait for a tick. The minor tasks would run
     * every few commits, which only a table that commits fast needs. */
    List<Task> dueAfterCommit(TableMetadata table) {
        long count = countCommit();
        boolean fast = commitsFast();
        return tasks.stream()
                .filter(task -> (fast || task.pool() != TaskPool.MINOR) && task.isDueAfterCommit(table, count))
                .toList();
    }

    /** An upsert writes a delete file for each small file that it touches, so those are merged twice as often. */
    private Duration mergePeriod(Task task) {
        return Duration.ofMillis(settings.settlingMillis()).dividedBy(task.pool() == TaskPool.MINOR ? 2 : 1);
    }

    private synchronized long countCommit() {
        latestCommitNanos.addLast(ticker.nanos());
        if (latestCommitNanos.size() > FAST_COMMITS) {
            latestCommitNanos.removeFirst();
        }
        return ++commits;
    }

    private synchronized boolean commitsFast() {
        return latestCommitNanos.size() == FAST_COMMITS && !ticker.hasElapsed(latestCommitNanos.getFirst(), fastTime);
    }
}
