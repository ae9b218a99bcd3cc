package dev.firn.queue.kafka;

import dev.firn.format.InputFormat;
import dev.firn.format.Payload;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Turns the values of Kafka records into messages. */
interface ValueDeserializer {
    ValueDeserializer JSON = records -> CompletableFuture.completedFuture(
            (value, extraFields) -> new Payload(InputFormat.JSON, value, null, extraFields));

    /** Fetches what is needed to read these records. A failure is never the fault of a record. */
    CompletableFuture<Reader> prepare(List<ConsumerRecord<byte[], byte[]>> records);

    /** Reads the values that it was prepared for, without I/O. */
    interface Reader {
        Payload read(byte[] value, byte @Nullable [] extraFields);
    }
}
