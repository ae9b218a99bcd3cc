package dev.firn.queue.kafka;

import dev.firn.commit.Tables;
import dev.firn.ingest.Declarations;
import dev.firn.queue.Intake;
import dev.firn.queue.Listeners;
import dev.firn.queue.RouteBoard;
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
    Listeners kafkaListeners(
            KafkaSettings settings,
            ConsumerFactory<?, ?> connection,
            Tables tables,
            Declarations declarations,
            Intake intake,
            RouteBoard board) {
        List<RouteListener> listeners = new ArrayList<>();
        for (Route route : settings.routes()) {
            Executor lookups = lookupThreads();
            Values values = switch (route.format()) {
                case JSON -> Values.JSON;
                case AVRO ->
                    new AvroValues(new SchemaRegistry(Objects.requireNonNull(settings.schemaRegistry())), lookups);
            };
            Surveyor surveyor = new Surveyor(tables, declarations, route.metadataColumns(), lookups);
            Map<String, Object> client =
                    ClientSettings.of(connection.getConfigurationProperties(), settings, listeners.size());
            listeners.add(new RouteListener(
                    new RouteContext(route, values, surveyor, intake, board, settings.checkInterval()), client));
        }
        return new Listeners(RouteContext.SOURCE, listeners);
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
