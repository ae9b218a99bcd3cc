package dev.firn.table.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.testing.ReleasedTable;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Opens the dead letters that each release stored for shop.orders. Never regenerate the samples. Both have a JSON record,
 * two CSV rows under a long header, a Kafka message whose schema was unknown, and one without a schema id. That of 0.1.0
 * also has JSON after a schema id. That of 0.2.0 has a key, and also a patch and a message whose bytes lie in a file.
 */
class ReleasedLetterTablesTest extends TwoReplicas {
    private static final String LETTERS = NAME.deadLetters().toString();
    private static final String PAYLOAD_FILE = "_firn-8871cb22-30fb-43e6-a460-d62d458df78c.bin";

    @ParameterizedTest
    @CsvSource({"0.1.0, 6, clicks-avro-value", "0.2.0, 7, orders-avro-value"})
    void lettersAreReadWithoutAnyWrite(String release, int count, String subject) throws IOException {
        adopt(release);
        List<String> before = metadataLocations();

        List<DeadLetter> letters = two.deadLetters(TABLE);

        assertThat(letters).hasSize(count);
        assertThat(text(letters.get(0))).isEqualTo("{\"id\": 2, \"n\": 3000000002}");
        assertThat(letters.subList(1, 3)).allSatisfy(row -> {
            assertThat(row.raw().format()).isEqualTo(InputFormat.CSV);
            assertThat(row.raw().context()).startsWith("sep=,\nid,n,");
        });
        assertThat(letters.get(3).raw().cause()).isEqualTo(new UnreadableCause.MissingSchema(subject));
        assertThat(letters.get(4).raw().cause()).isNull();
        assertThat(metadataLocations()).isEqualTo(before);
    }

    @ParameterizedTest
    @CsvSource({"0.1.0, 6", "0.2.0, 7"})
    void firstDeliveryMigratesTheTableAndLeavesItsRowsAsTheyAre(String release, int count) throws IOException {
        adopt(release);
        List<DeadLetter> before = two.deadLetters(TABLE);
        List<Object> payloads = two.column(LETTERS, "payload");

        one.append(TABLE, "later");

        assertThat(two.table(LETTERS).schema().asStruct()).isEqualTo(DeadLetterSchema.SCHEMA.asStruct());
        assertThat(two.table(LETTERS).properties())
                .containsEntry("firn.state.owner", two.table(TABLE).uuid().toString());
        assertThat(two.column(LETTERS, "payload")).hasSize(count + 1).containsAll(payloads);
        assertThat(two.deadLetters(TABLE).subList(0, count))
                .usingRecursiveComparison()
                .isEqualTo(before);
    }

    @Test
    void replayStoresWhatTheFirstReleaseRejected() throws IOException {
        adopt("0.1.0");

        widenAndReplay();

        assertThat(two.column(TABLE, "id")).containsExactlyInAnyOrder(1, 2, 3, 4, 6);
        assertThat(two.column(LETTERS, "schema_subject")).containsExactly("clicks-avro-value", null);
    }

    @Test
    void changeKeepsItsOperationAndArrival() throws IOException {
        adopt("0.2.0");

        DeadLetter patch = two.deadLetters(TABLE).get(5);

        assertThat(patch.mode()).isEqualTo(ChangeMode.of(ChangeMode.Operation.PATCH));
        assertThat(patch.arrival()).isEqualTo(5_368_709_121L);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void payloadFileGoesWithItsLetter(boolean afterAReplay) throws IOException {
        adopt("0.2.0");
        Path payload = LocalFileIO.path(two.table(TABLE).location() + "/dead-letter-payloads/" + PAYLOAD_FILE);
        Files.createDirectories(payload.getParent());
        Files.createFile(payload);
        if (afterAReplay) {
            widenAndReplay();
            assertThat(payload).exists();
        }

        new DeadLetterRemover(one.tables, one.deadLetterQueue).discardAll(NAME);

        assertThat(payload).doesNotExist();
    }

    @Test
    void discardPassesASharedHeaderOn() throws IOException {
        adopt("0.2.0");

        new DeadLetterRemover(one.tables, one.deadLetterQueue).discard(NAME, Set.of(3L));

        assertThat(two.deadLetters(TABLE).get(1).raw().context()).startsWith("sep=,\nid,n,");
    }

    @Test
    void pendingLettersOfTheFirstReleaseAreDelivered() throws IOException {
        ReleasedTable.adopt(store, TABLE, "dead-letters-0.1.0/orders", null);

        one.deadLetterQueue.deliver(NAME);

        assertThat(two.deadLetters(TABLE)).map(ReleasedLetterTablesTest::text).containsExactly("{\"id\":6}");
    }

    /** A replica of a release would replay the new rows wrongly, and refuses only a main table whose state is newer. */
    @Test
    void deliveryOfAReleasesLettersFirstGivesTheMainTableTheNewestState() throws IOException {
        ReleasedTable.adopt(store, TABLE, "dead-letters-0.2.0/orders", null);

        one.deadLetterQueue.deliver(NAME);

        assertThat(two.column(LETTERS, "payload_file")).containsExactly(PAYLOAD_FILE);
        assertThat(two.table(TABLE).properties().get("firn.state.version")).isNotIn("1", "2");
    }

    @Test
    void keyWhoseSchemaWasUnknownGetsItsSubject() {
        Payload key =
                new Payload(InputFormat.UNREADABLE, new byte[6], "Cannot read a value with schema id 9: no", null);
        DeadLetter letter = new DeadLetter(
                Payload.of(InputFormat.JSON, HexFormat.of().parseHex("00000000087b7d")),
                "Bad",
                null,
                "kafka topic clicks, partition 0",
                Instant.EPOCH,
                ChangeMode.DEFAULT,
                key,
                0);

        DeadLetter upgraded = ReleasedLetters.upgrade(letter);

        assertThat(text(upgraded)).isEqualTo("{}");
        assertThat(upgraded.key().cause()).isEqualTo(new UnreadableCause.MissingSchema("clicks-key"));
    }

    private void adopt(String release) throws IOException {
        Table main = ReleasedTable.adopt(store, TABLE, "dead-letters-" + release + "/orders", null);
        ReleasedTable.adopt(store, LETTERS, "dead-letters-" + release + "/orders__dead_letters", main);
    }

    private void widenAndReplay() {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"n\", \"type\": \"long\"}]}");
        one.replay.run(NAME);
    }

    private List<String> metadataLocations() {
        return Stream.of(NAME, NAME.deadLetters())
                .map(name -> two.tables.get(name).refresh().metadataFileLocation())
                .toList();
    }

    private static String text(DeadLetter letter) {
        return new String(letter.raw().bytes(), UTF_8);
    }
}
