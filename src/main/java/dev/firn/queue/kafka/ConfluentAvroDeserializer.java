package dev.firn.queue.kafka;

import dev.firn.format.InputFormat;
import dev.firn.format.Payload;
import java.io.Reader;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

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
    public CompletableFuture<Reader> prepare(List<ConsumerRecord<byte[], byte[]>> records) {
        return CompletableFuture.supplyAsync(
                () -> {
                    Map<Integer, SchemaRegistryClient.Answer> answers = new HashMap<>();
                    for (ConsumerRecord<byte[], byte[]> record : records) {
                        if (record.value() != null && hasPrefix(record.value())) {
                            answers.computeIfAbsent(schemaId(record.value()), registry::lookUp);
                        }
                    }
                    return (value, extraFields) -> read(value, extraFields, answers);
                },
                lookups);
    }

    private static Payload read(
            byte[] value, byte @Nullable [] extraFields, Map<Integer, SchemaRegistryClient.Answer> answers) {
        if (!hasPrefix(value)) {
            return new Payload(InputFormat.UNREADABLE, value, NO_PREFIX, extraFields);
        }
        SchemaRegistryClient.Answer answer = Objects.requireNonNull(answers.get(schemaId(value)));
        return answer.usable()
                ? new Payload(
                        InputFormat.AVRO_RECORD,
                        Arrays.copyOfRange(value, PREFIX_BYTES, value.length),
                        answer.text(),
                        extraFields)
                : new Payload(InputFormat.UNREADABLE, value, answer.text(), extraFields);
    }

    private static boolean hasPrefix(byte[] value) {
        return value.length >= PREFIX_BYTES && value[0] == 0;
    }

    private static int schemaId(byte[] value) {
        return ByteBuffer.wrap(value).getInt(1);
    }
}
