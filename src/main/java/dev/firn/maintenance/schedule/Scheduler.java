package dev.firn.maintenance.schedule;

import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.TaskPool;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.status.TableStatus;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.stereotype.Component;

/**
 * Asks each task whether it is due on the tables that this replica holds, once an interval and after each commit, and queues those
 * that are. It does not read a table that has had no commit, until a task's rest is over.
 */
@Component
final class Scheduler implements SmartLifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(Scheduler.class);
    private static final long JOB_POLL_MILLIS = 500;
    private static final long MAX_RELAY_MILLIS = 5000;

    private final MaintenanceService maintenance;
    private final OpenTables tables;
    private final TableHolders holders;
    private final FailureRelay failures;
    private final MaintenanceSettings settings;
    private final Ticker ticker;
    private final Map<TaskPool, TaskQueue> queues = new EnumMap<>(TaskPool.class);
    private final ScheduledExecutorService timer = ThreadPools.maintenanceTimer();
    // A tick may take minutes, and claims on jobs must be renewed meanwhile.
    private final ScheduledExecutorService peerTimer = ThreadPools.maintenanceTimer();
    private final ExecutorService requestThreads = ThreadPools.admin();
    private final Map<TableName, TableSchedule> schedules = new ConcurrentHashMap<>();
    // The metadata files last read of tables that other replicas hold.
    private final Map<TableName, String> followed = new ConcurrentHashMap<>();
    private volatile boolean running;

    Scheduler(MaintenanceService maintenance, OpenTables tables, MaintenanceSettings settings, Ticker ticker) {
        this.maintenance = maintenance;
        this.tables = tables;
        this.holders = maintenance.holders();
        this.failures = new FailureRelay(holders, tables.statuses());
        this.settings = settings;
        this.ticker = ticker;
        for (TaskPool pool : TaskPool.values()) {
            queues.put(pool, new TaskQueue(pool, maintenance.runner(), settings, ticker));
        }
        tables.onCommit(this::committed);
        tables.onEvict(this::forget);
        holders.onRelease(name -> Stream.of(name, name.deadLetters()).forEach(each -> {
            forget(each);
            maintenance.release(each);
        }));
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A tick reports its own failures.
    public void start() {
        long intervalMillis = settings.interval().toMillis();
        running = true;
        timer.scheduleWithFixedDelay(this::tick, intervalMillis, intervalMillis, TimeUnit.MILLISECONDS);
        maintenance.worker().ifPresent(worker -> {
            TaskQueue rewrites = Objects.requireNonNull(queues.get(TaskPool.REWRITE));
            repeat(() -> worker.poll(rewrites::execute, rewrites::hasWaiting, requestThreads), JOB_POLL_MILLIS);
            repeat(failures::exchange, Math.min(intervalMillis, MAX_RELAY_MILLIS));
        });
    }

    @Override
    public void stop() {
        running = false;
        maintenance.runner().stop();
        timer.shutdown();
        peerTimer.shutdown();
        requestThreads.shutdown();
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
            Map<TableName, Optional<String>> listed = maintenance.list();
            for (TableName name : maintenance.managed(listed)) {
                consider(name, listed.getOrDefault(name, Optional.empty()));
            }
            tables.statuses().troubled().keySet().stream()
                    .filter(holders::isHeldElsewhere)
                    .forEach(maintenance::release);
            listed.forEach(this::followHolder);
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.warn("Cannot list the tables for maintenance, and will try again: {}", e.toString());
        }
    }

    /** {@code metadata} is the table's current metadata file, if the catalog has said which that is. */
    private void consider(TableName name, Optional<String> metadata) {
        if (!running || holders.isHeldElsewhere(name)) {
            return;
        }
        TableSchedule schedule = scheduleOf(name, Duration.ZERO);
        Predicate<Task> mustRepeat = task -> queueOf(task).mustRepeat(name, task);
        boolean isWell = tables.statuses().of(name).state() != TableStatus.State.FAILING
                && maintenance.tasks().stream().noneMatch(mustRepeat);
        if (isWell && schedule.isResting(metadata.orElse(null))) {
            return;
        }
        try {
            schedule.dueAtTick(maintenance.look(name), mustRepeat)
                    .forEach(task -> queueOf(task).ask(name, task));
        } catch (RuntimeException e) {
            LOG.warn("Cannot read {} for maintenance, and will try again: {}", name, e.toString());
        }
    }

    /** Keeps the pause and the last commit that this replica shows for another's table up to date, if it shows any. */
    private void followHolder(TableName name, Optional<String> metadata) {
        Optional<OpenTable> table = tables.known(name).filter(known -> holders.isHeldElsewhere(name));
        if (table.isEmpty()) {
            followed.remove(name);
            return;
        }
        try {
            if (running
                    && metadata.map(now -> !now.equals(followed.get(name)))
                            .orElse(tables.statuses().isPaused(name))) {
                followed.put(name, table.get().refresh().metadataFileLocation());
            }
        } catch (RuntimeException e) {
            LOG.debug("Cannot read {}, which another replica holds", name, e);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The work reports its own failures.
    private void repeat(Runnable work, long pauseMillis) {
        Runnable guarded = () -> {
            try {
                work.run();
            } catch (RuntimeException | OutOfMemoryError e) {
                // The journal's own poll warns while its database is out of reach.
                LOG.debug("Cannot reach the other replicas, and will try again", e);
            }
        };
        peerTimer.scheduleWithFixedDelay(guarded, pauseMillis, pauseMillis, TimeUnit.MILLISECONDS);
    }

    private void forget(TableName name) {
        schedules.remove(name);
        followed.remove(name);
        queues.values().forEach(queue -> queue.evict(name));
    }

    private void committed(TableName name, TableMetadata table) {
        maintenance.committed(name, table);
        List<Task> due = scheduleOf(name, settings.interval()).dueAfterCommit(table);
        if (running && !holders.isHeldElsewhere(name)) {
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
