package dev.firn.source.kafka;

import static dev.firn.testing.KafkaBroker.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.source.RouteFixture;
import dev.firn.source.RoutedReplica;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.testing.KafkaBroker;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.springframework.boot.health.contributor.Status;

/** A route from the test's topic to its table, in a group of the same name as the topic. */
abstract class KafkaFixture extends RouteFixture {
    static final String ROUTE = "firn.kafka.routes[0].";
    static final String CONSUMER = "spring.kafka.consumer.properties.";

    final KafkaBroker kafka = KafkaBroker.shared();

    @Override
    protected List<String> commonSettings() {
        return List.of(
                "spring.kafka.bootstrap-servers=" + kafka.address(),
                "spring.kafka.consumer.group-id=" + name,
                CONSUMER + "fetch.max.wait.ms=50",
                CONSUMER + "metadata.max.age.ms=300",
                CONSUMER + "heartbeat.interval.ms=100",
                "firn.kafka.check-interval=200ms",
                // So that no test depends on the machine's processors. SeveralConsumersIT sets more.
                "firn.kafka.consumers=1",
                ROUTE + "topics=" + name,
                ROUTE + "table=" + TABLE);
    }

    List<SourceOffsets.PartitionOffset> positions() {
        return SourceOffsets.all(observer.tables.refresh(TableName.parse(TABLE)).orElseThrow());
    }

    Map<Integer, Long> offsets() {
        return positions().stream()
                .collect(Collectors.toMap(
                        SourceOffsets.PartitionOffset::partition, SourceOffsets.PartitionOffset::offset));
    }

    /** Does what {@code PUT /v1/tables/{table}/positions} does. */
    void reset(Map<Integer, Long> offsets) {
        observer.tables.get(TableName.parse(TABLE)).commit(attempt -> {
            SourceOffsets.reset(attempt, positions().get(0).source(), offsets);
            return true;
        });
    }

    void awaitStop(RoutedReplica firn, String... reasons) {
        eventually(() -> assertThat(firn.problems()).contains("STOPPED").contains(reasons));
        assertThat(firn.health().getStatus()).isEqualTo(Status.DOWN);
        assertThat(firn.meter("firn.route.stopped", "source", "kafka", "topic", name))
                .isOne();
    }

    Map<Integer, Long> groupOffsets() {
        return get(kafka.admin().listConsumerGroupOffsets(name).partitionsToOffsetAndMetadata()).entrySet().stream()
                .collect(Collectors.toMap(
                        at -> at.getKey().partition(), at -> at.getValue().offset()));
    }

    ConsumerGroupDescription group() {
        return get(kafka.admin().describeConsumerGroups(List.of(name)).all()).get(name);
    }
}
