package dev.firn.source.kafka;

import java.time.Duration;
import java.util.Optional;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.common.config.TopicConfig;

/**
 * How long a compacted topic keeps a tombstone at least.
 *
 * @param assumed whether Firn may not read the topic's settings
 */
record TombstoneRetention(long millis, boolean assumed) {
    /** Kafka's default. */
    static final TombstoneRetention ASSUMED =
            new TombstoneRetention(Duration.ofDays(1).toMillis(), true);

    /** Nothing if the topic is not compacted. */
    static Optional<TombstoneRetention> of(Config topic) {
        return valueOf(topic, TopicConfig.CLEANUP_POLICY_CONFIG)
                .filter(policy -> policy.contains(TopicConfig.CLEANUP_POLICY_COMPACT))
                .map(policy -> new TombstoneRetention(
                        valueOf(topic, TopicConfig.DELETE_RETENTION_MS_CONFIG)
                                .map(Long::valueOf)
                                .orElse(ASSUMED.millis),
                        false));
    }

    @Override
    public String toString() {
        return assumed
                ? "a day (assumed for delete.retention.ms, as Firn lacks DescribeConfigs on the topic)"
                : "the topic's delete.retention.ms of " + millis;
    }

    private static Optional<String> valueOf(Config topic, String name) {
        return Optional.ofNullable(topic.get(name)).map(ConfigEntry::value);
    }
}
