package dev.firn.source.amqp;

import dev.firn.source.RouteFixture;
import dev.firn.testing.RabbitServer;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** A broker for each test class, and a route from the test's queue to its table. */
abstract class RabbitFixture extends RouteFixture {
    static final String ROUTE = "firn.amqp.routes[0].";

    static RabbitServer rabbit;

    @BeforeAll
    static void startBroker() throws IOException {
        rabbit = new RabbitServer();
    }

    @AfterAll
    static void stopBroker() {
        rabbit.close();
    }

    @Override
    protected List<String> commonSettings() {
        return Stream.concat(rabbit.settings().stream(), Stream.of(ROUTE + "queue=" + name, ROUTE + "table=" + TABLE))
                .toList();
    }
}
