package dev.firn.source.routing;

import static dev.firn.table.dedup.OffsetRange.START;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Outcome.Reason;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.UnreadableCause;
import dev.firn.source.driver.Destination.Submission;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class RoutedOrderTest extends RoutedLogs {
    private static final TableName A = TableName.parse(TABLE + "_a");
    private static final TableName B = TableName.parse(TABLE + "_b");

    private final CompletableFuture<Boolean> gate = new CompletableFuture<>();

    @Test
    void batchesInFlightTogetherLeaveOutWhatATableHas() {
        onNextSwap(B, swap -> {
            throw new IllegalStateException("Injected");
        });
        route(seek(), batch(START, "a", "a", "b"));

        Router router = seek();
        Submission first = submit(router, batch(START, "a"), null);
        Submission second = submit(router, batch(1, "a", "b", "a"), first);
        Submission third = submit(router, batch(4, "a", ""), second);

        assertThat(Replica.await(third.outcome())).isInstanceOf(Outcome.Stored.class);
        assertThat(two.column(A.toString(), "id")).containsExactlyInAnyOrder(0L, 1L, 3L, 4L);
        assertThat(two.column(B.toString(), "id")).containsExactly(2L);
        assertThat(ids()).containsExactly(5L);
    }

    @Test
    void failedPartSendsBackTheLaterPartsOfItsTableAndOfTheBase() {
        Router router = seek();
        route(router, batch(START, "a"));
        onNextSwap(A, swap -> {
            Replica.await(gate);
            throw new IllegalStateException("Injected");
        });

        Submission first = submit(router, batch(1, "a"), null);
        Submission second = submit(router, batch(2, "b", ""), first);
        gate.complete(true);

        assertThat(Replica.await(first.outcome())).matches(outcome -> outcome.is(Reason.FAILED));
        assertThat(Replica.await(second.outcome())).matches(outcome -> outcome.is(Reason.SENT_BACK));
        assertThat(second.storedIn()).containsExactly(B);
        assertThat(ids()).isEmpty();
        assertThat(route(router, batch(4, "a"))).matches(outcome -> outcome.is(Reason.SENT_BACK));
    }

    @Test
    void messagesThatMayGoElsewhereNextTimeAreCutFromTheOthers() {
        MessageArena messages = batch(START, "a", "a", "a", "a", "a").messages();
        messages.setUnreadable(1, new UnreadableCause.NoSchemaId(), "no id");
        messages.setUnreadable(2, new UnreadableCause.MissingSchema("topic-value"), "no schema");
        messages.reject(3, "too large");

        assertThat(seek().endOfBatch(messages, 0, 5)).isEqualTo(2);
        assertThat(seek().endOfBatch(messages, 2, 5)).isEqualTo(4);
        assertThat(seek().endOfBatch(messages, 4, 5)).isEqualTo(5);
    }

    @Test
    void noTableMovesPastSuchAMessageBeforeTheBaseHasIt() {
        Router router = seek();
        route(router, batch(START, ""));
        beforeNextSwap(() -> Replica.await(gate));
        SourceBatch oversized = batch(1, "a");
        oversized.messages().reject(0, "too large");

        Submission barrier = submit(router, oversized, null);
        Submission early = submit(router, batch(2, "a"), barrier);
        gate.complete(true);

        assertThat(barrier.isBarrier()).isTrue();
        assertThat(Replica.await(early.outcome())).matches(outcome -> outcome.is(Reason.SENT_BACK));
        assertThat(Replica.await(barrier.outcome())).isInstanceOf(Outcome.Stored.class);
        assertThat(two.tables.list()).doesNotContain(A);
    }

    @Test
    void queueBatchThatIsSentAgainLeavesOutTheTablesThatHaveTheirPart() {
        Router router = TestRouters.of(one).forRequest(FieldRule.parse("k", ChangeMode.DEFAULT), one.budget);
        onNextSwap(B, swap -> {
            throw new IllegalStateException("Injected");
        });
        Submission first = submit(router, batch(START, "a", "b"), null);
        assertThat(Replica.await(first.outcome())).matches(outcome -> outcome.is(Reason.FAILED));

        Set<TableName> stored = first.storedIn();
        Submission again = router.submit(batch(START, "a", "b"), one.budget.reserve(), null, stored);

        assertThat(Replica.await(again.outcome())).isInstanceOf(Outcome.Stored.class);
        assertThat(again.storedIn()).containsExactlyInAnyOrder(A, B);
        assertThat(two.column(A.toString(), "id")).containsExactly(0L);
        assertThat(two.column(B.toString(), "id")).containsExactly(1L);
    }
}
