package dev.firn.source.amqp;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.DefaultConsumer;
import com.rabbitmq.client.Envelope;
import com.rabbitmq.client.LongString;
import dev.firn.runtime.text.Excerpts;
import dev.firn.source.OperationHeader;
import dev.firn.source.SourceBatcher;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Holds what the broker pushes until the listener takes it. RabbitMQ limits unacknowledged messages only by number, so
 * the limit in bytes is kept here: once it is reached, all further messages are dropped, and are redelivered when the channel closes.
 *
 * <p>The client holds a message twice while it arrives, whatever is held here. So one that is large beside the heap is
 * dropped once, to come again with a prefetch of 1, under which nothing follows it until it is acknowledged.
 */
final class PrefetchBuffer extends DefaultConsumer {
    private final SourceBatcher batcher;
    private final int prefetch;
    private final long limitBytes;
    private List<AmqpMessage> waiting = new ArrayList<>();
    private long waitingBytes;
    private long waitingSinceNanos;
    private int unacknowledged;
    private long unacknowledgedBytes;
    private int overflowedAt;
    private boolean ended;
    private boolean refuses;
    private boolean awaitsLarge;

    /** {@code awaitsLarge} is what the route's previous buffer said. */
    PrefetchBuffer(Channel channel, SourceBatcher batcher, int prefetch, long limitBytes, boolean awaitsLarge) {
        super(channel);
        this.awaitsLarge = awaitsLarge;
        this.batcher = batcher;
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
                envelope.isRedeliver());
        if (refuses) {
            return;
        }
        // The message's own size does not count. A quorum queue may put it last, and it would then never get in.
        if (overflowedAt == 0 && unacknowledgedBytes >= limitBytes) {
            overflowedAt = unacknowledged;
        }
        if (overflowedAt == 0 && body.length > batcher.largeMessageBytes()) {
            awaitsLarge = !awaitsLarge && prefetch > 1;
            overflowedAt = awaitsLarge ? 1 : 0;
        }
        if (overflowedAt > 0) {
            return;
        }
        if (waiting.isEmpty()) {
            waitingSinceNanos = batcher.ticker().nanos();
        }
        waiting.add(message);
        waitingBytes += message.bytes();
        unacknowledged++;
        unacknowledgedBytes += message.bytes();
        if (isFull() || waitingBytes >= batcher.batchBytes()) {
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

    /** Ends without the broker's knowledge, and drops all further messages. */
    synchronized void refuseMore() {
        refuses = true;
        ended = true;
    }

    /** Gives the messages that are ready to be submitted. If there are none, it first waits a while. */
    synchronized List<AmqpMessage> take(Duration timeout) throws InterruptedException {
        long endNanos = batcher.ticker().nanos() + timeout.toNanos();
        while (!isReady()) {
            long leftNanos = endNanos - batcher.ticker().nanos();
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

    synchronized void acknowledged(List<AmqpMessage> messages) {
        unacknowledged -= messages.size();
        unacknowledgedBytes -= AmqpMessage.bytes(messages);
    }

    synchronized int unacknowledged() {
        return unacknowledged;
    }

    /** Whether no more will come until some are acknowledged. */
    synchronized boolean isFull() {
        return unacknowledged >= prefetch || overflowedAt > 0 || ended;
    }

    /** Whether no more will come at all. */
    synchronized boolean hasEnded() {
        return ended;
    }

    /** The prefetch that suits the size of the messages, up to {@code most}. */
    synchronized int fittingPrefetch(int most) {
        if (overflowedAt > 0) {
            return Math.max(1, overflowedAt / 2);
        }
        boolean roomy = unacknowledged >= prefetch && unacknowledgedBytes < limitBytes / 8;
        return roomy ? Math.min(most, 4 * prefetch) : prefetch;
    }

    /** Whether a large message was dropped, and the next must be taken under any prefetch. */
    synchronized boolean awaitsLarge() {
        return awaitsLarge;
    }

    synchronized boolean hasOverflowed() {
        return overflowedAt > 0;
    }

    private boolean isReady() {
        return !waiting.isEmpty() && (isFull() || batcher.isReady(waitingBytes, waitingSinceNanos));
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
