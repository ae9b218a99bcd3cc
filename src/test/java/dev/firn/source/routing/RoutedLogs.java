package dev.firn.source.routing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.InputFormat;
import dev.firn.source.driver.Destination.Submission;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import dev.firn.testing.TwoReplicas;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Routes one partition of a log by the field {@code k}. Each record's id is its offset. */
abstract class RoutedLogs extends TwoReplicas {
    static final SourceId LOG = new SourceId("kafka", "id", "topic");

    Router seek() {
        return TestRouters.forOffsets(one, "k", NAME, LOG);
    }

    /** A batch with one record of each of these kinds. An empty kind goes to the base. */
    SourceBatch batch(long from, String... kinds) {
        MessageArena messages = new MessageArena();
        long offset = Math.max(0, from);
        for (String kind : kinds) {
            String record = "{\"id\":%d,\"k\":\"%s\"}".formatted(offset, kind);
            messages.add(InputFormat.JSON, ByteBuffer.wrap(record.getBytes(UTF_8)), null, 0, offset++, 0);
        }
        return new SourceBatch(
                NAME,
                new TopicOrigin(LOG, false),
                clock.instant(),
                messages,
                Map.of(),
                List.of(new OffsetRange(LOG, 0, from, offset)),
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);
    }

    Submission submit(Router router, SourceBatch batch, Submission after) {
        return router.submit(batch, one.budget.reserve(), after, Set.of());
    }

    Outcome route(Router router, SourceBatch batch) {
        return Replica.await(submit(router, batch, null).outcome());
    }
}
