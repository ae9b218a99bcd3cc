package dev.firn.queue.amqp;

import dev.firn.decode.BodyReader;
import dev.firn.queue.Intake;
import dev.firn.queue.Listeners;
import dev.firn.queue.RouteBoard;
import java.util.List;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration(proxyBeanMethods = false)
class AmqpConfiguration {
    @Bean
    Listeners amqpListeners(
            AmqpSettings settings, ConnectionFactory connections, BodyReader bodies, Intake intake, RouteBoard board) {
        List<QueueListener> listeners = settings.routes().stream()
                .map(route -> new QueueListener(
                        route,
                        connections,
                        new Packer(route, bodies, intake),
                        intake,
                        intake.windowBytes() / settings.routes().size(),
                        board.open(Route.SOURCE, route.queue(), route.table())))
                .toList();
        return new Listeners(Route.SOURCE, listeners);
    }
}
