package dev.firn.ingest.batch;

import dev.firn.model.table.TableName;
import dev.firn.model.vector.RowChanges;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.decode.Messages;
import dev.firn.record.decode.SelectedRecords;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.Payload;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.record.transform.MessageHeaders;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Progress;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Messages for one table that are stored together or not at all.
 *
 * @param idempotencyKeys by a message's index; a message whose key has a receipt is left out
 * @param progress how far the batch takes the table in its source, which is committed with the rows. It is empty for a
 *     source that keeps no position in the table
 */
public record SourceBatch(
        TableName table,
        Origin origin,
        Instant receivedAt,
        MessageArena messages,
        Map<Integer, IdempotencyKey> idempotencyKeys,
        List<? extends Progress> progress,
        ErrorPolicy errorPolicy,
        Pace pace)
        implements Messages {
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
        return origin.columns().isEmpty() ? null : tape -> origin.addColumnValues(tape, this, message);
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
        return origin.position(this, message);
    }

    @Override
    public Instant receivedAt(int message) {
        return origin.receivedAt(this, message);
    }

    @Override
    public @Nullable MessageHeaders headers(int message) {
        return origin.isReplay() ? null : messages.headers(message);
    }

    @Override
    public boolean holdsTransformed() {
        return messages.holdsTransformed();
    }

    @Override
    public long arrival(int message) {
        return messages.changes().arrival(message);
    }

    @Override
    public boolean isOrdered() {
        return messages.changes().isOrdered();
    }

    /** Whether the batch may give up its messages once they are rows, as its source can read them again. */
    public boolean mayReleaseMessages() {
        return pace == Pace.LINGER_AS_ROWS;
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
        return new SourceBatch(target, origin, receivedAt, selected, keys, List.of(), errorPolicy, pace);
    }

    /** The same messages with another progress and pace. */
    public SourceBatch with(List<? extends Progress> newProgress, Pace newPace) {
        return new SourceBatch(table, origin, receivedAt, messages, idempotencyKeys, newProgress, errorPolicy, newPace);
    }

    /** The same batch of one message, under this idempotency key. */
    public SourceBatch withKey(IdempotencyKey key) {
        return new SourceBatch(table, origin, receivedAt, messages, Map.of(0, key), progress, errorPolicy, pace);
    }

    /** The dead letter for one of this batch's records. */
    public DeadLetter deadLetter(BadRecord bad, boolean upserts) {
        int message = bad.message();
        // A memo has the source's columns in it. One from a router stands for the message's key too, which has had no
        // masks.
        boolean isMemo = bad.raw().format().isTransformed();
        boolean isRouted = isMemo && selection(message) != null;
        return new DeadLetter(
                origin.columns().isEmpty() || isMemo
                        ? bad.raw()
                        : bad.raw().withExtraFields(columnValuesAsJson(message)),
                bad.reason(),
                bad.field(),
                origin.describe(this, message, bad.record()),
                origin.receivedAt(this, message),
                isRouted && messages.isTombstone(message) ? ChangeMode.of(ChangeMode.Operation.DELETE) : mode(message),
                isRouted ? null : messageKey(message),
                upserts || arrival(message) != RowChanges.UNSTAMPED ? arrival(message) : 0);
    }

    /** A dead letter keeps the values of the source's columns as a JSON object. */
    private byte[] columnValuesAsJson(int message) {
        try (Tape tape = new Tape(MemoryBudget.unlimited())) {
            tape.begin();
            tape.add(TokenType.OBJECT, 0);
            origin.addColumnValues(tape, this, message);
            return tape.toJson();
        }
    }
}
