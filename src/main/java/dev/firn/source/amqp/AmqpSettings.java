package dev.firn.source.amqp;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** What to read from RabbitMQ. The connection is Spring's {@code spring.rabbitmq.*}. */
@ConfigurationProperties("firn.amqp")
record AmqpSettings(@DefaultValue List<AmqpRoute> routes) {
    AmqpSettings {
        Set<String> queues = new HashSet<>();
        for (AmqpRoute route : routes) {
            if (!queues.add(route.queue())) {
                throw new IllegalArgumentException(
                        "Invalid firn.amqp.routes: two read queue %s, and each would get only some of its messages. Bind a queue for each to the exchange"
                                .formatted(route.queue()));
            }
        }
    }
}
