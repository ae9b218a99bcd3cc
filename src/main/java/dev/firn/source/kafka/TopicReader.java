package dev.firn.source.kafka;

import dev.firn.model.table.TableName;
import dev.firn.source.RouteStatus;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.SourceDriver.State;
import dev.firn.source.driver.SourceLimits;
import dev.firn.table.dedup.SourceId;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Joins one {@link TopicSource} and its driver to one of the consumers that all topics of a route share. It passes on records and
 * rebalances, pauses the partitions while the source has no room, and reports progress to the group and as lag. Only the
 * polling thread calls a reader, and no call waits.
 */
final class TopicReader implements AutoCloseable {
    private final TopicAssignment assignment;
    private final Map<String, SourceId> sourcesRead;
    private final TableName table;
    private final RouteStatus status;
    private final OffsetLoader offsets;
    private final TopicSource source;
    private final SourceDriver<OffsetCheck> driver;
    private Map<Integer, Long> published = Map.of();

    /** {@code sourcesRead} holds the topics that the consumer has fetched from, by name. */
    TopicReader(RouteContext context, TopicAdmin admin, TopicAssignment assignment, Map<String, SourceId> sourcesRead) {
        SourceLimits limits = context.consumers().limitsOf(assignment.topic());
        this.assignment = assignment;
        this.sourcesRead = sourcesRead;
        this.table = context.route().tableOf(assignment.topic());
        this.status = context.health().open(RouteContext.SOURCE, assignment.topic(), table.toString());
        this.offsets = new OffsetLoader(context, admin, assignment, table);
        this.source = new TopicSource(context, admin, assignment, sourcesRead, offsets, limits.budget());
        this.driver = new SourceDriver<>(source, limits, status, context.checkInterval());
    }

    State state() {
        return driver.state();
    }

    TopicAssignment assignment() {
        return assignment;
    }

    /** Takes up a partition, which the consumer must have paused. */
    void assign(int partition) {
        assignment.add(partition);
        offsets.expect(Map.of());
        driver.interrupt();
    }

    /** Takes what the consumer has polled of one partition, which ends before {@code end}. */
    void add(int partition, List<ConsumerRecord<ByteBuffer, ByteBuffer>> records, OffsetAndMetadata end) {
        if (!source.add(partition, records, end)) {
            driver.interrupt();
        }
    }

    /**
     * The broker has no such offset, or has other records before it than the ones that were read.
     *
     * @param divergent the first offset that differs, if the broker has said it. If not, the next check of the offsets tells
     */
    void outOfRange(int partition, long offset, @Nullable OffsetAndMetadata divergent) {
        source.gaps().addOutOfRange(partition, offset, divergent);
        driver.interruptAndBackOff();
    }

    /** Drops the records that were not submitted. They are read again if the table still lacks them. */
    void interrupt() {
        driver.interrupt();
    }

    /** The size of the records that are polled and not submitted. */
    long heldBytes() {
        return source.heldBytes();
    }

    boolean holdsLargeMessage() {
        return driver.holdsLargeMessage();
    }

    /** Whether the reader will soon have work even if no records come, so that the consumer must not wait long for them. */
    boolean isBusy() {
        return state() == State.SEEKING || state() == State.DRAINING || heldBytes() > 0;
    }

    /**
     * Does all that can be done without waiting.
     *
     * @param mayFetch whether the route has room for more records
     * @throws TopicReplacedException if the topic is not the one that the consumer has read
     */
    void step(boolean mayFetch) {
        boolean hasNewLog = offsets.pollLog();
        if (hasNewLog) {
            offsets.log().ifPresent(source::sawLog);
        }
        driver.step();
        if (hasNewLog || !committed().equals(published)) {
            publish();
        }
        offsets.loadLogIfDue();
        assignment.fetch(mayFetch && !holdsLargeMessage() && source.wantsRecords());
    }

    /** Takes the outcomes of the batches that have one, and returns whether none is left in flight. */
    boolean collectOutcomes() {
        return driver.collectOutcomes();
    }

    Map<Integer, Long> committed() {
        return source.committed();
    }

    /** The offsets to commit for the consumer group, which follow the table's. */
    Map<TopicPartition, OffsetAndMetadata> groupOffsets() {
        SourceId read = sourcesRead.get(assignment.topic());
        return read == null
                ? Map.of()
                : assignment.groupOffsets(committed(), TopicAssignment.groupMetadata(read, table));
    }

    @Override
    public void close() {
        status.close();
    }

    private void publish() {
        published = Map.copyOf(committed());
        status.lag(offsets.lag(published));
        assignment.commitSoon(groupOffsets());
    }
}
