package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.scan.OutdatedFiles;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ValidationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.stereotype.Component;

/**
 * Starts maintenance by the clock and, since a busy table makes thousands of commits between two ticks, by counts of commits.
 * Long rewrites have a queue of their own, so that expiry and the upkeep of upsert tables never wait behind them.
 */
@Component
final class Scheduler implements SmartLifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(Scheduler.class);
    private static final int COMMITS_BETWEEN_REWRITES = 150;
    private static final int LOOKS_IN_EXPIRY_STEP = 4;
    // An upsert writes a delete file or vector for each data file that it touches, so those must stay few.
    private static final int UPSERTS_BETWEEN_REWRITES = 8;
    private static final Duration SWEEP_PERIOD = Duration.ofDays(1);

    /** What this process remembers of a table. */
    private static final class TableSchedule {
        final AtomicLong commits = new AtomicLong();
        final long firstLookNanos;
        long nextSweepNanos;
        long restingSinceMillis;

        TableSchedule(long firstLookNanos) {
            this.firstLookNanos = firstLookNanos;
            this.nextSweepNanos = firstLookNanos;
        }
    }

    private final MaintenanceService maintenance;
    private final MaintenanceSettings settings;
    private final Ticker ticker;
    private final TaskQueue expiries;
    private final TaskQueue cleanups;
    private final TaskQueue rewrites;
    private final TaskQueue minorRewrites;
    private final ScheduledExecutorService timer = ThreadPools.maintenanceTimer();
    private final Map<TableName, TableSchedule> schedules = new ConcurrentHashMap<>();
    private volatile boolean running;

    Scheduler(MaintenanceService maintenance, OpenTables tables, MaintenanceSettings settings, Ticker ticker) {
        this.maintenance = maintenance;
        this.settings = settings;
        this.ticker = ticker;
        this.expiries = new TaskQueue("expiry", 2, maintenance, settings, ticker);
        this.cleanups = new TaskQueue("cleanup", 2, maintenance, settings, ticker);
        this.rewrites = new TaskQueue("rewrite", 1, maintenance, settings, ticker);
        this.minorRewrites = new TaskQueue("minor", 1, maintenance, settings, ticker);
        tables.onCommit(this::committed);
        tables.onEvict(schedules::remove);
        List.of(expiries, cleanups, rewrites, minorRewrites).forEach(queue -> tables.onEvict(queue::evict));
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
        maintenance.stop();
        timer.shutdown();
        try {
            for (TaskQueue queue : List.of(rewrites, minorRewrites, cleanups, expiries)) {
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
        cleanups.ask(name, TaskType.DEAD_LETTERS);
        cleanups.ask(name, TaskType.RECEIPTS);
        convertIfPending(name, table);
        TableSchedule schedule = schedules.computeIfAbsent(name, key -> new TableSchedule(ticker.nanos()));
        long nowNanos = ticker.nanos();
        if (nowNanos - schedule.firstLookNanos < 0) {
            return;
        }
        // Planning reads every manifest, so a table that has settled is planned once and then left until it changes.
        boolean changed = schedule.restingSinceMillis != table.lastUpdatedMillis();
        if (ticker.millis() - table.lastUpdatedMillis() > settings.settlingMillis()) {
            schedule.restingSinceMillis = table.lastUpdatedMillis();
        }
        // It completes a change that someone has asked for, so it runs also where automatic maintenance is off.
        if ((changed || rewrites.isFailing(name, TaskType.OUTDATED_FILES)) && OutdatedFiles.mayExist(table)) {
            rewrites.ask(name, TaskType.OUTDATED_FILES);
        }
        if (!MaintenancePolicy.isAutomatic(table)) {
            return;
        }
        expiries.ask(name, TaskType.EXPIRY);
        cleanups.ask(name, TaskType.CLEANUP);
        if (ExpireRowsTask.isWanted(table)) {
            rewrites.ask(name, TaskType.RETENTION);
        }
        if (changed
                || rewrites.isFailing(name, TaskType.MANIFESTS)
                || rewrites.isFailing(name, TaskType.COMPACTION)
                || minorRewrites.isFailing(name, TaskType.MINOR_COMPACTION)
                || minorRewrites.isFailing(name, TaskType.DELETES)) {
            rewrite(name);
            rewriteUpserts(name, table);
        }
        if (nowNanos - schedule.nextSweepNanos >= 0) {
            schedule.nextSweepNanos = nowNanos + SWEEP_PERIOD.toNanos();
            rewrites.ask(name, TaskType.ORPHANS);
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
        convertIfPending(name, table);
        if (!running || !MaintenancePolicy.isAutomatic(table)) {
            return;
        }
        if (commits % UPSERTS_BETWEEN_REWRITES == 0) {
            rewriteUpserts(name, table);
        }
        if (commits % COMMITS_BETWEEN_REWRITES == 0) {
            rewrite(name);
            cleanups.ask(name, TaskType.CLEANUP);
        }
        try {
            SnapshotRetention retention = new SnapshotRetention(table, Trigger.SCHEDULE);
            if (retention.mayHaveExcess() && commits % Math.max(1, retention.step() / LOOKS_IN_EXPIRY_STEP) == 0) {
                expiries.ask(name, TaskType.EXPIRY);
            }
        } catch (ValidationException e) {
            // The task meets the same bad property, and reports it.
            expiries.ask(name, TaskType.EXPIRY);
        }
    }

    /** Someone has asked for it, so it runs also where automatic maintenance is off. */
    private void convertIfPending(TableName name, TableMetadata table) {
        if (running && PendingConversion.of(table).isPresent()) {
            rewrites.ask(name, TaskType.CONVERSION);
        }
    }

    private void rewrite(TableName name) {
        rewrites.ask(name, TaskType.MANIFESTS);
        rewrites.ask(name, TaskType.COMPACTION);
    }

    private void rewriteUpserts(TableName name, TableMetadata table) {
        if (MaintenancePolicy.hasUpserts(table)) {
            minorRewrites.ask(name, TaskType.MINOR_COMPACTION);
            minorRewrites.ask(name, TaskType.DELETES);
        }
    }
}
