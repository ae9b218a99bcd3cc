package dev.firn.source.kafka;

import dev.firn.ingest.batch.Outcome;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.source.RouteStatus;
import dev.firn.table.dedup.SourceId;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Reads this replica's partitions of one topic into their table. The table alone says where to read, so every failure
 * is handled one way: stop reading, let the batches in flight complete, load the table's offsets, and seek there. Only the
 * polling thread calls a reader, and no call waits.
 *
 * <pre>
 * SEEKING → READING → DRAINING → SEEKING
 *    ↓         ↓
 *    STOPPED → READING
 * </pre>
 */
final class TopicReader implements AutoCloseable {
    enum State {
        /** Waits for the table's offsets. */
        SEEKING,
        /** Fetches records and submits them. */
        READING,
        /** Waits for the batches in flight, after a failure or a rebalance. */
        DRAINING,
        /** Reading on would leave a gap, or the table is paused. Checks once an interval whether an operator has acted. */
        STOPPED
    }

    private final RouteContext context;
    private final TopicAdmin admin;
    private final TopicAssignment assignment;
    private final Map<String, SourceId> sourcesRead;
    private final TableName table;
    private final RouteStatus status;
    private final InFlightBatches inFlight;
    private final OffsetLoader offsets;
    private final Backoff backoff;
    private final KnownGaps gaps = new KnownGaps();
    // Set once a routed topic has had a tombstone, which needs its key in any of the tables that has one.
    private boolean routesTombstones;

    private State state = State.SEEKING;
    // Set exactly while READING.
    private @Nullable BatchAccumulator accumulator;
    // Keeps the route shown as paused through its retries, until a batch commits or none is left to read.
    private @Nullable Throwable lastFailure;

    /** {@code sourcesRead} holds the topics that the consumer has fetched from, by name. */
    TopicReader(RouteContext context, TopicAdmin admin, TopicAssignment assignment, Map<String, SourceId> sourcesRead) {
        this.context = context;
        this.admin = admin;
        this.assignment = assignment;
        this.sourcesRead = sourcesRead;
        this.table = context.route().tableOf(assignment.topic());
        this.status = context.health().open(RouteContext.SOURCE, assignment.topic(), table.toString());
        this.inFlight = new InFlightBatches(context, assignment.topic(), table);
        this.offsets = new OffsetLoader(context, admin, assignment, table);
        this.backoff = new Backoff(context.ticker());
    }

    State state() {
        return state;
    }

    TopicAssignment assignment() {
        return assignment;
    }

    /** Takes up a partition that is paused. */
    void assign(int partition) {
        assignment.add(partition);
        offsets.expect(Map.of());
        interrupt();
    }

    /** Takes what a poll has of one partition, which ends before {@code end}. */
    void add(int partition, List<ConsumerRecord<ByteBuffer, ByteBuffer>> records, OffsetAndMetadata end) {
        if (context.route().routeBy() != null
                && !routesTombstones
                && records.stream().anyMatch(record -> record.value() == null)) {
            routesTombstones = true;
            interrupt();
        }
        if (accumulator != null) {
            accumulator.add(partition, records, end);
        }
    }

    /**
     * The broker has no such offset, or other records before it than were read.
     *
     * @param divergent the first offset that differs, if the broker has said it. If not, the next check of the offsets tells
     */
    void outOfRange(int partition, long offset, @Nullable OffsetAndMetadata divergent) {
        gaps.addOutOfRange(partition, offset, divergent);
        backoff.failed();
        interrupt();
    }

    /** Drops the records that were not submitted. They are read again if the table still lacks them. */
    void interrupt() {
        accumulator = null;
        offsets.cancelTableLoad();
        if (state != State.STOPPED) {
            state = inFlight.isEmpty() ? State.SEEKING : State.DRAINING;
        }
    }

    /** The size of the records that are polled and not submitted. */
    long heldBytes() {
        return accumulator == null ? 0 : accumulator.heldBytes();
    }

    boolean holdsLargeMessage() {
        return inFlight.holdsLargeMessage();
    }

    /** Whether something will soon be ready, other than records. */
    boolean isBusy() {
        return state == State.SEEKING || state == State.DRAINING || heldBytes() > 0;
    }

    /**
     * Does all that can be done without waiting.
     *
     * @param mayFetch whether the route has room for more records
     * @throws TopicReplacedException if the topic is not the one that the consumer has read
     */
    void step(boolean mayFetch) {
        completeBatches();
        try {
            if (accumulator != null) {
                accumulator.submitReady();
                if (accumulator.hasEndedAtGap()) {
                    interrupt();
                }
            }
        } catch (CompletionException e) {
            fail(Futures.unwrap(e));
        }
        pollOffsets();
        loadOffsets();
        assignment.fetch(mayFetch && !holdsLargeMessage() && accumulator != null && accumulator.hasRoom());
    }

    /** Takes the results of the batches that have one, and returns whether none is left in flight. */
    boolean completeBatches() {
        boolean committed = false;
        while (inFlight.isOldestDone()) {
            Throwable failure = inFlight.removeOldest();
            offsets.cancelTableLoad();
            if (failure == null) {
                committed = true;
                lastFailure = null;
                backoff.reset();
                status.running();
            } else if (state == State.READING) {
                fail(failure);
            }
        }
        if (committed) {
            publish();
        }
        if (state == State.DRAINING && inFlight.isEmpty()) {
            state = State.SEEKING;
        } else if (state == State.DRAINING) {
            inFlight.flush();
        }
        return inFlight.isEmpty();
    }

    Map<Integer, Long> committed() {
        return inFlight.committed();
    }

    /** What the group's offsets are to be. */
    Map<TopicPartition, OffsetAndMetadata> groupOffsets() {
        SourceId source = sourcesRead.get(assignment.topic());
        return source == null
                ? Map.of()
                : assignment.groupOffsets(committed(), TopicAssignment.groupMetadata(source, table));
    }

    @Override
    public void close() {
        status.close();
    }

    private void fail(Throwable failure) {
        if (failure instanceof TopicReplacedException replaced) {
            throw replaced;
        }
        boolean routine = failure instanceof BudgetFullException
                || Outcome.of(failure).is(Outcome.Reason.SENT_BACK)
                || Outcome.of(failure).is(Outcome.Reason.MISPLACED);
        if (!routine) {
            lastFailure = failure;
            status.failed(failure);
        }
        backoff.failed();
        interrupt();
    }

    private void pollOffsets() {
        if (offsets.pollLog()) {
            if (accumulator != null) {
                offsets.log().ifPresent(accumulator::sawLog);
            }
            publish();
        }
        if (!inFlight.isEmpty()) {
            // Their commits check the table's offsets anyway.
            offsets.cancelTableLoad();
        }
        try {
            OffsetCheck check = offsets.pollTable();
            if (check != null) {
                follow(check);
            }
        } catch (CompletionException e) {
            backoff.failed();
            if (state != State.STOPPED) {
                status.failed(Futures.unwrap(e));
            }
        }
    }

    private void loadOffsets() {
        boolean tableToo = !offsets.isLoadingTable() && inFlight.isEmpty();
        if (offsets.isDue() || (state == State.SEEKING && tableToo && backoff.isOver())) {
            if (offsets.isLoadingTable() && state != State.STOPPED) {
                status.paused("Cannot read the table's offsets, as the catalog does not answer");
            }
            offsets.start(tableToo);
        }
    }

    /** Stops, seeks or reads on, as the table's offsets demand. Nothing is in flight. */
    private void follow(OffsetCheck check) {
        SourceId source = check.log().source();
        if (!sourcesRead.computeIfAbsent(assignment.topic(), name -> source).equals(source)) {
            throw new TopicReplacedException(assignment.topic());
        }
        Map<Integer, Long> tableOffsets = check.offsets();
        Optional<String> reasonToStop = check.reasonToStop(gaps, context.route().routeBy());
        boolean stops = reasonToStop.isPresent() || check.isTablePaused();
        if (state != State.READING || stops || !tableOffsets.equals(inFlight.committed())) {
            accumulator = null;
            state = stops ? State.STOPPED : State.SEEKING;
            offsets.expect(Map.of());
            inFlight.restartAt(tableOffsets, check.routedTables());
            publish();
        }
        if (stops) {
            reasonToStop.ifPresentOrElse(status::stopped, () -> status.pausedWith(table));
        }
        if (state == State.SEEKING) {
            seek(check);
        }
        if (state == State.READING
                && (lastFailure == null || offsets.lag(committed()).equals(OptionalLong.of(0)))) {
            check.unanswered()
                    .ifPresentOrElse(
                            partition ->
                                    status.paused("Cannot find where partition %d ends, as its leader does not answer"
                                            .formatted(partition)),
                            status::running);
        }
    }

    private void seek(OffsetCheck check) {
        Map<Integer, ReadPosition> starts = check.positions();
        for (int partition : assignment.numbers()) {
            if (!starts.containsKey(partition)) {
                backoff.failed();
                status.paused(
                        "Cannot find where partition %d begins, as its leader does not answer".formatted(partition));
                return;
            }
        }
        gaps.clear();
        assignment.seek(starts);
        offsets.expect(inFlight.committed());
        accumulator =
                new BatchAccumulator(context, admin, check, check.isUpsertTable() || routesTombstones, inFlight, gaps);
        state = State.READING;
    }

    private void publish() {
        status.lag(offsets.lag(committed()));
        assignment.commitSoon(groupOffsets());
        offsets.saw(committed());
    }
}
