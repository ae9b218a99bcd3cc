package dev.firn.queue.kafka;

import dev.firn.dedup.OffsetRange;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The partitions of one topic that a consumer has. */
final class TopicAssignment {
    private static final Logger LOG = LoggerFactory.getLogger(TopicAssignment.class);

    private final Consumer<?, ?> consumer;
    private final String topic;
    private final Set<Integer> numbers = new TreeSet<>();
    private boolean fetching;

    TopicAssignment(Consumer<?, ?> consumer, String topic) {
        this.consumer = consumer;
        this.topic = topic;
    }

    String topic() {
        return topic;
    }

    Set<Integer> numbers() {
        return numbers;
    }

    List<TopicPartition> all() {
        return numbers.stream().map(this::named).toList();
    }

    /** Adds a partition that is paused. */
    void add(int number) {
        fetch(false);
        numbers.add(number);
    }

    void remove(int number) {
        numbers.remove(number);
    }

    void fetch(boolean wanted) {
        if (wanted && !fetching) {
            consumer.resume(all());
        } else if (!wanted && fetching) {
            consumer.pause(all());
        }
        fetching = wanted;
    }

    void seek(Map<Integer, Long> offsets) {
        offsets.forEach((number, offset) -> consumer.seek(named(number), offset));
    }

    /** Lets the group's offsets follow the table's. Only lag tools read them, and the next call mends a failure. */
    void commitSoon(Map<Integer, Long> tableOffsets) {
        Map<TopicPartition, OffsetAndMetadata> offsets = groupOffsets(tableOffsets);
        if (!offsets.isEmpty()) {
            consumer.commitAsync(offsets, (sent, failure) -> {
                if (failure != null) {
                    LOG.debug("Cannot commit the group's offsets in {}", topic, failure);
                }
            });
        }
    }

    Map<TopicPartition, OffsetAndMetadata> groupOffsets(Map<Integer, Long> tableOffsets) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        tableOffsets.forEach((number, offset) -> {
            if (offset != OffsetRange.START && numbers.contains(number)) {
                offsets.put(named(number), new OffsetAndMetadata(offset));
            }
        });
        return offsets;
    }

    private TopicPartition named(int number) {
        return new TopicPartition(topic, number);
    }
}
