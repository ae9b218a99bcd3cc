package dev.firn.source.amqp;

import dev.firn.record.format.BodyReader;
import dev.firn.source.ListenerRunner;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.SourceBatcher;
import java.util.List;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class AmqpConfiguration {
    @Bean
    ListenerRunner amqpListeners(
            AmqpSettings settings,
            ConnectionFactory connections,
            BodyReader bodies,
            SourceBatcher batcher,
            RouteHealthIndicator health) {
        List<AmqpRouteListener> listeners = settings.routes().stream()
                .map(route -> new AmqpRouteListener(
                        route,
                        connections,
                        new AmqpMessageConverter(route, bodies, batcher),
                        batcher,
                        batcher.windowBytes() / settings.routes().size(),
                        health.open(AmqpRoute.SOURCE, route.queue(), route.table())))
                .toList();
        return new ListenerRunner(AmqpRoute.SOURCE, listeners, batcher.ticker());
    }
}
