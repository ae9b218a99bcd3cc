package dev.firn.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.InputFormat;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.source.replay.DeadLetterReplay;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class DeadLetterTest extends TwoReplicas {
    private static final String LETTERS = NAME.deadLetters().toString();
    private static final long BIG = 3_000_000_000L;

    @BeforeEach
    void narrowColumn() {
        one.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"int\"}]}");
    }

    @Test
    void badRecordIsInItsTableWithItsBytesWhenTheResultComes() {
        IngestResult result = one.append(TABLE, id(1), id(BIG));

        assertThat(two.rows(LETTERS)).singleElement().satisfies(row -> {
            assertThat(row.getField("payload")).isEqualTo(UTF_8.encode(id(BIG)));
            assertThat(row.getField("field")).isEqualTo("id");
            assertThat(row.getField("origin")).isEqualTo("http from test, record 2");
            assertThat((String) row.getField("reason"))
                    .contains("3000000000")
                    .isEqualTo(result.errors().get(0).reason());
        });
    }

    @Test
    void recordWhoseVerdictChangesBeforeTheRetryIsARowAndNoLetter() {
        one.append(TABLE, id(1));
        beforeNextSwap(this::widen);

        assertThat(one.append(TABLE, id(BIG)).rejected()).isZero();

        assertThat(ids()).containsExactly(1L, BIG);
        assertThat(two.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void lettersThatOneReplicaCouldNotDeliverAreDeliveredByAnotherBeforeItAnswersTheRepeat() throws IOException {
        onNextSwap(NAME.deadLetters(), swap -> {
            throw new UncheckedIOException(new IOException("Injected"));
        });
        assertThat(one.appendKeyed(TABLE, "k", id(1), "broken").rejected()).isOne();
        assertThat(two.rows(LETTERS)).isEmpty();

        assertThat(two.appendKeyed(TABLE, "k", id(1), "broken").duplicate()).isTrue();

        assertThat(two.rows(LETTERS)).hasSize(1);
        one.deadLetterQueue.deliver(NAME);
        one.append(TABLE, id(2));
        assertThat(two.rows(LETTERS)).hasSize(1);
        assertThat(files("_firn-dead-letters")).isEmpty();
    }

    @Test
    void replayLandsWhatFitsNowAndListsTheRestOnceAsTheyCame() {
        Instant received = clock.instant().truncatedTo(ChronoUnit.MICROS);
        one.append(TABLE, id(BIG), "broken");
        clock.advance(Duration.ofHours(1));
        widen();

        assertThat(one.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(1, 1, 0));
        assertThat(two.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(0, 1, 0));

        assertThat(ids()).containsExactly(BIG);
        assertThat(two.rows(LETTERS)).hasSize(1);
        assertThat(two.deadLetters(TABLE)).singleElement().satisfies(letter -> {
            assertThat(letter.raw().bytes()).asString(UTF_8).isEqualTo("broken");
            assertThat(letter.origin()).isEqualTo("http from test, record 2");
            assertThat(letter.receivedAt()).isEqualTo(received);
        });
    }

    @Test
    void twoReplaysAtOnceLandEachLetterOnce() {
        one.append(TABLE, id(BIG));
        widen();
        one.tables.refresh(NAME);
        beforeNextSwap(() -> two.replay.run(NAME));

        assertThat(one.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(0, 0, 0));

        assertThat(ids()).containsExactly(BIG);
    }

    @Test
    void replayThatDiesBeforeDeletingItsLettersDoesNotListThemAgain() {
        one.append(TABLE, id(BIG));
        widen();
        onNextSwap(NAME.deadLetters(), swap -> {
            throw new UncheckedIOException(new IOException("Injected"));
        });

        assertThatThrownBy(() -> one.replay.run(NAME)).hasRootCauseMessage("Injected");

        assertThat(two.deadLetters(TABLE)).isEmpty();
        assertThat(two.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(0, 0, 0));
        assertThat(ids()).containsExactly(BIG);
        assertThat(two.rows(LETTERS)).isEmpty();
    }

    @Test
    void replayOfManyPagesLandsEveryLetter() {
        String padding = "x".repeat(5000);
        one.append(
                TABLE,
                IntStream.range(0, 2000)
                        .mapToObj(i -> "{\"id\":%d,\"padding\":\"%s\"}".formatted(BIG + i, padding))
                        .toArray(String[]::new));
        widen();

        assertThat(one.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(2000, 0, 0));

        assertThat(ids()).hasSize(2000).doesNotHaveDuplicates();
        assertThat(commits(one, "committed"))
                .as("commits, several of them the replay's")
                .isGreaterThan(3);
        assertThat(two.rows(LETTERS)).isEmpty();
    }

    @Test
    void queueMessagesThatCannotBeReadBecomeOneLetterEach() {
        MessageArena messages = new MessageArena();
        Stream.of("[{\"id\":1},{\"id\"", id(2), id(3))
                .forEach(text -> messages.add(
                        InputFormat.JSON, ByteBuffer.wrap(text.getBytes(UTF_8)), null, 0, messages.size(), 0));
        messages.reject(2, "Too large");
        SourceBatch batch = new SourceBatch(
                NAME,
                new TopicOrigin(new SourceId("kafka", "id", "orders"), false),
                clock.instant(),
                messages,
                Map.of(),
                List.of(),
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);

        Replica.await(one.submit(batch, one.budget.reserve()));

        assertThat(ids()).containsExactly(2);
        assertThat(two.deadLetters(TABLE))
                .extracting(DeadLetter::origin)
                .containsExactly(
                        "kafka topic orders, partition 0, offset 0, record 1",
                        "kafka topic orders, partition 0, offset 2, record 1");
        assertThat(two.replay.run(NAME)).isEqualTo(new DeadLetterReplay.ReplayResult(1, 1, 0));
    }

    @Test
    void tableThatIsSetBackToEarlierMetadataStillDeliversItsNewLetters() {
        one.append(TABLE, "first");
        String earlier = one.tables.get(NAME).refresh().metadataFileLocation();
        one.append(TABLE, "second");
        one.append(TABLE, "third");
        store.catalog().dropTable(NAME.identifier(), false);
        store.catalog().registerTable(NAME.identifier(), earlier);

        one.append(TABLE, "fourth");

        assertThat(two.deadLetters(TABLE))
                .extracting(letter -> new String(letter.raw().bytes(), UTF_8))
                .containsExactly("first", "second", "third", "fourth");
    }

    @Test
    void badRecordThatIsTooLargeToDeliverIsRefused() {
        assertThatThrownBy(() -> one.append(TABLE, "x".repeat(50 << 20))).isInstanceOf(TooLargeException.class);
    }

    private void widen() {
        two.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");
    }
}
