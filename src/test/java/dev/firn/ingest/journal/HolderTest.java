package dev.firn.ingest.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.journal.SqlForwards;
import dev.firn.table.journal.TableHolders;
import dev.firn.table.status.Activity;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two replicas that share their tables, of which {@code one} holds the test's table. */
class HolderTest extends JournalFixture {
    private static final String COLUMNS =
            "'columns': [{'name': 'id', 'type': 'long'}, {'name': 'v', 'type': 'string'}]";
    private static final SourceId LOG = new SourceId("kafka", "id", "log");

    private final List<SqlForwards> forwards = new ArrayList<>();

    @BeforeEach
    void joinBoth() {
        one.close();
        two.close();
        one = join(faulty, "one");
        two = join(store.store(), "two");
        declare("{" + COLUMNS + "}");
        one.holders.assign(List.of(NAME));
        pollAll();
        // Only a test ends a lease, however slow the machine is.
        execute("UPDATE firn_journal_replicas SET lease_end_millis = lease_end_millis + 3600000");
    }

    @AfterEach
    void stopPolling() {
        forwards.forEach(SqlForwards::close);
    }

    @Test
    void holderCommitsForTheOtherWhoseReplyIsExact() {
        declare("{'key': ['id']}");
        long ownCommits = commitsOf(two);
        send(two, "{'id':1,'v':'a'}", "{'id':2,'v':'b'}");

        IngestResult patched = send(two, PATCH, "key", "{'id':1,'v':'c'}", "{'id':9,'v':'none'}");
        IngestResult deleted = send(two, DELETE, null, "{'id':2}");

        assertThat(patched.errors())
                .extracting(IngestResult.RecordError::record)
                .containsExactly(2);
        assertThat(deleted.deleted()).isOne();
        assertThat(deleted.snapshotId())
                .isEqualTo(two.table(TABLE).currentSnapshot().snapshotId());
        assertThat(send(two, PATCH, "key", "{'id':1,'v':'c'}", "{'id':9,'v':'none'}")
                        .duplicate())
                .isTrue();
        assertThat(two.column(TABLE, "v")).containsExactly("c");
        assertThat(two.deadLetters(TABLE)).hasSize(1);
        assertThat(commitsOf(two)).isEqualTo(ownCommits);
        pollAll();
        assertThat(List.of(one, two))
                .extracting(replica -> gauge(replica, "firn.table.holder"))
                .containsExactly(1.0, 0.0);
        assertThat(gauge(two, "firn.upsert.index.entries")).isZero();
    }

    @Test
    void replayOnTheOtherReplicaKnowsWhatCameAfterItsLetter() {
        declare("{'key': ['id']}");
        send(two, PATCH, null, "{'id':1,'v':'old'}");
        send(two, "{'id':1,'v':'new'}");

        two.replay.run(NAME);

        assertThat(two.column(TABLE, "v")).containsExactly("new");
        assertThat(two.deadLetters(TABLE)).isEmpty();
    }

    @Test
    void largeBatchesGoAsFilesOfWhichNoneIsLeftOver() throws IOException {
        String large = "{'id':%d,'v':'" + "x".repeat(300_000) + "'}";
        send(two, large.formatted(1));
        send(two, ChangeMode.DEFAULT, "key", large.formatted(2));
        send(two, ChangeMode.DEFAULT, "key", large.formatted(2));
        assertThat(files(".parquet")).hasSize(2);
        declare("{'key': ['id']}");

        send(two, large.formatted(3));

        assertThat(ids()).containsExactly(1L, 2L, 3L);
        assertThat(files("_firn-waiting-")).isEmpty();
    }

    @Test
    void queueRecordsOfBothShareOneCommitAndOneBudget() {
        busy(one);
        Replica.await(queue(two, 0, OffsetRange.START, Replica.Mode.URGENT_QUEUE));
        long before = commitsOf(one);
        List<CompletableFuture<IngestResult>> results =
                List.of(queue(one, 1, OffsetRange.START, Replica.Mode.QUEUE), queue(two, 0, 1, Replica.Mode.QUEUE));
        await().until(() -> gauge(one, "firn.buffer") > 0 && gauge(two, "firn.buffer") > 0);
        assertThat(two.writer.isBusy(NAME)).isTrue();

        two.ingest.flush(NAME);
        results.forEach(Replica::await);

        assertThat(commitsOf(one)).isEqualTo(before + 1);
        assertThat(commitsOf(two)).isZero();
        assertThat(ids()).containsExactly(1L, 2L, 101L);
    }

    @Test
    void entriesOfOneReplicaMakeTheTableBusyForAllAndAFlushGoesToTheHolder() {
        busy(one);
        journal(one, "{'id':1}");
        pollAll();

        journal(two, "{'id':2}");
        two.journal.flush(NAME);

        assertThat(ids()).containsExactly(1L, 2L);
        assertThat(commitsOf(two)).isZero();
    }

    @Test
    void holdersFailureEndsWhenItCommitsForAnother() {
        one.tables.statuses().failed(NAME, Activity.COMMITS, new IOException("The disk is full"));

        send(two, "{'id':1}");

        assertThat(one.tables.statuses().troubled()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"old..v1", "with\ttab", "a.b", "__dead_letters"})
    void nameThatAnotherEngineHasGivenHarmsNoOtherTable(String table) {
        one.holders.assign(List.of(new TableName("shop", table)));

        two.holders.poll();

        assertThat(two.holders.holderOf(NAME)).contains(one.holders.replica());
        assertThat(two.holders.holderOf(new TableName("shop", table))).isEmpty();
    }

    @Test
    void senderCommitsItselfIfTheHolderFails() {
        onSwapOfHolder(swap -> {
            throw new UncheckedIOException(new IOException("The holder cannot reach the catalog"));
        });

        send(two, "{'id':1}");

        assertThat(ids()).containsExactly(1L);
        assertThat(commitsOf(two)).isOne();
    }

    @Test
    void stalledHolderCannotCommitAGroupAfterItsSenderHasGoneOn() {
        declare("{'key': ['id']}");
        CompletableFuture<Boolean> isStalled = new CompletableFuture<>();
        CompletableFuture<Boolean> wakes = new CompletableFuture<>();
        onSwapOfHolder(swap -> {
            isStalled.complete(true);
            wakes.join();
            swap.apply();
        });
        CompletableFuture<IngestResult> first = two.submit(
                request(ChangeMode.DEFAULT, null, ErrorPolicy.REJECT, "{'id':1,'v':'old'}"), two.budget.reserve());
        Replica.await(isStalled);

        execute("UPDATE firn_journal_replicas SET lease_end_millis = 0 WHERE seat = 'one'");
        two.holders.poll();
        assertThatThrownBy(() -> Replica.await(first)).isInstanceOf(CommitStateUnknownException.class);
        send(two, "{'id':1,'v':'new'}");
        wakes.complete(true);
        await().until(() -> one.budget.usedBytes() == 0);

        assertThat(two.column(TABLE, "v")).containsExactly("new");
    }

    @Test
    void tablesSpreadEvenlyAndMoveOnlyWhenTheyMust() {
        List<TableName> tables = IntStream.range(0, 11)
                .mapToObj(index -> new TableName("many", "t" + index))
                .toList();
        one.holders.assign(tables);
        List<TableName> ofOne = tables.stream().filter(one.holders::holds).toList();
        assertThat(ofOne).hasSize(5);

        TableHolders three = journal.join("three", clock);
        three.poll();
        pollAll();
        assertThat(Stream.of(one.holders, two.holders, three)
                        .map(holders -> Stream.concat(tables.stream(), Stream.of(NAME))
                                .filter(holders::holds)
                                .count()))
                .containsExactly(4L, 4L, 4L);
        assertThat(ofOne).containsAll(tables.stream().filter(one.holders::holds).toList());

        TableHolders restarted = journal.join("three", clock);
        restarted.poll();
        assertThat(tables.stream().filter(restarted::holds))
                .containsExactlyElementsOf(tables.stream().filter(three::holds).toList());

        restarted.leave();
        two.holders.leave();
        one.holders.poll();
        assertThat(tables).allMatch(one.holders::holds);
    }

    @Test
    void keyIndexGoesWithTheTable() {
        declare("{'key': ['id']}");
        send(one, "{'id':1}");
        send(one, "{'id':2}");
        assertThat(gauge(one, "firn.upsert.index.entries")).isPositive();

        one.holders.leave();
        pollAll();

        assertThat(gauge(one, "firn.upsert.index.entries")).isZero();
    }

    private Replica join(TableCatalog catalog, String seat) {
        TableHolders holders = journal.join(seat, clock);
        SqlForwards own =
                journal.forwards(holders, clock, CompletableFuture::get).start();
        forwards.add(own);
        return new Replica(
                catalog,
                clock,
                new CommitSettings(Duration.ZERO, Duration.ofSeconds(30), null, INTERVAL),
                Replica.LIMITS,
                ThreadPools.writer(),
                new IngestSettings(true),
                journal,
                holders,
                own);
    }

    private void pollAll() {
        Stream.of(one, two).forEach(replica -> ((SqlJournal) replica.journal).poll());
    }

    private CompletableFuture<IngestResult> queue(Replica replica, int partition, long from, Replica.Mode mode) {
        long to = Math.max(from, 0) + 1;
        return replica.submit(
                TABLE,
                mode,
                null,
                List.of(new OffsetRange(LOG, partition, from, to)),
                "{\"id\":%d}".formatted(100 * partition + to));
    }

    private void onSwapOfHolder(Consumer<PreparedCommit> instead) {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                instead.accept(swap);
            }
        });
    }

    private static long commitsOf(Replica replica) {
        return replica.registry.find("firn.commit").tags("table", TABLE, "outcome", "committed").timers().stream()
                .mapToLong(Timer::count)
                .sum();
    }

    private static double gauge(Replica replica, String name) {
        return replica.registry.find(name).tags("table", TABLE).gauges().stream()
                .mapToDouble(Gauge::value)
                .sum();
    }
}
