package dev.firn.source.kafka;

import dev.firn.model.table.TableName;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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

    /** The consumer then asks each leader whether its log still has the epoch's records up to the offset. */
    void seek(Map<Integer, ReadPosition> positions) {
        positions.forEach((number, at) -> {
            int epoch = at.metadata().leaderEpoch();
            consumer.seek(
                    named(number),
                    new OffsetAndMetadata(
                            at.offset(), epoch == OffsetMetadata.NO_EPOCH ? Optional.empty() : Optional.of(epoch), ""));
        });
    }

    /** The metadata of the group's offsets, by which they show that a table of this name has had records of this topic. */
    static String groupMetadata(SourceId source, TableName table) {
        return source.id() + " " + table;
    }

    /** Lets the group's offsets follow the table's. The next call mends a failure. */
    void commitSoon(Map<TopicPartition, OffsetAndMetadata> offsets) {
        if (!offsets.isEmpty()) {
            consumer.commitAsync(offsets, (sent, failure) -> {
                if (failure != null) {
                    LOG.debug("Cannot commit the group's offsets in {}", topic, failure);
                }
            });
        }
    }

    Map<TopicPartition, OffsetAndMetadata> groupOffsets(Map<Integer, Long> tableOffsets, String metadata) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        tableOffsets.forEach((number, offset) -> {
            if (offset != OffsetRange.START && numbers.contains(number)) {
                offsets.put(named(number), new OffsetAndMetadata(offset, metadata));
            }
        });
        return offsets;
    }

    private TopicPartition named(int number) {
        return new TopicPartition(topic, number);
    }
}
