package dev.firn.queue.kafka;

import dev.firn.format.InputFormat;
import dev.firn.format.Payload;
import dev.firn.ingest.MessageArena;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Reads the Confluent wire format: a zero byte, a schema id of four bytes, and one Avro record. */
final class ConfluentAvroDeserializer implements ValueDeserializer {
    private static final int PREFIX_BYTES = 5;
    private static final String NO_PREFIX = "Cannot read the value as Avro in the Confluent wire format, which starts"
            + " with a zero byte and a schema id: check the producer's serializer and the route's format";

    private final SchemaRegistryClient registry;
    private final Executor lookups;

    ConfluentAvroDeserializer(SchemaRegistryClient registry, Executor lookups) {
        this.registry = registry;
        this.lookups = lookups;
    }

    @Override
    public CompletableFuture<?> resolve(MessageArena messages) {
        return CompletableFuture.runAsync(
                () -> {
                    Map<Integer, SchemaRegistryClient.Answer> answers = new HashMap<>();
                    for (int message = 0; message < messages.size(); message++) {
                        if (!messages.isTombstone(message)) {
                            resolve(messages, message, answers);
                        }
                    }
                },
                lookups);
    }

    private void resolve(MessageArena messages, int message, Map<Integer, SchemaRegistryClient.Answer> answers) {
        Payload value = messages.payload(message);
        if (value.length() < PREFIX_BYTES || value.array()[value.from()] != 0) {
            messages.setFormat(message, InputFormat.UNREADABLE, NO_PREFIX, 0);
            return;
        }
        int id = ByteBuffer.wrap(value.array()).getInt(value.from() + 1);
        SchemaRegistryClient.Answer answer = answers.computeIfAbsent(id, registry::lookUp);
        if (answer.usable()) {
            messages.setFormat(message, InputFormat.AVRO_RECORD, answer.text(), PREFIX_BYTES);
        } else {
            messages.setFormat(message, InputFormat.UNREADABLE, answer.text(), 0);
        }
    }
}
