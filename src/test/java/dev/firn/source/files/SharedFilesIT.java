package dev.firn.source.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FirnProcess;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.RunningFirn;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.data.Record;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two packaged replicas on PostgreSQL load one folder, and one of them is killed. */
class SharedFilesIT {
    private static final int FILES_A_ROUND = 40;
    private static final int ROWS_A_FILE = 2000;
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    @TempDir
    Path directory;

    private long files;

    @Test
    void everyRowLandsOnce() throws IOException {
        Path folder = Files.createDirectory(directory.resolve("incoming"));
        try (PostgresServer postgres = new PostgresServer()) {
            Map<String, String> catalog =
                    postgres.catalogProperties(directory.resolve("warehouse").toString());
            try (FirnProcess first = replica("first", folder).catalog(catalog).launch();
                    FirnProcess second =
                            replica("second", folder).catalog(catalog).launch()) {
                first.awaitReady();
                second.awaitReady();
                // Replicas learn of each other at their own pace, so files keep coming until both have stored some.
                for (int round = 0; round < 2 || accepted(first) == 0 || accepted(second) == 0; round++) {
                    assertThat(round).isLessThan(10);
                    writeRound(folder);
                    awaitLoaded(first);
                }

                writeRound(folder);
                await().atMost(PATIENCE)
                        .pollInterval(Duration.ofMillis(10))
                        .until(() -> second.metric("firn_source_total_files") == (double) files);
                second.kill();
                awaitLoaded(first);

                assertThat(first.log() + second.log()).doesNotContain("Cannot load", "Cannot forward");
            }
            String[] settings = catalog.entrySet().stream()
                    .map(property -> "firn.catalog.properties." + property)
                    .toArray(String[]::new);
            try (RunningFirn reader = new RunningFirn(directory.resolve("reader"), settings)) {
                List<Record> rows = StoredRows.of(reader.table("files.rows"));
                assertThat((long) rows.size()).isEqualTo(files * ROWS_A_FILE);
                assertThat(rows.stream()
                                .map(row -> row.getField("id"))
                                .distinct()
                                .count())
                        .isEqualTo(files * ROWS_A_FILE);
            }
        }
    }

    private FirnProcess replica(String name, Path folder) {
        return new FirnProcess(
                directory.resolve(name),
                "firn.commit.interval=2s",
                "firn.files.routes[0].location=" + folder,
                "firn.files.routes[0].table=files.rows",
                "firn.files.routes[0].interval=200ms");
    }

    private void writeRound(Path folder) throws IOException {
        Path round = Files.createDirectory(directory.resolve("round"));
        for (int file = 0; file < FILES_A_ROUND; file++, files++) {
            Path written = Files.writeString(
                    round.resolve(file + ".ndjson"), FileFixture.lines(files * ROWS_A_FILE, (files + 1) * ROWS_A_FILE));
            Files.setLastModifiedTime(written, FileTime.fromMillis(0));
        }
        Files.move(round, folder.resolve("up-to-" + files));
    }

    private void awaitLoaded(FirnProcess replica) {
        await().atMost(PATIENCE).until(() -> replica.metric("firn_source_loaded_files") == (double) files);
    }

    private static double accepted(FirnProcess replica) {
        return replica.metric("firn_records_total", "source=\"files\"", "outcome=\"committed\"");
    }
}
