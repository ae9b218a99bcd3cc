package dev.firn.source;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteReport.State;
import dev.firn.source.RouteStatus.Details;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.status.TableStatuses;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.search.Search;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.stereotype.Component;

/**
 * Shows the routes' statuses as reports, as metrics and as the health component {@code routes}, which is down while one is stopped.
 * The liveness and readiness probes leave that component out, as a restart mends no route and requests are still served.
 */
@Component("routesHealthIndicator")
public final class RouteHealthIndicator implements HealthIndicator {
    /** A route that is held up, as health shows it: with its state in capitals, as Spring writes its own. */
    record Problem(String source, String topic, String table, String state, String reason) {
        Problem(Details route) {
            this(route.source(), route.topic(), route.table(), route.state().name(), route.reason());
        }
    }

    private final MeterRegistry registry;
    private final TableStatuses tables;
    private final Ticker ticker;
    private final Map<Tags, Set<RouteStatus>> statuses = new ConcurrentHashMap<>();

    public RouteHealthIndicator(MeterRegistry registry, OpenTables tables, Ticker ticker) {
        this.tables = tables.statuses();
        this.ticker = ticker;
        this.registry = registry;
    }

    /**
     * Adds a reader's status. Where several are open for one topic, its metrics show the worst of them, and are removed when
     * the last is closed.
     */
    public RouteStatus open(String source, String topic, String table) {
        return open(source, topic, table, true);
    }

    /** Adds the status of a subscription to a topic. Its lag is shown only while this replica reads none of the topic. */
    public RouteStatus openSubscription(String source, String topic, String table) {
        return open(source, topic, table, false);
    }

    /** A report for each topic or queue and its table, the worst first. */
    public List<RouteReport> reports() {
        Map<List<String>, RouteReport> routes = new HashMap<>();
        for (Set<RouteStatus> ofTopic : statuses.values()) {
            Map<String, Double> lags = lagsByTable(ofTopic);
            ofTopic.stream()
                    .sorted(Comparator.comparing(RouteStatus::readsRecords)
                            .thenComparing(status -> status.details().reason()))
                    .map(RouteStatus::report)
                    .forEach(route -> {
                        double sum = lags.getOrDefault(route.table(), Double.NaN);
                        Long lag = Double.isNaN(sum) ? null : Long.valueOf((long) sum);
                        routes.merge(
                                List.of(route.source(), route.topic(), route.table()),
                                route,
                                (one, other) -> one.merge(other, lag));
                    });
        }
        return routes.values().stream()
                .sorted(Comparator.comparing(RouteReport::state)
                        .thenComparing(RouteReport::table)
                        .thenComparing(RouteReport::topic))
                .toList();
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
                .filter(details -> details.state().isHeldUp())
                .distinct()
                .toList();
        boolean stopped = troubled.stream().anyMatch(details -> details.state() == State.STOPPED);
        return (stopped ? Health.down() : Health.up())
                .withDetail("problems", troubled.stream().map(Problem::new).toList())
                .build();
    }

    private synchronized RouteStatus open(String source, String topic, String table, boolean readsRecords) {
        Tags tags = tags(source, topic);
        RouteStatus status = new RouteStatus(
                new Details(source, topic, table, State.STARTING, ""),
                readsRecords,
                tables,
                ticker,
                gauge -> register(tags, gauge),
                closed -> remove(tags, closed));
        statuses.computeIfAbsent(tags, this::register).add(status);
        return status;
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
        gauge("firn.source.lag.records", "Records that are not committed yet", tags, () -> lag(ofTopic));
        gauge("firn.route.stopped", "1 while the route waits for an operator", tags, () -> any(ofTopic, State.STOPPED));
        gauge(
                "firn.route.paused",
                "1 while the route waits out a failure or its table's pause",
                tags,
                () -> any(ofTopic, State.PAUSED));
        return ofTopic;
    }

    private synchronized void register(Tags tags, RouteGauge gauge) {
        Set<RouteStatus> ofTopic = statuses.get(tags);
        if (ofTopic != null && registry.find(gauge.meterName).tags(tags).gauge() == null) {
            gauge(
                    gauge.meterName,
                    gauge.description,
                    tags,
                    () -> ofTopic.stream()
                            .mapToDouble(status -> status.valueOf(gauge))
                            .filter(value -> !Double.isNaN(value))
                            .max()
                            .orElse(Double.NaN));
        }
    }

    private void gauge(String name, String description, Tags tags, Supplier<Number> value) {
        Gauge.builder(name, value).description(description).tags(tags).register(registry);
    }

    /** NaN if it is not known. */
    private static double lag(Set<RouteStatus> ofTopic) {
        Map<String, Double> lags = lagsByTable(ofTopic);
        return (lags.isEmpty()
                        ? ofTopic.stream().mapToDouble(RouteHealthIndicator::lagOf)
                        : lags.values().stream().mapToDouble(Double::doubleValue))
                .max()
                .orElse(Double.NaN);
    }

    /** The readers of one topic into one table each have some of its partitions, so their lags add up. */
    private static Map<String, Double> lagsByTable(Set<RouteStatus> ofTopic) {
        return ofTopic.stream()
                .filter(RouteStatus::readsRecords)
                .collect(
                        Collectors.toMap(status -> status.details().table(), RouteHealthIndicator::lagOf, Double::sum));
    }

    private static double lagOf(RouteStatus status) {
        OptionalLong lag = status.lagRecords();
        return lag.isPresent() ? (double) lag.getAsLong() : Double.NaN;
    }

    private static int any(Set<RouteStatus> ofTopic, State state) {
        return ofTopic.stream().anyMatch(status -> status.details().state() == state) ? 1 : 0;
    }

    private static Tags tags(String source, String topic) {
        return Tags.of("source", source, "topic", topic);
    }
}
