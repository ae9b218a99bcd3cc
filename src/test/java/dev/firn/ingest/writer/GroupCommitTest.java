package dev.firn.ingest.writer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Limits;
import dev.firn.table.commit.CommitSettings;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.util.unit.DataSize;

class GroupCommitTest extends TwoReplicas {
    private static final int COLUMN_BYTES = 3048;

    private final CompletableFuture<Void> hanging = new CompletableFuture<>();
    private final CompletableFuture<Void> released = new CompletableFuture<>();

    @BeforeEach
    void firstRow() {
        one.append(TABLE, id(0));
    }

    @AfterEach
    void release() {
        released.complete(null);
    }

    @Test
    void waitingBatchesShareOneFileAndOneCommitInTheirOrder() throws IOException {
        List<CompletableFuture<IngestResult>> waiting = IntStream.rangeClosed(1, 50)
                .mapToObj(id -> submit(one, Replica.Mode.QUEUE, id(id)))
                .toList();
        assertThat(waiting).noneMatch(CompletableFuture::isDone);

        IngestResult last = one.append(TABLE, id(51));

        assertThat(waiting)
                .allMatch(result -> Replica.await(result).snapshotId().equals(last.snapshotId()));
        assertThat(files(".parquet")).hasSize(2);
        assertThat(one.column(TABLE, "id").stream()
                        .filter(id -> !id.equals(0L))
                        .map(Long.class::cast)
                        .toList())
                .hasSize(51)
                .isSorted();
    }

    @Test
    void nextGroupIsEncodedWhileACommitRuns() {
        CompletableFuture<IngestResult> first = hang(one, id(1));
        CompletableFuture<IngestResult> second = submit(one, Replica.Mode.REQUEST, id(2));

        await().until(() -> files(".parquet").size() == 3);

        released.complete(null);
        assertThat(Replica.await(first).snapshotId())
                .isNotEqualTo(Replica.await(second).snapshotId());
    }

    @Test
    void hangingTableHoldsUpNoOtherAndShowsInItsGauges() {
        CompletableFuture<IngestResult> stuck = hang(one, id(1));

        assertThat(one.append("shop.other", id(1)).accepted()).isOne();

        assertThat(stuck).isNotDone();
        assertThat(gauge("firn.uncommitted.age")).isPositive();
        // The budget also pays for the table's one column, which belongs to no batch.
        assertThat(gauge("firn.buffer"))
                .isEqualTo((double) one.budget.usedBytes() - COLUMN_BYTES)
                .isPositive();
        released.complete(null);
        Replica.await(stuck);
        await().until(() -> gauge("firn.uncommitted.age") == 0 && gauge("firn.buffer") == 0);
    }

    @Test
    void hangingTableCannotTakeTheWholeBudget() {
        Limits small =
                new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 10, 10, DataSize.ofKilobytes(100));
        try (Replica replica = new Replica(faulty, clock, Replica.UNPACED, small)) {
            hang(replica, id(1) + " ".repeat(60_000));

            await().until(() -> {
                CompletableFuture<IngestResult> more = submit(replica, Replica.Mode.REQUEST, id(2));
                return !more.cancel(false) && more.isCompletedExceptionally();
            });

            assertThatThrownBy(() -> replica.append(TABLE, id(3))).isInstanceOf(BudgetFullException.class);
            assertThat(replica.append("shop.other", id(1) + " ".repeat(20_000)).accepted())
                    .isOne();
            released.complete(null);
        }
    }

    @Test
    void idleTableCommitsAtOnceAndTheNextCommitWaitsItsInterval() {
        CommitSettings hourly = new CommitSettings(Duration.ofHours(1), Duration.ofHours(2), Duration.ZERO);
        try (Replica paced = new Replica(store.store(), clock, hourly, Replica.LIMITS)) {
            paced.append(TABLE, id(1));
            CompletableFuture<IngestResult> next = submit(paced, Replica.Mode.REQUEST, id(2));
            paced.append("shop.other", id(1));

            assertThat(next.cancel(false)).as("still waiting").isTrue();

            assertThat(paced.budget.usedBytes())
                    .as("the memory of a batch that nobody waits for")
                    .isZero();
            assertThat(ids()).containsExactly(0L, 1L);
        }
    }

    @Test
    void queueRecordsCommitAfterTheirDelay() {
        CommitSettings brief = new CommitSettings(Duration.ZERO, Duration.ofSeconds(30), Duration.ofMillis(50));
        try (Replica replica = new Replica(store.store(), clock, brief, Replica.LIMITS)) {
            assertThat(Replica.await(submit(replica, Replica.Mode.QUEUE, id(1))).accepted())
                    .isOne();
        }
    }

    @Test
    void stoppingCommitsWhatWasAcceptedAndRefusesTheRest() {
        CompletableFuture<IngestResult> accepted = submit(one, Replica.Mode.QUEUE, id(1));

        one.writer.close();

        assertThat(Replica.await(accepted).accepted()).isOne();
        assertThatThrownBy(() -> one.append(TABLE, id(2))).hasMessageContaining("stopping");
        assertThat(ids()).containsExactly(0L, 1L);
    }

    private CompletableFuture<IngestResult> hang(Replica replica, String record) {
        beforeNextSwap(() -> {
            hanging.complete(null);
            released.join();
        });
        CompletableFuture<IngestResult> result = submit(replica, Replica.Mode.REQUEST, record);
        Replica.await(hanging);
        return result;
    }

    private double gauge(String name) {
        return one.registry.get(name).tag("table", TABLE).gauge().value();
    }

    private static CompletableFuture<IngestResult> submit(Replica replica, Replica.Mode mode, String record) {
        return replica.submit(TABLE, mode, null, List.of(), record);
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void unexpectedFailureIsLoggedWithItsStack(CapturedOutput log) {
        one.append(TABLE, id(0));
        onNextSwap(NAME, swap -> {
            throw new IllegalStateException("A defect");
        });

        assertThatThrownBy(() -> one.append(TABLE, id(1))).hasMessage("A defect");

        assertThat(log.getAll()).contains("A defect", "at dev.firn.table.commit.TableCommitter");
    }
}
