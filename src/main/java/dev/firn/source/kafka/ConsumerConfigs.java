package dev.firn.source.kafka;

import static org.apache.kafka.clients.consumer.ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.AUTO_OFFSET_RESET_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.CLIENT_ID_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.ENABLE_METRICS_PUSH_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.FETCH_MAX_BYTES_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.GROUP_ID_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.GROUP_INSTANCE_ID_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.GROUP_PROTOCOL_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.HEARTBEAT_INTERVAL_MS_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.ISOLATION_LEVEL_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.KEY_DESERIALIZER_CLASS_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.MAX_POLL_RECORDS_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.METADATA_MAX_AGE_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.PARTITION_ASSIGNMENT_STRATEGY_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.RECEIVE_BUFFER_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG;
import static org.apache.kafka.clients.consumer.ConsumerConfig.VALUE_DESERIALIZER_CLASS_CONFIG;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** The settings of a route's clients: Firn's defaults, then the user's, then those that the guarantee needs. */
final class ConsumerConfigs {
    // What a consumer holds is outside the memory budget: a fetch from each broker, and one poll's records. So a
    // route's consumers share this size.
    private static final int FETCH_BYTES = 4 << 20;
    private static final int MIN_FETCH_BYTES = 1 << 20;
    private static final String FURTHER_CONSUMER = ".firn-consumer-";
    private static final Map<String, Object> DEFAULTS = Map.ofEntries(
            Map.entry(MAX_POLL_RECORDS_CONFIG, 1000),
            Map.entry(RECEIVE_BUFFER_CONFIG, -1),
            Map.entry(METADATA_MAX_AGE_CONFIG, 15_000),
            Map.entry(ALLOW_AUTO_CREATE_TOPICS_CONFIG, false),
            Map.entry(ENABLE_METRICS_PUSH_CONFIG, false));

    // With group.protocol=consumer the broker decides these, and the client refuses them.
    private static final Map<String, Object> CLASSIC_DEFAULTS = Map.ofEntries(
            Map.entry(SESSION_TIMEOUT_MS_CONFIG, 10_000),
            Map.entry(HEARTBEAT_INTERVAL_MS_CONFIG, 1000),
            Map.entry(PARTITION_ASSIGNMENT_STRATEGY_CONFIG, CooperativeStickyAssignor.class.getName()));

    private static final Map<String, Object> FIXED = Map.ofEntries(
            Map.entry(ENABLE_AUTO_COMMIT_CONFIG, false),
            Map.entry(AUTO_OFFSET_RESET_CONFIG, "none"),
            Map.entry(ISOLATION_LEVEL_CONFIG, "read_committed"),
            Map.entry(KEY_DESERIALIZER_CLASS_CONFIG, ByteArrayDeserializer.class),
            Map.entry(VALUE_DESERIALIZER_CLASS_CONFIG, ByteArrayDeserializer.class));

    private ConsumerConfigs() {}

    static Map<String, Object> of(
            Map<String, Object> users, KafkaSettings settings, int route, Supplier<String> catalogIdentity) {
        Map<String, Object> all = new HashMap<>(DEFAULTS);
        all.put(FETCH_MAX_BYTES_CONFIG, Math.max(MIN_FETCH_BYTES, FETCH_BYTES / settings.mostConsumers()));
        if (isClassic(users)) {
            all.putAll(CLASSIC_DEFAULTS);
        }
        if (usesInstanceId(users, settings)) {
            all.put(GROUP_INSTANCE_ID_CONFIG, settings.instanceId());
        }
        all.putAll(users);
        all.putAll(FIXED);
        all.put(GROUP_ID_CONFIG, settings.groupOf(route, users.get(GROUP_ID_CONFIG), catalogIdentity));
        if (route > 0) {
            for (String unique : List.of(CLIENT_ID_CONFIG, GROUP_INSTANCE_ID_CONFIG)) {
                all.computeIfPresent(unique, (name, id) -> id + "." + route);
            }
        }
        try {
            ConsumerConfig.configDef().parse(all);
        } catch (ConfigException e) {
            throw new IllegalArgumentException("Invalid setting under spring.kafka: " + e.getMessage(), e);
        }
        return all;
    }

    /** The settings of one of a route's consumers, from those of the first. Its names tell it from the others. */
    static Map<String, Object> ofConsumer(Map<String, Object> first, int consumer) {
        Map<String, Object> all = new HashMap<>(first);
        if (consumer > 0) {
            all.putIfAbsent(CLIENT_ID_CONFIG, "consumer-" + first.get(GROUP_ID_CONFIG));
            for (String unique : List.of(CLIENT_ID_CONFIG, GROUP_INSTANCE_ID_CONFIG)) {
                all.computeIfPresent(unique, (name, id) -> id + suffixOf(consumer));
            }
        }
        return all;
    }

    /** How the names of a route's further consumers end. */
    static String suffixOf(int consumer) {
        return FURTHER_CONSUMER + consumer;
    }

    static boolean isFirstConsumer(String clientId) {
        return !clientId.contains(FURTHER_CONSUMER);
    }

    /**
     * Whether {@code firn.kafka.instance-id} applies. With {@code group.protocol=consumer} it would gain nothing, as a
     * broker refuses a second member of one name until the first one's session has ended.
     */
    static boolean usesInstanceId(Map<String, Object> users, KafkaSettings settings) {
        return !settings.instanceId().isEmpty() && isClassic(users) && !users.containsKey(GROUP_INSTANCE_ID_CONFIG);
    }

    private static boolean isClassic(Map<String, Object> users) {
        return !"consumer".equalsIgnoreCase(String.valueOf(users.get(GROUP_PROTOCOL_CONFIG)));
    }
}
