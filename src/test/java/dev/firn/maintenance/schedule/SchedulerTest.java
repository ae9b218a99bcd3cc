package dev.firn.maintenance.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.model.table.TableName;
import dev.firn.testing.FaultyCatalog;
import io.micrometer.core.instrument.Gauge;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.iceberg.PartitionSpec;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.util.unit.DataSize;

class SchedulerTest extends MaintenanceFixture {
    private Scheduler scheduler;

    @BeforeEach
    void start() {
        scheduler = new Scheduler(maintenance, replica.tables, SETTINGS, clock);
        scheduler.start();
    }

    @AfterEach
    void stop() {
        scheduler.stop();
    }

    @Test
    void commitsAloneStartExpiryAndCompaction() {
        create("firn.history.max-snapshots", "20");

        trickle(0, 150);

        await().until(() -> runs(TaskType.COMPACTION, "done") > 0 && runs(TaskType.EXPIRY, "done") > 0);
        assertThat(files()).hasSizeLessThan(75);
        assertThat(table().snapshots()).hasSizeLessThan(75);
        assertThat(ids()).isEqualTo(range(0, 150));
    }

    @Test
    void expiryDoesNotWaitForACompaction() throws InterruptedException {
        create("firn.history.max-snapshots", "10");
        trickle(0, 8);
        CountDownLatch compacting = new CountDownLatch(1);
        CompletableFuture<Void> release = new CompletableFuture<>();
        beforeNextCommit(() -> {
            compacting.countDown();
            release.join();
        });
        clock.advance(Duration.ofMinutes(1));
        scheduler.tick();
        assertThat(compacting.await(1, TimeUnit.MINUTES)).isTrue();

        trickle(8, 14);

        await().until(() -> runs(TaskType.EXPIRY, "done") > 0);
        release.complete(null);
        await().until(() -> runs(TaskType.COMPACTION, "done") > 0);
        assertThat(ids()).isEqualTo(range(0, 14));
    }

    @Test
    void aFewCommitsToAnUpsertTableStartMinorCompaction() {
        replica.declare(TABLE, """
            {"columns": [{"name": "id", "type": "long"}, {"name": "part", "type": "int"}], "key": ["id"],
             "properties": {"firn.write.mode": "upsert"}}""");

        trickle(0, 16);

        await().until(() -> runs(TaskType.MINOR_COMPACTION, "done") > 0);
        assertThat(ids()).isEqualTo(range(0, 16));
    }

    @Test
    void aClockThatIsSetBackDelaysNeitherTheFirstRunNorARetry() {
        create();
        trickle(0, 8);
        beforeNextCommit(() -> {
            throw new IllegalStateException("killed");
        });
        clock.advance(Duration.ofMinutes(1));
        clock.jump(Duration.ofDays(-1));

        scheduler.tick();
        await().until(() -> runs(TaskType.COMPACTION, "failed") > 0);
        clock.jump(Duration.ofDays(-1));

        await().until(() -> {
            clock.advance(Duration.ofSeconds(30));
            scheduler.tick();
            return runs(TaskType.COMPACTION, "done") > 0;
        });
        assertThat(files()).hasSize(1);
    }

    @Test
    void aClockThatIsSetBackDoesNotHideThatATableIsNowManaged() {
        store.create(TABLE, SCHEMA, PartitionSpec.unpartitioned(), Map.of());
        assertThat(maintenance.managed(maintenance.list())).isEmpty();
        table().updateProperties().set("firn.maintenance.enabled", "true").commit();

        clock.jump(Duration.ofDays(-1));
        clock.advance(Duration.ofHours(1));

        assertThat(maintenance.managed(maintenance.list())).containsExactly(NAME);
    }

    @Test
    void aTickDeliversDeadLettersWhereMaintenanceIsOff() {
        store.create(TABLE, SCHEMA, PartitionSpec.unpartitioned(), Map.of());
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (table.isDeadLetters()) {
                    throw new IllegalStateException("killed");
                }
            }
        });
        assertThat(replica.append(TABLE, row(0, 0), "not json").rejected()).isOne();
        faulty.inject(FaultyCatalog.NONE);

        scheduler.tick();

        await().until(() -> runs(TaskType.DEAD_LETTERS, "done") > 0);
        assertThat(replica.rows(NAME.deadLetters().toString())).hasSize(1);
    }

    @Test
    void aTickMeasuresOwnTablesAndSeldomLoadsOthers() {
        create();
        trickle(0, 2);
        store.create("other.table", SCHEMA, PartitionSpec.unpartitioned(), Map.of());
        AtomicInteger loads = new AtomicInteger();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                loads.addAndGet(table.equals(NAME) ? 0 : 1);
            }
        });

        IntStream.range(0, 5).forEach(tick -> scheduler.tick());

        assertThat(loads).hasValue(1);
        assertThat(List.of("firn.table.data.files", "firn.table.manifests", "firn.table.snapshots"))
                .allSatisfy(name -> assertThat(replica.registry.get(name).gauges())
                        .extracting(Gauge::value)
                        .containsExactly(2.0));
        store.catalog().dropTable(NAME.identifier(), false);
        scheduler.tick();
        assertThat(replica.registry.find("firn.table.snapshots").gauges()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "0, 0, 24, 1, interval",
        "1, -1, 24, 1, reader-grace",
        "1, 0, 23, 1, orphan-age",
        "1, 0, 24, 0, cpu-share"
    })
    void aBadSettingIsNamed(int interval, int grace, int orphanAge, double share, String name) {
        assertThatThrownBy(() -> new MaintenanceSettings(
                        Duration.ofHours(interval),
                        Duration.ofHours(grace),
                        Duration.ofHours(orphanAge),
                        share,
                        DataSize.ofMegabytes(16)))
                .hasMessageStartingWith("Invalid firn.maintenance." + name);
    }
}
