package dev.firn.queue.kafka;

import dev.firn.queue.SourceBatcher;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Records of one topic that were polled and are not handed over yet. They are outside the memory budget. */
final class Haul {
    private final List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    private final Map<Integer, Long> ends = new HashMap<>();
    private int taken;
    private long bytes;
    private long sinceNanos;

    /** Adds what a partition has before {@code end}. That may be no record, if it has only transaction markers. */
    void add(int partition, List<ConsumerRecord<byte[], byte[]>> polled, long end) {
        if (records.isEmpty()) {
            sinceNanos = System.nanoTime();
        }
        for (ConsumerRecord<byte[], byte[]> record : polled) {
            bytes += SourceBatcher.MESSAGE_OVERHEAD_BYTES + record.serializedKeySize() + record.serializedValueSize();
            records.add(record);
        }
        ends.put(partition, end);
    }

    /** The records that are left, in each partition's order. */
    List<ConsumerRecord<byte[], byte[]>> records() {
        return records.subList(taken, records.size());
    }

    void dropFirst(int count) {
        taken += count;
    }

    /** How far each partition that has moved was read. */
    Map<Integer, Long> ends() {
        return ends;
    }

    long bytes() {
        return bytes;
    }

    long sinceNanos() {
        return sinceNanos;
    }

    boolean hasValues() {
        return records.stream().anyMatch(record -> record.value() != null);
    }
}
