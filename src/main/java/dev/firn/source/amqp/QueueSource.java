package dev.firn.source.amqp;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Outcome.Reason;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.Destination;
import dev.firn.source.driver.PolledBatch;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.SourceLimits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The messages of one subscription to a queue. Each is acknowledged once it is stored. One that is not stored is polled again
 * from here, and not handed back, as a quorum queue drops a message that has been handed back too often.
 *
 * <p>A queue has no position to look up, so locating it only finds out whether a table is paused.
 */
final class QueueSource implements Source<Optional<TableName>> {
    private static final Set<Reason> ROUTINE_REASONS =
            Set.of(Reason.NO_MEMORY, Reason.TOO_LARGE, Reason.SENT_BACK, Reason.MISPLACED);

    /** A message, with what earlier attempts to store it have shown. */
    private static final class Held {
        AmqpMessage message;
        // Why it is to become a dead letter without being decoded.
        @Nullable
        String rejection;
        // With route-by, the tables that have their part of it.
        Set<TableName> storedIn = Set.of();

        Held(AmqpMessage message) {
            this.message = message;
        }

        boolean mayShareBatchWith(Held other) {
            return rejection == null && other.rejection == null && storedIn.equals(other.storedIn);
        }
    }

    private final PrefetchBuffer buffer;
    private final AmqpMessageConverter converter;
    private final QueueTables tables;
    private final ReaderFence fence;
    private final Destination destination;
    private final long maxBatchBytes;
    private final QueuePace pace;
    // In the queue's order, the messages of failed batches come first, then those in flight, then the unsubmitted ones.
    private final List<Held> failed = new ArrayList<>();
    private final List<Held> unsubmitted = new ArrayList<>();
    private int batchesInFlight;
    private boolean isPolled;
    private boolean isFailing;
    private boolean hasCountedRedelivery;
    private Optional<TableName> refusingTable = Optional.empty();

    QueueSource(PrefetchBuffer buffer, AmqpMessageConverter converter, QueueTables tables, SourceLimits limits) {
        this.buffer = buffer;
        this.converter = converter;
        this.tables = tables;
        this.fence = new ReaderFence(tables.route().queue(), buffer::askIfOpen);
        this.destination = tables.destination(limits.budget(), fence);
        this.maxBatchBytes = limits.maxGatheredBytes();
        this.pace = new QueuePace(limits, tables.route().deduplicate(), tables::journalTakesBatches);
    }

    /** Takes in the messages that the broker has delivered, and waits at most this long for some. */
    void receive(Duration timeout) throws InterruptedException {
        for (AmqpMessage message : buffer.take(timeout)) {
            unsubmitted.add(new Held(message));
            hasCountedRedelivery |= message.usesUpDeliveries();
        }
    }

    /** Whether batches keep failing, and so the broker would drop a message if it went on delivering it in vain. */
    boolean risksDeliveryLimit() {
        return isFailing && hasCountedRedelivery;
    }

    /** Forgets all messages but those of the oldest batch. No batch is in flight. */
    void keepOldestBatch() {
        rewind();
        unsubmitted
                .subList(nextBatchSize(Integer.MAX_VALUE), unsubmitted.size())
                .clear();
    }

    boolean holdsMessages() {
        return batchesInFlight > 0 || !failed.isEmpty() || !unsubmitted.isEmpty();
    }

    @Override
    public CompletableFuture<Optional<TableName>> locate() {
        return tables.findPaused(refusingTable);
    }

    @Override
    public Resumed resume(Optional<TableName> pausedTable) {
        if (pausedTable.isPresent()) {
            return new Resumed.Paused(pausedTable.get());
        }
        if (isPolled) {
            return new Resumed.Unmoved();
        }
        rewind();
        isPolled = true;
        return new Resumed.Rewound(destination);
    }

    @Override
    public void suspend() {
        isPolled = false;
    }

    @Override
    public Polled poll(int maxMessages) {
        int size = nextBatchSize(maxMessages);
        boolean mayGrow = size == unsubmitted.size();
        // A routed batch must be stored before the next is submitted. To offer the next one early would end its
        // lingering.
        boolean isEarly = destination.fansOut() && batchesInFlight > 0 && mayGrow;
        if (size == 0 || isEarly || (batchesInFlight > 0 && pace.goesAlone())) {
            boolean isOverdue = batchesInFlight > 0 && pace.isOverdue();
            return buffer.isFull() || isOverdue ? Polled.None.UNTIL_STORED : Polled.None.YET;
        }
        if (mayGrow && pace.gathers() && !buffer.isFull()) {
            return Polled.None.YET;
        }
        return new Polled.Ready(new Batch(List.copyOf(unsubmitted.subList(0, size))));
    }

    private void rewind() {
        unsubmitted.addAll(0, failed);
        failed.clear();
    }

    private int nextBatchSize(int maxMessages) {
        int size = 0;
        long bytes = 0;
        for (Held next : unsubmitted) {
            bytes += next.message.bytes();
            if (size > 0
                    && (size == maxMessages || bytes > maxBatchBytes || !next.mayShareBatchWith(unsubmitted.get(0)))) {
                break;
            }
            size++;
        }
        return size;
    }

    /** The first of the unsubmitted messages. They stay in that list until the batch is submitted. */
    private final class Batch implements PolledBatch {
        private final List<Held> held;
        private final Held first;
        private boolean isSubmitted;

        Batch(List<Held> held) {
            this.held = held;
            this.first = held.get(0);
        }

        @Override
        public int size() {
            return held.size();
        }

        @Override
        public long bytes() {
            return first.rejection == null ? AmqpMessage.bytes(messages()) : 0;
        }

        @Override
        public Pace pace() {
            return pace.pace();
        }

        @Override
        public Set<TableName> storedIn() {
            return first.storedIn;
        }

        @Override
        public SourceBatch build(Reservation memory, Pace given) {
            return converter.toBatch(messages(), first.rejection, tables.progressOf(messages(), fence), memory, given);
        }

        @Override
        public void submitted() {
            unsubmitted.subList(0, held.size()).clear();
            if (batchesInFlight++ == 0) {
                pace.submittedFirst();
            }
            isSubmitted = true;
        }

        @Override
        public void stored(IngestResult result) {
            batchesInFlight--;
            isFailing = false;
            pace.stored(result);
            if (failed.isEmpty()) {
                buffer.acknowledgeThrough(messages());
            } else {
                buffer.acknowledgeEach(messages());
            }
        }

        @Override
        public void notStored(Outcome.Failure failure, Set<TableName> tablesWithTheirPart) {
            Set<TableName> storedIn = new HashSet<>(first.storedIn);
            storedIn.addAll(tablesWithTheirPart);
            for (Held each : held) {
                each.storedIn = storedIn;
                // A batch that was withdrawn may have been in a commit already.
                if (failure instanceof Outcome.Unknown || failure.is(Reason.INTERRUPTED)) {
                    each.message = each.message.asMaybeStored();
                }
            }
            if (failure.error() instanceof TablePausedException paused) {
                refusingTable = Optional.of(paused.table());
            }
            isFailing |= ROUTINE_REASONS.stream().noneMatch(failure::is);
            if (isSubmitted) {
                batchesInFlight--;
                // The fence has refused them, and the queue's next reader has them.
                boolean areTakenBack =
                        failure.is(Reason.MISPLACED) && !buffer.getChannel().isOpen();
                failed.addAll(areTakenBack ? List.of() : held);
            }
        }

        @Override
        public boolean reject(String reason) {
            boolean helps = first.rejection == null;
            first.rejection = reason;
            return helps;
        }

        private List<AmqpMessage> messages() {
            return held.stream().map(each -> each.message).toList();
        }
    }
}
