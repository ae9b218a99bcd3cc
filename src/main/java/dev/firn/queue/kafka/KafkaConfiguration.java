package dev.firn.queue.kafka;

import dev.firn.commit.TableRegistry;
import dev.firn.ingest.TableManager;
import dev.firn.queue.ListenerRunner;
import dev.firn.queue.RouteHealthIndicator;
import dev.firn.queue.SourceBatcher;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.core.ConsumerFactory;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

@Configuration(proxyBeanMethods = false)
class KafkaConfiguration {
    private static final int LOOKUPS_AT_ONCE = 8;

    @Bean
    ListenerRunner kafkaListeners(
            KafkaSettings settings,
            ConsumerFactory<?, ?> connection,
            TableRegistry tables,
            TableManager tableManager,
            SourceBatcher batcher,
            RouteHealthIndicator health) {
        List<KafkaRouteListener> listeners = new ArrayList<>();
        for (KafkaRoute route : settings.routes()) {
            Executor lookups = lookupThreads();
            ValueDeserializer values = switch (route.format()) {
                case JSON -> ValueDeserializer.JSON;
                case AVRO ->
                    new ConfluentAvroDeserializer(
                            new SchemaRegistryClient(Objects.requireNonNull(settings.schemaRegistry())), lookups);
            };
            OffsetLoader surveyor = new OffsetLoader(tables, tableManager, route.metadataColumns(), lookups);
            Map<String, Object> client =
                    ConsumerConfigs.of(connection.getConfigurationProperties(), settings, listeners.size());
            listeners.add(new KafkaRouteListener(
                    new RouteContext(route, values, surveyor, batcher, health, settings.checkInterval()), client));
        }
        return new ListenerRunner(RouteContext.SOURCE, listeners);
    }

    /** For calls to the catalog and the registry, which may hang. The threads end when idle. */
    private static Executor lookupThreads() {
        CustomizableThreadFactory threads = new CustomizableThreadFactory("firn-kafka-lookup-");
        threads.setDaemon(true);
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                LOOKUPS_AT_ONCE, LOOKUPS_AT_ONCE, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), threads);
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }
}
