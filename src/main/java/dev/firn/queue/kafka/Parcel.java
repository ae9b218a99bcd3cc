package dev.firn.queue.kafka;

import dev.firn.format.Payload;
import dev.firn.queue.SourceBatcher;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Records of one topic as the messages of one delivery. It keeps no {@link ConsumerRecord}, which is large. */
final class Parcel {
    /** A record that does not fit in memory even alone. */
    record Oversized(int partition, long offset, String reason) {}

    final List<Payload> messages;
    final Map<Integer, String> refusals = new HashMap<>();
    /** The offset after each partition's last record here. */
    final Map<Integer, Long> ends = new HashMap<>();

    private final int[] partitions;
    private final long[] offsets;
    private long bytes;

    /** Leaves tombstones out, and marks oversized records as refused. */
    Parcel(
            List<ConsumerRecord<byte[], byte[]>> records,
            ValueDeserializer.Reader reader,
            boolean metadataColumns,
            Map<Integer, Oversized> oversized) {
        messages = new ArrayList<>(records.size());
        partitions = new int[records.size()];
        offsets = new long[records.size()];
        for (int i = 0; i < records.size(); i++) {
            ConsumerRecord<byte[], byte[]> record = records.get(i);
            if (i + 1 == records.size() || records.get(i + 1).partition() != record.partition()) {
                ends.put(record.partition(), record.offset() + 1);
            }
            if (record.value() == null) {
                continue;
            }
            byte[] extraFields = metadataColumns ? KafkaMetadataColumns.of(record) : null;
            Oversized refused = oversized.isEmpty() ? null : oversized.get(record.partition());
            if (refused != null && refused.offset() == record.offset()) {
                refusals.put(messages.size(), refused.reason());
            } else {
                bytes += SourceBatcher.MESSAGE_OVERHEAD_BYTES + record.value().length;
                bytes += extraFields == null ? 0 : extraFields.length;
            }
            partitions[messages.size()] = record.partition();
            offsets[messages.size()] = record.offset();
            messages.add(reader.read(record.value(), extraFields));
        }
    }

    /** What the messages are charged. */
    long bytes() {
        return bytes;
    }

    int tombstones() {
        return offsets.length - messages.size();
    }

    String describe(String topic, int message, int record) {
        return "kafka topic %s, partition %d, offset %d, record %d"
                .formatted(topic, partitions[message], offsets[message], record);
    }

    Oversized firstAsOversized(String reason) {
        return new Oversized(partitions[0], offsets[0], reason);
    }
}
