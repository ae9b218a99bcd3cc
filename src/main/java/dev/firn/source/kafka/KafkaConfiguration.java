package dev.firn.source.kafka;

import dev.firn.ingest.IngestService;
import dev.firn.model.table.TableFeed;
import dev.firn.record.format.InputFormat;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.source.ListenerRunner;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.replay.ReplayResolver;
import dev.firn.source.routing.Routers;
import dev.firn.table.catalog.CatalogIdentity;
import dev.firn.table.commit.OpenTables;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.core.ConsumerFactory;

@Configuration(proxyBeanMethods = false)
class KafkaConfiguration {
    @Bean
    ReplayResolver registrySchemas(KafkaSettings settings) {
        RegistrySettings registry = settings.schemaRegistry();
        return new RegistryReplayResolver(registry == null ? null : new SchemaRegistryClient(registry));
    }

    @Bean
    TableFeed kafkaFeeds(KafkaSettings settings, ConsumerFactory<?, ?> connection) {
        return new KafkaFeeds(settings.routes(), connection.getConfigurationProperties());
    }

    @Bean
    OffsetsByTime offsetsByTime(KafkaSettings settings, ConsumerFactory<?, ?> connection) {
        return new OffsetsByTime(settings.routes(), connection.getConfigurationProperties());
    }

    @Bean
    ListenerRunner kafkaListeners(
            KafkaSettings settings,
            ConsumerFactory<?, ?> connection,
            CatalogIdentity catalog,
            OpenTables tables,
            IngestService ingest,
            Routers routers,
            SourceLimits limits,
            RouteHealthIndicator health) {
        List<KafkaRouteListener> listeners = new ArrayList<>();
        for (int number = 0; number < settings.routes().size(); number++) {
            KafkaRoute route = settings.routes().get(number);
            Executor lookups = ThreadPools.kafkaLookups();
            ValueDeserializer values = switch (route.format()) {
                case JSON -> ValueDeserializer.JSON;
                case AVRO, PROTOBUF ->
                    new ConfluentDeserializer(
                            new SchemaRegistryClient(Objects.requireNonNull(settings.schemaRegistry())),
                            route.format() == KafkaRoute.ValueFormat.AVRO
                                    ? InputFormat.AVRO_RECORD
                                    : InputFormat.PROTOBUF,
                            lookups);
            };

            Map<String, Object> users = connection.getConfigurationProperties();
            int index = number;
            // An invalid setting stops the start. A catalog that cannot be reached does not.
            ConsumerConfigs.of(users, settings, index, () -> "");
            RouteContext context = new RouteContext(
                    route,
                    values,
                    tables,
                    new RoutedTables(tables, lookups, limits.ticker()),
                    lookups,
                    ingest,
                    routers,
                    limits,
                    new RouteConsumers(settings.mostConsumers(), limits),
                    health,
                    settings.checkInterval());
            for (int consumer = 0; consumer < settings.mostConsumers(); consumer++) {
                listeners.add(new KafkaRouteListener(
                        context,
                        consumer,
                        () -> ConsumerConfigs.of(users, settings, index, catalog::text),
                        ConsumerConfigs.usesInstanceId(users, settings)));
            }
        }
        return new ListenerRunner(RouteContext.SOURCE, listeners, limits.ticker());
    }
}
