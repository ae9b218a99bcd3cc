package dev.firn.queue.kafka;

import dev.firn.batch.Format;
import dev.firn.batch.Message;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Turns the values of Kafka records into messages. */
interface Values {
    Values JSON = records -> CompletableFuture.completedFuture(
            (value, extraFields) -> new Message(Format.JSON, value, null, extraFields));

    /** Fetches what is needed to read these records. A failure is never the fault of a record. */
    CompletableFuture<Reader> prepare(List<ConsumerRecord<byte[], byte[]>> records);

    /** Reads the values that it was prepared for, without I/O. */
    interface Reader {
        Message read(byte[] value, byte @Nullable [] extraFields);
    }
}
