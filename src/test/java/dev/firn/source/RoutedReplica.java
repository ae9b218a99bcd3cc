package dev.firn.source;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.ingest.writer.WriterService;
import dev.firn.model.table.TableFeed;
import dev.firn.model.table.TableName;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.BodyReader;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.source.replay.DeadLetterReplay;
import dev.firn.table.catalog.CatalogIdentity;
import dev.firn.table.catalog.CatalogSettings;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterQueue;
import dev.firn.table.journal.TableHolders;
import dev.firn.testing.Replica;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.List;
import java.util.Optional;
import java.util.stream.StreamSupport;
import org.springframework.boot.context.properties.ConfigurationPropertiesScan;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.kafka.autoconfigure.KafkaAutoConfiguration;
import org.springframework.boot.rabbitmq.autoconfigure.RabbitAutoConfiguration;
import org.springframework.boot.test.util.TestPropertyValues;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;

/** A replica's write path with its listeners, wired from settings as the service does, but with no web server. */
public final class RoutedReplica implements AutoCloseable {
    private final AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    private final Replica replica;

    @ConfigurationPropertiesScan("dev.firn.source")
    static final class Settings {}

    /** Settings are written as {@code name=value}; of two with one name, the later counts. */
    public RoutedReplica(TableCatalog store, List<String> settings) {
        TestPropertyValues.of("firn.commit.min-interval=0", "firn.commit.queue-delay=20ms", "firn.limits.buffer=64MB")
                .and(settings)
                .applyTo(context);
        Binder binder = Binder.get(context.getEnvironment());
        CommitSettings commits = binder.bindOrCreate("firn.commit", CommitSettings.class);
        Limits limits = binder.bindOrCreate("firn.limits", Limits.class);
        replica = new Replica(store, Ticker.SYSTEM, commits, limits);
        context.registerBean(IngestService.class, () -> replica.ingest);
        context.registerBean(OpenTables.class, () -> replica.tables);
        context.registerBean(TableDdl.class, () -> replica.ddl);
        context.registerBean(BatchDecoder.class, () -> new BatchDecoder(Replica.LIMITS, Replica.TRANSFORMS));
        context.registerBean(TableCatalog.class, () -> store, bean -> bean.setDestroyMethodName(""));
        context.registerBean(Limits.class, () -> limits);
        context.registerBean(TableHolders.class, () -> replica.holders);
        context.registerBean(CatalogSettings.class, () -> binder.bindOrCreate("firn", CatalogSettings.class));
        context.registerBean(WriterService.class, () -> replica.writer);
        context.registerBean(MemoryBudget.class, () -> replica.budget);
        context.registerBean(MeterRegistry.class, () -> replica.registry);
        context.registerBean(CommitSettings.class, () -> commits);
        context.registerBean(BodyReader.class, () -> new BodyReader(limits));
        context.registerBean(
                CatalogIdentity.class,
                () -> new CatalogIdentity(binder.bindOrCreate("firn", CatalogSettings.class), store));
        context.registerBean(Ticker.class, () -> Ticker.SYSTEM);
        context.registerBean(DeadLetterQueue.class, () -> replica.deadLetterQueue);
        context.register(
                DeadLetterReplay.class, Settings.class, KafkaAutoConfiguration.class, RabbitAutoConfiguration.class);
        context.scan("dev.firn.source");
        try {
            context.refresh();
        } catch (RuntimeException e) {
            replica.close();
            throw e;
        }
    }

    public MemoryBudget budget() {
        return replica.budget;
    }

    /** Replays with what the routes' settings add, such as the schema registry. */
    public DeadLetterReplay.ReplayResult replay(String table) {
        return context.getBean(DeadLetterReplay.class).run(TableName.parse(table));
    }

    /** The route that keeps this table from being dropped. */
    public Optional<String> routeInto(String table) {
        TableName name = TableName.parse(table);
        return context.getBeanProvider(TableFeed.class).stream()
                .flatMap(feed -> feed.routeInto(name, replica.tables.get(name).refresh()).stream())
                .findFirst();
    }

    public Health health() {
        return context.getBean(RouteHealthIndicator.class).health();
    }

    /** What health says of routes that are paused or stopped. */
    public String problems() {
        return health().getDetails().get("problems").toString();
    }

    /** The sum of the gauges or counters with this name and these tags, which are names and values in turn. */
    public double meter(String name, String... tags) {
        return replica.registry.get(name).tags(tags).meters().stream()
                .flatMap(meter -> StreamSupport.stream(meter.measure().spliterator(), false))
                .mapToDouble(measurement -> measurement.getValue())
                .sum();
    }

    /** Stops as on SIGTERM. */
    @Override
    public void close() {
        context.close();
        replica.close();
    }
}
