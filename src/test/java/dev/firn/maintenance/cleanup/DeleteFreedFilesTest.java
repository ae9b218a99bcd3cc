package dev.firn.maintenance.cleanup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.MaintenanceFixture;
import dev.firn.maintenance.Report;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.table.TableName;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.GenericStatisticsFile;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeleteFreedFilesTest extends MaintenanceFixture {
    @BeforeEach
    void fill() {
        create("firn.history.max-snapshots", "2");
        trickle(0, 4);
    }

    @Test
    void aQueryCanFinishWithinTheGraceAcrossARestart() {
        TableMetadata query = metadata();
        List<Path> small = files().stream().map(file -> path(file.location())).toList();
        clock.advance(Duration.ofDays(9));
        free();
        restart();

        clock.advance(GRACE);
        assertThat(maintenance.runAll(NAME).filesDeleted()).isZero();
        assertThat(ids(replica.tables.get(NAME).view(query))).isEqualTo(range(0, 4));

        clock.advance(Duration.ofMinutes(1));
        maintenance.runAll(NAME);
        assertThat(onDisk())
                .doesNotContainAnyElementsOf(small)
                .doesNotContain(path(query.currentSnapshot().manifestListLocation()));
        assertThat(ids()).isEqualTo(range(0, 4));
    }

    @Test
    void leavesNothingForTheOrphanSweep() {
        free();
        clock.advance(Duration.ofDays(9));

        Report report = maintenance.runAll(NAME);

        assertThat(report.filesDeleted()).isPositive();
        assertThat(report.orphansDeleted()).isZero();
    }

    @Test
    void theGraceBeginsWhenADelayedExpiryLands() {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                faulty.inject(FaultyCatalog.NONE);
                clock.advance(Duration.ofHours(5));
                throw new CommitStateUnknownException(new IOException("no reply"));
            }
        });
        table().newAppend().commit();
        maintenance.runIfDue(NAME, TaskType.EXPIRY);
        Set<Path> before = onDisk();

        maintenance.runIfDue(NAME, TaskType.CLEANUP);

        assertThat(FreedFileList.of(metadata())).hasSize(1);
        assertThat(onDisk()).isEqualTo(before);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "file:", "file://"})
    void sparesAFileThatWasAddedAgainUnderAnySpelling(String scheme) {
        DataFile freed = files().get(0);
        free();
        table().newAppend()
                .appendFile(DataFiles.builder(table().spec())
                        .copy(freed)
                        .withPath(scheme + path(freed.location()))
                        .build())
                .commit();
        trickle(4, 5);
        clock.advance(PAST_GRACE);

        maintenance.runIfDue(NAME, TaskType.CLEANUP);

        assertThat(runs(TaskType.CLEANUP, "done")).isEqualTo(1);
        assertThat(ids()).containsExactly(0L, 0L, 1L, 2L, 3L, 4L);
    }

    @Test
    void aFileThatIsFreedTwiceGetsItsSecondGrace() {
        DataFile twice = files().get(0);
        free();
        table().newAppend().appendFile(twice).commit();
        clock.advance(Duration.ofMinutes(50));
        free();
        clock.advance(Duration.ofMinutes(11));

        assertThat(maintenance.runAll(NAME).filesDeleted()).isPositive();
        assertThat(path(twice.location())).exists();
    }

    @Test
    void sparesWhatARollbackHasMadeCurrentAgain() {
        long small = table().currentSnapshot().snapshotId();
        clock.advance(Duration.ofMinutes(11));
        maintenance.runIfDue(NAME, TaskType.COMPACTION);
        trickle(4, 6);
        table().manageSnapshots().rollbackTo(small).commit();
        trickle(6, 8);

        maintenance.runIfDue(NAME, TaskType.EXPIRY);
        clock.advance(PAST_GRACE);
        maintenance.runIfDue(NAME, TaskType.CLEANUP);

        assertThat(ids()).containsExactly(0L, 1L, 2L, 3L, 6L, 7L);
        assertThat(onDisk())
                .filteredOn(file -> file.toString().endsWith(".parquet"))
                .hasSize(6);
    }

    @Test
    void sparesWhatARegisteredCopyOfTheTableNeeds() {
        store.catalog()
                .registerTable(TableIdentifier.of("shop", "copy"), metadata().metadataFileLocation());
        free();
        clock.advance(Duration.ofDays(9));

        Report report = maintenance.runAll(NAME);

        assertThat(report.filesDeleted()).isPositive();
        assertThat(report.skipped()).anyMatch(why -> why.contains("shop.copy shares the location"));
        assertThat(ids(store.table("shop.copy"))).isEqualTo(range(0, 4));
    }

    @Test
    void deletesNothingOutsideTheTable() throws IOException {
        DataFile borrowed = write(table().location() + "-other/data/borrowed.parquet", FileFormat.PARQUET, 4);
        table().newAppend().appendFile(borrowed).commit();
        free();
        clock.advance(PAST_GRACE);

        maintenance.runAll(NAME);

        assertThat(onDisk())
                .filteredOn(file -> file.toString().endsWith(".parquet"))
                .hasSize(1);
        assertThat(path(borrowed.location())).exists();
    }

    @Test
    void deletesStatisticsWithTheirLastSnapshot() throws IOException {
        Path old = statistics("old.stats", 0);
        statistics("shared.stats", 1);
        Path shared = statistics("shared.stats", 3);
        table().manageSnapshots()
                .createTag("kept", table().currentSnapshot().snapshotId())
                .commit();
        maintenance.runAll(NAME);
        clock.advance(Duration.ofDays(9));

        maintenance.runAll(NAME);

        assertThat(old).doesNotExist();
        assertThat(shared).exists();
    }

    @Test
    void deletesNothingOnceGarbageCollectionIsTurnedOff() {
        free();
        table().updateProperties().set("gc.enabled", "false").commit();
        Set<Path> before = onDisk();
        clock.advance(PAST_GRACE);

        maintenance.runAll(NAME);

        assertThat(onDisk()).containsAll(before);
    }

    @Test
    void finishesAfterACrashBetweenDeletingAndCommitting() {
        free();
        clock.advance(PAST_GRACE);
        beforeNextCommit(() -> {
            throw new IllegalStateException("killed");
        });
        assertThatThrownBy(() -> maintenance.runIfDue(NAME, TaskType.CLEANUP)).hasMessage("killed");
        restart();

        maintenance.runIfDue(NAME, TaskType.CLEANUP);

        assertThat(FreedFileList.of(metadata())).isEmpty();
        assertThat(ids()).isEqualTo(range(0, 4));
    }

    /** Merges all data files, and expires every snapshot that has the small ones. */
    private void free() {
        maintenance.runAll(NAME);
        assertThat(table().snapshots())
                .allMatch(snapshot -> snapshot.summary().get("total-data-files").equals("1"));
    }

    private Path statistics(String name, int snapshot) throws IOException {
        String location = table().location() + "/metadata/" + name;
        long id = metadata().snapshots().get(snapshot).snapshotId();
        table().updateStatistics()
                .setStatistics(new GenericStatisticsFile(id, location, 1, 1, List.of()))
                .commit();
        return Files.write(path(location), new byte[1]);
    }
}
