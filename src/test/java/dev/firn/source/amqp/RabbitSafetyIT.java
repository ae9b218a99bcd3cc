package dev.firn.source.amqp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.source.RoutedReplica;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.FaultyProxy;
import dev.firn.testing.Replica;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A queue's order, messages and table when a replica loses its channel, or another engine drops the table. */
class RabbitSafetyIT extends RabbitFixture {
    private static final String KEYED = """
            {"columns": [{"name": "id", "type": "long"}, {"name": "n", "type": "long"}, {"name": "kind", "type": "string"}],
             "key": ["id"]}""";

    @ParameterizedTest
    @ValueSource(strings = {TABLE, TABLE + "_a"})
    void replicaThatHasLostItsBrokerCannotCommitAfterItsSuccessor(String table) throws Exception {
        observer.declare(table, KEYED);
        rabbit.declare(name, "classic");
        String routing = table.equals(TABLE) ? ROUTE + "format=json" : ROUTE + "route-by=kind";
        CompletableFuture<Boolean> held = new CompletableFuture<>();
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        CompletableFuture<Boolean> overtaken = new CompletableFuture<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName swapped, PreparedCommit swap) {
                if (held.complete(true)) {
                    released.join();
                    overtaken.complete(true);
                }
                swap.apply();
            }
        });
        rabbit.publish(name, null, "{\"id\":0,\"n\":1,\"kind\":\"a\"}");
        RoutedReplica first;
        try {
            try (FaultyProxy network = new FaultyProxy(rabbit.port())) {
                first = start(routing, "spring.rabbitmq.port=" + network.port());
                Replica.await(held);
            }
            rabbit.publish(name, null, "{\"id\":0,\"n\":2,\"kind\":\"a\"}");
            start(routing);
            eventually(() -> assertThat(observer.column(table, "n")).containsExactly(2L));
        } finally {
            released.complete(true);
        }
        Replica.await(overtaken);
        eventually(() -> assertThat(first.budget().usedBytes()).isZero());
        first.close();

        assertThat(observer.column(table, "n")).containsExactly(2L);
    }

    @Test
    void commitsThatKeepFailingDoNotUseUpTheDeliveryLimit() throws Exception {
        observer.declare(TABLE, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}");
        rabbit.channel()
                .queueDeclare(name, true, false, false, Map.of("x-queue-type", "quorum", "x-delivery-limit", 2));
        rabbit.publishIds(name, 0, 3);
        failSwapsOf(TableName.parse(TABLE));
        try (FaultyProxy network = new FaultyProxy(rabbit.port())) {
            RoutedReplica firn = start("spring.rabbitmq.port=" + network.port(), "firn.commit.timeout=300ms");
            // The broker takes its messages back, as it does after its consumer_timeout.
            for (int timeout = 0; timeout < 3; timeout++) {
                int before = failedSwaps.get();
                eventually(() -> assertThat(failedSwaps).hasValueGreaterThan(before + 2));
                network.breakConnections();
            }

            faulty.inject(FaultyCatalog.NONE);

            awaitIds(3);
            rabbit.publishIds(name, 3, 4);
            awaitIds(4);
            firn.close();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {TABLE, TABLE + "_a"})
    void tableThatAnotherEngineDropsIsNotCreatedAgain(String table) throws Exception {
        rabbit.declare(name, "classic");
        String routing = table.equals(TABLE) ? ROUTE + "format=json" : ROUTE + "route-by=kind";
        rabbit.publish(name, null, "{\"id\":0,\"kind\":\"a\"}");
        RoutedReplica first = start(routing);
        awaitIds(table, 0);
        first.close();

        store.catalog().dropTable(TableName.parse(table).identifier(), false);
        rabbit.publish(name, null, "{\"id\":1,\"kind\":\"a\"}");
        RoutedReplica second = start(routing);

        eventually(() -> assertThat(second.problems()).contains("STOPPED", table, "dropped or renamed"));
        assertThat(observer.tables.list()).isEmpty();
        observer.tables.evict(TableName.parse(table));
        observer.declare(table, "{}");
        awaitIds(table, 1);
    }
}
