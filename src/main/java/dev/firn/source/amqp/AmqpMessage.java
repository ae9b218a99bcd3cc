package dev.firn.source.amqp;

import dev.firn.ingest.batch.MessageArena;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A message from the broker, with those of its properties that Firn reads.
 *
 * @param mayBeStored whether the broker has delivered it before, or an attempt to store it has had no clear outcome
 * @param usesUpDeliveries whether it comes again from a quorum queue, which drops it at the queue's {@code delivery-limit}
 */
@SuppressWarnings("ArrayRecordComponent") // Bodies are too large to copy, and messages are never compared.
record AmqpMessage(
        long tag,
        byte[] body,
        @Nullable String id,
        @Nullable String contentType,
        @Nullable String contentEncoding,
        @Nullable String operation,
        boolean mayBeStored,
        boolean usesUpDeliveries) {
    private static final int PROPERTIES_BYTES = 160;

    AmqpMessage asMaybeStored() {
        return new AmqpMessage(tag, body, id, contentType, contentEncoding, operation, true, usesUpDeliveries);
    }

    AmqpMessage withBody(byte[] other) {
        return new AmqpMessage(tag, other, id, contentType, contentEncoding, operation, mayBeStored, usesUpDeliveries);
    }

    long bytes() {
        return (long) body.length + MessageArena.MESSAGE_OVERHEAD_BYTES + PROPERTIES_BYTES;
    }

    static long bytes(List<AmqpMessage> messages) {
        return messages.stream().mapToLong(AmqpMessage::bytes).sum();
    }

    boolean hasId() {
        return id != null && !id.isEmpty();
    }
}
