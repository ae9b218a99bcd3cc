package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Envelope;
import dev.firn.record.format.BodyReader;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.driver.SourceStatus;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import dev.firn.testing.TwoReplicas;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The order of a queue's batches on an upsert table. */
class QueueSourceTest extends TwoReplicas {
    private long delivered;
    private long acknowledged;
    private PrefetchBuffer buffer;
    private QueueSource source;
    private SourceDriver<?> driver;

    @BeforeEach
    void open() {
        one.declare(
                TABLE,
                "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}, {\"name\": \"n\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        SourceLimits limits = new SourceLimits(one.budget, Replica.UNPACED, clock).forOneSource();
        AmqpRoute route = new AmqpRoute("orders", TABLE, AmqpRoute.BodyFormat.JSON, true, 100, null, null, null);
        buffer = new PrefetchBuffer(
                Brokerless.channel(tag -> acknowledged = tag),
                limits,
                route.prefetch(),
                limits.windowBytes(),
                false,
                false);
        source = new QueueSource(
                buffer,
                new AmqpMessageConverter(route, new BodyReader(Replica.LIMITS), clock),
                new QueueTables(route, one.ingest, one.tables, TestRouters.of(one)),
                limits);
        driver = new SourceDriver<>(source, limits, SourceStatus.UNWATCHED, Duration.ofHours(1));
        stepUntil(() -> driver.state() == SourceDriver.State.READING);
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

    /** Has the message submitted as a batch of its own, if the driver has room for one. */
    private void deliver(String id, String op, String body) {
        AMQP.BasicProperties properties = new AMQP.BasicProperties.Builder()
                .messageId(id)
                .headers(op == null ? null : Map.of("firn-op", op))
                .build();
        buffer.handleDelivery(
                "firn",
                new Envelope(++delivered, false, "", "orders"),
                properties,
                body.replace('\'', '"').getBytes(UTF_8));
        step();
    }

    private void awaitStored(int count) {
        stepUntil(() -> {
            one.ingest.flush(NAME);
            return acknowledged == count;
        });
    }

    private void stepUntil(BooleanSupplier condition) {
        await().pollInSameThread().pollInterval(Duration.ofMillis(5)).until(() -> {
            step();
            return condition.getAsBoolean();
        });
    }

    private void step() {
        clock.advance(Duration.ofMillis(100));
        Brokerless.step(source, driver);
    }
}
