package dev.firn.queue.kafka;

import dev.firn.format.InputFormat;
import dev.firn.format.Payload;
import dev.firn.ingest.MessageArena;
import dev.firn.ingest.ReplayResolver;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;

/** Reads the Confluent wire format: a zero byte, a schema id of four bytes, and one Avro record. */
final class ConfluentAvroDeserializer implements ValueDeserializer {
    private static final int PREFIX_BYTES = 5;
    private static final int MAX_SCHEMA_CHARS_A_BATCH = 16 << 20;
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
                () -> resolve(messages, registry, value -> value.format() != InputFormat.UNREADABLE), lookups);
    }

    /** Looks up the schemas of replayed dead letters for which the registry had none. */
    static ReplayResolver forReplay(SchemaRegistryClient registry) {
        return letters -> resolve(
                letters,
                registry,
                letter -> letter.format() == InputFormat.UNREADABLE
                        && letter.length() >= PREFIX_BYTES
                        && String.valueOf(letter.context()).startsWith(SchemaRegistryClient.NO_SCHEMA));
    }

    private static void resolve(MessageArena messages, SchemaRegistryClient registry, Predicate<Payload> wanted) {
        Map<Integer, SchemaRegistryClient.Answer> answers = new HashMap<>();
        long schemaChars = 0;
        for (int message = 0; message < messages.size(); message++) {
            Payload value = messages.payload(message);
            if (messages.isTombstone(message) || !wanted.test(value)) {
                continue;
            }
            if (value.length() < PREFIX_BYTES || value.array()[value.from()] != 0) {
                messages.setFormat(message, InputFormat.UNREADABLE, NO_PREFIX, 0);
                continue;
            }
            int id = ByteBuffer.wrap(value.array()).getInt(value.from() + 1);
            SchemaRegistryClient.Answer answer = answers.get(id);
            if (answer == null) {
                answer = schemaChars < MAX_SCHEMA_CHARS_A_BATCH
                        ? registry.lookUp(id)
                        : SchemaRegistryClient.unusable(id, "its batch has 16 MB of other schemas. Replay it");
                answers.put(id, answer);
                schemaChars += answer.usable() ? answer.text().length() : 0;
            }
            if (answer.usable()) {
                messages.setFormat(message, InputFormat.AVRO_RECORD, answer.text(), PREFIX_BYTES);
            } else {
                messages.setFormat(message, InputFormat.UNREADABLE, answer.text(), 0);
            }
        }
    }
}
