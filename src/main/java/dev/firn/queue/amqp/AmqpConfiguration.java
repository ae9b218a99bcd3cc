package dev.firn.queue.amqp;

import dev.firn.format.BodyReader;
import dev.firn.queue.ListenerRunner;
import dev.firn.queue.RouteHealthIndicator;
import dev.firn.queue.SourceBatcher;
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
            SourceBatcher intake,
            RouteHealthIndicator board) {
        List<AmqpRouteListener> listeners = settings.routes().stream()
                .map(route -> new AmqpRouteListener(
                        route,
                        connections,
                        new AmqpMessageConverter(route, bodies, intake),
                        intake,
                        intake.windowBytes() / settings.routes().size(),
                        board.open(AmqpRoute.SOURCE, route.queue(), route.table())))
                .toList();
        return new ListenerRunner(AmqpRoute.SOURCE, listeners);
    }
}
