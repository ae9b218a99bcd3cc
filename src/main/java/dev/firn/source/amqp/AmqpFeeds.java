package dev.firn.source.amqp;

import dev.firn.model.table.TableFeed;
import dev.firn.model.table.TableName;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.springframework.stereotype.Component;

/** Tells which tables the RabbitMQ routes feed, by the names in their settings. */
@Component
record AmqpFeeds(AmqpSettings settings) implements TableFeed {
    @Override
    public Optional<String> routeInto(TableName name, TableMetadata table) {
        return settings.routes().stream()
                .filter(route -> route.tableName().equals(name)
                        || (route.routeBy() != null && TableFeed.mayBeRouted(name, route.tableName())))
                .map(route -> "the route from RabbitMQ queue " + route.queue())
                .findFirst();
    }
}
