package dev.firn.maintenance.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.journal.JournalFixture;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.Task;
import dev.firn.maintenance.cleanup.ExpireSnapshotsTask;
import dev.firn.testing.CountingObjectStore;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.time.Duration;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What a table that is written and read without pause costs on an object store, maintenance included. Such a table makes
 * three commits a minute: the direct one that it regains, the round before that, and a reader's flush.
 */
class BusyTableCostTest extends JournalFixture {
    private static final int COMMITS_A_MINUTE = 3;
    private static final int WARM_UP_MINUTES = 10;
    private static final int MEASURED_MINUTES = 20;
    // A full history expires in steps of this many snapshots. The test's history is short, so it holds expiry back
    // itself.
    private static final int EXPIRY_STEP = 50;
    // Without a grace, cleanup follows each expiry at once, and so runs as often as it does once a grace has passed.
    private static final MaintenanceSettings SETTINGS = new MaintenanceSettings(
            INTERVAL, Duration.ZERO, Duration.ofDays(3), 1, Replica.MAINTENANCE.convertInCommit());

    private final Queue<Task> due = new ConcurrentLinkedQueue<>();
    private final AtomicInteger commits = new AtomicInteger();
    private MaintenanceService maintenance;
    private TableSchedule schedule;
    private long nextId;

    @Override
    protected TestCatalog openCatalog() {
        return new TestCatalog(
                directory,
                Map.of(
                        "warehouse",
                        "counted://lake",
                        "io-impl",
                        CountingObjectStore.class.getName(),
                        "table-default.write.metadata.previous-versions-max",
                        "5",
                        "table-default.firn.history.max-snapshots",
                        "20"));
    }

    @AfterEach
    void clear() {
        CountingObjectStore.clear();
    }

    @Test
    void smallAppendsTakeUnder2000RequestsAnHour() {
        declare("{'columns': [{'name': 'id', 'type': 'long'}]}");

        assertHourlyCost(() -> nextId++, 2000);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void upsertsTakeUnder8000RequestsAnHour(int formatVersion) {
        declare("""
            {'columns': [{'name': 'id', 'type': 'long'}], 'key': ['id'],
             'properties': {'firn.write.mode': 'upsert', 'format-version': '%d'}}""".formatted(formatVersion));
        two.append(TABLE, rows(() -> nextId++, 10_000));
        Random random = new Random(1);

        assertHourlyCost(() -> random.nextInt(10_000), 8000);
    }

    private void assertHourlyCost(LongSupplier ids, int maxRequests) {
        maintenance = two.maintenance(SETTINGS);
        schedule = new TableSchedule(maintenance.tasks(), SETTINGS, clock, Duration.ZERO);
        two.tables.onCommit((name, table) -> {
            commits.incrementAndGet();
            due.addAll(schedule.dueAfterCommit(table));
        });
        run(WARM_UP_MINUTES, ids);
        commits.set(0);
        CountingObjectStore.drainRequests();

        run(MEASURED_MINUTES, ids);

        Map<String, Integer> requests = CountingObjectStore.drainRequests();
        // When a full history expires them, the manifests and manifest lists are a day old, and no longer cached.
        int readsOfExpiry = requests.get("PUT manifest") + requests.get("PUT manifest list");
        int total = readsOfExpiry
                + requests.values().stream().mapToInt(Integer::intValue).sum();
        assertThat(commits.get() * 60 / MEASURED_MINUTES).isBetween(60 * COMMITS_A_MINUTE, 220);
        assertThat(total * 60 / MEASURED_MINUTES).as("%s", requests).isLessThan(maxRequests);
        assertThat(requests.get("PUT side file")).as("lists of freed files").isPositive();
        assertThat(two.table(TABLE).currentSnapshot().summary().get("total-data-files"))
                .asInt()
                .isLessThan(40);
    }

    private void run(int minutes, LongSupplier ids) {
        for (int minute = 0; minute < minutes; minute++) {
            for (int commit = 0; commit < COMMITS_A_MINUTE; commit++) {
                // Iceberg dates snapshots by the system's clock, so the wall clock stays, or the table would seem idle.
                Duration pause = INTERVAL.dividedBy(COMMITS_A_MINUTE);
                clock.advance(pause);
                clock.jump(pause.negated());
                busy(two);
                journal(two, rows(ids, 400));
                two.journal.flush(NAME);
                runDueTasks();
            }
            due.addAll(schedule.dueAtTick(maintenance.look(NAME), task -> false));
            runDueTasks();
        }
    }

    private void runDueTasks() {
        for (Task task = due.poll(); task != null; task = due.poll()) {
            boolean heldBack = task instanceof ExpireSnapshotsTask
                    && two.tables.get(NAME).refresh().snapshots().size() < 20 + EXPIRY_STEP;
            if (!heldBack && maintenance.runner().runStep(NAME, task, () -> false)) {
                due.add(task);
            }
        }
    }

    private static String[] rows(LongSupplier ids, int count) {
        return LongStream.generate(ids)
                .limit(count)
                .mapToObj("{\"id\": %d}"::formatted)
                .toArray(String[]::new);
    }
}
