package dev.firn.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.ServerProcess;
import java.util.List;
import org.junit.jupiter.api.Test;

class AmqpFeedsTest extends RouteFixture {
    @Override
    protected List<String> commonSettings() {
        return List.of(
                "spring.rabbitmq.host=127.0.0.1",
                "spring.rabbitmq.port=" + ServerProcess.freePort(),
                "firn.amqp.routes[0].queue=plain",
                "firn.amqp.routes[0].table=q.plain",
                "firn.amqp.routes[1].queue=split",
                "firn.amqp.routes[1].table=q.split",
                "firn.amqp.routes[1].route-by=kind");
    }

    @Test
    void routesFeedTheirTablesAndThoseThatRouteByMayName() {
        List<String> tables = List.of("q.plain", "q.plain_a", "q.split", "q.split_a", "q.splitter");
        tables.forEach(table -> observer.declare(table, "{}"));

        RoutedReplica firn = start();

        assertThat(tables)
                .filteredOn(table -> firn.routeInto(table).isPresent())
                .containsExactly("q.plain", "q.split", "q.split_a");
    }
}
