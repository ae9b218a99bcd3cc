package dev.firn.maintenance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.maintenance.schedule.TaskType;
import dev.firn.table.deadletter.DeadLetterReader;
import dev.firn.table.deadletter.DeadLetterRemover;
import dev.firn.testing.Deletes;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.iceberg.DataFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The steps in docs/guides/retention.md. The name sorts late, so that it gets into the bounds that manifests hold. */
class ErasureTest extends MaintenanceFixture {
    private static final String PERSON = "Zebulon";

    @ParameterizedTest
    @CsvSource({
        "append, 2, position",
        "append, 3, position",
        "append, 2, equality",
        "append, 1, file",
        "upsert, 2, position",
        "upsert, 3, position",
        "upsert, 2, equality"
    })
    void noFileHoldsThePersonAfterwards(String mode, int version, String delete) throws IOException {
        // Every file counts as large, and few of its rows are deleted.
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "name", "type": "string"}], "key": %s,
                 "properties": {"format-version": "%d", "write.target-file-size-bytes": "1000",
                  "write.parquet.compression-codec": "uncompressed", "history.expire.max-snapshot-age-ms": "86400000"}}
                """.formatted(mode.equals("upsert") ? "[\"id\"]" : "[]", version));
        replica.append(TABLE, people(0, 10).toArray(String[]::new));
        // With Zoe, the bounds of the rewritten file still span the equality delete's value.
        Stream<String> first = Stream.of(
                person(99, PERSON),
                delete.equals("file") ? "" : person(10, delete.equals("equality") ? "Zoe" : "Ann"),
                PERSON + " is no JSON",
                "Ann is no JSON");
        replica.append(
                TABLE,
                Stream.concat(first, people(11, delete.equals("file") ? 11 : 20))
                        .toArray(String[]::new));
        maintenance.runAll(NAME);
        assertThat(traces())
                .anyMatch(file -> file.matches(".*/orders/data/.*parquet"))
                .anyMatch(file -> file.matches(".*/metadata/.*avro"))
                .anyMatch(file -> file.contains("/orders__dead_letters/data/"));

        DataFile holding = files().stream()
                .filter(file -> text(path(file.location())).contains(PERSON))
                .findFirst()
                .orElseThrow();
        switch (delete) {
            case "position" -> Deletes.position(table(), holding, 0);
            case "equality" -> Deletes.where(table(), "name", PERSON);
            default -> table().newDelete().deleteFile(holding).commit();
        }
        new DeadLetterRemover(replica.tables, replica.deadLetterQueue).discard(NAME, Set.of(1L));
        assertThat(maintenance.erase(NAME).skipped()).isEmpty();
        passGrace();

        assertThat(traces()).isEmpty();
        assertThat(ids()).isEqualTo(range(0, delete.equals("file") ? 10 : 20));
        assertThat(replica.deadLetters(TABLE)).hasSize(1);
    }

    @Test
    void aLetterFromBeforeItsFieldWasIgnoredLosesTheValue() throws IOException {
        replica.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}]}");
        replica.append(TABLE, "{\"name\": \"" + PERSON + "\", \"id\": 3000000000}");
        replica.replay.run(NAME);
        replica.declare(TABLE, "{\"properties\": {\"firn.schema.ignore-fields\": \"name\"}}");
        assertThat(traces()).isNotEmpty();

        assertThat(maintenance.erase(NAME).skipped()).isEmpty();
        passGrace();

        assertThat(traces()).isEmpty();
        assertThat(replica.deadLetters(TABLE)).hasSize(1);
    }

    @Test
    void aLetterThatAnInterruptedReplayHasLeftGoesToo() throws IOException {
        replica.append(TABLE, row(1, 0), PERSON + " is no JSON");
        DeadLetterReader log = DeadLetterReader.open(replica.tables, replica.deadLetterQueue, NAME);
        Replica.await(replica.submit(TABLE, Replica.Mode.REQUEST, null, List.of(log.offsetRange(0, 1)), row(2, 0)));
        assertThat(replica.deadLetters(TABLE)).isEmpty();
        assertThat(traces()).isNotEmpty();

        maintenance.erase(NAME);
        passGrace();

        assertThat(traces()).isEmpty();
    }

    @Test
    void aTagKeepsItsSnapshotAndTheReportSaysSo() {
        replica.append(TABLE, row(1, 0), "7");
        replica.append(TABLE, row(2, 0), "8");
        for (String name : List.of(TABLE, NAME.deadLetters().toString())) {
            store.table(name)
                    .manageSnapshots()
                    .createTag("audit", store.table(name).history().get(0).snapshotId())
                    .commit();
        }

        List<String> skipped = maintenance.erase(NAME).skipped();
        passGrace();

        assertThat(skipped).hasSize(2).allMatch(why -> why.contains("a tag"));
        assertThat(skipped.get(1)).startsWith("shop.orders__dead_letters: ");
        assertThat(path(table().snapshot("audit").manifestListLocation())).exists();
    }

    private void passGrace() {
        clock.advance(PAST_GRACE);
        List.of(NAME, NAME.deadLetters()).forEach(name -> maintenance.runIfDue(name, TaskType.CLEANUP));
    }

    private static Stream<String> people(long from, long to) {
        return range(from, to).stream().map(id -> person(id, "Ann"));
    }

    private static String person(long id, String name) {
        return "{\"id\": %d, \"name\": \"%s\"}".formatted(id, name);
    }

    /** The files of the warehouse and the catalog that hold the name. */
    private List<String> traces() throws IOException {
        try (Stream<Path> all = Files.walk(directory)) {
            return all.filter(file -> Files.isRegularFile(file) && text(file).contains(PERSON))
                    .map(Path::toString)
                    .toList();
        }
    }

    private static String text(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            if (!file.toString().endsWith(".avro")) {
                return new String(in.readAllBytes(), ISO_8859_1);
            }
            StringBuilder text = new StringBuilder();
            new DataFileStream<>(in, new GenericDatumReader<>()).forEach(text::append);
            return text.toString();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
