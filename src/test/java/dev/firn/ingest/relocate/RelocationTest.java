package dev.firn.ingest.relocate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.api.inspect.TableRestorer;
import dev.firn.api.inspect.TableVerifier;
import dev.firn.api.inspect.Verification;
import dev.firn.ingest.journal.JournalFixture;
import dev.firn.maintenance.cleanup.FreedFileList;
import dev.firn.record.format.ChangeMode;
import dev.firn.storage.durability.Disk;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.testing.Deletes;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import dev.firn.testing.WatchedDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.GenericStatisticsFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.OutputFileFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RelocationTest extends JournalFixture {
    @TempDir
    private Path elsewhere;

    private TestCatalog moved;
    private Replica there;

    @AfterEach
    void close() {
        if (moved != null) {
            there.close();
            moved.close();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3})
    void copyKeepsHistoryAndStateAndLeavesTheOriginalAlone(int formatVersion) throws IOException {
        fill(formatVersion);
        Map<Long, List<String>> history = history(one.table(TABLE));
        Map<Path, String> original = digests();

        open(copy("copy"));

        assertThat(history(there.table(TABLE))).hasSizeGreaterThan(2).isEqualTo(history);
        assertWhole();
        assertThat(send(
                                there,
                                ChangeMode.DEFAULT,
                                "first",
                                "{'id':1,'v':1}",
                                "{'id':2,'v':1}",
                                "{'id':3,'v':1}",
                                "{'id':'x'}")
                        .duplicate())
                .isTrue();
        send(there, "{'id':2,'v':0}", "{'id':3,'v':9}");
        there.maintenance(Replica.MAINTENANCE).runAll(NAME);
        assertThat(there.column(TABLE, "v")).containsExactlyInAnyOrder(2L, 9L);
        assertThat(there.deadLetters(TABLE)).hasSize(1);
        assertThat(digests()).isEqualTo(original);
    }

    @Test
    void anotherEnginesDeletesStillApplyAlsoToAnImportedFile() throws IOException {
        send(one, large(0, "{'id':-1}"));
        send(one, large(3000, "{'id':-2}"));
        Table table = store.table(TABLE);
        List<DataFile> files = new ArrayList<>();
        table.newScan().planFiles().forEach(task -> files.add(task.file()));
        Path outside = Files.copy(LocalFileIO.path(files.get(0).location()), elsewhere.resolve("imported.parquet"));
        DataFile imported = DataFiles.builder(table.spec())
                .copy(files.get(0))
                .withPath(outside.toString())
                .build();
        table.newAppend().appendFile(imported).commit();
        PositionDeleteWriter<Record> writer = new GenericFileWriterFactory.Builder(table)
                .build()
                .newPositionDeleteWriter(
                        OutputFileFactory.builderFor(table, 0, 0).build().newOutputFile(), table.spec(), null);
        try (writer) {
            files.stream()
                    .map(DataFile::location)
                    .sorted()
                    .forEach(file -> IntStream.range(0, 2500)
                            .forEach(row ->
                                    writer.write(PositionDelete.<Record>create().set(file, row))));
        }
        table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
        Deletes.position(table, imported, 7);
        Map<Long, List<String>> history = history(table);

        open(copy("copy"));

        assertThat(history(there.table(TABLE))).isEqualTo(history);
        assertThat(there.rows(TABLE)).hasSize(501 + 501 + 3000);
        assertWhole();
    }

    @Test
    void freedFilesAreThoseOfTheCopy() throws IOException {
        declare(
                "{'properties': {'history.expire.max-snapshot-age-ms': '1', 'history.expire.min-snapshots-to-keep': '1'}}");
        IntStream.range(0, 3).forEach(id -> send(one, "{'id':" + id + "}"));
        clock.advance(Duration.ofMinutes(10));
        one.maintenance(Replica.MAINTENANCE).runAll(NAME);

        open(copy("copy"));

        List<String> freed = new ArrayList<>();
        FreedFileList.of(there.tables.get(NAME).refresh())
                .forEach(list -> list.read(there.table(TABLE).io(), freed::add));
        assertThat(freed).isNotEmpty().allMatch(file -> LocalFileIO.path(file).startsWith(moved.directory()));
        assertWhole();
    }

    @ParameterizedTest
    @ValueSource(strings = {"{}", "{'key': ['id']}"})
    void entriesFindTheirStagedFilesInTheCopy(String declaration) throws IOException {
        send(one, "{'id':-1,'v':'committed'}");
        declare(declaration);
        busy(one);
        journal(one, "{'id':-2,'v':'small'}", "{'id':'x'}");
        journal(one, large(0, "{'id':-3}"));
        journal(one, large(3000, "{'id':'y'}"));
        if (!declaration.equals("{}")) {
            journal(one, PATCH, "{'id':-2,'v':'patched'}");
        }
        Map<Path, String> original = digests();

        open(copy("copy"));
        there.journal.flush(NAME);

        assertThat(there.column(TABLE, "id")).hasSize(6003).doesNotHaveDuplicates();
        assertWhole();
        assertThat(digests()).isEqualTo(original);
    }

    @Test
    void relocationThatIsInterruptedAtEachFileInTurnIsFinishedWhereverTheDirectoryIsByThen() throws IOException {
        fill(2);
        Map<Long, List<String>> history = history(one.table(TABLE));
        Path path = copy("first");
        // A kill leaves half of a replacement behind, which a failure does not.
        Path metadata = LocalFileIO.path(one.tables.get(NAME).refresh().metadataFileLocation());
        Files.writeString(path.resolve(directory.relativize(metadata) + ".relocating"), directory.toString());
        WatchedDisk disk = new WatchedDisk();
        int stops = 0;
        for (boolean done = false; !done; stops++) {
            AtomicInteger left = new AtomicInteger(2 * stops);
            disk.fail(call -> call.path().toString().endsWith(".relocating") && left.getAndDecrement() <= 0);
            try {
                TestCatalog.relocated(path, disk, Map.of()).close();
                done = true;
            } catch (IllegalStateException e) {
                Path unfinished = path;
                assertThatThrownBy(() -> new TestCatalog(unfinished))
                        .hasMessageContaining("relocation was interrupted");
                path = stops == 10 ? Files.move(path, elsewhere.resolve("a second path")) : path;
            }
        }

        open(path);

        assertThat(stops).isGreaterThan(11);
        assertThat(history(there.table(TABLE))).isEqualTo(history);
        assertWhole();
    }

    @Test
    void damagedTableIsRelocatedSoThatItCanBeRestored() throws IOException {
        send(one, "{'id':1}");
        send(one, "{'id':2}");
        TableMetadata last = one.tables.get(NAME).refresh();
        Path copy = copy("copy");
        Files.write(copy.resolve(directory.relativize(LocalFileIO.path(last.metadataFileLocation()))), new byte[0]);
        Files.write(
                copy.resolve(directory.relativize(
                        LocalFileIO.path(last.currentSnapshot().manifestListLocation()))),
                new byte[9]);

        open(copy);
        Verification found = new TableVerifier(moved.store()).verify(NAME);
        new TableRestorer(moved.store(), there.journal)
                .restore(NAME, found.recovery().metadataLocation());

        assertThat(there.column(TABLE, "id")).containsExactly(1L);
    }

    private void fill(int formatVersion) throws IOException {
        declare(
                "{'key': ['id'],  'columns': [{'name':'id','type':'long'},{'name':'v','type':'long'}], 'properties': {'firn.upsert.version-column': 'v', 'format-version': '%d', 'write.metadata.compression-codec': '%s'}}"
                        .formatted(formatVersion, formatVersion == 2 ? "none" : "gzip"));
        send(one, ChangeMode.DEFAULT, "first", "{'id':1,'v':1}", "{'id':2,'v':1}", "{'id':3,'v':1}", "{'id':'x'}");
        send(one, "{'id':1,'v':2}");
        send(one, DELETE, null, "{'id':2,'v':5}");
        one.deadLetterQueue.deliver(NAME);
        Table table = store.table(TABLE);
        String statistics = table.location() + "/metadata/table.stats";
        Files.write(LocalFileIO.path(statistics), new byte[20]);
        table.updateStatistics()
                .setStatistics(
                        new GenericStatisticsFile(table.currentSnapshot().snapshotId(), statistics, 20, 12, List.of()))
                .commit();
    }

    private static String[] large(int from, String last) {
        return Stream.concat(
                        IntStream.range(from, from + 3000)
                                .mapToObj(id -> "{'id':%d,'v':'%s'}".formatted(id, "x".repeat(100))),
                        Stream.of(last))
                .toArray(String[]::new);
    }

    /** Shares the warehouse's files through hard links, so that a write into one would show in the original. */
    private Path copy(String name) throws IOException {
        Path copy = elsewhere.resolve(name);
        try (Stream<Path> all = Files.walk(directory)) {
            for (Path file : all.toList()) {
                Path target = copy.resolve(directory.relativize(file));
                if (Files.isDirectory(file)) {
                    Files.createDirectories(target);
                } else if (file.startsWith(directory.resolve("warehouse"))) {
                    Files.createLink(target, file);
                } else if (!file.toString().endsWith("-shm")) {
                    Files.copy(file, target);
                }
            }
        }
        return copy;
    }

    private void open(Path path) {
        moved = TestCatalog.relocated(path, new Disk(), Map.of());
        journal = moved.journal();
        there = replica(moved.store(), Replica.LIMITS);
    }

    private void assertWhole() throws IOException {
        assertThat(moved.store().list())
                .allSatisfy(table -> assertThat(
                                new TableVerifier(moved.store()).verify(table).problems())
                        .isEmpty());
        try (Stream<Path> all = Files.walk(moved.directory().resolve("warehouse"))) {
            for (Path file : all.filter(Files::isRegularFile).toList()) {
                assertThat(content(file)).as("%s", file).doesNotContain(directory.toString(), elsewhere + "/first");
            }
        }
    }

    private static String content(Path file) throws IOException {
        if (!file.toString().endsWith(".avro")) {
            return Files.readString(file, ISO_8859_1);
        }
        try (DataFileStream<Object> records =
                new DataFileStream<>(Files.newInputStream(file), new GenericDatumReader<>())) {
            StringBuilder text = new StringBuilder();
            records.forEach(text::append);
            return text.toString();
        }
    }

    private Map<Path, String> digests() throws IOException {
        Map<Path, String> digests = new HashMap<>();
        try (Stream<Path> all = Files.walk(directory.resolve("warehouse"))) {
            for (Path file : all.filter(Files::isRegularFile).toList()) {
                digests.put(file, DigestUtils.sha256Hex(Files.readAllBytes(file)));
            }
        }
        return digests;
    }

    /** The rows of each snapshot, by Iceberg's own reader. */
    private static Map<Long, List<String>> history(Table table) throws IOException {
        Map<Long, List<String>> history = new HashMap<>();
        for (Snapshot snapshot : table.snapshots()) {
            List<String> rows = new ArrayList<>();
            try (CloseableIterable<Record> read = IcebergGenerics.read(table)
                    .useSnapshot(snapshot.snapshotId())
                    .build()) {
                read.forEach(row -> rows.add(row.getField("id") + "=" + row.getField("v")));
            }
            history.put(snapshot.snapshotId(), rows.stream().sorted().toList());
        }
        return history;
    }
}
