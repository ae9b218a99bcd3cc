package dev.firn.source.amqp;

import dev.firn.ingest.batch.PartlyStoredException;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.source.RouteStatus;
import dev.firn.source.SourceBatcher;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.jspecify.annotations.Nullable;

/**
 * A channel's unacknowledged messages, in batches and in order. A batch that fails is tried again from here. It is not
 * handed back, as a quorum queue drops a message that has been handed back too often.
 *
 * <p>A queue has no offsets by which a commit could tell that an earlier batch has failed or was sent back. So where order
 * matters, a batch is submitted only once all before it are stored, and those that wait meanwhile go as one.
 */
final class UnackedBatches implements AutoCloseable {
    private static final class Batch {
        final List<AmqpMessage> messages;
        final @Nullable String rejection;

        // With route-by, a retry leaves out the tables that have their part.
        final Set<TableName> storedIn;

        @Nullable
        CompletableFuture<?> result;

        Batch(List<AmqpMessage> messages, @Nullable String rejection, Set<TableName> storedIn) {
            this.storedIn = new HashSet<>(storedIn);
            this.messages = new ArrayList<>(messages);
            this.rejection = rejection;
        }

        boolean isStored() {
            return result != null && result.isDone() && !result.isCompletedExceptionally();
        }
    }

    private final AmqpMessageConverter converter;
    private final RouteStatus status;
    private final List<Batch> batches = new ArrayList<>();
    private final Backoff backoff;
    private final long maxMergedBytes;
    // The last batch, while it has never been submitted, and its size.
    private @Nullable Batch open;
    private long openBytes;

    UnackedBatches(AmqpMessageConverter converter, RouteStatus status, SourceBatcher batcher) {
        this.backoff = new Backoff(batcher.ticker());
        this.maxMergedBytes = batcher.maxGatheredBytes();
        this.converter = converter;
        this.status = status;
    }

    void add(List<AmqpMessage> messages, boolean inOrder) {
        if (messages.isEmpty()) {
            return;
        }
        long bytes = AmqpMessage.bytes(messages);
        if (open == null || !inOrder || openBytes + bytes > maxMergedBytes) {
            open = new Batch(List.of(), null, Set.of());
            openBytes = 0;
            batches.add(open);
        }
        open.messages.addAll(messages);
        openBytes += bytes;
    }

    /** Whether a batch that can take no more messages waits behind another. */
    boolean hasFullBatchWaiting() {
        return open != null && batches.size() > 2 && batches.get(batches.size() - 2).result == null;
    }

    /** Submits the batches that are not in flight or stored, unless a failure was too recent. */
    void submit(boolean inOrder) {
        int index = 0;
        while (index < batches.size()) {
            Batch batch = batches.get(index);
            if (batch.result == null && backoff.isOver()) {
                open = index == batches.size() - 1 ? null : open;
                batch.result = converter.submit(batch.messages, batch.rejection, batch.storedIn);
            }
            Throwable failure = batch.result == null ? null : Futures.failureOf(batch.result);
            if (failure instanceof PartlyStoredException partly) {
                batch.storedIn.addAll(partly.stored());
                failure = partly.failure();
            }
            if (failure instanceof TooLargeException && batch.rejection == null) {
                batches.remove(index);
                batches.addAll(index, smaller(batch, failure));
                continue;
            }
            if (failure != null) {
                batch.result = null;
                if (backoff.isOver()) {
                    backoff.failed();
                }
                if (!(failure instanceof BudgetFullException)) {
                    status.failed(failure);
                }
                if (failure instanceof CommitStateUnknownException) {
                    batch.messages.replaceAll(AmqpMessage::asMaybeStored);
                }
            }
            if (inOrder && !batch.isStored()) {
                return;
            }
            index++;
        }
    }

    /** Whether a batch is on its way into the table, or is stored and next to be taken out. */
    boolean hasSubmitted() {
        return batches.stream().anyMatch(batch -> batch.result != null && !batch.result.isDone())
                || (!batches.isEmpty() && batches.get(0).isStored());
    }

    /** Takes out the messages that are stored, and that no unstored one comes before. */
    List<AmqpMessage> takeStored() {
        List<AmqpMessage> stored = new ArrayList<>();
        while (!batches.isEmpty() && batches.get(0).isStored()) {
            stored.addAll(batches.remove(0).messages);
            backoff.reset();
            status.running();
        }
        return stored;
    }

    /** Takes back the batches whose commit has not begun, as the broker will deliver them again. */
    @Override
    public void close() {
        for (Batch batch : batches) {
            if (batch.result != null) {
                batch.result.cancel(false);
            }
        }
    }

    private static List<Batch> smaller(Batch batch, Throwable tooLarge) {
        List<AmqpMessage> messages = batch.messages;
        int half = messages.size() / 2;
        return half == 0
                ? List.of(new Batch(messages, Futures.describe(tooLarge), Set.of()))
                : List.of(
                        new Batch(messages.subList(0, half), null, batch.storedIn),
                        new Batch(messages.subList(half, messages.size()), null, batch.storedIn));
    }
}
