package dev.firn.source.amqp;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.LongString;
import com.rabbitmq.client.ShutdownSignalException;
import dev.firn.runtime.text.Excerpts;
import dev.firn.source.OperationHeader;
import dev.firn.source.driver.SourceLimits;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Holds what the broker delivers on one channel until the source takes it. RabbitMQ limits unacknowledged messages only
 * by their number, so the limit in bytes is kept here. Once it is reached, all further messages are dropped, and the
 * broker delivers them again after the channel is closed.
 *
 * <p>Where order matters, the excess waits on disk instead. A quorum queue puts returned messages behind those that were
 * returned earlier, so returning some again before all have been taken would reorder them. If messages must be dropped all the
 * same, they are taken one at a time until the queue gives a new one.
 *
 * <p>The client holds a message twice while it arrives, whatever is held here. So a message that is large beside the
 * heap is dropped once too. It comes again under a prefetch of 1, with which no other message arrives until it is
 * acknowledged.
 */
final class PrefetchBuffer extends DefaultConsumer implements Closeable {
    private static final long MAX_SPILLED_BYTES = 1 << 30;

    private final SourceLimits limits;
    private final int prefetch;
    private final long limitBytes;
    private final boolean keepsOrder;
    private final SpilledMessages spilled;
    private List<AmqpMessage> waiting = new ArrayList<>();
    private long waitingBytes;
    private long waitingSinceNanos;
    private int unacknowledged;
    private long unacknowledgedBytes;
    private int overflowedAt;
    private boolean ended;
    private boolean refuses;
    private boolean awaitsLarge;
    private boolean lastWasReturned;

    /** {@code awaitsLarge} is what {@link #awaitsLarge} said at the end of the last subscription. */
    PrefetchBuffer(
            Channel channel,
            SourceLimits limits,
            int prefetch,
            long limitBytes,
            boolean awaitsLarge,
            boolean keepsOrder) {
        super(channel);
        this.keepsOrder = keepsOrder;
        this.spilled = new SpilledMessages(keepsOrder ? MAX_SPILLED_BYTES : 0);
        this.awaitsLarge = awaitsLarge;
        this.limits = limits;
        this.prefetch = prefetch;
        this.limitBytes = limitBytes;
    }

    @Override
    public synchronized void handleDelivery(
            String consumerTag, Envelope envelope, AMQP.BasicProperties properties, byte[] body) {
        AmqpMessage message = new AmqpMessage(
                envelope.getDeliveryTag(),
                body,
                properties.getMessageId(),
                properties.getContentType(),
                properties.getContentEncoding(),
                operation(properties.getHeaders()),
                AmqpMessage.headersOf(properties.getHeaders()),
                envelope.isRedeliver(),
                isCountedRedelivery(properties.getHeaders()));
        if (refuses || overflowedAt > 0) {
            return;
        }
        lastWasReturned = message.usesUpDeliveries();
        // The limit is compared without this message's own size. Otherwise one above the limit would get in only as
        // the first, and a quorum queue may put it behind the others each time that it is dropped.
        boolean hasRoom = unacknowledgedBytes < limitBytes && spilled.isEmpty();
        if (body.length > limits.largeMessageBytes() && (hasRoom || keepsOrder)) {
            awaitsLarge = !awaitsLarge && prefetch > 1;
            if (awaitsLarge) {
                overflowedAt = 1;
                return;
            }
        }
        if (hasRoom) {
            unacknowledged++;
            hold(message);
        } else if (spilled.add(message)) {
            unacknowledged++;
            notifyAll();
        } else {
            overflowedAt = unacknowledged;
        }
    }

    @Override
    public synchronized void close() throws IOException {
        refuseMore();
        spilled.close();
    }

    private void hold(AmqpMessage message) {
        if (waiting.isEmpty()) {
            waitingSinceNanos = limits.ticker().nanos();
        }
        waiting.add(message);
        waitingBytes += message.bytes();
        unacknowledgedBytes += message.bytes();
        if (isFull() || waitingBytes >= limits.batchBytes()) {
            notifyAll();
        }
    }

    @Override
    public synchronized void handleCancelOk(String consumerTag) {
        ended = true;
    }

    /** The queue was deleted, or its node is gone. */
    @Override
    public synchronized void handleCancel(String consumerTag) {
        ended = true;
    }

    /** Drops all further messages, without telling the broker, for which this stays a consumer of the queue. */
    synchronized void refuseMore() {
        refuses = true;
        ended = true;
    }

    /** Gives the messages that are ready to be submitted. If there are none, it first waits a while. */
    synchronized List<AmqpMessage> take(Duration timeout) throws InterruptedException {
        long endNanos = limits.ticker().nanos() + timeout.toNanos();
        while (!isReady()) {
            long leftNanos = endNanos - limits.ticker().nanos();
            if (leftNanos <= 0) {
                return List.of();
            }
            TimeUnit.NANOSECONDS.timedWait(this, leftNanos);
        }
        List<AmqpMessage> taken = waiting;
        waiting = new ArrayList<>();
        waitingBytes = 0;
        return taken;
    }

    /** Acknowledges these messages, which are the oldest unacknowledged ones, with one frame. */
    void acknowledgeThrough(List<AmqpMessage> messages) {
        acknowledge(messages.get(messages.size() - 1), true);
        forget(messages);
    }

    /** Acknowledges these messages, and leaves earlier ones unacknowledged. */
    void acknowledgeEach(List<AmqpMessage> messages) {
        messages.forEach(message -> acknowledge(message, false));
        forget(messages);
    }

    /** Whether the broker has the channel open now. The client itself may notice only much later that it has not. */
    boolean askIfOpen() {
        try {
            // It sets what is set already, and only the answer matters.
            getChannel().basicQos(prefetch);
            return true;
        } catch (IOException | ShutdownSignalException e) {
            return false;
        }
    }

    private void acknowledge(AmqpMessage message, boolean allBeforeIt) {
        try {
            if (getChannel().isOpen()) {
                getChannel().basicAck(message.tag(), allBeforeIt);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private synchronized void forget(List<AmqpMessage> messages) {
        unacknowledged -= messages.size();
        unacknowledgedBytes -= AmqpMessage.bytes(messages);
        while (!spilled.isEmpty() && unacknowledgedBytes < limitBytes) {
            hold(spilled.removeOldest());
        }
    }

    synchronized int unacknowledged() {
        return unacknowledged;
    }

    /** Whether no more will come until some are acknowledged. */
    synchronized boolean isFull() {
        return unacknowledged >= prefetch || overflowedAt > 0 || ended || !spilled.isEmpty();
    }

    /** Whether no more will come at all. */
    synchronized boolean hasEnded() {
        return ended;
    }

    /** The prefetch that suits the size of the messages, up to {@code most}. */
    synchronized int fittingPrefetch(int most) {
        if (overflowedAt > 0) {
            return keepsOrder ? 1 : Math.max(1, overflowedAt / 2);
        }
        boolean roomy =
                unacknowledged >= prefetch && unacknowledgedBytes < limitBytes / 8 && !(keepsOrder && lastWasReturned);
        return roomy ? Math.min(most, 4 * prefetch) : prefetch;
    }

    /**
     * Whether a large message was dropped to get it alone. The next large one is then taken, so that none is dropped
     * for ever.
     */
    synchronized boolean awaitsLarge() {
        return awaitsLarge;
    }

    synchronized boolean hasOverflowed() {
        return overflowedAt > 0;
    }

    private boolean isReady() {
        return !waiting.isEmpty() && (isFull() || limits.isReady(waitingBytes, waitingSinceNanos));
    }

    private static boolean isCountedRedelivery(@Nullable Map<String, Object> headers) {
        return headers != null && headers.get("x-delivery-count") instanceof Number count && count.longValue() > 0;
    }

    private static @Nullable String operation(@Nullable Map<String, Object> headers) {
        Object value = headers == null ? null : headers.get(OperationHeader.NAME);
        if (value instanceof LongString text) {
            return OperationHeader.text(text.getBytes());
        }
        return value instanceof byte[] bytes
                ? OperationHeader.text(bytes)
                : value == null ? null : Excerpts.of(value.toString());
    }
}
