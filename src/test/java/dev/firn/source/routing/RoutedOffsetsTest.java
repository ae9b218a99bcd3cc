package dev.firn.source.routing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.InputFormat;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import dev.firn.testing.TwoReplicas;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RoutedOffsetsTest extends TwoReplicas {
    private static final SourceId LOG = new SourceId("kafka", "id", "topic");

    @Test
    void tableTakesTheRecordsThatALaterLeaderWroteBelowItsOffset() {
        routeFromStart(0, 0, 0);
        one.tables.get(NAME).commit(attempt -> {
            SourceOffsets.reset(attempt, LOG, Map.of(0, OffsetRange.START));
            return true;
        });

        routeFromStart(0, 1);

        assertThat(two.column(TABLE + "_a", "id")).containsExactlyInAnyOrder(0L, 1L, 2L, 101L);
    }

    /** Routes a record of each of these leader epochs, whose id is a hundred times the epoch plus its offset. */
    private void routeFromStart(int... epochs) {
        MessageArena messages = new MessageArena();
        for (int offset = 0; offset < epochs.length; offset++) {
            String record = "{\"id\":%d,\"k\":\"a\"}".formatted(100 * epochs[offset] + offset);
            messages.add(InputFormat.JSON, ByteBuffer.wrap(record.getBytes(UTF_8)), null, 0, offset, 0);
            messages.setLeaderEpoch(offset, epochs[offset]);
        }
        OffsetMetadata last = new OffsetMetadata(epochs[epochs.length - 1], OffsetMetadata.UNKNOWN_TIME, null);
        List<OffsetRange> ranges = List.of(new OffsetRange(LOG, 0, OffsetRange.START, epochs.length, last));
        SourceBatch batch = new SourceBatch(
                NAME,
                new TopicOrigin(LOG, false),
                clock.instant(),
                messages,
                Map.of(),
                ranges,
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);
        Replica.await(TestRouters.submit(TestRouters.forOffsets(one, "k", NAME, LOG), batch, one.budget.reserve()));
    }
}
