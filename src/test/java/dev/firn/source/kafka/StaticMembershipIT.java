package dev.firn.source.kafka;

import static dev.firn.testing.KafkaBroker.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.source.RoutedReplica;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.junit.jupiter.api.Test;

/** Sessions here outlast every wait, so nothing passes because the broker gave up on a member. */
class StaticMembershipIT extends KafkaFixture {
    private static final int SESSION_MILLIS = 600_000;
    private static final String LONG_SESSION = CONSUMER + "session.timeout.ms=" + SESSION_MILLIS;
    private static final String POD_A = "firn.kafka.instance-id=pod-a";

    @Test
    void nextProcessReadsAKilledOnesPartitionsAndThoseAddedSince() {
        kafka.create(name, 1);
        joinAndVanish("pod-a");
        get(kafka.admin()
                .createPartitions(Map.of(name, NewPartitions.increaseTo(2)))
                .all());
        eventually(() -> assertThat(kafka.end(name, 1)).isZero());
        kafka.sendIds(name, 2, 0, 10);

        start(POD_A, LONG_SESSION);

        awaitIds(10);
    }

    @Test
    void stoppedReplicaHandsItsPartitionsToTheOthers() {
        kafka.create(name, 2);
        RoutedReplica leaving = start(POD_A, LONG_SESSION);
        start("firn.kafka.instance-id=pod-b", LONG_SESSION);
        eventually(() -> assertThat(group().members())
                .extracting(member -> member.assignment().topicPartitions().size())
                .containsExactly(1, 1));

        leaving.close();
        kafka.sendIds(name, 2, 0, 10);

        awaitIds(10);
    }

    @Test
    void twoReplicasOfOneNameStoreEachRecordOnce() {
        kafka.create(name, 2);
        kafka.sendIds(name, 2, 0, 1000);
        RoutedReplica first = start(POD_A, LONG_SESSION);
        RoutedReplica second = start(POD_A, LONG_SESSION);
        kafka.sendIds(name, 2, 1000, 2000);

        awaitIds(2000);
        first.close();
        second.close();

        assertThat(ids(TABLE)).hasSize(2000);
    }

    @Test
    void kafkasOwnSettingWinsAndKeepsItsMemberInTheGroup() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica firn = start(POD_A, LONG_SESSION, CONSUMER + "group.instance.id=own");
        awaitIds(5);

        firn.close();

        assertThat(group().members())
                .extracting(member -> member.groupInstanceId().orElseThrow())
                .containsExactly("own");
    }

    @Test
    void eachRouteHasItsOwnNameAndTheConsumerProtocolHasNone() {
        KafkaSettings settings = new KafkaSettings(List.of(), null, Duration.ofSeconds(1), "pod-a", null);
        assertThat(ConsumerConfigs.usesInstanceId(Map.of("group.protocol", "consumer"), settings))
                .isFalse();
        kafka.create(name, 1);
        kafka.create(name + "-2", 1);

        start(POD_A, "firn.kafka.routes[1].topics=" + name + "-2", "firn.kafka.routes[1].table=web.views");

        eventually(() -> assertThat(group().members())
                .extracting(member -> member.groupInstanceId().orElseThrow())
                .containsExactlyInAnyOrder("pod-a", "pod-a.1"));
    }

    @Test
    void nameThatKafkaWouldRefuseStopsTheStart() {
        assertThatThrownBy(() -> new KafkaSettings(List.of(), null, Duration.ofSeconds(1), "pod/a", null))
                .hasMessageStartingWith("Invalid firn.kafka.instance-id 'pod/a'");
    }

    /** A plain static member says nothing to the broker when it is closed, just as a killed one. */
    private void joinAndVanish(String instanceId) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", kafka.address(),
                "group.id", name,
                "group.instance.id", instanceId,
                "session.timeout.ms", SESSION_MILLIS,
                "partition.assignment.strategy", CooperativeStickyAssignor.class.getName());
        try (KafkaConsumer<byte[], byte[]> consumer =
                new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.subscribe(List.of(name));
            eventually(() -> {
                consumer.poll(Duration.ofMillis(50));
                assertThat(consumer.assignment()).isNotEmpty();
            });
        }
    }
}
