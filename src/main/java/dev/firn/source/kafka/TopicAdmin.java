package dev.firn.source.kafka;

import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.SourceId;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.clients.admin.DescribeConsumerGroupsOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.DescribeTopicsResult;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsOptions;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Asks the brokers what a consumer does not tell: a topic's id and settings, and where its partitions begin and end. */
final class TopicAdmin implements AutoCloseable {
    private static final int TIMEOUT_MILLIS = 5000;

    /**
     * A topic at one moment. A partition whose leader did not answer has no offsets here.
     *
     * @param askedMillis when the brokers were asked, which is before any of them answered
     * @param retention empty if the topic is not compacted
     */
    record LogOffsets(
            SourceId source,
            long askedMillis,
            Map<Integer, Long> starts,
            Map<Integer, Long> ends,
            Map<Integer, Integer> leaderEpochs,
            Optional<TombstoneRetention> retention) {}

    /** A topic, and how many partitions it has. */
    record Description(SourceId source, int partitions) {}

    private final Admin admin;
    private final Object servers;
    private final String group;

    TopicAdmin(Admin admin, Object servers, String group) {
        this.group = group;
        this.admin = admin;
        this.servers = servers;
    }

    /** Takes the consumer's settings, so that both reach the same cluster as the same user. */
    static TopicAdmin connect(Map<String, Object> consumerSettings) {
        Map<String, Object> settings = new HashMap<>(consumerSettings);
        settings.computeIfPresent(AdminClientConfig.CLIENT_ID_CONFIG, (name, id) -> id + ".admin");
        return new TopicAdmin(
                Admin.create(settings),
                settings.getOrDefault(AdminClientConfig.BOOTSTRAP_SERVERS_CONFIG, ""),
                String.valueOf(settings.get(ConsumerConfig.GROUP_ID_CONFIG)));
    }

    /** Fails if no broker answers. */
    CompletableFuture<?> ping() {
        return explained(admin.describeCluster(new DescribeClusterOptions().timeoutMs(TIMEOUT_MILLIS))
                .clusterId());
    }

    CompletableFuture<ConsumerGroupDescription> describeGroup() {
        return explained(admin.describeConsumerGroups(
                                List.of(group), new DescribeConsumerGroupsOptions().timeoutMs(TIMEOUT_MILLIS))
                        .all())
                .thenApply(groups -> Objects.requireNonNull(groups.get(group)));
    }

    /** The topic that has this name now. */
    CompletableFuture<SourceId> source(String topic) {
        return describe(topic).thenApply(Description::source);
    }

    /** False only if a broker says that no topic has this name. */
    CompletableFuture<Boolean> mayExist(String topic) {
        return description(topic)
                .toCompletionStage()
                .toCompletableFuture()
                .handle((found, failure) ->
                        failure == null || !(Futures.unwrap(failure) instanceof UnknownTopicOrPartitionException));
    }

    CompletableFuture<Description> describe(String topic) {
        return explained(description(topic)).thenApply(description -> {
            Uuid id = description.topicId();
            if (id == null || id.equals(Uuid.ZERO_UUID)) {
                throw new IllegalStateException(
                        "Cannot read topic %s, which has no id: use Kafka 2.8 or later".formatted(topic));
            }
            return new Description(
                    new SourceId(RouteContext.SOURCE, id.toString(), topic),
                    description.partitions().size());
        });
    }

    /** The id is read first, so that an old topic's offsets never come with a new topic's id. */
    CompletableFuture<LogOffsets> log(String topic, Collection<TopicPartition> partitions, long nowMillis) {
        return source(topic).thenCompose(source -> {
            var starts = offsets(partitions, OffsetSpec.earliest());
            var ends = offsets(partitions, OffsetSpec.latest());
            var retention = retention(topic);
            return CompletableFuture.allOf(starts, ends, retention)
                    .thenApply(answered -> new LogOffsets(
                            source,
                            nowMillis,
                            each(starts.join(), ListOffsetsResultInfo::offset),
                            each(ends.join(), ListOffsetsResultInfo::offset),
                            each(ends.join(), end -> end.leaderEpoch().orElse(OffsetMetadata.NO_EPOCH)),
                            retention.join()));
        });
    }

    /**
     * For each partition that answers, the first offset whose record has this time or a later one, or else the partition's end.
     * The ends are read first, so that a record which comes meanwhile is not passed over.
     */
    CompletableFuture<Map<Integer, Long>> offsetsAt(Collection<TopicPartition> partitions, long millis) {
        return offsets(partitions, OffsetSpec.latest())
                .thenCompose(ends -> offsets(partitions, OffsetSpec.forTimestamp(millis))
                        .thenApply(firsts -> {
                            Map<Integer, Long> offsets = new TreeMap<>(each(ends, ListOffsetsResultInfo::offset));
                            offsets.keySet().retainAll(firsts.keySet());
                            firsts.forEach((partition, first) -> {
                                if (first.offset() >= 0) {
                                    offsets.put(partition, first.offset());
                                }
                            });
                            return offsets;
                        }));
    }

    /** The group's offsets in these partitions that were committed with this metadata. */
    CompletableFuture<Map<Integer, Long>> groupOffsets(Collection<TopicPartition> partitions, String metadata) {
        return explained(admin.listConsumerGroupOffsets(
                                Map.of(group, new ListConsumerGroupOffsetsSpec().topicPartitions(partitions)),
                                new ListConsumerGroupOffsetsOptions().timeoutMs(TIMEOUT_MILLIS))
                        .partitionsToOffsetAndMetadata())
                .thenApply(offsets -> offsets.entrySet().stream()
                        .filter(at -> at.getValue() != null
                                && metadata.equals(at.getValue().metadata()))
                        .collect(Collectors.toMap(
                                at -> at.getKey().partition(),
                                at -> at.getValue().offset())));
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
    }

    private KafkaFuture<TopicDescription> description(String topic) {
        DescribeTopicsResult result =
                admin.describeTopics(List.of(topic), new DescribeTopicsOptions().timeoutMs(TIMEOUT_MILLIS));
        return Objects.requireNonNull(result.topicNameValues().get(topic));
    }

    private CompletableFuture<Optional<TombstoneRetention>> retention(String topic) {
        ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        return explained(
                        admin.describeConfigs(List.of(resource), new DescribeConfigsOptions().timeoutMs(TIMEOUT_MILLIS))
                                .all())
                .thenApply(configs -> TombstoneRetention.of(Objects.requireNonNull(configs.get(resource))))
                .exceptionally(failure -> {
                    if (Futures.unwrap(failure).getCause() instanceof AuthorizationException) {
                        return Optional.of(TombstoneRetention.ASSUMED);
                    }
                    throw new CompletionException(Futures.unwrap(failure));
                });
    }

    private static <T> Map<Integer, T> each(
            Map<Integer, ListOffsetsResultInfo> answers, Function<ListOffsetsResultInfo, T> part) {
        return answers.entrySet().stream()
                .collect(Collectors.toMap(Map.Entry::getKey, answer -> part.apply(answer.getValue())));
    }

    private CompletableFuture<Map<Integer, ListOffsetsResultInfo>> offsets(
            Collection<TopicPartition> partitions, OffsetSpec which) {
        ListOffsetsResult result = admin.listOffsets(
                partitions.stream().collect(Collectors.toMap(partition -> partition, partition -> which)),
                new ListOffsetsOptions(IsolationLevel.READ_COMMITTED).timeoutMs(TIMEOUT_MILLIS));
        Map<Integer, ListOffsetsResultInfo> offsets = new ConcurrentHashMap<>();
        return CompletableFuture.allOf(partitions.stream()
                        .map(partition -> explained(result.partitionResult(partition))
                                .thenAccept(found -> offsets.put(partition.partition(), found)))
                        .toArray(CompletableFuture[]::new))
                .handle((all, unanswered) -> offsets);
    }

    private <T> CompletableFuture<T> explained(KafkaFuture<T> call) {
        return call.toCompletionStage().toCompletableFuture().exceptionally(wrapped -> {
            Throwable failure = Futures.unwrap(wrapped);
            throw failure instanceof UnknownTopicOrPartitionException
                    ? new IllegalStateException("Cannot find the topic: create it, or check the route's topics")
                    : new IllegalStateException("Cannot ask Kafka at " + servers, failure);
        });
    }
}
