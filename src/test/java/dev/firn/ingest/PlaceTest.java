package dev.firn.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Places keep batches in order that have no offsets by which a commit could tell. */
class PlaceTest extends TwoReplicas {
    private static final ChangeMode PATCH = new ChangeMode(ChangeMode.Operation.PATCH, ChangeMode.Envelope.NONE);

    @BeforeEach
    void declare() {
        one.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "v", "type": "string"}], "key": ["id"]}""");
        one.tables.refresh(NAME);
    }

    @AfterEach
    void memoryIsGivenBack() {
        await().until(() -> one.budget.usedBytes() == 0);
    }

    @Test
    void batchesAreAppliedInTheOrderOfTheirPlacesWhicheverIsSubmittedFirst() {
        Place first = one.ingest.takePlace(NAME, null);
        Place second = one.ingest.takePlace(NAME, first);

        submit(second, Pace.PROMPT, row(1, "second"));
        assertThat(second.isPreparing()).isTrue();
        submit(first, Pace.PROMPT, row(1, "first"));

        assertStored(first, second);
        assertThat(one.column(TABLE, "v")).containsExactly("second");
    }

    @Test
    void batchesThatFollowEachOtherShareACommit() {
        Place first = submit(one.ingest.takePlace(NAME, null), Pace.LINGER, row(1, "a"));
        Place second = submit(one.ingest.takePlace(NAME, first), Pace.PROMPT, row(2, "b"));

        assertStored(first, second);
        assertThat(outcome(second).orThrow().snapshotId())
                .isEqualTo(outcome(first).orThrow().snapshotId());
    }

    @Test
    void batchDoesNotOvertakeOneThatTheCommitReturns() {
        Place first = one.ingest.takePlace(NAME, null);
        first.submit(batch(Pace.LINGER, PATCH, null, row(1, "patched")), one.budget.reserve());
        Place second = submit(one.ingest.takePlace(NAME, first), Pace.PROMPT, row(1, "whole"));

        assertStored(first, second);
        assertThat(outcome(first).orThrow().rejected()).isOne();
        assertThat(one.column(TABLE, "v")).containsExactly("whole");
    }

    @Test
    void batchDoesNotOvertakeOneThatAddsAColumn() {
        Place first = submit(one.ingest.takePlace(NAME, null), Pace.PROMPT, "{\"id\":1,\"v\":\"first\",\"w\":2}");
        Place second = submit(one.ingest.takePlace(NAME, first), Pace.PROMPT, row(1, "second"));

        assertStored(first, second);
        assertThat(one.column(TABLE, "v")).containsExactly("second");
    }

    @Test
    void batchesAreSentBackOnceOneBeforeThemIsWithdrawnFromTheWriter() {
        Place first = submit(one.ingest.takePlace(NAME, null), Pace.LINGER, row(1, "a"));
        Place second = submit(one.ingest.takePlace(NAME, first), Pace.LINGER, row(2, "b"));
        Place third = submit(one.ingest.takePlace(NAME, second), Pace.LINGER, row(3, "c"));

        first.outcome().cancel(false);
        one.ingest.flush(NAME);

        assertThat(List.of(second, third)).allMatch(place -> outcome(place).is(Outcome.Reason.SENT_BACK));
        assertThat(one.rows(TABLE)).isEmpty();
    }

    @Test
    void placeWithNothingToWriteDoesNotHideAFailureBeforeIt() {
        one.appendKeyed(TABLE, "seen", row(9, "x"));
        Place first = submit(one.ingest.takePlace(NAME, null), Pace.LINGER, row(1, "a"));
        Place passed = one.ingest.takePlace(NAME, first);
        passed.pass();
        Place empty = submit(one.ingest.takePlace(NAME, passed), Pace.PROMPT, "");
        Place repeated = one.ingest.takePlace(NAME, empty);
        repeated.submit(batch(Pace.PROMPT, ChangeMode.DEFAULT, "seen", row(9, "x")), one.budget.reserve());
        Place last = submit(one.ingest.takePlace(NAME, repeated), Pace.PROMPT, row(2, "b"));

        first.outcome().cancel(false);

        assertThat(outcome(last).is(Outcome.Reason.SENT_BACK)).isTrue();
        assertThat(ids()).containsExactly(9L);
    }

    @Test
    void batchThatFailedIsSentAgainAfterThePlaceThatItFollowed() {
        Place first = submit(one.ingest.takePlace(NAME, null), Pace.LINGER, row(1, "first"));
        Place failed = one.ingest.takePlace(NAME, first);
        failed.giveUp(Outcome.of(new BudgetFullException()));
        Place again = submit(one.ingest.takePlace(NAME, first), Pace.PROMPT, row(1, "again"));

        assertThat(outcome(failed).is(Outcome.Reason.NO_MEMORY)).isTrue();
        assertStored(first, again);
        assertThat(one.column(TABLE, "v")).containsExactly("again");
    }

    private static String row(long id, String value) {
        return "{\"id\":%d,\"v\":\"%s\"}".formatted(id, value);
    }

    private Place submit(Place place, Pace pace, String line) {
        place.submit(batch(pace, ChangeMode.DEFAULT, null, line), one.budget.reserve());
        return place;
    }

    private SourceBatch batch(Pace pace, ChangeMode mode, String key, String line) {
        Payload body = Payload.of(InputFormat.NDJSON, line.getBytes(UTF_8));
        return new RequestOrigin("test")
                .batch(NAME, clock.instant(), body, mode, key, ErrorPolicy.DEAD_LETTER)
                .with(List.of(), pace);
    }

    private static Outcome outcome(Place place) {
        return Replica.await(place.outcome());
    }

    private static void assertStored(Place... places) {
        assertThat(places).allSatisfy(place -> assertThat(outcome(place)).isInstanceOf(Outcome.Stored.class));
    }
}
