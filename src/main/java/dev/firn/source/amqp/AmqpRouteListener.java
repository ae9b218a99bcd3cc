package dev.firn.source.amqp;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ShutdownSignalException;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteListener;
import dev.firn.source.RouteStatus;
import dev.firn.source.SourceBatcher;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/** Reads one queue, and acknowledges each message only once it and all before it are committed. */
final class AmqpRouteListener implements RouteListener {
    private static final Logger LOG = LoggerFactory.getLogger(AmqpRouteListener.class);
    private static final Duration BUSY_WAIT = Duration.ofMillis(10);
    private static final Duration IDLE_WAIT = Duration.ofMillis(100);
    private static final long COUNT_INTERVAL_NANOS = Duration.ofSeconds(5).toNanos();
    // A consumer's argument that changes nothing on a queue, and that a stream refuses. AMQP has no way to ask for the
    // type.
    private static final String PRIORITY = "x-priority";

    private final AmqpRoute route;
    private final ConnectionFactory connections;
    private final AmqpMessageConverter converter;
    private final SourceBatcher batcher;
    private final Ticker ticker;
    private final long limitBytes;
    private final RouteStatus status;
    private final PauseWatch pause;
    private final QueueLock lock;
    private int prefetch;
    private boolean awaitsLarge;

    /** {@code limitBytes} bounds the unacknowledged messages, apart from the newest. */
    AmqpRouteListener(
            AmqpRoute route,
            ConnectionFactory connections,
            AmqpMessageConverter converter,
            SourceBatcher batcher,
            long limitBytes,
            RouteStatus status) {
        this.route = route;
        this.lock = new QueueLock(route.queue());
        this.connections = connections;
        this.converter = converter;
        this.batcher = batcher;
        this.ticker = batcher.ticker();
        this.limitBytes = limitBytes;
        this.status = status;
        this.pause = new PauseWatch(batcher, status, route.tableName());
        this.prefetch = route.prefetch();
    }

    @Override
    public void listen(BooleanSupplier stopping) throws IOException, InterruptedException {
        // Not one of Spring's cached channels: those open again by themselves, and delivery tags then mean other
        // messages.
        Connection connection =
                Objects.requireNonNull(connections.createConnection().getDelegate());
        // The messages wait in the queue. Held here, they would time out again and again, up to its delivery limit.
        if (pause.isPaused() || pause.isUnreadable()) {
            measureLag(connection, 0);
        } else if (!converter.needsOrder()) {
            read(connection, stopping, converter::needsOrder);
        } else if (lock.tryAcquire(connection)) {
            try {
                read(connection, stopping, () -> false);
            } finally {
                lock.release(connection);
            }
        } else {
            status.running();
            status.lag(OptionalLong.of(0));
        }
    }

    @Override
    public void failed(Throwable failure) {
        status.lag(OptionalLong.empty());
        if (BrokerFailures.refusal(failure)
                .filter(close -> close.getReplyText().contains("'" + PRIORITY + "'"))
                .isPresent()) {
            status.stopped(
                    "Cannot read %s, which is a stream, and so would skip what comes while Firn is down: bind a classic or quorum queue to its exchange, and name that"
                            .formatted(route.queue()));
        } else {
            status.failed(failure, BrokerFailures.reason(failure));
        }
    }

    /** Subscribes, and returns once the messages that it took are stored or handed back. */
    private void read(Connection connection, BooleanSupplier stopping, BooleanSupplier needsLock)
            throws IOException, InterruptedException {
        Channel channel = connection.createChannel();
        try (UnackedBatches unacked = new UnackedBatches(converter, status, batcher)) {
            PrefetchBuffer buffer = new PrefetchBuffer(channel, batcher, prefetch, limitBytes, awaitsLarge);
            channel.basicQos(prefetch);
            String consumerTag = channel.basicConsume(route.queue(), false, Map.of(PRIORITY, 0), buffer);
            status.running();
            consume(connection, buffer, unacked, () -> stopping.getAsBoolean() || needsLock.getAsBoolean());
            if (converter.needsOrder()) {
                // Cancelling would let the queue's next consumer overtake the messages that are held here.
                buffer.refuseMore();
            } else if (!buffer.hasEnded()) {
                channel.basicCancel(consumerTag);
            }
            drain(buffer, unacked, stopping);
            awaitsLarge = buffer.awaitsLarge();
        } finally {
            channel.abort();
        }
    }

    /** Returns when it is time to stop, to pause, or to subscribe anew: a consumer's prefetch cannot be changed. */
    private void consume(Connection connection, PrefetchBuffer buffer, UnackedBatches unacked, BooleanSupplier done)
            throws IOException, InterruptedException {
        long countedNanos = ticker.nanos() - COUNT_INTERVAL_NANOS;
        while (!done.getAsBoolean() && !buffer.hasEnded() && !pause.isPaused()) {
            if (ticker.nanos() - countedNanos >= COUNT_INTERVAL_NANOS) {
                countedNanos = ticker.nanos();
                measureLag(connection, buffer.unacknowledged());
            }
            boolean overflowed = buffer.hasOverflowed();
            int fitting = buffer.fittingPrefetch(route.prefetch());
            if (overflowed || fitting != prefetch) {
                prefetch = fitting;
                return;
            }
            turn(buffer, unacked);
        }
    }

    private void drain(PrefetchBuffer buffer, UnackedBatches unacked, BooleanSupplier stopping)
            throws IOException, InterruptedException {
        long runningNanos = ticker.nanos();
        while ((!buffer.hasEnded() || buffer.unacknowledged() > 0)
                && (unacked.hasSubmitted() || !pause.isPaused())
                && ticker.nanos() - runningNanos < batcher.drainTimeout().toNanos()) {
            runningNanos = stopping.getAsBoolean() ? runningNanos : ticker.nanos();
            turn(buffer, unacked);
        }
    }

    private void turn(PrefetchBuffer buffer, UnackedBatches unacked) throws IOException, InterruptedException {
        ShutdownSignalException closed = buffer.getChannel().getCloseReason();
        if (closed != null) {
            throw closed;
        }
        List<AmqpMessage> taken = buffer.take(buffer.unacknowledged() > 0 ? BUSY_WAIT : IDLE_WAIT);
        boolean inOrder = converter.needsOrder();
        unacked.add(taken, inOrder);
        unacked.submit(inOrder);
        if (buffer.isFull() || unacked.hasFullBatchWaiting()) {
            converter.flush();
        }
        List<AmqpMessage> stored = unacked.takeStored();
        if (!stored.isEmpty()) {
            buffer.acknowledged(stored);
            buffer.getChannel().basicAck(stored.get(stored.size() - 1).tag(), true);
        }
    }

    /** Counts this consumer's share, so that replicas add up. It asks on a channel of its own, as a refusal closes it. */
    private void measureLag(Connection connection, long unacknowledged) throws IOException {
        Channel channel = connection.createChannel();
        try {
            AMQP.Queue.DeclareOk queue = channel.queueDeclarePassive(route.queue());
            long ready = (long) Math.ceil((double) queue.getMessageCount() / Math.max(1, queue.getConsumerCount()));
            status.lag(OptionalLong.of(ready + unacknowledged));
        } catch (IOException e) {
            LOG.debug("Cannot count the messages in {}", route.queue(), e);
            status.lag(OptionalLong.empty());
        } finally {
            channel.abort();
        }
    }
}
