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

    /** No tick begins automatic work until {@code firstLookDelay} has passed. */
    TableSchedule(Collection<Task> tasks, MaintenanceSettings settings, Ticker ticker, Duration firstLookDelay) {
        this.tasks = tasks;
        this.settings = settings;
        this.ticker = ticker;
        this.firstLookNanos = ticker.nanos() + firstLookDelay.toNanos();
        this.fastTime = Collections.min(List.of(settings.interval(), MAX_FAST_TIME));
    }

    List<Task> dueAtTick(TableMetadata table, Predicate<Task> isFailing) {
        long nowNanos = ticker.nanos();
        boolean firstIntervalOver = nowNanos - firstLookNanos >= 0;
        boolean changed = settledAtMillis != table.lastUpdatedMillis();
        boolean settled = ticker.millis() - table.lastUpdatedMillis() > settings.settlingMillis();
        if (firstIntervalOver && settled) {
            settledAtMillis = table.lastUpdatedMillis();
        }
        List<Task> due = new ArrayList<>();
        for (Task task : tasks) {
            Long lastNanos = lastDueNanos.get(task);
            Duration sinceLastDue =
                    lastNanos == null ? ChronoUnit.FOREVER.getDuration() : Duration.ofNanos(nowNanos - lastNanos);
            boolean failing = isFailing.test(task);
            boolean hasWaited = sinceLastDue.compareTo(mergePeriod(task)) >= 0;
            boolean worthMerging = failing || (changed && (settled || hasWaited || commitsFast()));
            if (task.isDue(new Tick(table, firstIntervalOver, changed || failing, worthMerging, sinceLastDue))) {
                lastDueNanos.put(task, nowNanos);
                due.add(task);
            }
        }
        return due;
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
