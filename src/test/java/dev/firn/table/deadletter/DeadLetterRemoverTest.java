package dev.firn.table.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.model.table.TableName;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DeadLetterRemoverTest {
    private static final String TABLE = "shop.orders";
    private static final TableName NAME = TableName.parse(TABLE);

    @TempDir
    Path directory;

    private TestCatalog store;
    private FaultyCatalog faulty;
    private Replica firn;
    private DeadLetterRemover remover;

    @BeforeEach
    void start() {
        store = new TestCatalog(directory);
        faulty = new FaultyCatalog(store.store());
        firn = new Replica(faulty);
        remover = new DeadLetterRemover(firn.tables, firn.deadLetterQueue);
        firn.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}]}");
    }

    @AfterEach
    void stop() {
        firn.close();
        store.close();
    }

    @Test
    void discardedLettersAreNeitherCountedListedNorReplayed() {
        assertThat(remover.discardAll(NAME)).isZero();
        firn.append(TABLE, tooLarge(1), tooLarge(2));
        assertThat(remover.discardAll(NAME)).isEqualTo(2);
        assertThat(firn.replay.run(NAME).rejected()).isZero();
        firn.append(TABLE, tooLarge(3), tooLarge(4), tooLarge(5), tooLarge(6));

        assertThat(remover.discard(NAME, Set.of(1L, 3L, 5L, 99L))).isEqualTo(2);

        assertThat(log().waiting()).isEqualTo(2);
        assertThat(log().skipGap(0)).isEqualTo(3);
        firn.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");
        assertThat(firn.replay.run(NAME).accepted()).isEqualTo(2);
        assertThat(firn.column(TABLE, "id")).containsExactly(5_000_000_004L, 5_000_000_006L);
        assertThat(log().waiting()).isZero();
    }

    @Test
    void aDiscardDuringAReplayLeavesTheCountExact() {
        firn.append(TABLE, tooLarge(1));
        firn.append(TABLE, tooLarge(2), tooLarge(3), tooLarge(4), tooLarge(5));
        // The first page of a replay, whose letters stay stored until its end.
        Replica.await(firn.submit(TABLE, Replica.Mode.REQUEST, null, List.of(log().offsetRange(0, 2)), "{}"));

        assertThat(remover.discard(NAME, Set.of(4L))).isOne();

        assertThat(log().waiting()).isEqualTo(2);
        log().deleteThrough(2);
        assertThat(log().waiting()).isEqualTo(2);
        Replica.await(firn.submit(TABLE, Replica.Mode.REQUEST, null, List.of(log().offsetRange(2, 3)), "{}"));
        assertThat(log().waiting()).isOne();
    }

    @Test
    void aDiscardedLetterPassesTheHeaderThatItHoldsOn() {
        String header = "id,"
                + IntStream.range(0, 100)
                        .mapToObj("a_long_column_name_%d"::formatted)
                        .collect(Collectors.joining(","));
        String csv = header
                + IntStream.rangeClosed(1, 4)
                        .mapToObj(n -> "\n500000000" + n + ",".repeat(100))
                        .collect(Collectors.joining());
        submit(InputFormat.CSV, csv.getBytes(UTF_8));
        assertThat(firn.column(NAME.deadLetters().toString(), "context_id")).containsExactly(4L, 4L, 4L, null);

        remover.discard(NAME, Set.of(4L));
        remover.discard(NAME, Set.of(3L));

        firn.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");
        firn.replay.run(NAME);
        assertThat(firn.column(TABLE, "id")).containsExactly(5_000_000_001L, 5_000_000_002L);
    }

    @Test
    void anOversizedPayloadGoesWithItsLetterAndNotWithAReplayedCopyOfThat() throws IOException {
        Path payload = LetterSamples.stageWithPayloadFile(firn, NAME, "bytes");

        assertThat(firn.replay.run(NAME).rejected()).isOne();
        assertThat(payload).exists();

        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (step == FaultyCatalog.Step.SYNC && table.equals(NAME)) {
                    throw new UncheckedIOException(new IOException("Disk full"));
                }
            }
        });
        assertThatThrownBy(() -> remover.discardAll(NAME)).hasMessageContaining("Disk full");
        assertThat(log().waiting()).isZero();
        assertThat(payload).doesNotExist();
    }

    @Test
    void aReasonThatEndsInTheNameOfAPayloadFileDeletesNothing() throws IOException {
        Path payload = LocalFileIO.path(firn.table(TABLE).location())
                .resolve("dead-letter-payloads/_firn-%s.bin".formatted(UUID.randomUUID()));
        Files.createDirectories(payload.getParent());
        Files.createFile(payload);
        DeadLetter letter = new DeadLetter(
                Payload.of(InputFormat.JSON, new byte[0]), "Cannot store " + payload, null, "test", Instant.EPOCH);
        firn.tables.get(NAME).commit(attempt -> {
            firn.deadLetterQueue.stage(attempt, List.of(letter));
            return true;
        });

        assertThat(remover.discardAll(NAME)).isOne();

        assertThat(payload).exists();
    }

    private void submit(InputFormat format, byte[] body) {
        MessageArena messages = new MessageArena();
        messages.add(Payload.of(format, body), null, MessageArena.NO_TIMESTAMP);
        Replica.await(firn.submit(TABLE, Replica.Mode.REQUEST, messages, Map.of(), List.of()));
    }

    private DeadLetterReader log() {
        return DeadLetterReader.open(firn.tables, firn.deadLetterQueue, NAME);
    }

    private static String tooLarge(int n) {
        return "{\"id\": 500000000%d}".formatted(n);
    }
}
