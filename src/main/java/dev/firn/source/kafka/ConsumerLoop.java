package dev.firn.source.kafka;

import dev.firn.model.table.TableName;
import dev.firn.source.RouteStatus;
import dev.firn.table.dedup.SourceId;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One consumer in its group, with a reader for each topic that it has partitions of. It keeps polling while every reader is
 * held up, so that it stays in the group. The group only shares out the work: if two consumers both believe that they own
 * a partition, the table's offsets let only one of them commit each record.
 */
final class ConsumerLoop implements ConsumerRebalanceListener, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ConsumerLoop.class);
    private static final Duration BUSY_POLL = Duration.ofMillis(10);
    private static final Duration IDLE_POLL = Duration.ofMillis(100);
    // After a poll that has received anything, more may be on its way. Each further idle poll doubles the pause.
    private static final Duration FIRST_PAUSE = Duration.ofNanos(400_000);
    private static final Duration HANDOVER = Duration.ofSeconds(3);
    private static final int MAX_FORMER_TOPICS = 10_000;

    private final RouteContext context;
    private final TopicAdmin admin;
    private final Consumer<ByteBuffer, ByteBuffer> consumer;
    private final IncomingBytes incoming;
    private final Map<String, TopicReader> readers = new HashMap<>();
    private final Map<String, RouteStatus> misnamed = new HashMap<>();
    private final Map<String, SourceId> sourcesRead = new HashMap<>();

    private long pauseNanos = FIRST_PAUSE.toNanos();
    private CloseOptions.GroupMembershipOperation onClose = CloseOptions.GroupMembershipOperation.DEFAULT;

    ConsumerLoop(RouteContext context, TopicAdmin admin, Consumer<ByteBuffer, ByteBuffer> consumer) {
        this.context = context;
        this.admin = admin;
        this.consumer = consumer;
        this.incoming = new IncomingBytes(consumer);
    }

    void subscribe() {
        KafkaRoute route = context.route();
        if (route.topicPattern() == null) {
            consumer.subscribe(route.topics(), this);
        } else {
            consumer.subscribe(route.topicPattern(), this);
        }
    }

    /** Lets every reader take a step, and polls once. */
    void pollOnce() {
        RouteConsumers consumers = context.consumers();
        boolean mayRead = consumers.hasRoom();
        boolean busy = false;
        for (TopicReader reader : readers.values()) {
            reader.step(mayRead);
            busy |= reader.isBusy();
        }
        reportHeld();
        Duration timeout = busy ? BUSY_POLL : IDLE_POLL;
        if (consumers.wanted() == 1) {
            consumers.inTurn(() -> poll(timeout));
        } else if (consumers.inTurn(() -> poll(Duration.ZERO)) || incoming.haveCome()) {
            pauseNanos = FIRST_PAUSE.toNanos();
        } else {
            // Waiting within the poll would keep the route's other consumers from theirs.
            LockSupport.parkNanos(Math.min(pauseNanos, timeout.toNanos()));
            pauseNanos = Math.min(2 * pauseNanos, IDLE_POLL.toNanos());
        }
    }

    /** Returns whether any partition has moved. */
    private boolean poll(Duration timeout) {
        if (!context.consumers().hasRoom()) {
            readers.values().forEach(reader -> reader.assignment().fetch(false));
        }
        try {
            ConsumerRecords<ByteBuffer, ByteBuffer> records = consumer.poll(timeout);
            records.nextOffsets().forEach((at, next) -> readerOf(at).add(at.partition(), records.records(at), next));
            return !records.nextOffsets().isEmpty();
        } catch (OffsetOutOfRangeException e) {
            outOfRange(e);
            return false;
        } finally {
            reportHeld();
        }
    }

    private void reportHeld() {
        context.consumers()
                .holds(
                        this,
                        new RouteConsumers.Held(
                                readers.values().stream()
                                        .mapToLong(TopicReader::heldBytes)
                                        .sum(),
                                readers.values().stream().anyMatch(TopicReader::holdsLargeMessage)));
    }

    private void outOfRange(OffsetOutOfRangeException failure) {
        Map<TopicPartition, OffsetAndMetadata> divergent =
                failure instanceof LogTruncationException truncation ? truncation.divergentOffsets() : Map.of();
        failure.offsetOutOfRangePartitions().forEach((at, offset) -> {
            if (consumer.assignment().contains(at)) {
                // This seek drops the leader epoch. With it, every poll would fail on the partition, even a paused one.
                consumer.seek(at, offset);
                readerOf(at).outOfRange(at.partition(), offset, divergent.get(at));
            }
        });
    }

    /** A consumer never forgets a topic. Once it remembers too many that it no longer reads, it should be replaced. */
    boolean isOverdue() {
        return sourcesRead.size() - readers.size() > MAX_FORMER_TOPICS;
    }

    /** Has even a static member leave its group when it is closed, as no consumer of its name will follow. */
    void retire() {
        onClose = CloseOptions.GroupMembershipOperation.LEAVE_GROUP;
    }

    /** Lets what is in flight commit, and tells the group how far that is. */
    void drain() {
        finish(readers.values(), context.limits().drainTimeout());
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> assigned) {
        consumer.pause(assigned);
        for (TopicPartition at : assigned) {
            // Any position keeps the consumer from asking the group for one. The reader seeks before it resumes.
            consumer.seek(at, 0);
            try {
                TopicReader reader = readers.computeIfAbsent(
                        at.topic(),
                        topic -> new TopicReader(context, admin, new TopicAssignment(consumer, topic), sourcesRead));
                reader.assign(at.partition());
            } catch (TableName.InvalidException e) {
                misnamed.computeIfAbsent(
                                at.topic(),
                                topic -> context.health()
                                        .open(
                                                RouteContext.SOURCE,
                                                topic,
                                                context.route().table()))
                        .stopped(e.getMessage() + ". Change the route's table, or leave the topic out");
            }
        }
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> revoked) {
        List<TopicReader> touched = revoked.stream()
                .map(at -> readers.get(at.topic()))
                .filter(Objects::nonNull)
                .distinct()
                .toList();
        finish(touched, HANDOVER);
        onPartitionsLost(revoked);
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> lost) {
        for (TopicPartition at : lost) {
            TopicReader reader = readers.get(at.topic());
            if (reader != null) {
                reader.interrupt();
                reader.assignment().remove(at.partition());
                if (reader.assignment().numbers().isEmpty()) {
                    readers.remove(at.topic(), reader);
                    reader.close();
                }
            } else if (consumer.assignment().stream()
                    .noneMatch(kept -> kept.topic().equals(at.topic()) && !lost.contains(kept))) {
                RouteStatus status = misnamed.remove(at.topic());
                if (status != null) {
                    status.close();
                }
            }
        }
    }

    @Override
    public void close() {
        readers.values().forEach(TopicReader::close);
        readers.clear();
        misnamed.values().forEach(RouteStatus::close);
        context.consumers().left(this);
        consumer.close(CloseOptions.timeout(HANDOVER).withGroupMembershipOperation(onClose));
    }

    private TopicReader readerOf(TopicPartition at) {
        return Objects.requireNonNull(readers.get(at.topic()));
    }

    /**
     * Waits for the readers' batches, and commits the group's offsets. A batch that outlasts the wait may still be stored.
     * The first batch of the partition's next owner is then misplaced, and that owner seeks again.
     */
    private void finish(Collection<TopicReader> ending, Duration timeout) {
        long startNanos = context.ticker().nanos();
        ending.forEach(TopicReader::interrupt);
        while (ending.stream().filter(TopicReader::collectOutcomes).count() < ending.size()
                && context.ticker().nanos() - startNanos < timeout.toNanos()) {
            LockSupport.parkNanos(BUSY_POLL.toNanos());
        }
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        ending.forEach(reader -> offsets.putAll(reader.groupOffsets()));
        try {
            consumer.commitSync(offsets, HANDOVER);
        } catch (KafkaException e) {
            LOG.debug("Cannot commit the group's offsets, which the partitions' next owner will", e);
        }
    }
}
