package dev.firn.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.firn.table.status.TableStatus;
import dev.firn.testing.TwoReplicas;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RouteHealthIndicatorTest extends TwoReplicas {
    private final MeterRegistry registry = new SimpleMeterRegistry();
    private RouteHealthIndicator health;

    @BeforeEach
    void createIndicator() {
        health = new RouteHealthIndicator(registry, one.tables, clock);
    }

    @Test
    void stoppedRouteGivesTheReasonsOfAllItsConsumersOnce() {
        List.of("Partition 1 has a gap", "Partition 0 has a gap", "Partition 1 has a gap")
                .forEach(reason -> health.open("kafka", "clicks", "web.clicks").stopped(reason));

        assertThat(health.reports())
                .extracting(RouteReport::reason)
                .containsExactly("Partition 0 has a gap. In other partitions: Partition 1 has a gap");
    }

    @Test
    void metersOfATopicGoWithItsLastStatus() {

        RouteStatus first = health.open("kafka", "clicks", "web.a");
        RouteStatus second = health.open("kafka", "clicks", "web.b");
        health.tombstones("kafka", "clicks");

        first.close();
        assertThat(registry.getMeters()).hasSize(4);
        second.close();
        assertThat(registry.getMeters()).isEmpty();
    }

    @Test
    void subscriptionAndItsReaderAreOneRouteWithTheReadersLag() {
        RouteStatus subscription = health.openSubscription("kafka", "orders", TABLE);
        assertThat(lag()).isNaN();
        subscription.lag(OptionalLong.of(0));
        assertThat(lag()).isZero();
        assertThat(health.reports()).extracting(RouteReport::lagRecords).containsOnlyNulls();

        RouteStatus reader = health.open("kafka", "orders", TABLE);
        assertThat(lag()).isNaN();
        reader.lag(OptionalLong.of(7));
        subscription.paused("Cannot ask Kafka");

        assertThat(lag()).isEqualTo(7);
        assertThat(health.reports())
                .extracting(RouteReport::state, RouteReport::lagRecords)
                .containsExactly(tuple(RouteReport.State.PAUSED, 7L));
        assertThat(one.tables.statuses().of(NAME).state()).isEqualTo(TableStatus.State.FAILING);
        subscription.close();
        assertThat(one.tables.statuses().troubled()).isEmpty();
    }

    @Test
    void routeIsStartingUntilOneOfItsReadersHearsFromTheSource() {
        health.openSubscription("kafka", "orders", TABLE);
        RouteStatus reader = health.open("kafka", "orders", TABLE);
        assertThat(health.reports())
                .extracting(RouteReport::state, RouteReport::reason)
                .containsExactly(tuple(RouteReport.State.STARTING, null));
        assertThat(one.tables.statuses().troubled()).isEmpty();

        reader.running();
        health.open("kafka", "orders", TABLE);

        assertThat(health.reports()).extracting(RouteReport::state).containsExactly(RouteReport.State.RUNNING);
    }

    private double lag() {
        return registry.get("firn.source.lag.records").gauge().value();
    }
}
