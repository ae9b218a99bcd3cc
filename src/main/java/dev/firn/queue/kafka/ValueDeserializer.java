package dev.firn.queue.kafka;

import dev.firn.ingest.MessageArena;
import java.util.concurrent.CompletableFuture;

/** Finds out how the values of Kafka messages are to be decoded. */
interface ValueDeserializer {
    /** Messages are JSON when they are polled. */
    ValueDeserializer JSON = messages -> CompletableFuture.completedFuture(true);

    /**
     * Sets each message's format. The caller leaves the messages alone until the result is complete. A failure is never
     * the fault of a message.
     */
    CompletableFuture<?> resolve(MessageArena messages);
}
