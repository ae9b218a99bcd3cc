package dev.firn.ingest.batch;

import dev.firn.model.schema.ColumnDefinition;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.tape.Tape;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** What only a batch's source knows about its messages. Each source has its own, so ingestion knows none of them. */
public interface Origin {
    /** The kind of source, such as {@code kafka}. It is the {@code source} label of metrics. */
    String type();

    /** Says where a record came from, for its dead letter. Records are counted from 1 within their message. */
    String describe(SourceBatch batch, int message, int record);

    /** Who sent the batch. A record that becomes a dead letter after the journal has taken it has this as its origin. */
    default String sender() {
        return type();
    }

    /** When the message first reached Firn. */
    default Instant receivedAt(SourceBatch batch, int message) {
        return batch.receivedAt();
    }

    /** The message's place in its source, by which a mirror tells which of two schemas is the later. */
    default SourcePosition position(SourceBatch batch, int message) {
        return SourcePosition.UNKNOWN;
    }

    /** The columns that the source adds to every row. */
    default List<ColumnDefinition> columns() {
        return List.of();
    }

    /** The one of those that holds the message's key as it was sent, if any. */
    default Optional<String> messageKeyColumn() {
        return Optional.empty();
    }

    /** Adds the message's values for {@link #columns} as fields of the object on the tape, and ends the object. */
    default void addColumnValues(Tape tape, SourceBatch batch, int message) {}

    /** Whether the messages are the table's own dead letters. These are taken even while the table is paused. */
    default boolean isReplay() {
        return false;
    }

    /** Whether the messages are the changes of a database whose mirror their table is. No others may reach such a table. */
    default boolean feedsMirror() {
        return false;
    }

    /** Tells an operator what to do about a truncate whose order among the other changes is not known. */
    default String explainUnorderedTruncate(SourceBatch batch, int message) {
        return "Cannot apply the truncate (%s), as nothing says which changes came before it"
                .formatted(describe(batch, message, 1));
    }
}
