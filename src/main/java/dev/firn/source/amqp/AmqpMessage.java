package dev.firn.source.amqp;

import com.rabbitmq.client.LongString;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.transform.MessageHeaders;
import java.util.List;
import java.util.Map;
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
        MessageHeaders headers,
        boolean mayBeStored,
        boolean usesUpDeliveries) {
    private static final int PROPERTIES_BYTES = 160;

    /** Those of a message's headers that are text, numbers or booleans. */
    static MessageHeaders headersOf(@Nullable Map<String, Object> sent) {
        if (sent == null) {
            return MessageHeaders.NONE;
        }
        MessageHeaders headers = new MessageHeaders();
        sent.forEach((name, value) -> {
            if (value instanceof LongString text) {
                headers.add(name, text.getBytes());
            } else if (value instanceof Number || value instanceof Boolean) {
                headers.add(name, value.toString());
            }
        });
        return headers;
    }

    AmqpMessage asMaybeStored() {
        return new AmqpMessage(tag, body, id, contentType, contentEncoding, operation, headers, true, usesUpDeliveries);
    }

    AmqpMessage withBody(byte[] other) {
        return new AmqpMessage(
                tag, other, id, contentType, contentEncoding, operation, headers, mayBeStored, usesUpDeliveries);
    }

    long bytes() {
        return (long) body.length + MessageArena.MESSAGE_OVERHEAD_BYTES + PROPERTIES_BYTES + headers.bytes();
    }

    static long bytes(List<AmqpMessage> messages) {
        return messages.stream().mapToLong(AmqpMessage::bytes).sum();
    }

    boolean hasId() {
        return id != null && !id.isEmpty();
    }
}
