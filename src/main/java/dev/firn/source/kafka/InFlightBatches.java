package dev.firn.source.kafka;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.source.SourceBatcher;
import dev.firn.source.routing.LogRouter;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import io.micrometer.core.instrument.Counter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One topic's submitted batches. Each begins where the one before it ends, so many may be in flight: if one is not
 * stored, those after it fail the offset check.
 */
final class InFlightBatches {
    private record InFlight(Contents contents, List<OffsetRange> ranges, CompletableFuture<?> result) {}

    /**
     * What must be known of a batch without keeping its messages in the heap.
     *
     * @param largeBytes its size, if it has a large or a rejected message, which the budget does not cover alone
     */
    private record Contents(
            int messages, int rejections, int tombstones, int firstPartition, long firstOffset, long largeBytes) {}

    /** A message that does not fit in memory even alone. */
    private record Oversized(long offset, String reason) {}

    private final RouteContext context;
    private final SourceBatcher batcher;
    private final TableName table;
    private final Counter tombstones;
    private final Backoff memoryBackoff;
    private final Deque<InFlight> batches = new ArrayDeque<>();
    private final Map<Integer, Long> committed = new HashMap<>();
    private final Map<Integer, Long> submitted = new HashMap<>();
    private final Map<Integer, Oversized> oversizedByPartition = new HashMap<>();
    private final Set<TableName> routedTables = ConcurrentHashMap.newKeySet();
    private @Nullable LogRouter router;
    private boolean roundIsFull;
    private long largeBytes;
    private long maxMessages = Integer.MAX_VALUE;
    // How many messages of the arena at hand are submitted, when it goes in parts.
    private int taken;
    private boolean mayLinger = true;
    // Messages that are to be read again. They will not linger, and so keep their bytes, or each new column would send
    // them back once more.
    private long sentBack;

    InFlightBatches(RouteContext context, String topic, TableName table) {
        this.context = context;
        this.batcher = context.batcher().forOneSource();
        this.table = table;
        this.tombstones = context.health().tombstones(RouteContext.SOURCE, topic);
        this.memoryBackoff = new Backoff(context.ticker());
    }

    /**
     * Begins anew at the table's offsets. The first batch will not linger, as its records have waited already.
     *
     * @param foundTables routed tables that others may have fed
     */
    void restartAt(Map<Integer, Long> offsets, Set<TableName> foundTables) {
        routedTables.addAll(foundTables);
        committed.clear();
        committed.putAll(offsets);
        submitted.clear();
        submitted.putAll(offsets);
        taken = 0;
        mayLinger = false;
        router = context.route()
                .routeField()
                .map(field -> batcher.logRouter(field, routedTables))
                .orElse(null);
    }

    /** The table's offsets, as far as this replica knows. */
    Map<Integer, Long> committed() {
        return committed;
    }

    /** Whether a message is in flight beside which the heap has no room for another like it. */
    boolean holdsLargeMessage() {
        return largeBytes > batcher.largeMessageBytes();
    }

    boolean isEmpty() {
        return batches.isEmpty();
    }

    /**
     * Submits as many of the messages as there is room for, and returns whether that was all. If not, the next call must
     * give the same messages.
     *
     * @param ends how far each partition was read
     */
    boolean submit(SourceId source, MessageArena messages, Map<Integer, ReadPosition> ends) {
        while (hasRoom() && memoryBackoff.isOver()) {
            int to = endOfPart(messages);
            boolean last = to == messages.size();
            MessageArena part = messages.slice(taken, to);
            InFlight batch = start(source, part, last ? ends : endsOf(part, ends));
            Throwable failure = Futures.failureOf(batch.result());
            if (failure instanceof BudgetFullException) {
                memoryBackoff.failed();
            } else if (!makeSmaller(batch.contents(), failure)) {
                track(batch);
                roundIsFull |= to > taken && isRoutedForNow(messages, taken);
                taken = last ? 0 : to;
                if (last) {
                    return true;
                }
            }
        }
        flush();
        return false;
    }

    boolean isOldestDone() {
        return !batches.isEmpty() && batches.getFirst().result().isDone();
    }

    /** Takes out the oldest batch, which must be done, and returns its failure if it had one. */
    @Nullable
    Throwable removeOldest() {
        InFlight batch = batches.removeFirst();
        largeBytes -= batch.contents().largeBytes();
        Throwable failure = Futures.failureOf(batch.result());
        if (failure == null) {
            batch.ranges().forEach(range -> committed.put(range.partition(), range.to()));
            tombstones.increment(batch.contents().tombstones());
            memoryBackoff.reset();
        } else if (Outcome.of(failure).is(Outcome.Reason.SENT_BACK)
                || Outcome.of(failure).is(Outcome.Reason.MISPLACED)) {
            sentBack += batch.contents().messages();
        }
        // A batch that will be smaller next time is retried like one that found the budget full.
        return makeSmaller(batch.contents(), failure) ? new BudgetFullException() : failure;
    }

    void flush() {
        batcher.flush(table);
        if (router != null) {
            router.flush();
        }
    }

    /**
     * No batch follows one that changes the route's own table, or a backlog would keep that queue from ever emptying.
     *
     * <p>Routed batches go in rounds: once the window is full, the next waits until all are stored. One that followed at
     * once would be flushed too, and cost each of its tables a commit for a few rows.
     */
    private boolean hasRoom() {
        boolean full = !batches.isEmpty() && (largeBytes > batcher.windowBytes() || batcher.holdsHalfOfBudget());
        if (router == null) {
            return !full;
        }
        roundIsFull = !batches.isEmpty() && (roundIsFull || full || batcher.mayEndLingering());
        return !roundIsFull;
    }

    /** Where the next batch ends. Either all of its messages are {@linkplain #isRoutedForNow routed for now} or none is. */
    private int endOfPart(MessageArena messages) {
        int limit = (int) Math.min(taken + maxMessages, messages.size());
        for (int message = taken + 1; router != null && message < limit; message++) {
            if (isRoutedForNow(messages, message) != isRoutedForNow(messages, taken)) {
                return message;
            }
        }
        return limit;
    }

    /**
     * Whether the message goes to the base now, but might go to another table if it were read again: its schema may turn up,
     * or more memory. That table would skip it if it had moved on, so nothing follows until the base has the dead letter.
     */
    private boolean isRoutedForNow(MessageArena messages, int message) {
        return router != null
                && (SchemaResolver.mayBecomeReadable(messages.payload(message))
                        || oversizedReason(messages, message) != null);
    }

    private @Nullable String oversizedReason(MessageArena messages, int message) {
        Oversized oversized = oversizedByPartition.get(messages.partition(message));
        return oversized != null && oversized.offset() == messages.offset(message) ? oversized.reason() : null;
    }

    private InFlight start(SourceId source, MessageArena messages, Map<Integer, ReadPosition> ends) {
        List<OffsetRange> ranges = new ArrayList<>();
        ends.forEach((partition, to) -> {
            long from = submitted.getOrDefault(partition, OffsetRange.START);
            ranges.add(new OffsetRange(source, partition, from, to.offset(), to.metadata()));
        });
        for (int message = 0; message < messages.size() && !oversizedByPartition.isEmpty(); message++) {
            String reason = oversizedReason(messages, message);
            if (reason != null) {
                messages.reject(message, reason);
            }
        }
        SourceBatch batch = new SourceBatch(
                table,
                new TopicOrigin(source, context.route().metadataColumns()),
                context.ticker().instant(),
                messages,
                Map.of(),
                ranges,
                ErrorPolicy.DEAD_LETTER,
                mayLinger && sentBack == 0 ? Pace.LINGER_AS_ROWS : Pace.PROMPT);
        return new InFlight(
                contentsOf(messages),
                ranges,
                router == null
                        ? batcher.submit(messages.chargedBytes(), memory -> batch)
                        : batcher.submit(messages.chargedBytes(), memory -> batch, router::submit));
    }

    private Contents contentsOf(MessageArena messages) {
        boolean large = messages.heldBytes() > 2 * batcher.batchBytes()
                || !messages.rejections().isEmpty();
        return new Contents(
                messages.size(),
                messages.rejections().size(),
                messages.tombstones(),
                messages.size() == 0 ? 0 : messages.partition(0),
                messages.size() == 0 ? 0 : messages.offset(0),
                large ? messages.heldBytes() : 0);
    }

    private void track(InFlight batch) {
        batches.add(batch);
        largeBytes += batch.contents().largeBytes();
        batch.ranges().forEach(range -> submitted.put(range.partition(), range.to()));
        maxMessages = Math.min(Integer.MAX_VALUE, 2 * maxMessages);
        memoryBackoff.reset();
        mayLinger = true;
        sentBack = Math.max(0, sentBack - batch.contents().messages());
    }

    /**
     * After a batch was too large, has its messages sent in halves, or a single one rejected. Halves also store all that
     * comes before a change event which stops the route. Returns whether it did.
     */
    private boolean makeSmaller(Contents batch, @Nullable Throwable failure) {
        boolean stops = failure instanceof BatchRejectedException rejected
                && (rejected.why() == BatchRejectedException.Cause.UNORDERED_TRUNCATE
                        || rejected.why() == BatchRejectedException.Cause.SOURCE_CHANGED);
        if (!(failure instanceof TooLargeException) && !stops) {
            return false;
        }
        if (batch.messages() > 1) {
            maxMessages = batch.messages() / 2;
            return true;
        }
        if (stops || batch.messages() == batch.rejections() + batch.tombstones()) {
            return false;
        }
        oversizedByPartition.put(
                batch.firstPartition(),
                new Oversized(batch.firstOffset(), Futures.describe(Objects.requireNonNull(failure))));
        return true;
    }

    /** The position after each partition's last message, in a part of a batch that has these ends. */
    private static Map<Integer, ReadPosition> endsOf(MessageArena messages, Map<Integer, ReadPosition> batchEnds) {
        Map<Integer, ReadPosition> ends = new HashMap<>();
        for (int message = 0; message < messages.size(); message++) {
            int partition = messages.partition(message);
            ends.put(partition, Objects.requireNonNull(batchEnds.get(partition)).backTo(messages.offset(message) + 1));
        }
        return ends;
    }
}
