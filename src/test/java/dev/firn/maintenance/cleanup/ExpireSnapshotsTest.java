package dev.firn.maintenance.cleanup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.Report;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.testing.Replica;
import dev.firn.testing.SkewedTicker;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.util.SnapshotUtil;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExpireSnapshotsTest extends MaintenanceFixture {
    private static final String MAX = "firn.history.max-snapshots";

    @Test
    void keepsOneUnbrokenTailAndDeletesNothing() {
        create(MAX, "4");
        trickle(0, 8);
        Set<Path> before = onDisk();

        maintenance.runIfDue(NAME, TaskType.EXPIRY);

        assertThat(table().snapshots()).hasSize(4);
        assertThat(SnapshotUtil.currentAncestors(table())).hasSize(4);
        assertThat(onDisk()).containsAll(before);
    }

    @Test
    void timeOfTheLastRowsOutlastsTheirSnapshot() {
        create(MAX, "1");
        trickle(0, 3);
        long last = table().currentSnapshot().snapshotId();
        long lastMillis = table().currentSnapshot().timestampMillis();

        for (int run = 0; run < 2; run++) {
            clock.advance(PAST_GRACE);
            maintenance.runAll(NAME);

            assertThat(table().snapshot(last)).isNull();
            assertThat(description().summary().lastAppendAt()).isEqualTo(Instant.ofEpochMilli(lastMillis));
        }
    }

    @Test
    void anExplicitAgeOverridesTheCount() {
        create(MAX, "2", "history.expire.max-snapshot-age-ms", "3600000", "history.expire.min-snapshots-to-keep", "3");
        trickle(0, 7);
        maintenance.runIfDue(NAME, TaskType.EXPIRY);
        assertThat(table().snapshots()).hasSize(7);

        clock.advance(Duration.ofHours(2));
        maintenance.runIfDue(NAME, TaskType.EXPIRY);

        assertThat(table().snapshots()).hasSize(3 + 1);
    }

    @Test
    void anExplicitMinimumRaisesTheCount() {
        create(MAX, "2", "history.expire.min-snapshots-to-keep", "5");
        trickle(0, 9);

        maintenance.runIfDue(NAME, TaskType.EXPIRY);

        assertThat(table().snapshots()).hasSize(5 + 1);
    }

    @ParameterizedTest
    @CsvSource({"gc.enabled", "firn.maintenance.enabled"})
    void onlyRewritesWhereDeletingIsNotAllowed(String property) {
        create(MAX, "2", property, "false");
        trickle(0, 5);
        Set<Path> before = onDisk();
        clock.advance(Duration.ofDays(9));

        Report report = maintenance.runAll(NAME);

        assertThat(files()).hasSize(1);
        assertThat(table().snapshots()).hasSizeGreaterThan(5);
        assertThat(onDisk()).containsAll(before);
        assertThat(report.skipped()).anyMatch(why -> why.contains(property));
    }

    @Test
    void keepsTagsBranchesAndStagedSnapshotsReadable() throws IOException {
        create(MAX, "2");
        trickle(0, 2);
        table().manageSnapshots()
                .createTag("tag", table().currentSnapshot().snapshotId())
                .commit();
        trickle(2, 3);
        table().manageSnapshots().createBranch("branch").commit();
        table().newAppend()
                .appendFile(write(table().location() + "/data/staged.parquet", FileFormat.PARQUET, 99))
                .stageOnly()
                .commit();
        long staged = metadata().snapshots().get(3).snapshotId();
        trickle(3, 6);

        Report first = maintenance.runAll(NAME);
        clock.advance(Duration.ofDays(4));
        Report second = maintenance.runAll(NAME);

        assertThat(first.snapshotsExpired()).isPositive();
        assertThat(second.filesDeleted()).isPositive();
        assertThat(IcebergGenerics.read(table())
                        .useSnapshot(table().snapshot("tag").snapshotId())
                        .build())
                .hasSize(2);
        assertThat(IcebergGenerics.read(table())
                        .useSnapshot(table().snapshot("branch").snapshotId())
                        .build())
                .hasSize(3);
        assertThat(IcebergGenerics.read(table()).useSnapshot(staged).build()).hasSize(4);
    }

    @Test
    void givesWayToATagMadeMeanwhile() {
        create(MAX, "2");
        trickle(0, 6);
        long oldest = metadata().snapshots().get(0).snapshotId();
        beforeNextCommit(
                () -> table().manageSnapshots().createTag("late", oldest).commit());

        maintenance.runIfDue(NAME, TaskType.EXPIRY);

        assertThat(table().snapshot("late").snapshotId()).isEqualTo(oldest);
        assertThat(runs(TaskType.EXPIRY, "conflict")).isEqualTo(1);
    }

    @Test
    void expiresASnapshotWhoseManifestListIsDamaged() throws IOException {
        create(MAX, "2");
        trickle(0, 6);
        Files.write(path(metadata().snapshots().get(1).manifestListLocation()), new byte[0]);
        restart();

        maintenance.runIfDue(NAME, TaskType.EXPIRY);

        assertThat(table().snapshots()).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource({"0, 2", "-2, 0", "200, 0"})
    void readerGraceLastsAsLongWhateverTheReplicasClocksSay(int expiringSkewHours, int deletingSkewHours) {
        create(MAX, "2");
        trickle(0, 6);
        try (Replica expiring = new Replica(faulty, new SkewedTicker(clock, Duration.ofHours(expiringSkewHours)));
                Replica deleting = new Replica(faulty, new SkewedTicker(clock, Duration.ofHours(deletingSkewHours)))) {
            expiring.maintenance(SETTINGS).runIfDue(NAME, TaskType.EXPIRY);
            MaintenanceService cleanup = deleting.maintenance(SETTINGS);

            assertThat(cleanup.runAll(NAME).filesDeleted()).isZero();
            clock.advance(PAST_GRACE);
            assertThat(cleanup.runAll(NAME).filesDeleted()).isGreaterThanOrEqualTo(5);
        }
    }

    @Test
    void namesAnInvalidProperty() {
        create(MAX, "many");

        assertThatThrownBy(() -> maintenance.runAll(NAME))
                .hasMessageContaining("Invalid table property " + MAX + " 'many'");
    }

    @Test
    void namesFewListsHoweverManyExpiriesTheGraceHolds() {
        create(MAX, "2");
        trickle(0, 1);
        long freed = 0;
        for (int id = 1; id <= 16; id++) {
            trickle(id, id + 1);
            freed += maintenance.runAll(NAME).filesFreed();
        }

        assertThat(FreedFileList.of(metadata())).hasSizeBetween(1, 4);
        assertThat(onDisk())
                .filteredOn(file -> file.toString().contains("_firn-freed"))
                .hasSameSizeAs(FreedFileList.of(metadata()));
        clock.advance(PAST_GRACE);
        assertThat(maintenance.runAll(NAME).filesDeleted()).isEqualTo(freed);
    }

    @ParameterizedTest
    @CsvSource({MAX + ", 1", MAX + ", 4", "history.expire.max-snapshot-age-ms, 1000"})
    void anIdleTableComesToRest(String property, String value) {
        create(property, value);
        for (int id = 0; id < 6; id++) {
            replica.appendKeyed(TABLE, "key-" + id, row(id, 0), "not json");
        }
        List<String> versions = new ArrayList<>();
        for (int round = 0; round < 8; round++) {
            clock.advance(PAST_GRACE);
            EnumSet.allOf(TaskType.class).forEach(task -> maintenance.runIfDue(NAME, task));
            versions.add(metadata().metadataFileLocation());
        }

        assertThat(versions.subList(5, 8)).containsOnly(versions.get(7));
        assertThat(onDisk()).noneMatch(file -> file.toString().contains("_firn-"));
        assertThat(ids()).isEqualTo(range(0, 6));
    }

    @Test
    void listsManyFreedFilesInBoundedPartsAndLosesNone() {
        create("firn.history.max-snapshots", "1");
        trickle(0, 12);
        List<Path> replaced =
                files().stream().map(file -> path(file.location())).toList();
        maintenance.runIfDue(NAME, TaskType.COMPACTION);
        new ExpireSnapshotsTask(services(), 8)
                .run(requested(replica.tables.get(NAME).refresh()));
        assertThat(FreedFileList.of(metadata())).hasSizeGreaterThan(3).allMatch(list -> list.count() <= 8);

        maintenance.runAll(NAME);
        clock.advance(PAST_GRACE);
        maintenance.runIfDue(NAME, TaskType.CLEANUP);
        assertThat(onDisk()).doesNotContainAnyElementsOf(replaced);
        assertThat(ids()).isEqualTo(range(0, 12));
    }

    @ParameterizedTest
    @CsvSource({
        "flink.job-id, flink.max-committed-checkpoint-id",
        "spark.sql.streaming.queryId, spark.sql.streaming.epochId"
    })
    void streamingJobStillFindsItsLastCheckpoint(String writerKey, String checkpointKey) {
        create("firn.history.max-snapshots", "5");
        for (String checkpoint : List.of("6", "7")) {
            table().newAppend()
                    .set(writerKey, "job")
                    .set(checkpointKey, checkpoint)
                    .commit();
        }

        for (int round = 0; round < 2; round++) {
            trickle(10L * round, 10L * round + 10);
            assertThat(maintenance.runAll(NAME).snapshotsExpired()).isPositive();

            assertThat(SnapshotUtil.currentAncestors(table()))
                    .filteredOn(snapshot -> "job".equals(snapshot.summary().get(writerKey)))
                    .extracting(snapshot -> snapshot.summary().get(checkpointKey))
                    .containsExactly("7");
        }
    }
}
