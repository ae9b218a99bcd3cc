package dev.firn.table.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.deadletter.DeadLetter;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.junit.jupiter.api.Test;
import tools.jackson.core.type.TypeReference;
import tools.jackson.databind.json.JsonMapper;

/** Reads the state and the key log of an upsert table at file:///lake/shop/orders, as released. Never regenerate them. */
class ReleasedKeyLogsTest extends UpsertFixture {
    private static final Path SAMPLES = Path.of("src/test/resources/released");

    /** In the sample, the second of two commits deleted key 2 with version 7. */
    @Test
    void deletedKeyKeepsItsVersion() throws IOException {
        declare("""
                {'columns': [{'name': 'id', 'type': 'long'}, {'name': 'v', 'type': 'long'}], 'key': ['id'],
                 'properties': {'firn.upsert.version-column': 'v'}}""");
        upsert("{'id':1,'v':4}");
        upsert("{'id':1,'v':5}");
        adopt(SAMPLES.resolve("state-v2"));

        send(two, Operation.UPSERT, "{'id':2,'v':6}", "{'id':3,'v':6}");
        assertThat(rows()).containsExactly("(1, 5)", "(3, 6)");

        upsert("{'id':2,'v':8}");
        assertThat(rows()).containsExactly("(1, 5)", "(2, 8)", "(3, 6)");
    }

    /** In the sample, the first commit stored two rows and a letter for each, and the second patched key 2. */
    @Test
    void letterLandsOnlyIfItsWatchedKeyHasNotChanged() throws IOException {
        declare("{'columns': [{'name': 'id', 'type': 'int'}, {'name': 'n', 'type': 'long'}], 'key': ['id']}");
        upsert("{'id':1,'n':1}", "{'id':2,'n':1}");
        patch("{'id':2,'n':2}");
        adopt(SAMPLES.resolve("watched-keys"));
        one.tables.get(NAME).commit(attempt -> {
            one.deadLetterQueue.stage(attempt, List.of(letter(1, 1073741833), letter(2, 1073741837)));
            return true;
        });

        one.replay.run(NAME);

        assertThat(rows()).containsExactly("(1, 3000000000)", "(2, 2)");
        assertThat(one.deadLetters(TABLE)).hasSize(1);
    }

    private DeadLetter letter(int id, long arrival) {
        byte[] record = "{\"id\":%d,\"n\":3000000000}".formatted(id).getBytes(UTF_8);
        return new DeadLetter(Payload.of(InputFormat.JSON, record), "Too large", "n", "http", clock.instant())
                .withArrival(arrival);
    }

    private void adopt(Path samples) throws IOException {
        Table table = store.table(TABLE);
        String json = Files.readString(samples.resolve("properties.json"))
                .replace("file:///lake/shop/orders", table.location());
        UpdateProperties update = table.updateProperties();
        JsonMapper.shared()
                .readValue(json, new TypeReference<Map<String, String>>() {})
                .forEach(update::set);
        update.commit();
        for (StateProperties.SideFile file :
                StateProperties.sideFiles(one.tables.get(NAME).refresh())) {
            Files.copy(samples.resolve(file.name()), Path.of(URI.create(file.path())));
        }
    }
}
