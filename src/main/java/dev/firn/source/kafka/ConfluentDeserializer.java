package dev.firn.source.kafka;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.format.InputFormat;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Reads Confluent's wire format: a {@link SchemaId}, and one Avro record or Protobuf message. */
final class ConfluentDeserializer implements ValueDeserializer {
    private final SchemaRegistryClient registry;
    private final InputFormat format;
    private final Executor lookups;

    ConfluentDeserializer(SchemaRegistryClient registry, InputFormat format, Executor lookups) {
        this.registry = registry;
        this.format = format;
        this.lookups = lookups;
    }

    /** A header holds just what would otherwise come first. Put there, it is also part of a dead letter that needs it. */
    @Override
    public @Nullable ByteBuffer framed(@Nullable ByteBuffer bytes, @Nullable Header schemaId) {
        if (bytes == null || schemaId == null) {
            return bytes;
        }
        return ByteBuffer.allocate(schemaId.value().length + bytes.remaining())
                .put(schemaId.value())
                .put(bytes.duplicate())
                .flip();
    }

    @Override
    public CompletableFuture<?> resolve(MessageArena messages, String topic, MessagePart part) {
        return CompletableFuture.runAsync(
                () -> {
                    // A route's format is that of its values.
                    SchemaResolver schemas = new SchemaResolver(registry, part == MessagePart.VALUE ? format : null);
                    String subject = part.subject(topic);
                    for (int message = 0; message < messages.size(); message++) {
                        if (!messages.isTombstone(message)
                                && messages.payload(message).format() != InputFormat.UNREADABLE) {
                            schemas.resolve(messages, message, subject);
                        }
                    }
                },
                lookups);
    }
}
