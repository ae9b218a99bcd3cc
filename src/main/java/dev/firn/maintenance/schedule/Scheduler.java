package dev.firn.maintenance.schedule;

import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskPool;
import dev.firn.maintenance.Tick;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.OpenTables;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.TableMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.stereotype.Component;

/** Asks each task whether it is due, once an interval and after each commit, and queues those that are. */
@Component
final class Scheduler implements SmartLifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(Scheduler.class);

    /** What this process remembers of a table. */
    private static final class TableSchedule {
        final AtomicLong commits = new AtomicLong();
        final long firstLookNanos;
        // The rest is used by the timer's thread alone.
        final Map<Task, Long> lastDueNanos = new HashMap<>();
        // The time of the table's last change, once a tick has found that the table has settled since.
        long settledAtMillis;

        TableSchedule(long firstLookNanos) {
            this.firstLookNanos = firstLookNanos;
        }
    }

    private final MaintenanceService maintenance;
    private final MaintenanceSettings settings;
    private final Ticker ticker;
    private final Map<TaskPool, TaskQueue> queues = new EnumMap<>(TaskPool.class);
    private final ScheduledExecutorService timer = ThreadPools.maintenanceTimer();
    private final Map<TableName, TableSchedule> schedules = new ConcurrentHashMap<>();
    private volatile boolean running;

    Scheduler(MaintenanceService maintenance, OpenTables tables, MaintenanceSettings settings, Ticker ticker) {
        this.maintenance = maintenance;
        this.settings = settings;
        this.ticker = ticker;
        for (TaskPool pool : TaskPool.values()) {
            queues.put(pool, new TaskQueue(pool, maintenance.runner(), settings, ticker));
        }
        tables.onCommit(this::committed);
        tables.onEvict(schedules::remove);
        queues.values().forEach(queue -> tables.onEvict(queue::evict));
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A tick reports its own failures.
    public void start() {
        long intervalMillis = settings.interval().toMillis();
        running = true;
        timer.scheduleWithFixedDelay(this::tick, intervalMillis, intervalMillis, TimeUnit.MILLISECONDS);
    }

    @Override
    public void stop() {
        running = false;
        maintenance.runner().stop();
        timer.shutdown();
        try {
            for (TaskQueue queue : queues.values()) {
                queue.close();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public boolean isPauseable() {
        return false;
    }

    void tick() {
        try {
            maintenance.managed().forEach(this::consider);
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.warn("Cannot list the tables for maintenance, and will try again: {}", e.toString());
        }
    }

    private void consider(TableName name) {
        if (!running) {
            return;
        }
        TableMetadata table;
        try {
            table = maintenance.look(name);
        } catch (RuntimeException e) {
            LOG.warn("Cannot read {} for maintenance, and will try again: {}", name, e.toString());
            return;
        }
        long nowNanos = ticker.nanos();
        TableSchedule schedule = schedules.computeIfAbsent(name, key -> new TableSchedule(nowNanos));
        boolean firstIntervalOver = nowNanos - schedule.firstLookNanos >= 0;
        boolean changed = schedule.settledAtMillis != table.lastUpdatedMillis();
        if (firstIntervalOver && ticker.millis() - table.lastUpdatedMillis() > settings.settlingMillis()) {
            schedule.settledAtMillis = table.lastUpdatedMillis();
        }
        for (Task task : maintenance.tasks()) {
            Long lastDueNanos = schedule.lastDueNanos.get(task);
            Duration sinceLastDue =
                    lastDueNanos == null ? ChronoUnit.FOREVER.getDuration() : Duration.ofNanos(nowNanos - lastDueNanos);
            if (task.isDue(
                    new Tick(table, firstIntervalOver, changed || queueOf(task).isFailing(name, task), sinceLastDue))) {
                schedule.lastDueNanos.put(task, nowNanos);
                queueOf(task).ask(name, task);
            }
        }
    }

    private void committed(TableName name, TableMetadata table) {
        long commits = schedules
                .computeIfAbsent(
                        name,
                        key -> new TableSchedule(
                                ticker.nanos() + settings.interval().toNanos()))
                .commits
                .incrementAndGet();
        maintenance.committed(name, table);
        for (Task task : maintenance.tasks()) {
            if (running && task.isDueAfterCommit(table, commits)) {
                queueOf(task).ask(name, task);
            }
        }
    }

    private TaskQueue queueOf(Task task) {
        return Objects.requireNonNull(queues.get(task.pool()));
    }
}
