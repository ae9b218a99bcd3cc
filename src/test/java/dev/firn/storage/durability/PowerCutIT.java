package dev.firn.storage.durability;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.testing.FirnProcess;
import dev.firn.testing.Producers;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.io.CloseableIterable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Cuts the power of a real file system under a running Firn, in the middle of commits and maintenance. */
class PowerCutIT {
    private static final String TABLE = "cut.rows";
    private static final int CUTS = Integer.getInteger("power-cuts", 2);

    @TempDir
    Path directory;

    @AutoClose
    final Producers producers = new Producers(TABLE);

    /**
     * On one disk, SQLite's own fsync also commits the file system's journal, which could hide a missing sync of a
     * directory. With the catalog elsewhere, as with PostgreSQL, it cannot.
     */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void powerCutsLoseNoAcknowledgedRow(boolean catalogOnTheSameDisk) throws IOException {
        try (LoopDisk disk = new LoopDisk(directory)) {
            Path dataDir = (catalogOnTheSameDisk ? disk.root() : directory).resolve("new/data");
            for (int cut = 0; cut < CUTS; cut++) {
                try (FirnProcess firn = firn(dataDir, disk).start()) {
                    producers.start(4, firn);
                    producers.awaitProgress(4, firn);
                    awaitDeletionOfACompactedFile(dataDir, disk);
                    producers.awaitProgress(new Random(cut).nextInt(100), firn);
                    cutPower(disk, firn);
                }
                check(dataDir, disk);
            }
        }
    }

    /** The first cut finds all batches past the table's budget in the journal. The later ones strike among rounds. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void powerCutsLoseNoJournaledRow(boolean journalOnTheSameDisk) throws IOException {
        producers.mixInLargeBatches();
        try (LoopDisk disk = new LoopDisk(directory)) {
            Path dataDir = (journalOnTheSameDisk ? disk.root() : directory).resolve("new/data");
            for (int cut = 0; cut < CUTS; cut++) {
                try (FirnProcess firn = firn(dataDir, disk)
                        .environment("FIRN_COMMIT_INTERVAL", cut == 0 ? "10m" : "1s")
                        .start()) {
                    producers.start(4, firn);
                    // Each of the budget's 30 commits answers at most one batch of each client.
                    producers.awaitProgress(140 + new Random(cut).nextInt(20), firn);
                    cutPower(disk, firn);
                }
                try (TestCatalog store = new TestCatalog(dataDir, catalog(disk));
                        Replica survivor = new Replica(
                                store.store(),
                                Ticker.SYSTEM,
                                Replica.UNPACED,
                                Replica.LIMITS,
                                ThreadPools.writer(),
                                new IngestSettings(true),
                                store.journal())) {
                    if (cut == 0) {
                        assertThat(stagedEntries(store))
                                .as("entries that name staged files")
                                .isPositive();
                        assertThatThrownBy(() -> producers.assertKeptIn(store.table(TABLE)))
                                .hasMessageContaining("acknowledged batches");
                    }
                    survivor.journal.flush(TableName.parse(TABLE));
                    producers.assertKeptIn(store.table(TABLE));
                }
            }
        }
    }

    /** The control: libeatmydata makes fsync do nothing, so the catalog comes to point at files that are lost. */
    @Test
    void sameCheckFailsWithoutSyncing() throws IOException {
        try (LoopDisk disk = new LoopDisk(directory)) {
            Path dataDir = directory.resolve("new/data");
            try (FirnProcess firn = firn(dataDir, disk)
                    .environment("LD_PRELOAD", "libeatmydata.so")
                    .start()) {
                assertThat(firn.log()).as("Debian's eatmydata is needed").doesNotContain("cannot be preloaded");
                producers.start(4, firn);
                producers.awaitProgress(20, firn);
                cutPower(disk, firn);
            }
            assertThatThrownBy(() -> check(dataDir, disk))
                    .hasMessageMatching("(?s)Cannot read .*metadata.json: it (is empty|does not exist).*");
        }
    }

    private static Map<String, String> catalog(LoopDisk disk) {
        return Map.of("warehouse", disk.root().resolve("lake/warehouse").toString());
    }

    private static FirnProcess firn(Path dataDir, LoopDisk disk) {
        return new FirnProcess(
                        dataDir,
                        "firn.commit.min-interval=0ms",
                        "firn.maintenance.interval=1s",
                        "firn.maintenance.reader-grace=1s")
                .catalog(catalog(disk))
                .catalog(Map.of("table-default.firn.history.max-snapshots", "10"));
    }

    private static int stagedEntries(TestCatalog store) {
        return store.database().read(connection -> {
            try (Statement statement = connection.createStatement();
                    ResultSet count = statement.executeQuery(
                            "SELECT count(*) FROM firn_journal_entries WHERE bytes > length(body)")) {
                return count.next() ? count.getInt(1) : 0;
            }
        });
    }

    /** A live data file leaves the disk only after compaction, expiry and the reader grace. */
    private static void awaitDeletionOfACompactedFile(Path dataDir, LoopDisk disk) throws IOException {
        List<Path> live = new ArrayList<>();
        try (TestCatalog store = new TestCatalog(dataDir, catalog(disk));
                CloseableIterable<FileScanTask> tasks =
                        store.table(TABLE).newScan().planFiles()) {
            tasks.forEach(task -> live.add(LocalFileIO.path(task.file().location())));
        }
        await().atMost(Duration.ofSeconds(60)).until(() -> live.stream().anyMatch(Files::notExists));
    }

    private void cutPower(LoopDisk disk, FirnProcess firn) {
        disk.cutPower(firn.pid());
        // Firn outlives its disk for a moment, in which it must acknowledge nothing that is lost.
        await().atMost(Duration.ofSeconds(40))
                .until(() -> producers.statuses(firn).contains(503));
        firn.kill();
        producers.stop();
        disk.restorePower();
    }

    private void check(Path dataDir, LoopDisk disk) throws IOException {
        try (TestCatalog store = new TestCatalog(dataDir, catalog(disk))) {
            Table table = store.table(TABLE);
            producers.assertKeptIn(table);
            Snapshot oldest = table.snapshots().iterator().next();
            try (CloseableIterable<?> rows =
                    IcebergGenerics.read(table).useSnapshot(oldest.snapshotId()).build()) {
                assertThat(rows).as("rows of the oldest snapshot").isNotEmpty();
            }
        }
    }
}
