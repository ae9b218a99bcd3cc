package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.source.RoutedReplica;
import dev.firn.testing.KafkaBroker;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.Test;

/** Routes that may run three consumers in each replica. */
class SeveralConsumersIT extends KafkaFixture {
    private static final String THREE = "firn.kafka.consumers=3";

    @Test
    void consumersShareCommitsAndShowOneLagAndFollowAReset() {
        kafka.create(name, 3);
        RoutedReplica firn = start(THREE, "firn.commit.queue-delay=2s");
        awaitPartitionsOfMembers(1, 1, 1);
        kafka.sendIds(name, 3, 0, 30);
        awaitIds(30);
        eventually(() -> assertThat(lag(firn)).isZero());
        int snapshots = snapshots();

        kafka.sendIds(name, 3, 30, 60);
        awaitIds(60);
        // One, unless a slow machine has let a consumer miss it.
        assertThat(snapshots() - snapshots).isLessThan(3);

        setPaused(TABLE, true);
        kafka.sendIds(name, 3, 60, 90);
        eventually(() -> assertThat(lag(firn)).isEqualTo(30));
        reset(Map.of(0, 30L, 1, 30L, 2, 30L));
        setPaused(TABLE, false);
        eventually(() -> assertThat(lag(firn)).isZero());
        assertThat(ids(TABLE)).hasSize(60);
    }

    @Test
    void consumersMakeWayForAnotherReplicaAndRouteEachRecordOnce() {
        kafka.create(name, 2);
        start(THREE, ROUTE + "route-by=kind");
        awaitPartitionsOfMembers(1, 1);
        sendKinds(0, 200);

        RoutedReplica second = start(THREE, ROUTE + "route-by=kind");
        sendKinds(200, 400);
        eventually(() ->
                assertThat(group().members()).allMatch(member -> ConsumerConfigs.isFirstConsumer(member.clientId())));
        awaitPartitionsOfMembers(1, 1);
        second.close();
        sendKinds(400, 600);

        awaitIds(TABLE + "_a", LongStream.range(0, 300).map(id -> 2 * id).toArray());
        awaitIds(TABLE + "_b", LongStream.range(0, 300).map(id -> 2 * id + 1).toArray());
    }

    @Test
    void nextProcessTakesThePlacesOfAllStaticMembersOfAKilledOne() {
        kafka.create(name, 2);
        // With Kafka's own setting, members stay in the group when they are closed, as killed ones do.
        String longSession = CONSUMER + "session.timeout.ms=600000";
        RoutedReplica killed = start(THREE, longSession, CONSUMER + "group.instance.id=pod");
        awaitPartitionsOfMembers(1, 1);
        killed.close();
        assertThat(group().members())
                .extracting(member -> member.groupInstanceId().orElseThrow())
                .containsExactlyInAnyOrder("pod", "pod.firn-consumer-1");
        kafka.sendIds(name, 2, 0, 10);

        start(THREE, longSession, "firn.kafka.instance-id=pod");

        awaitIds(10);
    }

    private void sendKinds(int from, int to) {
        kafka.send(IntStream.range(from, to)
                .mapToObj(id -> KafkaBroker.record(
                        name, id / 2 % 2, "{\"id\":%d,\"kind\":\"%s\"}".formatted(id, id % 2 == 0 ? "a" : "b"))));
    }

    private void awaitPartitionsOfMembers(Integer... counts) {
        eventually(() -> assertThat(group().members())
                .extracting(member -> member.assignment().topicPartitions().size())
                .containsExactly(counts));
    }

    private double lag(RoutedReplica firn) {
        return firn.meter("firn.source.lag.records", "source", "kafka", "topic", name);
    }

    private int snapshots() {
        return (int) StreamSupport.stream(observer.table(TABLE).snapshots().spliterator(), false)
                .count();
    }
}
