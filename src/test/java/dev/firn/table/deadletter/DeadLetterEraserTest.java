package dev.firn.table.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Limits;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.iceberg.data.Record;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

/** What an erasure leaves of letters that were stored before their table ignored a field. */
class DeadLetterEraserTest extends TwoReplicas {
    private static final String SECRET = "hunter2";
    private static final String LETTERS = NAME.deadLetters().toString();

    @BeforeEach
    void narrowColumns() {
        declare("{'columns': [{'name': 'id', 'type': 'int'}, {'name': 'card', 'type': 'int'}]}");
    }

    @Test
    void lettersLoseTheFieldAndCanStillBeReplayed() throws IOException {
        one.append(TABLE, "{\"id\":3000000001,\"password\":\"hunter2\"}", "{\"id\":3000000002}");
        String header = "id,password," + "a_long_name".repeat(30);
        submit(InputFormat.CSV, header + "\n3000000003,hunter2,\n3000000004,hunter2,");
        ignore("password");

        assertThat(erase()).isEmpty();

        assertThat(stored()).doesNotContain(SECRET).contains("Cannot store 3000000002");
        assertThat(two.column(LETTERS, "id")).containsExactly(1L, 2L, 3L, 4L);
        declare("{'columns': [{'name': 'id', 'type': 'long'}]}");
        one.replay.run(NAME);
        assertThat(ids()).containsExactly(3_000_000_001L, 3_000_000_002L, 3_000_000_003L, 3_000_000_004L);
    }

    @Test
    void reasonThatQuotesAnObjectAroundTheFieldGoes() throws IOException {
        one.append(TABLE, "{\"id\":1,\"card\":{\"cvc\":\"hunter2\"}}");
        assertThat(two.deadLetters(TABLE).get(0).reason()).contains(SECRET);
        ignore("card.cvc");

        erase();

        assertThat(stored()).doesNotContain(SECRET);
        assertThat(two.deadLetters(TABLE).get(0).field()).isEqualTo("card");
    }

    @Test
    void bytesThatCannotBeParsedGoAndTheirLettersStay() throws IOException {
        one.append(TABLE, "{\"password\":\"hunter2\"");
        Path payload = LetterSamples.stageWithPayloadFile(one, NAME, SECRET);
        ignore("password");

        assertThat(erase()).isEmpty();

        assertThat(stored()).doesNotContain(SECRET, payload.toString());
        assertThat(payload).doesNotExist();
        assertThat(two.deadLetters(TABLE)).hasSize(2);
    }

    @Test
    void invalidJsonIsNotQuotedOnceAFieldIsIgnored() {
        String broken = "{\"password\":Z}";
        assertThatThrownBy(() -> submit(InputFormat.JSON, broken)).hasMessageContaining("'Z'");
        one.append(TABLE, broken);
        ignore("password");
        one.append(TABLE, broken);

        erase();

        assertThatThrownBy(() -> submit(InputFormat.JSON, broken))
                .hasMessageContaining("expected a value")
                .hasMessageNotContaining("Z");
        assertThat(two.deadLetters(TABLE))
                .hasSize(2)
                .noneMatch(letter -> letter.reason().contains("Z"));
    }

    @Test
    void secondErasureRewritesNothing() {
        one.append(TABLE, "{\"id\":3000000001,\"password\":\"hunter2\"}", "broken");
        submit(InputFormat.CSV, "id,password\n3000000003,hunter2");
        ignore("password");
        erase();
        long snapshot = two.table(LETTERS).currentSnapshot().snapshotId();

        erase();

        assertThat(two.table(LETTERS).currentSnapshot().snapshotId()).isEqualTo(snapshot);
    }

    @Test
    void everyPageOfLettersIsKept() {
        for (int batch = 0; batch < 3; batch++) {
            one.append(
                    TABLE,
                    "{\"id\":3000000001,\"password\":\"hunter2\",\"text\":\"%s\"}".formatted("x".repeat(3 << 20)));
        }
        ignore("password");

        erase();

        assertThat(two.column(LETTERS, "id")).containsExactlyInAnyOrder(1L, 2L, 3L);
        assertThat(two.deadLetters(TABLE))
                .noneMatch(letter -> new String(letter.raw().bytes(), UTF_8).contains(SECRET));
    }

    @Test
    void letterThatIsTooLargeToParseIsReported() {
        one.append(
                TABLE, "{\"id\":3000000001,\"password\":\"hunter2\",\"list\":[%s0]}".formatted("0,".repeat(100_000)));
        ignore("password");
        Limits small =
                new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 100, 10, DataSize.ofMegabytes(1));

        try (Replica replica = new Replica(store.store(), clock, Replica.UNPACED, small)) {
            assertThat(new DeadLetterEraser(replica.tables, replica.deadLetterQueue, new BatchDecoder(small))
                            .erase(NAME))
                    .singleElement()
                    .asString()
                    .contains("[1]", "discard");
        }
    }

    @Test
    void voidLettersGo() throws IOException {
        one.append(TABLE, id(1));
        long standing = two.table(TABLE).currentSnapshot().snapshotId();
        one.append(TABLE, SECRET);
        store.table(TABLE).manageSnapshots().rollbackTo(standing).commit();

        erase();

        assertThat(stored()).doesNotContain(SECRET);
    }

    @Test
    void copiesOfReplayedLettersAreReportedUntilTheirSnapshotsHaveExpired() throws IOException {
        one.append(TABLE, "{\"id\":3000000001,\"password\":\"hunter2\"}");
        ignore("password");
        one.replay.run(NAME);

        assertThat(erase()).singleElement().asString().contains("Replayed dead letters");

        store.table(TABLE)
                .expireSnapshots()
                .expireOlderThan(Long.MAX_VALUE)
                .cleanExpiredFiles(false)
                .commit();
        assertThat(erase()).isEmpty();
        assertThat(stored()).doesNotContain(SECRET);
    }

    /** The text of all rows of the dead-letter table, and of all letters in the main table's side files. */
    private String stored() throws IOException {
        StringBuilder text = new StringBuilder();
        for (Record row : two.rows(LETTERS)) {
            text.append(row).append(UTF_8.decode((ByteBuffer) row.getField("payload")));
        }
        for (Path file : files("-letters-")) {
            try (InputStream in = Files.newInputStream(file)) {
                new DataFileStream<>(in, new GenericDatumReader<>()).forEach(text::append);
            }
        }
        return text.toString();
    }

    private List<String> erase() {
        return new DeadLetterEraser(one.tables, one.deadLetterQueue, new BatchDecoder(Replica.LIMITS)).erase(NAME);
    }

    private void submit(InputFormat format, String body) {
        MessageArena messages = new MessageArena();
        messages.add(Payload.of(format, body.getBytes(UTF_8)), null, MessageArena.NO_TIMESTAMP);
        Replica.await(one.submit(TABLE, Replica.Mode.REQUEST, messages, Map.of(), List.of()));
    }

    private void ignore(String fields) {
        declare("{'properties': {'firn.schema.ignore-fields': '%s'}}".formatted(fields));
    }

    private void declare(String json) {
        one.declare(TABLE, json.replace('\'', '"'));
    }
}
