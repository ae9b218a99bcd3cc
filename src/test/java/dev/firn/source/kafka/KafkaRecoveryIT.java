package dev.firn.source.kafka;

import static dev.firn.testing.KafkaBroker.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.RoutedReplica;
import dev.firn.testing.FaultyCatalog;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.springframework.boot.health.contributor.Status;

/** What a route does when the topic, the table, the catalog or the group changes under it. */
class KafkaRecoveryIT extends KafkaFixture {
    private static final String NO_CHECKS = "firn.kafka.check-interval=1h";

    @Test
    void recordsLostToRetentionStopTheRouteUntilTheGapIsAccepted() {
        kafka.create(name, 2);
        kafka.sendIds(name, 1, 0, 10);
        RoutedReplica first = start();
        awaitIds(10);
        first.close();
        kafka.sendIds(name, 2, 10, 20);
        get(kafka.admin()
                .deleteRecords(Map.of(new TopicPartition(name, 1), RecordsToDelete.beforeOffset(3)))
                .all());

        RoutedReplica firn = start();

        awaitStop(firn, "in partition 1 offsets 0 to 2 were deleted", "\"offsets\": {\"1\": 3}");
        assertThat(ids(TABLE)).hasSize(10);
        eventually(() -> assertThat(firn.meter("firn.source.lag.records")).isEqualTo(7));
        reset(Map.of(1, 3L));
        awaitIds(
                TABLE,
                LongStream.range(0, 20)
                        .filter(id -> id < 10 || id > 15 || id % 2 == 0)
                        .toArray());
        assertThat(firn.health().getStatus()).isEqualTo(Status.UP);
    }

    @Test
    void rollbackStopsAnIdleRouteWhichCanThenReadTheRowsAgain() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica firn = start();
        awaitIds(5);
        long early = store.table(TABLE).currentSnapshot().snapshotId();
        kafka.sendIds(name, 1, 5, 10);
        awaitIds(10);

        store.table(TABLE).manageSnapshots().rollbackTo(early).commit();

        awaitStop(firn, "rollback", "PUT /v1/tables/web.clicks/positions");
        kafka.sendIds(name, 1, 10, 15);
        reset(Map.of(0, 5L));
        awaitIds(15);
    }

    @Test
    void logBehindTheTableStaysStoppedWhenItGrowsPastIt() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica firn = start();
        awaitIds(5);

        reset(Map.of(0, 8L));

        awaitStop(firn, "the table is at offset 8", "\"offsets\": {\"0\": 5}");
        kafka.sendIds(name, 1, 5, 20);
        eventually(() -> assertThat(firn.meter("firn.source.lag.records")).isEqualTo(12));
        awaitStop(firn, "the table is at offset 8", "\"offsets\": {\"0\": 5}");
        reset(Map.of(0, 5L));
        awaitIds(20);
    }

    @Test
    void topicCreatedAgainWithMoreRecordsIsReadFromItsStartUnderItsOwnId() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        start(NO_CHECKS);
        awaitIds(5);

        replaceTopic();
        kafka.sendIds(name, 1, 5, 30);

        awaitIds(30);
        assertThat(positions()).extracting(at -> at.offset()).containsExactlyInAnyOrder(5L, 25L);
    }

    @Test
    void topicCreatedAgainWithAsManyRecordsIsNoticed() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica firn = start();
        awaitIds(5);

        replaceTopic();
        kafka.sendIds(name, 1, 5, 10);

        awaitIds(10);
        eventually(() -> assertThat(firn.problems()).isEqualTo("[]"));
    }

    @Test
    void tableThatMayNotBeCreatedStopsTheRoute() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);

        awaitStop(start(ROUTE + "table=web.my clicks"), "Invalid table name 'web.my clicks'");
    }

    @Test
    void catalogOutagePausesAndTheLagShowsIt() {
        kafka.create(name, 2);
        kafka.sendIds(name, 2, 0, 10);
        RoutedReplica firn = start();
        awaitIds(10);

        takeCatalogDown();
        kafka.sendIds(name, 2, 10, 30);

        eventually(() -> assertThat(firn.problems()).contains("PAUSED", "ServiceUnavailableException"));
        eventually(() -> assertThat(firn.meter("firn.source.lag.records")).isEqualTo(20));
        assertThat(groupOffsets()).isEqualTo(Map.of(0, 5L, 1, 5L));
        faulty.inject(FaultyCatalog.NONE);
        awaitIds(30);
        eventually(() -> assertThat(firn.problems()).isEqualTo("[]"));
    }

    @Test
    void consumerStaysInItsGroupWhileTheCatalogHangsAndThenTheBudgetIsFull() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 10);
        RoutedReplica firn = start(CONSUMER + "max.poll.interval.ms=1000", "firn.limits.buffer=2MB");
        awaitIds(10);
        List<String> members = members();
        CompletableFuture<Void> answer = new CompletableFuture<>();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                answer.join();
            }
        });

        try (Reservation others = firn.budget().reserve()) {
            eventually(() -> assertThat(firn.problems()).contains("the catalog does not answer"));
            others.grow(firn.budget().capacityBytes());
            kafka.sendIds(name, 1, 10, 20_000);
            await().during(Duration.ofMillis(1500)).until(() -> members().equals(members));
            answer.complete(null);
            assertThat(ids(TABLE)).hasSize(10);
        } finally {
            answer.complete(null);
        }

        awaitIds(20_000);
        assertThat(members()).hasSize(1).isEqualTo(members);
    }

    @Test
    void replicasThatJoinAndLeaveMidStreamShareTheWork() {
        kafka.create(name, 4);
        RoutedReplica one = start();
        kafka.sendIds(name, 4, 0, 2000);
        RoutedReplica two = start();
        long[] sent = {2000};
        eventually(() -> {
            kafka.sendIds(name, 4, sent[0], sent[0] += 200);
            assertThat(List.of(one, two)).allMatch(replica -> replica.meter("firn.records") > 0);
        });

        one.close();
        kafka.sendIds(name, 4, sent[0], sent[0] + 2000);

        awaitIds(sent[0] + 2000);
    }

    @Test
    void twoOwnersOfTheSamePartitionsStoreEachRecordOnce() {
        kafka.create(name, 2);
        start();
        start(ROUTE + "group-id=" + name + "-rival");

        for (int round = 0; round < 10; round++) {
            kafka.sendIds(name, 2, round * 500L, round * 500L + 500);
            awaitIds(round * 500L + 500);
        }

        assertThat(offsets()).isEqualTo(Map.of(0, 2500L, 1, 2500L));
    }

    @Test
    void stoppingCommitsWhatWaitsAndTellsTheGroup() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica firn = start("firn.commit.queue-delay=1h");
        awaitIds(5);
        kafka.sendIds(name, 1, 5, 6);
        eventually(() -> assertThat(groupOffsets()).isEqualTo(Map.of(0, 5L)));
        eventually(() -> assertThat(firn.meter("firn.buffer")).isPositive());

        firn.close();

        assertThat(ids(TABLE)).hasSize(6);
        assertThat(groupOffsets()).isEqualTo(Map.of(0, 6L));
        assertThat(members()).isEmpty();
    }

    @Test
    void pausedTablePausesItsIdleRouteWhichThenGoesOnByItself() {
        kafka.create(name, 1);
        kafka.sendIds(name, 1, 0, 5);
        RoutedReplica firn = start();
        awaitIds(5);

        setPaused(TABLE, true);
        eventually(() -> assertThat(firn.problems()).contains("PAUSED", "firn.ingest.paused"));
        kafka.sendIds(name, 1, 5, 10);
        eventually(() -> assertThat(firn.meter("firn.source.lag.records")).isEqualTo(5));
        assertThat(firn.health().getStatus()).isEqualTo(Status.UP);
        assertThat(ids(TABLE)).hasSize(5);

        setPaused(TABLE, false);
        awaitIds(10);
        eventually(() -> assertThat(firn.problems()).isEqualTo("[]"));
    }

    private void replaceTopic() {
        get(kafka.admin().deleteTopics(List.of(name)).all());
        kafka.create(name, 1);
    }

    private List<String> members() {
        return group().members().stream().map(MemberDescription::consumerId).toList();
    }
}
