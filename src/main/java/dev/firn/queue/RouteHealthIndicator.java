package dev.firn.queue;

import dev.firn.queue.RouteStatus.Details;
import dev.firn.queue.RouteStatus.State;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.search.Search;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.stereotype.Component;

/**
 * Shows the routes' statuses as metrics and as the health component {@code routes}, which is down while one is stopped.
 * The probes leave it out: a restart mends no route, and the service still takes requests.
 */
@Component("routesHealthIndicator")
public final class RouteHealthIndicator implements HealthIndicator {
    private final MeterRegistry registry;
    private final Map<Tags, Set<RouteStatus>> statuses = new ConcurrentHashMap<>();

    public RouteHealthIndicator(MeterRegistry registry) {
        this.registry = registry;
    }

    /** Adds a status. Where several are open for one topic, its metrics show the worst. They go with the last. */
    public synchronized RouteStatus open(String source, String topic, String table) {
        Tags tags = tags(source, topic);
        RouteStatus status = new RouteStatus(source, topic, table, closed -> remove(tags, closed));
        statuses.computeIfAbsent(tags, this::register).add(status);
        return status;
    }

    /** The counter of a topic's messages that have no value. */
    public Counter tombstones(String source, String topic) {
        return Counter.builder("firn.source.tombstones")
                .description("Messages without a value that were skipped")
                .tags(tags(source, topic))
                .register(registry);
    }

    @Override
    public Health health() {
        List<Details> troubled = statuses.values().stream()
                .flatMap(Set::stream)
                .map(RouteStatus::details)
                .filter(details -> details.state() != State.RUNNING)
                .distinct()
                .toList();
        boolean stopped = troubled.stream().anyMatch(details -> details.state() == State.STOPPED);
        return (stopped ? Health.down() : Health.up())
                .withDetail("problems", troubled)
                .build();
    }

    private synchronized void remove(Tags tags, RouteStatus status) {
        Set<RouteStatus> ofTopic = statuses.get(tags);
        if (ofTopic != null && ofTopic.remove(status) && ofTopic.isEmpty()) {
            statuses.remove(tags);
            Search.in(registry).tags(tags).meters().forEach(registry::remove);
        }
    }

    private Set<RouteStatus> register(Tags tags) {
        Set<RouteStatus> ofTopic = ConcurrentHashMap.newKeySet();
        gauge("firn.source.lag.records", "Records that are not committed yet", tags, ofTopic, RouteStatus::lagRecords);
        gauge("firn.route.stopped", "1 while the route waits for an operator", tags, ofTopic, is(State.STOPPED));
        gauge("firn.route.paused", "1 while the route waits out a failure", tags, ofTopic, is(State.PAUSED));
        return ofTopic;
    }

    private void gauge(
            String name, String description, Tags tags, Set<RouteStatus> ofTopic, ToLongFunction<RouteStatus> value) {
        Gauge.builder(name, () -> ofTopic.stream().mapToLong(value).max().orElse(0))
                .description(description)
                .tags(tags)
                .register(registry);
    }

    private static ToLongFunction<RouteStatus> is(State state) {
        return status -> status.details().state() == state ? 1 : 0;
    }

    private static Tags tags(String source, String topic) {
        return Tags.of("source", source, "topic", topic);
    }
}
