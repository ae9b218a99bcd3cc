package dev.firn.maintenance.schedule;

import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskPool;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.OpenTables;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.TableMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.stereotype.Component;

/** Asks each task whether it is due, once an interval and after each commit, and queues those that are. */
@Component
final class Scheduler implements SmartLifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(Scheduler.class);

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
        scheduleOf(name, Duration.ZERO)
                .dueAtTick(table, task -> queueOf(task).isFailing(name, task))
                .forEach(task -> queueOf(task).ask(name, task));
    }

    private void committed(TableName name, TableMetadata table) {
        maintenance.committed(name, table);
        List<Task> due = scheduleOf(name, settings.interval()).dueAfterCommit(table);
        if (running) {
            due.forEach(task -> queueOf(task).ask(name, task));
        }
    }

    private TableSchedule scheduleOf(TableName name, Duration firstLookDelay) {
        return schedules.computeIfAbsent(
                name, key -> new TableSchedule(maintenance.tasks(), settings, ticker, firstLookDelay));
    }

    private TaskQueue queueOf(Task task) {
        return Objects.requireNonNull(queues.get(task.pool()));
    }
}
