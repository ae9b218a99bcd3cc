package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.status.Activity;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;
import org.springframework.stereotype.Component;

/**
 * Ends a table's failure to commit once its cause is gone, without waiting for another batch. It reads the table from the
 * catalog, and writes a small file to its data folder and to its metadata folder.
 *
 * <p>That passes under many faults, such as a catalog that refuses writes. So a failure ends only if the probe has first
 * failed too, and then passes. Any other failure stays until a batch is stored.
 */
@Component
final class RecoveryProbe implements SmartLifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(RecoveryProbe.class);
    private static final long LOOK_MILLIS = 250;
    private static final Duration RETRY = Duration.ofSeconds(5);
    private static final List<Activity> ACTIVITIES = List.of(Activity.COMMITS, Activity.CHANGES);

    /** A table's last probe, and the failures that it was made for, each with the time at which it last happened. */
    private record Probe(Map<Activity, Long> failures, boolean passed, long atNanos) {}

    private final OpenTables tables;
    private final Ticker ticker;
    private final ScheduledExecutorService timer = ThreadPools.recoveryTimer();
    private final Map<TableName, Probe> probes = new HashMap<>();
    private volatile boolean running;

    RecoveryProbe(OpenTables tables, Ticker ticker) {
        this.tables = tables;
        this.ticker = ticker;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A probe's failure is its result.
    public void start() {
        running = true;
        timer.scheduleWithFixedDelay(this::look, LOOK_MILLIS, LOOK_MILLIS, TimeUnit.MILLISECONDS);
    }

    @Override
    public void stop() {
        running = false;
        timer.shutdown();
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    @Override
    public boolean isPauseable() {
        return false;
    }

    /** Probes the tables that are due. It does no I/O while no table is failing. One thread at a time may call it. */
    void look() {
        Map<TableName, Map<Activity, Long>> failing = new HashMap<>();
        for (Activity activity : ACTIVITIES) {
            tables.statuses()
                    .lastFailures(activity)
                    .forEach((name, lastNanos) -> failing.computeIfAbsent(name, key -> new HashMap<>())
                            .put(activity, lastNanos));
        }
        probes.keySet().retainAll(failing.keySet());
        failing.forEach((name, failures) -> tables.known(name).ifPresent(table -> probeIfDue(table, failures)));
    }

    private void probeIfDue(OpenTable table, Map<Activity, Long> failures) {
        Probe last = probes.get(table.name());
        boolean isDue = last == null
                || (ticker.hasElapsed(last.atNanos(), RETRY)
                        && !(last.passed() && last.failures().equals(failures)));
        if (!isDue || timer.isShutdown()) {
            return;
        }
        boolean passed = passes(table);
        if (passed && last != null && !last.passed()) {
            LOG.info("{} can be written again", table.name());
            failures.forEach((activity, lastNanos) -> tables.statuses().mended(table.name(), activity, lastNanos));
        }
        probes.put(table.name(), new Probe(failures, passed, ticker.nanos()));
    }

    private static boolean passes(OpenTable table) {
        try {
            Table view = table.view(table.refresh());
            String name = StateProperties.SIDE_FILE_PREFIX + "probe-" + UUID.randomUUID();
            UncommittedFiles files = table.newFiles();
            try {
                write(files, view.locationProvider().newDataLocation(name));
                write(files, ((HasTableOperations) view).operations().metadataFileLocation(name));
                files.sync();
            } finally {
                files.discard();
            }
            return true;
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            LOG.debug("Cannot write to {} yet", table.name(), e);
            return false;
        }
    }

    private static void write(UncommittedFiles files, String location) throws IOException {
        try (OutputStream out = files.io().newOutputFile(location).create()) {
            out.write(0);
        }
    }
}
