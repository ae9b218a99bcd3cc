package dev.firn.ingest.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.table.dedup.CommitRequirements;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.StateCondition;
import dev.firn.table.journal.JournalPosition;
import dev.firn.testing.Replica;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Statement;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.junit.jupiter.api.Test;
import org.springframework.util.FileSystemUtils;
import tools.jackson.databind.json.JsonMapper;

/**
 * Commits a stored journal of version 1. Its sealed round has a small append with a key and a dead letter, and a staged data
 * file. Then the table got a key, and staged upserts, a patch and a delete followed.
 */
class StoredJournalTest extends JournalFixture {
    private static final String COLUMNS =
            "{'columns': [{'name': 'id', 'type': 'long'}, {'name': 'v', 'type': 'string'}, {'name': 'tags', 'type': 'list<string>'}]}";

    private static final Path SAMPLE = Path.of("src/test/resources/released/journal-v1");
    private static final String SAMPLE_UUID = "00000000-0000-0000-0000-000000000000";

    @Test
    void entriesKeysAndStagedFilesOfVersionOneAreCommitted() throws IOException {
        declare(COLUMNS);
        declare("{'key': ['id']}");
        adoptSample(store.table(TABLE));
        journal = store.journal();

        try (Replica upgraded = replica(store.store(), Replica.LIMITS)) {
            assertThat(JournalPosition.of(upgraded.tables.get(NAME).refresh(), journal.id()))
                    .isEqualTo(new JournalPosition(2, 0, 1));
            upgraded.journal.flush(NAME);

            assertThat(send(
                                    upgraded,
                                    ChangeMode.DEFAULT,
                                    "key",
                                    "{'id':1,'v':'small','tags':['a',null,'é']}",
                                    "{'id':'bad'}")
                            .duplicate())
                    .isTrue();
            assertThat(upgraded.deadLetters(TABLE))
                    .extracting(letter -> new String(letter.raw().bytes(), UTF_8))
                    .containsExactly("{\"id\":\"bad\"}");
        }
        assertThat(two.rows(TABLE).stream()
                        .map(row -> row.getField("id") + " " + row.getField("v") + " " + row.getField("tags")))
                .containsExactlyInAnyOrder(
                        "1 small [a, null, é]",
                        "2 " + "x".repeat(300_000) + " null",
                        "3 " + "y".repeat(300_000) + " null",
                        "5 patched [kept]");
        assertThat(journal.backlogs()).isEmpty();
    }

    @Test
    void headerOfAQueuesBatchOfVersionOneIsRead() throws IOException {
        try (DataInputStream in = new DataInputStream(Files.newInputStream(SAMPLE.resolve("queue-header.bin")))) {
            assertThat(BatchHeader.read(in))
                    .isEqualTo(new BatchHeader(
                            new Journal.Sender("amqp queue orders", Instant.ofEpochMilli(1798712386696L)),
                            null,
                            List.of(new CommitRequirements.Keyed(new IdempotencyKey(11, 12, 13, false), 2, 1)),
                            false,
                            List.of(new StateCondition("reader.amqp.7", "[\"a\"]"))));
            assertThat(in).isEmpty();
        }
    }

    private void adoptSample(Table table) throws IOException {
        FileSystemUtils.copyRecursively(SAMPLE.resolve("orders"), LocalFileIO.path(table.location()));
        UpdateProperties position = table.updateProperties();
        JsonMapper.shared()
                .readTree(SAMPLE.resolve("properties.json"))
                .properties()
                .forEach(property ->
                        position.set(property.getKey(), property.getValue().asString()));
        position.commit();

        String[] headAndScript = Files.readString(SAMPLE.resolve("journal.sql")).split("\n", 2);
        String sampleLocation = headAndScript[0].substring(headAndScript[0].indexOf("file:"));
        // Entries store each path behind its length, so the new location is filled up with slashes.
        String location = table.location()
                + "/".repeat(sampleLocation.length() - table.location().getBytes(UTF_8).length);
        String script = headAndScript[1]
                .replace(SAMPLE_UUID, table.uuid().toString())
                .replace(hex(sampleLocation), hex(location));
        store.database().transaction(connection -> {
            try (Statement statement = connection.createStatement()) {
                for (String suffix : List.of("", "_tables", "_entries", "_keys")) {
                    statement.execute("DROP TABLE firn_journal" + suffix);
                }
                for (String sql : script.split(";\n")) {
                    statement.execute(sql);
                }
                return true;
            }
        });
    }

    private static String hex(String text) {
        return HexFormat.of().formatHex(text.getBytes(UTF_8));
    }
}
