package dev.firn.source.kafka;

import dev.firn.runtime.concurrent.Futures;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.ConsumerGroupDescription;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides how many consumers a route runs in this process: as many as it may, while each consumer of each replica still gets a
 * partition. More would leave whole replicas idle, as a group does not know which members share a machine. All replicas read the
 * same figures from the group, and so come to the same count. The route's first consumer calls this.
 */
final class ConsumerCount {
    private static final Logger LOG = LoggerFactory.getLogger(ConsumerCount.class);
    private static final Duration RETRY = Duration.ofMillis(500);

    private final RouteContext context;
    private final TopicAdmin admin;
    private final @Nullable Object instanceId;
    private @Nullable CompletableFuture<ConsumerGroupDescription> asked;
    private long askedNanos;
    private boolean isSettled;

    /** {@code instanceId} is the first consumer's, if that is a static member. */
    ConsumerCount(RouteContext context, TopicAdmin admin, @Nullable Object instanceId) {
        this.context = context;
        this.admin = admin;
        this.instanceId = instanceId;
        this.askedNanos = context.ticker().nanos() - RETRY.toNanos();
    }

    /** It does not wait. The group is asked once a check interval, and more often while it rebalances. */
    void update() {
        if (asked == null) {
            boolean isDue = context.intervalHasPassed(askedNanos)
                    || (!isSettled && context.ticker().hasElapsed(askedNanos, RETRY));
            if (isDue && context.consumers().most() > 1) {
                askedNanos = context.ticker().nanos();
                asked = admin.describeGroup();
            }
        } else if (asked.isDone()) {
            Throwable failure = Futures.failureOf(asked);
            isSettled = failure == null && follow(asked.join());
            if (failure != null) {
                LOG.debug("Cannot describe the group, so the number of consumers stays as it is", failure);
            }
            asked = null;
        }
    }

    /** Returns whether the group is stable. */
    private boolean follow(ConsumerGroupDescription group) {
        RouteConsumers consumers = context.consumers();
        if (group.groupState() != GroupState.STABLE) {
            // The group would wait for the static members of a killed process until their sessions end.
            for (int consumer = consumers.wanted(); consumer < consumers.most() && instanceId != null; consumer++) {
                Optional<String> name = Optional.of(instanceId + ConsumerConfigs.suffixOf(consumer));
                if (group.members().stream()
                        .anyMatch(member -> member.groupInstanceId().equals(name))) {
                    consumers.want(consumer + 1);
                }
            }
            return false;
        }
        long partitions = 0;
        long replicas = 0;
        for (MemberDescription member : group.members()) {
            Set<TopicPartition> assigned = member.assignment().topicPartitions();
            long ofRoute = assigned.stream()
                    .filter(at -> context.route().mayTake(at.topic(), table -> true))
                    .count();
            partitions += ofRoute;
            // Other routes may use the same group.
            if ((ofRoute > 0 || assigned.isEmpty()) && ConsumerConfigs.isFirstConsumer(member.clientId())) {
                replicas++;
            }
        }
        consumers.want((int) (partitions / Math.max(1, replicas)));
        return true;
    }
}
