package dev.firn.source.kafka;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.SchemaIdPrefix;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Finds out how the values or keys of Kafka messages are to be decoded. */
interface ValueDeserializer {
    /** Messages are JSON when they are polled, and a value at most loses its schema id. */
    ValueDeserializer JSON = (messages, topic, part) -> {
        // A key may be any bytes, so only its column tells whether it has an id.
        for (int message = 0; part == MessagePart.VALUE && message < messages.size(); message++) {
            skipIdBeforeJson(messages, message);
        }
        return CompletableFuture.completedFuture(true);
    };

    /** The bytes to keep of a value or key, for which a header may have a {@linkplain SchemaId#isWhole whole} schema id. */
    default @Nullable ByteBuffer framed(@Nullable ByteBuffer bytes, @Nullable Header schemaId) {
        return bytes;
    }

    /**
     * Sets each message's format. The caller leaves the messages alone until the result is complete. A failure is never
     * the fault of a message.
     *
     */
    CompletableFuture<?> resolve(MessageArena messages, String topic, MessagePart part);

    /** JSON needs no schema to be read. */
    static void skipIdBeforeJson(MessageArena messages, int message) {
        Payload value = messages.payload(message);
        int prefixBytes = value.format() == InputFormat.JSON ? SchemaIdPrefix.lengthBefore("{[", value) : 0;
        if (prefixBytes > 0) {
            messages.setFormat(message, InputFormat.JSON, null, prefixBytes);
        }
    }
}
