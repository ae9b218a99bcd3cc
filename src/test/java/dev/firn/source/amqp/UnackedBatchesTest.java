package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.record.format.BodyReader;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.SourceBatcher;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The order of a queue's batches on an upsert table. */
class UnackedBatchesTest extends TwoReplicas {
    private final List<AmqpMessage> stored = new ArrayList<>();
    private SourceBatcher batcher;
    private UnackedBatches unacked;

    @BeforeEach
    void open() {
        one.declare(
                TABLE,
                "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}, {\"name\": \"n\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        batcher = new SourceBatcher(one.ingest, one.budget, Replica.UNPACED, clock);
        AmqpRoute route = new AmqpRoute("orders", TABLE, AmqpRoute.BodyFormat.JSON, true, 100, null, null, null);
        unacked = new UnackedBatches(
                new AmqpMessageConverter(route, new BodyReader(Replica.LIMITS), batcher),
                new RouteHealthIndicator(one.registry, one.tables, clock).open("amqp", "orders", TABLE),
                batcher);
    }

    @Test
    void batchThatFailsIsNotOvertaken() {
        CompletableFuture<Boolean> held = new CompletableFuture<>();
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        onNextSwap(NAME, swap -> {
            held.complete(true);
            released.join();
            throw new IllegalStateException("Cannot swap");
        });

        deliver("a", null, "{'id':1,'n':1}");
        await().pollInterval(Duration.ofMillis(5)).until(() -> {
            one.ingest.flush(NAME);
            return held.isDone();
        });
        deliver("b", null, "{'id':1,'n':2}");
        released.complete(true);
        awaitStored(2);

        assertThat(two.column(TABLE, "n")).containsExactly(2L);
    }

    @Test
    void batchThatIsDecodedAgainIsNotOvertaken() {
        deliver("a", null, "{'id':1,'n':1,'new':true}");
        deliver("b", null, "{'id':1,'n':2}");
        deliver("c", "patch", "[{'id':2},{'id':1,'n':3}]");
        deliver("d", "patch", "{'id':1,'n':4}");
        awaitStored(4);

        assertThat(two.column(TABLE, "n")).containsExactly(4L);
    }

    @Test
    void sameIdAndBodyWithAnotherOperationIsNoDuplicate() {
        deliver("a", null, "{'id':1}");
        deliver("a", "delete", "{'id':1}");
        deliver("b", "drop", "{'id':2}");
        awaitStored(3);

        assertThat(ids()).isEmpty();
        assertThat(two.deadLetters(TABLE))
                .singleElement()
                .matches(letter -> letter.reason().startsWith("Invalid op 'drop'"));
    }

    private void deliver(String id, String op, String body) {
        byte[] bytes = body.replace('\'', '"').getBytes(UTF_8);
        unacked.add(List.of(new AmqpMessage(0, bytes, id, null, null, op, false)), batcher.mayUpsert(NAME));
        unacked.submit(batcher.mayUpsert(NAME));
    }

    private void awaitStored(int count) {
        await().pollInSameThread().pollInterval(Duration.ofMillis(5)).until(() -> {
            clock.advance(Duration.ofMillis(100));
            unacked.submit(batcher.mayUpsert(NAME));
            one.ingest.flush(NAME);
            stored.addAll(unacked.takeStored());
            return stored.size() == count;
        });
    }
}
