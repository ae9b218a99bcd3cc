package dev.firn.ingest.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.Limits;
import dev.firn.testing.Replica;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

/** Batches that a busy table commits before it answers, as a round might not be able to. */
class UnjournaledBatchesTest extends JournalFixture {
    @BeforeEach
    void declareTable() {
        declare("{'columns': [{'name': 'id', 'type': 'long'}, {'name': 'v', 'type': 'string'}]}");
    }

    @Test
    void strictPatchWaitsForItsCommit() {
        declare("{'key': ['id']}");
        busy(one);

        assertThatThrownBy(() -> Replica.await(
                        one.submit(request(PATCH, null, ErrorPolicy.REJECT, "{'id':1,'v':'a'}"), one.budget.reserve())))
                .hasMessageContaining("Cannot patch a row");
    }

    @Test
    void patchesThatCouldNotBeRefusedLaterWaitForTheirCommit() {
        declare("{'key': ['id']}");
        send(one, "{'id':2,'v':'big'}");
        busy(one);
        String[] many =
                IntStream.range(0, 40_000).mapToObj(row -> "{'id':2,'v':'big'}").toArray(String[]::new);
        ChangeMode events = new ChangeMode(ChangeMode.DEFAULT.operation(), ChangeMode.Envelope.DEBEZIUM);

        assertThat(send(one, PATCH, null, many).committed()).isTrue();
        IngestResult moved = send(
                one,
                events,
                null,
                "{'op':'u','before':{'id':2,'v':'big'},'after':{'id':20,'v':'__debezium_unavailable_value'}}");

        assertThat(moved.rejected()).isOne();
        assertThat(ids()).containsExactly(2L);
    }

    @Test
    void batchThatFillsMuchOfTheBudgetWaitsForItsCommit() {
        Limits small =
                new Limits(DataSize.ofMegabytes(1), DataSize.ofMegabytes(1), 64, 100, 100, DataSize.ofMegabytes(2));
        try (Replica smaller = replica(store.store(), small)) {
            busy(smaller);
            journal(smaller, "{'id':1}");

            assertThat(send(smaller, "{'id':2,'v':'%s'}".formatted("x".repeat(600_000)))
                            .committed())
                    .isTrue();
        }
    }
}
