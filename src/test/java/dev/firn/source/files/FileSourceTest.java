package dev.firn.source.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.luben.zstd.Zstd;
import dev.firn.ingest.batch.Outcome;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.deadletter.DeadLetter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecordBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each file lands once, whatever happens to the process, the table or the file. */
class FileSourceTest extends FileFixture {
    @ParameterizedTest
    @ValueSource(strings = {"a.ndjson", "a.jsonl.gz", "a.json.zst", "a.csv", "utf16.tsv", "a.avro", "a.parquet"})
    void fileGoesOnFromItsPlaceInAProcessThatCutsItElsewhere(String name) throws IOException {
        write(name, content(name));
        assertThat(new Running(one).storeFirst(2)).isInstanceOf(Outcome.Stored.class);
        assertThat(ids()).isNotEmpty().hasSizeLessThan(600);

        Running restarted = new Running(two, route(folder.toString(), null, Map.of()), FileShare.ALL, 777).catchUp();

        assertThat(ids()).isEqualTo(range(0, 600));
        assertThat(restarted.source.problems()).isNull();
        assertThat(restarted.source.progress().bytes()).isEqualTo(Files.size(folder.resolve(name)));
    }

    @Test
    void processThatAnotherHasOvertakenDoublesNothing() throws IOException {
        write("a.ndjson", lines(0, 100));
        Running stale = new Running(one);
        stale.storeFirst(1);
        new Running(two).catchUp();

        assertThat(stale.store(1).is(Outcome.Reason.MISPLACED)).isTrue();
        assertThat(ids()).isEqualTo(range(0, 100));
    }

    @Test
    void lateFileIsLoadedAndLoadedOnesAreNotRead() throws IOException {
        write("2026/b.ndjson", lines(10, 20));
        new Running(one).catchUp();
        Running restarted = new Running(two).catchUp();
        assertThat(restarted.reads).isZero();

        write("2025/a.ndjson", lines(0, 10));
        restarted.after(INTERVAL);

        assertThat(ids()).isEqualTo(range(0, 20));
        assertThat(restarted.reads).isOne();
    }

    @Test
    void replicasShareTheFilesAndTakeThoseThatAreLeftLying() throws IOException {
        for (int file = 0; file < 40; file++) {
            write(file + ".ndjson", lines(file, file + 1));
        }
        Running first = new Running(
                        one, route(folder.toString(), null, Map.of()), new FileShare("a", List.of("a", "b")), 200)
                .catchUp();
        assertThat(ids()).hasSizeBetween(1, 39);

        first.after(FileFinder.TAKEOVER);

        assertThat(ids()).isEqualTo(range(0, 40));
    }

    @Test
    void fileThatIsBeingWrittenWaitsAndLongerWithinALine() throws IOException {
        Path file = folder.resolve("a.csv");
        Files.setLastModifiedTime(Files.writeString(file, "id\n0\n1\n2"), FileTime.from(clock.instant()));
        Running route = new Running(one).catchUp().after(QUIET_TIME);
        assertThat(route.source.waiting()).isPresent();

        Files.setLastModifiedTime(Files.writeString(file, "id\n0\n1\n22\n"), FileTime.from(clock.instant()));
        route.after(QUIET_TIME).after(INTERVAL);
        assertThat(two.tables.list()).isEmpty();

        route.after(QUIET_TIME);
        assertThat(ids()).containsExactly(0L, 1L, 22L);
    }

    @Test
    void brokenFilesStopNoOtherAndAreLoadedOnceTheyAreMended() throws IOException {
        byte[] whole = gzip(lines(0, 500));
        write("a.ndjson.gz", Arrays.copyOf(whole, whole.length - 4));
        write("b.json", lines(500, 600) + "{\"id\": tru}");
        write("c.parquet", "PAR1 cut off");
        write("d.csv", "id\n601\n");
        write("e.txt", "notes");
        write("f.csv", "id\ncafé\n".getBytes(StandardCharsets.ISO_8859_1));

        Running route = new Running(one).catchUp();

        assertThat(route.source.problems())
                .contains(
                        "5 files",
                        "a.ndjson.gz: Cannot decompress",
                        "b.json: Invalid JSON in line 101 ",
                        "c.parquet: Invalid Parquet",
                        "e.txt: Its name",
                        "f.csv: Invalid UTF-8 in line 2");
        assertThat(ids()).contains(601L).doesNotContain(0L);
        int reads = route.after(INTERVAL).reads;
        assertThat(route.after(INTERVAL).reads).isEqualTo(reads);

        write("a.ndjson.gz", whole);
        write("b.json", lines(500, 601));
        assertThat(route.after(INTERVAL).source.problems()).contains("3 files");
        assertThat(ids()).isEqualTo(range(0, 602));
    }

    @Test
    void changedFileIsReportedAndReadOnOnlyIfItBeginsAlike() throws IOException {
        String location = write("a.ndjson", lines(0, 50));
        Running route = new Running(one).catchUp();
        FileRetry retry = new FileRetry(two.tables);

        write("a.ndjson", lines(0, 80));
        retry.retryAll(NAME);
        assertThat(route.after(INTERVAL).source.problems()).contains("a.ndjson: It has changed since it was loaded");
        assertThat(ids()).hasSize(50);

        retry.retry(NAME, location, false);
        assertThat(route.after(INTERVAL).source.problems()).isNull();
        assertThat(ids()).isEqualTo(range(0, 80));

        write("a.ndjson", lines(0, 90).replace(id(1), id(2)));
        retry.retry(NAME, location, false);
        assertThat(route.after(INTERVAL).source.problems()).contains("no longer the same");

        write("a.ndjson", lines(80, 90));
        retry.retry(NAME, location, true);
        route.after(INTERVAL);
        assertThat(ids()).isEqualTo(range(0, 90));
    }

    @Test
    void rollbackIntoAFileIsReportedAndARetryLoadsExactlyWhatItRemoved() throws IOException {
        write("a.ndjson", lines(0, 100));
        new Running(one).storeFirst(2);
        long partly = two.table(TABLE).currentSnapshot().snapshotId();
        List<Object> kept = ids();
        write("b.ndjson", lines(100, 110));
        Running route = new Running(one).catchUp();

        for (int round = 0; round < 2; round++) {
            store.catalog()
                    .loadTable(NAME.identifier())
                    .manageSnapshots()
                    .rollbackTo(partly)
                    .commit();
            assertThat(route.after(INTERVAL).source.problems()).contains("2 files", "A rollback has removed rows");
            assertThat(ids()).isEqualTo(kept);

            new FileRetry(two.tables).retryAll(NAME);
            assertThat(route.after(INTERVAL).source.problems()).isNull();
            assertThat(ids()).isEqualTo(range(0, 110));
        }
    }

    @Test
    void newColumnInTheMiddleOfAFileLosesNothing() throws IOException {
        write("a.ndjson.gz", gzip(lines(0, 300) + "{\"id\":300,\"late\":true}\n" + lines(301, 600)));

        new Running(one).catchUp();

        assertThat(ids()).isEqualTo(range(0, 600));
        assertThat(two.column(TABLE, "late")).containsOnlyOnce(true);
    }

    @Test
    void itemsOfALargeObjectLandOnceWithTheirEnvelope() throws IOException {
        two.declare(TABLE, """
                {"properties": {"firn.transform.unwrap": "Records", "firn.transform.set.region": "envelope.region"}}""");
        String items = lines(0, 600).strip().replace("\n", ",");
        write("trail.json.gz", gzip("{\"Records\":[" + items + "],\"region\":\"eu\"}"));
        new Running(one).storeFirst(2);
        assertThat(ids()).isNotEmpty().hasSizeLessThan(600);

        new Running(two).catchUp();

        assertThat(ids()).isEqualTo(range(0, 600));
        assertThat(two.column(TABLE, "region")).containsOnly("eu");
    }

    @Test
    void pieceOfAnObjectIsNotStoredOnceTheTableNoLongerUnwrapsIt() throws IOException {
        two.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long", "required": true}],
                 "properties": {"firn.transform.unwrap": "Records"}}""");
        String location =
                write("trail.json", "{\"Records\":[{}," + lines(0, 600).strip().replace("\n", ",") + "]}");
        Running route = new Running(one);
        route.storeFirst(1).orThrow();
        List<Object> stored = ids();
        assertThat(two.deadLetters(TABLE))
                .extracting(DeadLetter::origin)
                .containsExactly("file " + location + ", record 1");

        store.catalog()
                .loadTable(NAME.identifier())
                .updateProperties()
                .remove("firn.transform.unwrap")
                .commit();

        assertThat(route.store(1).is(Outcome.Reason.MISPLACED)).isTrue();
        assertThat(ids()).isEqualTo(stored);
    }

    @Test
    void laterFileOfAnUpsertTableWins() throws IOException {
        two.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        write("2.csv", "id,state\n1,paid\n");
        write("1.csv", "id,state\n" + "1,new\n".repeat(100));

        new Running(one).catchUp();

        assertThat(two.column(TABLE, "state")).containsExactly("paid");
    }

    @Test
    void deadLetterNamesItsFileAndLine() throws IOException {
        String csv = write("a.csv", "# note\nid,text\n" + "1,\"two\r\nlines\"\r\n".repeat(200) + "\r\n2,too,many\r\n");
        String json = write("b.json", "[\n" + (id(1) + ",\n").repeat(300) + "\n5]");
        String ndjson = write("c.ndjson", lines(0, 300) + "\n{broken\n");

        new Running(one).catchUp();

        assertThat(two.deadLetters(TABLE))
                .extracting(DeadLetter::origin)
                .containsExactly(
                        "file " + csv + ", line 404", "file " + json + ", line 303", "file " + ndjson + ", line 302");
    }

    @Test
    void linksAreNotFollowedAndWritersOwnFilesAreLeftOut(@TempDir Path outside) throws IOException {
        Path secret = Files.writeString(outside.resolve("secret.ndjson"), lines(100, 101));
        Files.createSymbolicLink(folder.resolve("link.ndjson"), secret);
        Files.createSymbolicLink(folder.resolve("linked"), outside);
        for (String hidden : List.of("_SUCCESS", ".a.ndjson", "_temporary/0/a.ndjson", "a.ndjson.part")) {
            write(hidden, lines(200, 201));
        }
        write("_day=1/_a.ndjson", lines(0, 1));

        Running route = new Running(one).catchUp();

        assertThat(ids()).containsExactly(0L);
        assertThat(route.source.problems()).contains("2 files", "link.ndjson: It is a link");
    }

    @Test
    void formatTakesTheParametersOfAContentTypeAndRowsGetTheirFile() throws IOException {
        two.declare(
                TABLE,
                "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}, {\"name\": \"name\", \"type\": \"string\"}]}");
        String location = write("in/part-0", "1;café\n".repeat(100).getBytes(StandardCharsets.ISO_8859_1));
        write("in/other", "2;left out\n");
        FileRoute route = new FileRoute(
                folder.toString(),
                TABLE,
                List.of("part-*"),
                "csv; header=absent; charset=windows-1252",
                INTERVAL,
                QUIET_TIME,
                true,
                Map.of());
        Running running = new Running(one, route, FileShare.ALL, 200).catchUp();
        write("part-1", "1;tea\n");
        running.after(INTERVAL);

        assertThat(two.column(TABLE, "name")).hasSize(101).containsOnly("café", "tea");
        assertThat(two.column(TABLE, "_file_location")).contains(location);
    }

    private byte[] content(String name) throws IOException {
        String numbers =
                LongStream.range(0, 600).mapToObj(id -> id + "@\"one\ntwo\"\n").collect(Collectors.joining());
        return switch (name) {
            case "a.ndjson" -> lines(0, 600).getBytes(UTF_8);
            case "a.jsonl.gz" -> gzip(lines(0, 600));
            case "a.json.zst" -> Zstd.compress(("[" + lines(0, 600).strip().replace("\n", ",") + "]").getBytes(UTF_8));
            case "a.csv" -> ("id,note\n" + numbers.replace('@', ',')).getBytes(UTF_8);
            case "utf16.tsv" -> ("id\tnote\n" + numbers.replace('@', '\t')).getBytes(StandardCharsets.UTF_16);
            case "a.avro" -> avro();
            default -> {
                two.append("other.rows", lines(0, 600));
                String file = two.table("other.rows")
                        .currentSnapshot()
                        .addedDataFiles(two.table("other.rows").io())
                        .iterator()
                        .next()
                        .location();
                yield Files.readAllBytes(LocalFileIO.path(file));
            }
        };
    }

    private static byte[] avro() throws IOException {
        org.apache.avro.Schema schema =
                SchemaBuilder.record("row").fields().requiredLong("id").endRecord();
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataFileWriter<Object> writer = new DataFileWriter<>(new GenericDatumWriter<>(schema))) {
            writer.setCodec(CodecFactory.deflateCodec(1)).setSyncInterval(32).create(schema, bytes);
            for (long id = 0; id < 600; id++) {
                writer.append(new GenericRecordBuilder(schema).set("id", id).build());
            }
        }
        return bytes.toByteArray();
    }
}
