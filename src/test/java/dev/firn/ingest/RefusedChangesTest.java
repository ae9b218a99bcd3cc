package dev.firn.ingest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.ChangeMessages;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Records that only the commit finds to be bad. */
class RefusedChangesTest extends TwoReplicas {
    private static final SourceId TOPIC = new SourceId("kafka", "id", "orders");

    @BeforeEach
    void declare() {
        one.declare(
                TABLE,
                "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}, {\"name\": \"n\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        one.append(TABLE, id(1));
    }

    @Test
    void patchWithoutARowIsABadRecordLikeAnyOther() {
        String[] lines = {"{'id':'x'}", "{'id':2,'n':2}", "{'id':1,'n':1}"};

        assertThatThrownBy(() -> Replica.await(patch(Replica.Mode.STRICT_REQUEST, List.of(), lines[1], lines[2])))
                .isInstanceOf(BatchRejectedException.class)
                .hasMessageContaining("Record 1");
        assertThat(two.column(TABLE, "n")).containsOnlyNulls();
        IngestResult result = Replica.await(patch(Replica.Mode.REQUEST, List.of(), lines));

        assertThat(result.accepted()).isOne();
        assertThat(result.errors()).extracting(IngestResult.RecordError::record).containsExactly(1, 2);
        assertThat(two.column(TABLE, "n")).containsExactly(1L);
        assertThat(two.deadLetters(TABLE))
                .hasSize(2)
                .allMatch(letter -> letter.mode().operation() == ChangeMode.Operation.PATCH);
    }

    @Test
    void batchesInFlightFollowARefusedOneInTheirOrder() {
        List<CompletableFuture<IngestResult>> results = LongStream.range(0, 4)
                .mapToObj(offset -> patch(
                        Replica.Mode.QUEUE,
                        List.of(new OffsetRange(TOPIC, 0, offset == 0 ? OffsetRange.START : offset, offset + 1)),
                        "{'id':2}",
                        "{'id':1,'n':" + offset + "}"))
                .toList();

        one.ingest.flush(NAME);

        assertThat(results).map(Replica::await).allMatch(result -> result.accepted() == 1 && result.rejected() == 1);
        assertThat(two.column(TABLE, "n")).containsExactly(3L);
    }

    @Test
    void batchesThatFollowAMismatchFailWithIt() {
        List<CompletableFuture<IngestResult>> results = LongStream.range(5, 8)
                .mapToObj(offset ->
                        patch(Replica.Mode.QUEUE, List.of(new OffsetRange(TOPIC, 0, offset, offset + 1)), "{'id':1}"))
                .toList();

        one.ingest.flush(NAME);

        results.forEach(result ->
                assertThatThrownBy(() -> Replica.await(result)).hasMessageContaining("Cannot append partition 0"));
    }

    private CompletableFuture<IngestResult> patch(Replica.Mode mode, List<OffsetRange> ranges, String... lines) {
        return one.submit(
                TABLE,
                mode,
                ChangeMessages.of(ChangeMode.Operation.PATCH, lines).arena(),
                Map.of(),
                ranges);
    }
}
