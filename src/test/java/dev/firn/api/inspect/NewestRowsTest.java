package dev.firn.api.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.testing.Deletes;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;
import tools.jackson.databind.json.JsonMapper;

class NewestRowsTest {
    private static final String TABLE = "web.clicks";

    private TestCatalog store;
    private Replica replica;

    @BeforeEach
    void open(@TempDir Path directory) {
        store = new TestCatalog(directory);
        replica = new Replica(store.store());
    }

    @AfterEach
    void close() {
        replica.close();
        store.close();
    }

    @Test
    void tableWithNoSnapshotHasNoRows() {
        replica.declare(TABLE, "{}");

        assertThat(newest(5)).isEqualTo(new NewestRows(null, List.of(), false));
    }

    @Test
    void rowsComeNewestFirstAlsoAfterCompaction() {
        LongStream.range(0, 6).forEach(commit -> append(commit * 3, commit * 3 + 3));
        assertThat(ids(5)).containsExactly(17L, 16L, 15L, 14L, 13L);

        replica.maintenance(new MaintenanceSettings(
                        Duration.ofMinutes(1), Duration.ofHours(1), Duration.ofDays(3), 1, DataSize.ofMegabytes(16)))
                .runAll(TableName.parse(TABLE));
        append(18, 19);

        assertThat(table().currentSnapshot().summary()).containsEntry("total-data-files", "2");
        assertThat(ids(3)).containsExactly(18L, 17L, 16L);
        assertThat(ids(1000)).hasSize(19);
    }

    @Test
    void olderFilesAndManifestsAreNotOpened() throws IOException {
        append(0, 3);
        Files.delete(LocalFileIO.path(newestFile().location()));
        Files.delete(LocalFileIO.path(newestManifest().path()));
        append(3, 6);

        assertThat(ids(3)).containsExactly(5L, 4L, 3L);
    }

    @Test
    void earlierRowGroupsAreNotRead() throws IOException {
        replica.declare(TABLE, "{\"properties\": {\"write.parquet.row-group-size-bytes\": \"65536\"}}");
        append(0, 100_000);
        DataFile file = newestFile();
        byte[] bytes = Files.readAllBytes(LocalFileIO.path(file.location()));
        int lastGroup = file.splitOffsets().get(file.splitOffsets().size() - 1).intValue();
        Arrays.fill(bytes, 4, lastGroup, (byte) 0);
        Files.write(LocalFileIO.path(file.location()), bytes);

        assertThat(file.splitOffsets()).hasSizeGreaterThan(1);
        assertThat(ids(2)).containsExactly(99_999L, 99_998L);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void deletedRowsAreLeftOut(int version) throws IOException {
        replica.declare(TABLE, "{\"properties\": {\"format-version\": \"%d\"}}".formatted(version));
        append(0, 5);
        Deletes.position(table(), newestFile(), 4);
        Deletes.where(table(), "id", 2L);
        append(2, 3);

        assertThat(ids(10)).containsExactly(2L, 3L, 1L, 0L);
    }

    @Test
    void listEndsAtItsBoundOnBytesAndSaysSo() {
        String large = "{\"text\": \"" + "x".repeat(3 << 20) + "\"}";
        replica.append(TABLE, large, large, large, large);

        NewestRows rows = newest(10);

        assertThat(rows.records()).hasSize(2);
        assertThat(rows.truncated()).isTrue();
    }

    @Test
    void everyTypeIsShownAsItWasSent() {
        replica.declare(TABLE, """
                {"columns": [{"name": "n", "type": "long"}, {"name": "f", "type": "float"},
                  {"name": "d", "type": "decimal(30, 10)"}, {"name": "day", "type": "date"}, {"name": "t", "type": "time"},
                  {"name": "ts", "type": "timestamp"}, {"name": "tz", "type": "timestamptz"}, {"name": "u", "type": "uuid"},
                  {"name": "b", "type": "binary"}, {"name": "m", "type": "map<int, list<struct<ok: boolean>>>"}],
                 "partitionBy": ["day", "u"]}""");
        String row = """
                {"n":9223372036854775807,"f":0.1,"d":12345678901234567890.0000000001,"day":"2026-01-02","t":"03:04:00",\
                "ts":"2026-01-02T03:04:00","tz":"2026-01-02T03:04:05.000006Z","u":"f79c3e09-677c-4bbd-a479-3f349cb785e7",\
                "b":"AP8=","m":{"7":[{"ok":true},null]}}""";
        replica.append(TABLE, row);

        assertThat(JsonMapper.shared().writeValueAsString(newest(1).records())).isEqualTo("[" + row + "]");
    }

    private void append(long from, long to) {
        replica.append(
                TABLE,
                LongStream.range(from, to).mapToObj("{\"id\": %d}"::formatted).toArray(String[]::new));
    }

    private Table table() {
        return store.table(TABLE);
    }

    private ManifestFile newestManifest() {
        return table().currentSnapshot().dataManifests(table().io()).get(0);
    }

    private DataFile newestFile() throws IOException {
        try (ManifestReader<DataFile> files = ManifestFiles.read(newestManifest(), table().io(), table().specs())) {
            return files.iterator().next();
        }
    }

    private List<Long> ids(int limit) {
        return newest(limit).records().stream()
                .map(row -> JsonMapper.shared()
                        .readTree(JsonMapper.shared().writeValueAsString(row))
                        .get("id")
                        .asLong())
                .toList();
    }

    private NewestRows newest(int limit) {
        try (NewestRowsReader reader = new NewestRowsReader(table(), replica.budget)) {
            return reader.read(limit);
        }
    }
}
