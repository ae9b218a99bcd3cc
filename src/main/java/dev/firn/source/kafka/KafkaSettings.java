package dev.firn.source.kafka;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * What to read from Kafka. The connection is Spring's {@code spring.kafka.*}.
 *
 * @param checkInterval how often a route measures its lag and, if idle or stopped, reads its table's offsets
 * @param instanceId names this replica in its groups, so that its next process need not wait for a killed one's
 *     partitions; empty for none
 * @param consumers the most that one route runs in this process; unset means one for each processor, up to 8
 */
@ConfigurationProperties("firn.kafka")
record KafkaSettings(
        @DefaultValue List<KafkaRoute> routes,
        @Nullable RegistrySettings schemaRegistry,
        @DefaultValue("10s") Duration checkInterval,
        @DefaultValue("") String instanceId,
        @Nullable Integer consumers) {
    // A table encodes on four threads, which about this many keep busy.
    private static final int MAX_DEFAULT_CONSUMERS = 8;
    private static final int MAX_CONSUMERS = 64;

    KafkaSettings {
        if (!instanceId.matches("[A-Za-z0-9._-]{0,200}")) {
            throw new IllegalArgumentException(
                    "Invalid firn.kafka.instance-id '%s': use up to 200 letters, digits, dots, dashes and underscores"
                            .formatted(instanceId));
        }
        if (consumers != null && (consumers < 1 || consumers > MAX_CONSUMERS)) {
            throw new IllegalArgumentException(
                    "Invalid firn.kafka.consumers %d: use 1 to %d".formatted(consumers, MAX_CONSUMERS));
        }
        if (checkInterval.compareTo(Duration.ofMillis(100)) < 0) {
            throw new IllegalArgumentException(
                    "Invalid firn.kafka.check-interval " + checkInterval + ": use 100ms or more");
        }
        for (int i = 0; i < routes.size(); i++) {
            KafkaRoute.ValueFormat format = routes.get(i).format();
            if (format != KafkaRoute.ValueFormat.JSON && schemaRegistry == null) {
                throw new IllegalArgumentException(
                        "Invalid firn.kafka.routes[%d].format %s: set firn.kafka.schema-registry.url too"
                                .formatted(i, format.name().toLowerCase(Locale.ROOT)));
            }
            for (int earlier = 0; earlier < i; earlier++) {
                requireApart(routes.get(earlier), routes.get(i), i);
            }
        }
    }

    int mostConsumers() {
        return consumers != null
                ? consumers
                : Math.min(Runtime.getRuntime().availableProcessors(), MAX_DEFAULT_CONSUMERS);
    }

    /**
     * A group gives each partition to one member, so routes that may share a topic need different groups.
     *
     * @param commonGroup {@code spring.kafka.consumer.group-id}
     */
    String groupOf(int index, @Nullable Object commonGroup, Supplier<String> catalogIdentity) {
        KafkaRoute route = routes.get(index);
        if (route.groupId() != null) {
            return route.groupId();
        }
        if (commonGroup == null) {
            return route.defaultGroup(catalogIdentity.get());
        }
        boolean shares = routes.subList(0, index).stream().anyMatch(route::mayShareTopicWith);
        return shares ? commonGroup + "." + index : commonGroup.toString();
    }

    private static void requireApart(KafkaRoute earlier, KafkaRoute route, int index) {
        for (String topic : route.namedTopicsSharedWith(earlier)) {
            if (route.tableOf(topic).equals(earlier.tableOf(topic))) {
                throw new IllegalArgumentException(
                        "Invalid firn.kafka.routes[%d]: an earlier route takes topic %s to %s already, so leave it out"
                                .formatted(index, topic, route.tableOf(topic)));
            }
        }
        if (route.mayRouteInto(earlier) || earlier.mayRouteInto(route)) {
            throw new IllegalArgumentException(
                    "Invalid firn.kafka.routes[%d].table %s: with route-by, it and an earlier route may take one topic to one table, so name their tables apart"
                            .formatted(index, route.table()));
        }
        if (route.groupId() != null && route.groupId().equals(earlier.groupId()) && route.mayShareTopicWith(earlier)) {
            throw new IllegalArgumentException(
                    "Invalid firn.kafka.routes[%d].group-id %s: routes that may share a topic each need their own"
                            .formatted(index, route.groupId()));
        }
    }
}
