package dev.firn.table.deadletter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.Files;
import org.junit.jupiter.api.Test;

/** Reads pending files of versions 2 and 3, as released. Never regenerate them. */
class ReleasedLettersTest {
    private static final String SCHEMA = "{\"type\":\"int\",\"doc\":\"" + "a".repeat(300) + "\"}";

    @Test
    void lettersShareTheirSchema() {
        assertThat(read("v2", 2)).usingRecursiveComparison().isEqualTo(List.of(append(2), append(4)));
    }

    @Test
    void changeHasItsOperationKeyAndArrival() {
        assertThat(read("v3", 2)).usingRecursiveComparison().isEqualTo(List.of(append(2), change()));
    }

    private static DeadLetter append(int value) {
        return new DeadLetter(avro(value), "Bad", "id", "here", Instant.EPOCH);
    }

    private static DeadLetter change() {
        ChangeMode mode = new ChangeMode(ChangeMode.Operation.TOMBSTONE, ChangeMode.Envelope.DEBEZIUM);
        return new DeadLetter(avro(4), "Bad", null, "here", Instant.EPOCH, mode, avro(6), 42);
    }

    private static Payload avro(int value) {
        return new Payload(InputFormat.AVRO_RECORD, new byte[] {(byte) value}, SCHEMA, null);
    }

    private static List<DeadLetter> read(String version, int count) {
        List<DeadLetter> letters = new ArrayList<>();
        StagedDeadLetterFile.read(
                Files.localInput("src/test/resources/released/pending-dead-letters-" + version + ".avro"),
                count,
                entry -> letters.add(entry.letter()));
        return letters;
    }
}
