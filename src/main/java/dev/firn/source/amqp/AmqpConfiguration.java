package dev.firn.source.amqp;

import dev.firn.ingest.IngestService;
import dev.firn.record.format.BodyReader;
import dev.firn.source.ListenerRunner;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.routing.Routers;
import dev.firn.table.commit.OpenTables;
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
            IngestService ingest,
            OpenTables tables,
            Routers routers,
            SourceLimits limits,
            RouteHealthIndicator health) {
        List<AmqpRouteListener> listeners = settings.routes().stream()
                .map(route -> new AmqpRouteListener(
                        new QueueTables(route, ingest, tables, routers),
                        connections,
                        new AmqpMessageConverter(route, bodies, limits.ticker()),
                        limits,
                        limits.windowBytes() / settings.routes().size(),
                        health.open(AmqpRoute.SOURCE, route.queue(), route.table())))
                .toList();
        return new ListenerRunner(AmqpRoute.SOURCE, listeners, limits.ticker());
    }
}
