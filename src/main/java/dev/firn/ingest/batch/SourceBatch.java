package dev.firn.ingest.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.table.TableName;
import dev.firn.model.vector.RowChanges;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.decode.Messages;
import dev.firn.record.decode.SelectedRecords;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.Payload;
import dev.firn.record.value.Tape;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.OffsetRange;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Messages for one table that are stored together or not at all.
 *
 * @param sourceName the client's address, the topic or the queue
 * @param messages a RabbitMQ message has its id as its key. A replayed dead letter has its first origin as its key, and
 *     the microsecond in which it first came as its timestamp
 * @param idempotencyKeys by a message's index; a message whose key has a receipt is left out
 * @param offsetRanges the source offsets that the messages cover, at most one range a partition
 * @param mayLinger whether the commit may wait {@code firn.commit.queue-delay} for other batches
 * @param metadataColumns whether each row gets the {@link KafkaMetadataColumns}
 */
public record SourceBatch(
        TableName table,
        SourceType sourceType,
        String sourceName,
        Instant receivedAt,
        MessageArena messages,
        Map<Integer, IdempotencyKey> idempotencyKeys,
        List<OffsetRange> offsetRanges,
        ErrorPolicy errorPolicy,
        boolean mayLinger,
        boolean metadataColumns)
        implements Messages {
    /** The body of one HTTP request. */
    public static SourceBatch ofRequest(
            TableName table,
            String client,
            Instant now,
            Payload body,
            ChangeMode mode,
            @Nullable String key,
            ErrorPolicy errorPolicy) {
        MessageArena messages = new MessageArena(MessageChanges.of(mode));
        messages.add(body, null, MessageArena.NO_TIMESTAMP);
        Map<Integer, IdempotencyKey> keys = key == null ? Map.of() : Map.of(0, idempotencyKey(key, body, mode));
        return new SourceBatch(
                table, SourceType.HTTP, client, now, messages, keys, List.of(), errorPolicy, false, false);
    }

    /** A body that is to do something else counts as another body. */
    private static IdempotencyKey idempotencyKey(String key, Payload body, ChangeMode mode) {
        IdempotencyKey plain = IdempotencyKey.ofKeyAndBody(key, body.view());
        return mode.isWholeRows()
                ? plain
                : IdempotencyKey.ofKeyAndBody(key, (mode.label() + ":" + plain.body()).getBytes(UTF_8));
    }

    @Override
    public int size() {
        return messages.size();
    }

    @Override
    public long payloadBytes() {
        return messages.payloadBytes();
    }

    @Override
    public Payload payload(int message) {
        return messages.payload(message);
    }

    @Override
    public @Nullable Consumer<Tape> metadataFields(int message) {
        return metadataColumns ? tape -> KafkaMetadataColumns.addTo(tape, this, message) : null;
    }

    @Override
    public ChangeMode mode(int message) {
        ChangeMode mode = messages.changes().mode(message);
        return messages.isTombstone(message) ? new ChangeMode(ChangeMode.Operation.TOMBSTONE, mode.envelope()) : mode;
    }

    @Override
    public @Nullable Payload messageKey(int message) {
        return messages.changes().key(message);
    }

    @Override
    public SourcePosition position(int message) {
        return sourceType == SourceType.KAFKA
                ? SourcePosition.ofMessage(
                        messages.timestamp(message), messages.partition(message), messages.offset(message))
                : SourcePosition.UNKNOWN;
    }

    @Override
    public long arrival(int message) {
        return messages.changes().arrival(message);
    }

    @Override
    public boolean isOrdered() {
        return messages.changes().isOrdered();
    }

    /**
     * Whether the batch may give up its messages once they are rows, as its source reads them again if it is sent back.
     * The first batch after a seek does not linger, and so is sure to get through a stream of schema changes.
     */
    public boolean canBeReadAgain() {
        return sourceType == SourceType.KAFKA && mayLinger && messages.changes().keys() == null;
    }

    /** Rejects a batch that follows others of its log. Their table is gone then, and no new one could take it. */
    public void requireFitForNewTable() {
        if (offsetRanges.stream().anyMatch(range -> range.from() != OffsetRange.START)) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.OFFSET_MISMATCH,
                    "Cannot append to %s, which was dropped or renamed".formatted(table));
        }
    }

    /** The rejection for a truncate in this message of a topic. */
    public BatchRejectedException unorderedTruncate(int message) {
        return new BatchRejectedException(BatchRejectedException.Cause.UNORDERED_TRUNCATE, """
                Cannot apply the truncate at offset %d of partition %d, as topic %s has several partitions and nothing says \
                which of their changes came before it: empty the table with POST /v1/tables/%s/resync and take a new \
                snapshot of the source, or keep its rows. Then go on with PUT /v1/tables/%s/positions and \
                {"topic": "%s", "topicId": "%s", "offsets": {"%d": %d}}""".formatted(
                        messages.offset(message),
                        messages.partition(message),
                        sourceName,
                        table,
                        table,
                        sourceName,
                        offsetRanges.get(0).source().id(),
                        messages.partition(message),
                        messages.offset(message) + 1));
    }

    @Override
    public @Nullable SelectedRecords selection(int message) {
        return messages.selection(message);
    }

    /**
     * Some of these messages, with their idempotency keys, as a batch for a table.
     *
     * @param indexes rising
     * @param records for those messages of the result that count with only some of their records
     */
    public SourceBatch select(TableName target, int[] indexes, Map<Integer, SelectedRecords> records) {
        Map<Integer, IdempotencyKey> keys = new HashMap<>();
        for (int index = 0; index < indexes.length && !idempotencyKeys.isEmpty(); index++) {
            IdempotencyKey key = idempotencyKeys.get(indexes[index]);
            if (key != null) {
                keys.put(index, key);
            }
        }
        MessageArena selected = messages.select(indexes);
        records.forEach(selected::restrict);
        return new SourceBatch(
                target,
                sourceType,
                sourceName,
                receivedAt,
                selected,
                keys,
                List.of(),
                errorPolicy,
                mayLinger,
                metadataColumns);
    }

    /** The same messages, as covering these offsets. */
    public SourceBatch covering(List<OffsetRange> ranges, boolean lingers) {
        return new SourceBatch(
                table,
                sourceType,
                sourceName,
                receivedAt,
                messages,
                idempotencyKeys,
                ranges,
                errorPolicy,
                lingers,
                metadataColumns);
    }

    /** The columns that the source declares and this schema lacks. */
    public List<ColumnDefinition> columnsMissingFrom(Schema schema) {
        return metadataColumns ? KafkaMetadataColumns.missingFrom(schema) : List.of();
    }

    /** The dead letter for one of this batch's records. */
    public DeadLetter deadLetter(BadRecord bad, boolean upserts) {
        int message = bad.message();
        Payload key = messageKey(message);
        return new DeadLetter(
                metadataColumns ? bad.raw().withExtraFields(KafkaMetadataColumns.toJson(this, message)) : bad.raw(),
                bad.reason(),
                bad.field(),
                origin(message, bad.record()),
                sourceType == SourceType.REPLAY
                        ? Instant.EPOCH.plus(messages.timestamp(message), ChronoUnit.MICROS)
                        : receivedAt,
                mode(message),
                key,
                upserts || arrival(message) != RowChanges.UNSTAMPED ? arrival(message) : 0);
    }

    private String origin(int message, int record) {
        ByteBuffer key = messages.key(message);
        return switch (sourceType) {
            case HTTP -> "http from " + sourceName + ", record " + record;
            case KAFKA ->
                "kafka topic %s, partition %d, offset %d, record %d"
                        .formatted(sourceName, messages.partition(message), messages.offset(message), record);
            case AMQP ->
                "amqp queue " + sourceName + (key == null ? "" : ", message-id " + UTF_8.decode(key)) + ", record "
                        + record;
            case REPLAY -> UTF_8.decode(Objects.requireNonNull(key)).toString();
        };
    }
}
