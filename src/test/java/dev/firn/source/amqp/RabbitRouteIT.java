package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.luben.zstd.Zstd;
import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import dev.firn.model.table.TableName;
import dev.firn.source.RoutedReplica;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.health.contributor.Status;

class RabbitRouteIT extends RabbitFixture {
    private static final String DEDUPLICATE = ROUTE + "deduplicate=true";
    private static final String NEVER_DUE = "firn.commit.queue-delay=1h";

    @Test
    void goodRecordsAndDeadLettersAreAcknowledged() throws Exception {
        rabbit.declare(name, "classic");
        rabbit.publish(name, "same", "[{\"id\":0},{\"id\":1}]");
        rabbit.publish(name, "broken", "{\"id\":");
        rabbit.publish(name, "same", "[{\"id\":0},{\"id\":1}]");

        RoutedReplica firn = start();

        awaitIds(TABLE, 0, 0, 1, 1);
        firn.close();
        assertThat(observer.deadLetters(TABLE))
                .extracting(letter -> letter.origin())
                .containsExactly("amqp queue " + name + ", message-id broken, record 1");
        assertThat(rabbit.ready(name)).isZero();
    }

    @Test
    void onlyTheSameIdWithTheSameBodyIsADuplicate() throws Exception {
        rabbit.declare(name, "classic");
        rabbit.publishIds(name, 0, 2);
        rabbit.publishIds(name, 0, 2);
        RoutedReplica first = start(DEDUPLICATE);
        awaitIds(2);
        first.close();
        rabbit.publishIds(name, 0, 2);
        rabbit.publish(name, "0", "{\"id\":7}");
        rabbit.publish(name, "other", "{\"id\":1}");
        rabbit.publish(name, null, "{\"id\":9}");
        rabbit.publish(name, null, "{\"id\":9}");

        start(DEDUPLICATE);

        awaitIds(TABLE, 0, 1, 1, 7, 9, 9);
    }

    @Test
    void messageThatWasStoredAndNotAcknowledgedLandsOnce() throws Exception {
        rabbit.declare(name, "classic");
        rabbit.publishIds(name, 0, 2);
        RoutedReplica first = start();
        awaitIds(2);
        first.close();
        // A copy that was delivered to another consumer has the flag that a lost acknowledgement leaves.
        rabbit.publishIds(name, 1, 3);
        try (Channel other = rabbit.channel().getConnection().createChannel()) {
            other.basicGet(name, false);
            other.basicGet(name, false);
        }
        rabbit.publishIds(name, 0, 1);

        start();

        awaitIds(TABLE, 0, 0, 1, 2);
    }

    @Test
    void streamIsRefused() throws Exception {
        rabbit.declare(name, "stream");

        RoutedReplica firn = start();

        eventually(() -> assertThat(firn.problems()).contains("STOPPED", "is a stream", "bind a classic or quorum"));
    }

    @Test
    void ofTwoReplicasThatFindNoConsumerOneGetsTheLock() throws Exception {
        rabbit.declare(name, "quorum");
        QueueLock first = new QueueLock(name);
        try (Connection other = rabbit.connect()) {
            assertThat(first.tryAcquire(rabbit.channel().getConnection())).isTrue();
            assertThat(new QueueLock(name).tryAcquire(other)).isFalse();

            first.release(rabbit.channel().getConnection());
            assertThat(new QueueLock(name).tryAcquire(other)).isTrue();
        }
    }

    @ParameterizedTest
    @CsvSource({"classic, false", "quorum, false", "classic, true"})
    void oneReplicaReadsForAnUpsertTableAndHandsItOverInOrder(String type, boolean singleActive) throws Exception {
        observer.declare(
                TABLE,
                "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}, {\"name\": \"n\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        rabbit.channel()
                .queueDeclare(
                        name,
                        true,
                        false,
                        false,
                        Map.of("x-queue-type", type, "x-single-active-consumer", singleActive));
        RoutedReplica first = start(NEVER_DUE);
        eventually(() -> assertThat(rabbit.channel().consumerCount(name)).isOne());
        RoutedReplica second = start();
        eventually(() -> assertThat(second.meter("firn.source.lag.records", "topic", name))
                .isZero());
        CompletableFuture<Boolean> held = new CompletableFuture<>();
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                if (held.complete(true)) {
                    released.join();
                }
                swap.apply();
            }
        });
        rabbit.publish(name, null, "{\"id\":0,\"n\":1}");
        eventually(() -> assertThat(first.meter("firn.source.lag.records", "topic", name))
                .isOne());

        CompletableFuture<Void> stopped = CompletableFuture.runAsync(first::close);
        try {
            Replica.await(held);
            rabbit.publish(
                    name,
                    new AMQP.BasicProperties.Builder().headers(Map.of("firn-op", "patch")),
                    "{\"id\":0,\"n\":2}".getBytes(UTF_8));
            assertThat(rabbit.channel().consumerCount(name)).isOne();
        } finally {
            released.complete(true);
        }

        Replica.await(stopped);
        eventually(() -> assertThat(observer.column(TABLE, "n")).containsExactly(2L));
    }

    @Test
    void headersReachATransform() throws Exception {
        rabbit.declare(name, "quorum");
        observer.declare(TABLE, "{\"properties\": {\"firn.transform.set.id\": \"headers['x-agent'] + headers.n\"}}");
        rabbit.publish(
                name,
                new AMQP.BasicProperties.Builder().headers(Map.of("X-Agent", "ios", "n", 7)),
                "{}".getBytes(UTF_8));

        start();

        eventually(() ->
                assertThat(observer.rows(TABLE)).map(row -> row.getField("id")).containsExactly("ios7"));
    }

    @Test
    void nothingIsAcknowledgedWhileTheCatalogIsDown() throws Exception {
        rabbit.declare(name, "quorum");
        rabbit.publishIds(name, 0, 100);
        takeCatalogDown();
        RoutedReplica first = start("firn.commit.timeout=300ms");
        eventually(() -> assertThat(first.problems()).contains("PAUSED", "ServiceUnavailableException"));
        eventually(() -> assertThat(first.meter("firn.source.lag.records", "source", "amqp", "topic", name))
                .isPositive());

        first.close();

        eventually(() -> assertThat(rabbit.ready(name)).isEqualTo(100));
        RoutedReplica second = start();
        eventually(() -> assertThat(second.problems()).contains("PAUSED"));
        faulty.inject(FaultyCatalog.NONE);
        awaitIds(100);
        eventually(() -> assertThat(second.problems()).isEqualTo("[]"));
    }

    @Test
    void fullPrefetchCommitsEarlyAndStoppingCommitsTheRest() throws Exception {
        rabbit.declare(name, "classic");
        rabbit.publishIds(name, 0, 205);

        RoutedReplica firn = start(NEVER_DUE, ROUTE + "prefetch=20");

        eventually(() -> assertThat(ids(TABLE)).hasSizeGreaterThan(185));
        eventually(() -> assertThat(rabbit.ready(name)).isZero());
        firn.close();
        assertThat(ids(TABLE)).hasSize(205);
        assertThat(rabbit.ready(name)).isZero();
    }

    @Test
    void compressionsAndCharsetsAreHonoured() throws Exception {
        rabbit.declare(name, "classic");
        publish(null, "UTF-8", "id;city\n0;Köln".getBytes(UTF_8));
        publish("text/csv; charset=iso-8859-1", null, "id;city\n1;Köln".getBytes(ISO_8859_1));
        publish("text/plain", "zstd:ISO-8859-1", Zstd.compress("id;city\n2;Köln".getBytes(ISO_8859_1)));
        publish(null, "br", new byte[] {1, 2});

        start(ROUTE + "format=csv");

        awaitIds(3);
        assertThat(observer.column(TABLE, "city")).containsOnly("Köln");
        eventually(() -> assertThat(observer.deadLetters(TABLE)).singleElement().satisfies(letter -> {
            assertThat(letter.reason()).contains("Content-Encoding br");
            assertThat(letter.raw().bytes()).containsExactly(1, 2);
        }));
    }

    @Test
    void largeMessagesPassThroughASmallBudgetAndOneThatCannotIsADeadLetter() throws Exception {
        rabbit.declare(name, "quorum");
        for (int id = 0; id < 40; id++) {
            rabbit.publish(name, null, "{\"id\":%d,\"text\":\"%s\"}".formatted(id, "x".repeat(100_000)));
        }
        rabbit.publish(name, null, "{\"id\":-1,\"text\":\"%s\"}".formatted("x".repeat(2_200_000)));
        rabbit.publishIds(name, 40, 2000);

        RoutedReplica firn = start("firn.limits.buffer=2MB");

        awaitIds(2000);
        // Messages that were handed back return in any order.
        eventually(() -> assertThat(observer.deadLetters(TABLE)).isNotEmpty());
        firn.close();
        assertThat(observer.deadLetters(TABLE))
                .singleElement()
                .matches(letter -> letter.reason().contains("firn.limits.buffer"));
        assertThat(rabbit.ready(name)).isZero();
    }

    @Test
    void routedTableThatIsDownIsRetriedAloneAndHoldsBackTheAcknowledgement() throws Exception {
        rabbit.declare(name, "classic");
        rabbit.publish(name, "one", "[{\"id\":0,\"kind\":\"a\"},{\"id\":1,\"kind\":\"b\"},{\"id\":2}]");
        failSwapsOf(TableName.parse(TABLE + "_b"));
        RoutedReplica firn = start(ROUTE + "route-by=kind", ROUTE + "prefetch=1", NEVER_DUE);
        eventually(() -> assertThat(failedSwaps).hasValueGreaterThan(2));
        assertThat(firn.problems()).contains("PAUSED");

        faulty.inject(FaultyCatalog.NONE);

        awaitIds(TABLE + "_b", 1);
        firn.close();
        assertThat(ids(TABLE + "_a")).containsExactly(0);
        assertThat(ids(TABLE)).containsExactly(2);
        assertThat(rabbit.ready(name)).isZero();
    }

    @Test
    void routedMessageThatComesAgainLandsOnceInEachTable() throws Exception {
        rabbit.declare(name, "classic");
        rabbit.publish(name, "first", "{\"id\":0,\"kind\":\"b\"}");
        for (int copy = 0; copy < 3; copy++) {
            rabbit.publish(name, "same", "[{\"id\":1,\"kind\":\"a\"},{\"id\":2,\"kind\":\"b\"}]");
        }
        rabbit.publish(name, "last", "{\"id\":3,\"kind\":\"a\"}");

        start(ROUTE + "route-by=kind", ROUTE + "prefetch=3", DEDUPLICATE);

        awaitIds(TABLE + "_a", 1, 3);
        awaitIds(TABLE + "_b", 0, 2);
    }

    @Test
    void queueThatIsMissingOrDeletedIsWaitedFor() throws Exception {
        RoutedReplica firn = start();
        eventually(() -> assertThat(firn.problems()).contains("PAUSED", "no queue '" + name));

        rabbit.declare(name, "classic");
        rabbit.publishIds(name, 0, 5);
        awaitIds(5);
        rabbit.channel().queueDelete(name);
        rabbit.declare(name, "classic");
        rabbit.publishIds(name, 5, 10);

        awaitIds(10);
    }

    @Test
    void messageOverTheClientsLimitWaitsInItsQueueUntilTheLimitIsRaised() throws Exception {
        String limit = "spring.rabbitmq.max-inbound-message-body-size";
        rabbit.declare(name, "classic");
        rabbit.publish(name, null, "{\"id\":0}" + " ".repeat(199_992));

        RoutedReplica small = start(limit + "=150KB");
        eventually(() -> assertThat(small.problems()).contains("PAUSED", "a message has 200000 bytes", limit));
        small.close();
        start(limit + "=1MB");

        awaitIds(1);
    }

    @Test
    void routeGoesOnAfterTheBrokerIsKilled() throws Exception {
        // RabbitMQ 3.10 may lose a quorum queue that was declared just before a kill.
        rabbit.declare(name, "classic");
        rabbit.publishIds(name, 0, 3000);
        RoutedReplica firn = start(DEDUPLICATE, ROUTE + "prefetch=100");
        eventually(() -> assertThat(ids(TABLE)).isNotEmpty());

        rabbit.crash();
        try {
            eventually(() -> assertThat(firn.problems()).contains("PAUSED", "Cannot read from RabbitMQ"));
            assertThat(firn.health().getStatus()).isEqualTo(Status.UP);
            eventually(() -> assertThat(firn.meter("firn.source.lag.records")).isNaN());
        } finally {
            rabbit.start();
        }
        rabbit.publishIds(name, 3000, 3100);

        awaitIds(3100);
    }

    @ParameterizedTest
    @ValueSource(strings = {TABLE, TABLE + "_a"})
    void messagesForAPausedTableWaitInTheirQueue(String paused) throws Exception {
        rabbit.declare(name, "quorum");
        rabbit.publish(name, null, "[{\"id\":0},{\"id\":0,\"kind\":\"a\"}]");
        setPaused(paused, true);

        RoutedReplica firn = start(ROUTE + "route-by=kind");
        eventually(() -> {
            assertThat(firn.problems()).contains("PAUSED", paused + " while it is paused");
            assertThat(rabbit.channel().consumerCount(name)).isZero();
            assertThat(rabbit.ready(name)).isOne();
            assertThat(firn.meter("firn.source.lag.records")).isOne();
        });
        assertThat(ids(paused)).isEmpty();

        setPaused(paused, false);
        awaitIds(TABLE + "_a", 0);
        awaitIds(TABLE, 0);
        eventually(() -> assertThat(firn.problems()).isEqualTo("[]"));
    }

    private void publish(String type, String encoding, byte[] body) throws IOException {
        rabbit.publish(
                name, new AMQP.BasicProperties.Builder().contentType(type).contentEncoding(encoding), body);
    }
}
