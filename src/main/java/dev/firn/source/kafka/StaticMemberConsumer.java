package dev.firn.source.kafka;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/**
 * A static member, which gets the partitions of a killed process of its name at once. In all else it acts as a dynamic
 * one: it leaves the group when it is closed, and its arrival leads to a rebalance.
 */
final class StaticMemberConsumer extends KafkaConsumer<ByteBuffer, ByteBuffer> {
    private boolean joined;

    StaticMemberConsumer(Map<String, Object> settings, BoundedDeserializers deserializers) {
        super(settings, deserializers.keys(), deserializers.values());
    }

    @Override
    public ConsumerRecords<ByteBuffer, ByteBuffer> poll(Duration timeout) {
        ConsumerRecords<ByteBuffer, ByteBuffer> records = super.poll(timeout);
        if (!joined && groupMetadata().generationId() > 0) {
            joined = true;
            // The broker hands back the old assignment, which lacks the topics and partitions that were added since.
            enforceRebalance("a static member has started");
        }
        return records;
    }

    @Override
    public void close(CloseOptions options) {
        super.close(options.withGroupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }
}
