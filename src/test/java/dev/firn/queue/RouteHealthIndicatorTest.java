package dev.firn.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import org.junit.jupiter.api.Test;

class RouteHealthIndicatorTest {
    @Test
    void metersOfATopicGoWithItsLastStatus() {
        MeterRegistry registry = new SimpleMeterRegistry();
        RouteHealthIndicator health = new RouteHealthIndicator(registry);
        RouteStatus first = health.open("kafka", "clicks", "web.a");
        RouteStatus second = health.open("kafka", "clicks", "web.b");
        health.tombstones("kafka", "clicks");

        first.close();
        assertThat(registry.getMeters()).hasSize(4);
        second.close();
        assertThat(registry.getMeters()).isEmpty();
    }
}
