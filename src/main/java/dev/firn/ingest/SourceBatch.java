package dev.firn.ingest;

import dev.firn.dedup.IdempotencyKey;
import dev.firn.dedup.OffsetRange;
import dev.firn.format.Payload;
import dev.firn.table.TableName;
import java.util.List;
import java.util.Map;

/**
 * Messages for one table that are stored together or not at all. Maps are keyed by a message's index.
 *
 * @param keys a message whose key has a receipt is left out
 * @param offsetRanges the source positions that the messages cover, at most one a partition
 * @param refusals messages that are not to be decoded, with the reason: each becomes one dead letter
 */
public record SourceBatch(
        TableName table,
        Origin origin,
        Mode mode,
        List<Payload> messages,
        Map<Integer, IdempotencyKey> keys,
        List<OffsetRange> offsetRanges,
        Map<Integer, String> refusals) {

    /** Who waits for the result, and so what becomes of bad input. */
    public enum Mode {
        /** A caller waits. A message that cannot be split into records refuses the delivery. */
        REQUEST,
        /** As {@link #REQUEST}, and so does any bad record. */
        STRICT_REQUEST,
        /** All bad input becomes dead letters, and the commit may wait for {@code firn.commit.queue-delay}. */
        QUEUE,
        /** As {@link #QUEUE}, but the commit starts as soon as the table's pace allows. */
        URGENT_QUEUE;

        boolean isRequest() {
            return this == REQUEST || this == STRICT_REQUEST;
        }
    }
}
