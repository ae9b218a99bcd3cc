package dev.firn.record.decode;

import dev.firn.model.vector.RowChanges;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.Payload;
import dev.firn.record.tape.Tape;
import dev.firn.record.transform.MessageHeaders;
import java.time.Instant;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The messages of one batch, as the decoder reads them. */
public interface Messages {
    int size();

    /** The length of all payloads together. */
    long payloadBytes();

    Payload payload(int message);

    /** The message's records that belong to this batch, or null if all do. */
    default @Nullable SelectedRecords selection(int message) {
        return null;
    }

    /** Adds the fields that the source gives each record of this message to the object on a tape, if it gives any. */
    default @Nullable Consumer<Tape> metadataFields(int message) {
        return null;
    }

    /** What the message's records are to do. */
    default ChangeMode mode(int message) {
        return ChangeMode.DEFAULT;
    }

    /** The key of a Kafka message, if it has one and is for an upsert table or in an envelope. */
    default @Nullable Payload messageKey(int message) {
        return null;
    }

    /** When and where the message was put on its topic, which orders change events that do not say so themselves. */
    default SourcePosition position(int message) {
        return SourcePosition.UNKNOWN;
    }

    /** When the message first reached Firn. */
    default Instant receivedAt(int message) {
        return Instant.EPOCH;
    }

    /** The headers that came with the message. A dead letter has lost its own, and gives null. */
    default @Nullable MessageHeaders headers(int message) {
        return MessageHeaders.NONE;
    }

    /** Whether some records are in a format that {@linkplain dev.firn.record.format.InputFormat#isTransformed has had a transform}. */
    default boolean holdsTransformed() {
        return false;
    }

    /** The stamp of a replayed dead letter, as {@link RowChanges#arrival} gives it. */
    default long arrival(int message) {
        return RowChanges.NOT_REPLAYED;
    }

    /** Whether the source delivers all changes in order, as a truncate needs, and not just the changes of each key. */
    default boolean isOrdered() {
        return true;
    }
}
