package dev.firn.source.kafka;

import dev.firn.runtime.concurrent.Futures;
import dev.firn.source.RouteListener;
import dev.firn.source.RouteStatus;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one of a route's consumers, for as long as {@link ConsumerCount} wants it. It also reports what keeps partitions from being
 * assigned at all, such as a missing topic.
 */
final class KafkaRouteListener implements RouteListener {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaRouteListener.class);

    private static final Duration STANDBY = Duration.ofMillis(100);

    private final RouteContext context;
    private final int number;
    private final Supplier<Map<String, Object>> settings;
    private final boolean usesInstanceId;
    private final Map<String, RouteStatus> statuses = new HashMap<>();
    private final Map<RouteStatus, CompletableFuture<?>> probes = new HashMap<>();
    private long probedNanos;

    /** The clients' {@code settings} are asked for at each attempt to connect, as the default group needs the catalog. */
    KafkaRouteListener(
            RouteContext context, int number, Supplier<Map<String, Object>> settings, boolean usesInstanceId) {
        this.context = context;
        this.number = number;
        this.settings = settings;
        this.usesInstanceId = usesInstanceId;
        if (isWanted()) {
            openStatuses();
        }
    }

    @Override
    public void listen(BooleanSupplier stopping) throws InterruptedException {
        while (!isWanted()) {
            statuses.values().forEach(RouteStatus::close);
            statuses.clear();
            if (stopping.getAsBoolean()) {
                return;
            }
            context.ticker().sleep(STANDBY.toNanos());
        }
        openStatuses();
        Map<String, Object> clientSettings = ConsumerConfigs.ofConsumer(settings.get(), number);
        probes.clear();
        probedNanos = context.ticker().nanos();
        BoundedDeserializers deserializers = new BoundedDeserializers(
                context.limits().maxMessageBytes(), context.limits().maxGatheredBytes(), context::mayReadHeaders);
        try (TopicAdmin admin = TopicAdmin.connect(clientSettings);
                ConsumerLoop loop = new ConsumerLoop(context, admin, connect(clientSettings, deserializers))) {
            loop.subscribe();
            ConsumerCount count =
                    new ConsumerCount(context, admin, clientSettings.get(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG));
            try {
                while (!stopping.getAsBoolean() && !loop.isOverdue() && isWanted()) {
                    deserializers.beginPoll();
                    loop.pollOnce();
                    probe(admin);
                    if (number == 0) {
                        count.update();
                    }
                }
            } catch (TopicReplacedException e) {
                LOG.warn("{}", e.getMessage());
            }
            if (!isWanted()) {
                loop.retire();
            }
            loop.drain();
        }
    }

    @Override
    public void failed(Throwable failure) {
        statuses.values().forEach(status -> report(status, failure));
    }

    private boolean isWanted() {
        return number < context.consumers().wanted();
    }

    private void openStatuses() {
        KafkaRoute route = context.route();
        for (String topic : route.labels()) {
            statuses.computeIfAbsent(
                    topic,
                    label -> context.health().openSubscription(RouteContext.SOURCE, label, route.tableOfLabel(label)));
        }
    }

    private KafkaConsumer<ByteBuffer, ByteBuffer> connect(
            Map<String, Object> clientSettings, BoundedDeserializers deserializers) {
        KafkaConsumer<ByteBuffer, ByteBuffer> consumer = usesInstanceId
                ? new StaticMemberConsumer(clientSettings, deserializers)
                : new KafkaConsumer<>(clientSettings, deserializers.keys(), deserializers.values());
        try {
            BoundedFetches.install(
                    consumer,
                    context.limits().maxMessageBytes(),
                    context.consumers().most());
        } catch (RuntimeException e) {
            consumer.close();
            throw e;
        }
        return consumer;
    }

    private void probe(TopicAdmin admin) {
        if (probes.isEmpty() && context.intervalHasPassed(probedNanos)) {
            probedNanos = context.ticker().nanos();
            boolean named = context.route().topicPattern() == null;
            statuses.forEach((label, status) -> probes.put(status, named ? admin.source(label) : admin.ping()));
        } else if (probes.values().stream().allMatch(CompletableFuture::isDone)) {
            probes.forEach((status, probe) -> report(status, Futures.failureOf(probe)));
            probes.clear();
        }
    }

    private static void report(RouteStatus status, @Nullable Throwable failure) {
        if (failure == null) {
            status.lag(OptionalLong.of(0));
            status.running();
        } else {
            status.lag(OptionalLong.empty());
            status.failed(failure);
        }
    }
}
