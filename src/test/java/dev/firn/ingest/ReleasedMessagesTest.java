package dev.firn.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.InputFormat;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.source.routing.BatchSplitter;
import dev.firn.source.routing.Router;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import dev.firn.testing.TwoReplicas;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A Kafka batch that lingers keeps its rows, and not its messages. */
class ReleasedMessagesTest extends TwoReplicas {
    private static final SourceId TOPIC = new SourceId("kafka", "id", "topic");
    private static final String COLUMNS = """
            {"columns": [{"name": "id", "type": "long"}, {"name": "kind", "type": "string"}]}""";
    private static final int PADDING_BYTES = 20_000;

    private final List<WeakReference<byte[]>> chunks = new ArrayList<>();
    private long offset = OffsetRange.START;

    @BeforeEach
    void declare() {
        one.declare(TABLE, COLUMNS);
        one.tables.refresh(NAME);
    }

    @AfterEach
    void memoryIsGivenBack() {
        await().until(() -> one.budget.usedBytes() == 0);
    }

    @Test
    void messagesLeaveTheBudgetAndTheHeapBeforeTheCommit() {
        CompletableFuture<?> result = submit(one::submit, true, padded(1, "a"), padded(2, "a"));

        assertThat(one.budget.usedBytes()).isLessThan(PADDING_BYTES);
        awaitCollection();
        one.ingest.flush(NAME);
        Replica.await(result);
        assertThat(ids()).containsExactly(1L, 2L);
    }

    @Test
    void batchWithABadRecordKeepsItsMessages() {
        CompletableFuture<?> result = submit(one::submit, true, padded(1, "a"), "{\"id\":");

        assertThat(one.budget.usedBytes()).isGreaterThan(PADDING_BYTES);
        one.ingest.flush(NAME);
        Replica.await(result);
        assertThat(two.deadLetters(TABLE))
                .extracting(letter -> new String(letter.raw().bytes(), UTF_8))
                .containsExactly("{\"id\":");
    }

    @Test
    void batchUnderWhichTheTableChangesIsSentBackAndTheNextTryIsDecodedAgain() {
        CompletableFuture<?> result = submit(one::submit, true, padded(1, "a"));
        addColumn("first");
        one.ingest.flush(NAME);

        assertThatThrownBy(() -> Replica.await(result))
                .isInstanceOfSatisfying(
                        BatchRejectedException.class,
                        e -> assertThat(e.why()).isEqualTo(BatchRejectedException.Cause.MESSAGES_NEEDED));
        assertThat(ids()).isEmpty();

        offset = OffsetRange.START;
        addColumn("second");
        Replica.await(submit(one::submit, false, padded(1, "a")));
        assertThat(ids()).containsExactly(1L);
    }

    @Test
    void routedBatchKeepsOnlyTheMessagesOfTheBase() {
        one.declare(TABLE + "_a", COLUMNS);
        Router router = TestRouters.forOffsets(one, "kind", NAME, TOPIC);
        Replica.await(submit(through(router), false, padded(1, "a")));

        CompletableFuture<?> result = submit(through(router), true, padded(2, "a"), id(3), padded(4, "a"));

        assertThat(one.budget.usedBytes()).isLessThan(PADDING_BYTES);
        awaitCollection();
        router.flush();
        Replica.await(result);
        assertThat(ids()).containsExactly(3L);
        assertThat(two.column(TABLE + "_a", "id")).containsExactlyInAnyOrder(1L, 2L, 4L);
    }

    @Test
    void routedBatchIsChargedForWhatStaysOfEachMessage() {
        one.declare(TABLE + "_a", COLUMNS);
        String[] values = new String[1000];
        Arrays.fill(values, "{\"kind\":\"a\"}");

        CompletableFuture<?> plain = submit(one::submit, true, values);
        long plainBytes = one.budget.usedBytes();
        one.ingest.flush(NAME);
        Replica.await(plain);
        Router router = TestRouters.forOffsets(one, "kind", NAME, TOPIC);
        Replica.await(submit(through(router), false, padded(2, "a")));
        CompletableFuture<?> routed = submit(through(router), true, values);
        long routedBytes = one.budget.usedBytes();
        router.flush();
        Replica.await(routed);

        assertThat(routedBytes).isEqualTo(plainBytes + BatchSplitter.PART_BYTES);
    }

    private static BiFunction<SourceBatch, Reservation, CompletableFuture<?>> through(Router router) {
        return (batch, memory) -> TestRouters.submit(router, batch, memory);
    }

    private static String padded(long id, String kind) {
        return "{\"id\":%d,\"kind\":\"%s\"}".formatted(id, kind) + " ".repeat(PADDING_BYTES);
    }

    private void addColumn(String name) {
        two.declare(TABLE, "{\"columns\": [{\"name\": \"%s\", \"type\": \"long\"}]}".formatted(name));
    }

    private CompletableFuture<?> submit(
            BiFunction<SourceBatch, Reservation, CompletableFuture<?>> way, boolean lingers, String... values) {
        MessageArena messages = new MessageArena();
        long from = offset;
        offset = Math.max(0, from);
        chunks.clear();
        for (String value : values) {
            int message = messages.add(InputFormat.JSON, ByteBuffer.wrap(value.getBytes(UTF_8)), null, 0, offset++, 0);
            chunks.add(new WeakReference<>(messages.payload(message).array()));
        }
        Reservation memory = one.budget.reserve();
        memory.grow(messages.chargedBytes());
        return way.apply(
                new SourceBatch(
                        NAME,
                        new TopicOrigin(TOPIC, false),
                        clock.instant(),
                        messages,
                        Map.of(),
                        List.of(new OffsetRange(TOPIC, 0, from, offset)),
                        ErrorPolicy.DEAD_LETTER,
                        lingers ? Pace.LINGER_AS_ROWS : Pace.PROMPT),
                memory);
    }

    private void awaitCollection() {
        await().until(() -> {
            System.gc();
            return chunks.stream().allMatch(chunk -> chunk.refersTo(null));
        });
    }
}
