package dev.firn.queue.amqp;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ShutdownSignalException;
import dev.firn.concurrent.Futures;
import dev.firn.queue.RouteListener;
import dev.firn.queue.RouteStatus;
import dev.firn.queue.SourceBatcher;
import dev.firn.table.TableName;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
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

    private final AmqpRoute route;
    private final TableName table;
    private final ConnectionFactory connections;
    private final AmqpMessageConverter packer;
    private final SourceBatcher intake;
    private final long limitBytes;
    private final RouteStatus status;
    private int prefetch;

    /** {@code limitBytes} bounds the unacknowledged messages, apart from the newest. */
    AmqpRouteListener(
            AmqpRoute route,
            ConnectionFactory connections,
            AmqpMessageConverter packer,
            SourceBatcher intake,
            long limitBytes,
            RouteStatus status) {
        this.route = route;
        this.table = route.tableName();
        this.connections = connections;
        this.packer = packer;
        this.intake = intake;
        this.limitBytes = limitBytes;
        this.status = status;
        this.prefetch = route.prefetch();
    }

    @Override
    public void listen(BooleanSupplier stopping) throws IOException, InterruptedException {
        // Not one of Spring's cached channels: those open again by themselves, and delivery tags then mean other
        // messages.
        Connection connection =
                Objects.requireNonNull(connections.createConnection().getDelegate());
        Channel channel = connection.createChannel();
        try (UnackedBatches ledger = new UnackedBatches(packer, status)) {
            PrefetchBuffer inbox = new PrefetchBuffer(channel, intake, prefetch, limitBytes);
            channel.basicQos(prefetch);
            String consumerTag = channel.basicConsume(route.queue(), false, inbox);
            status.running();
            consume(connection, inbox, ledger, stopping);
            if (!inbox.hasEnded()) {
                channel.basicCancel(consumerTag);
            }
            drain(inbox, ledger, stopping);
        } finally {
            channel.abort();
        }
    }

    @Override
    public void failed(Throwable failure) {
        LOG.debug("The listener of {} failed here", route.queue(), failure);
        status.paused("Cannot read from RabbitMQ: " + Futures.describe(failure));
    }

    /** Returns when it is time to stop, or to subscribe anew: a consumer's prefetch cannot be changed. */
    private void consume(Connection connection, PrefetchBuffer inbox, UnackedBatches ledger, BooleanSupplier stopping)
            throws IOException, InterruptedException {
        long countedNanos = System.nanoTime() - COUNT_INTERVAL_NANOS;
        while (!stopping.getAsBoolean() && !inbox.hasEnded()) {
            if (System.nanoTime() - countedNanos >= COUNT_INTERVAL_NANOS) {
                countedNanos = System.nanoTime();
                measureLag(connection, inbox);
            }
            boolean overflowed = inbox.hasOverflowed();
            int fitting = inbox.fittingPrefetch(route.prefetch());
            if (overflowed || fitting != prefetch) {
                prefetch = fitting;
                return;
            }
            turn(inbox, ledger);
        }
    }

    private void drain(PrefetchBuffer inbox, UnackedBatches ledger, BooleanSupplier stopping)
            throws IOException, InterruptedException {
        long runningNanos = System.nanoTime();
        while ((!inbox.hasEnded() || inbox.unacknowledged() > 0)
                && System.nanoTime() - runningNanos < intake.drainTimeout().toNanos()) {
            runningNanos = stopping.getAsBoolean() ? runningNanos : System.nanoTime();
            turn(inbox, ledger);
        }
    }

    private void turn(PrefetchBuffer inbox, UnackedBatches ledger) throws IOException, InterruptedException {
        ShutdownSignalException closed = inbox.getChannel().getCloseReason();
        if (closed != null) {
            throw closed;
        }
        ledger.add(inbox.take(inbox.unacknowledged() > 0 ? BUSY_WAIT : IDLE_WAIT));
        ledger.submit();
        if (inbox.isFull()) {
            intake.hurry(table);
        }
        List<AmqpMessage> stored = ledger.takeStored();
        if (!stored.isEmpty()) {
            inbox.acknowledged(stored);
            inbox.getChannel().basicAck(stored.get(stored.size() - 1).tag(), true);
        }
    }

    /** Counts this consumer's share, so that replicas add up. It asks on a channel of its own, as a refusal closes it. */
    private void measureLag(Connection connection, PrefetchBuffer inbox) throws IOException {
        Channel channel = connection.createChannel();
        long ready = 0;
        try {
            AMQP.Queue.DeclareOk queue = channel.queueDeclarePassive(route.queue());
            ready = (long) Math.ceil((double) queue.getMessageCount() / Math.max(1, queue.getConsumerCount()));
        } catch (IOException e) {
            LOG.debug("Cannot count the messages in {}", route.queue(), e);
        } finally {
            channel.abort();
        }
        status.lag(ready + inbox.unacknowledged());
    }
}
