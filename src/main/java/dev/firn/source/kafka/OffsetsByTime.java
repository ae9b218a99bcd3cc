package dev.firn.source.kafka;

import dev.firn.model.table.TableName;
import dev.firn.storage.io.Failures;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** Asks the brokers where a topic stood at some time. */
public final class OffsetsByTime {
    /** The next offset to read, for every partition. */
    public record Found(String topicId, Map<Integer, Long> offsets) {}

    private final List<KafkaRoute> routes;
    private final Map<String, Object> clientSettings;

    OffsetsByTime(List<KafkaRoute> routes, Map<String, Object> clientSettings) {
        this.routes = routes;
        this.clientSettings = clientSettings;
    }

    /**
     * Each partition's first record with this time or a later one, or its end if it has none.
     *
     * @param topicId if it is given, the topic of this name must have it
     * @throws OffsetReset.UnknownTopicException if no route takes such a topic to this table
     */
    public Found find(TableName table, String topic, @Nullable String topicId, Instant time) {
        if (routes.stream().noneMatch(route -> route.mayFeed(topic, table))) {
            throw new OffsetReset.UnknownTopicException(
                    "topic '%s': no route takes it to %s, so check it or give offsets".formatted(topic, table));
        }
        try (TopicAdmin admin = TopicAdmin.connect(clientSettings)) {
            TopicAdmin.Description found = admin.describe(topic).join();
            if (topicId != null && !topicId.equals(found.source().id())) {
                throw new OffsetReset.UnknownTopicException("topicId: %s now has the id %s"
                        .formatted(topic, found.source().id()));
            }
            List<TopicPartition> partitions = IntStream.range(0, found.partitions())
                    .mapToObj(partition -> new TopicPartition(topic, partition))
                    .toList();
            Map<Integer, Long> offsets =
                    admin.offsetsAt(partitions, time.toEpochMilli()).join();
            if (offsets.size() < partitions.size()) {
                throw new ServiceUnavailableException(
                        "Cannot set the offsets, as only %d of the %d partitions of %s have answered: try again",
                        offsets.size(), partitions.size(), topic);
            }
            return new Found(found.source().id(), offsets);
        } catch (CompletionException e) {
            throw new ServiceUnavailableException(
                    e, "%s", Failures.publicMessage(e, "Cannot ask Kafka for the offsets"));
        }
    }
}
