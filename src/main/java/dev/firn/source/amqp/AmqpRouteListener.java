package dev.firn.source.amqp;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import dev.firn.ingest.batch.Outcome;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteListener;
import dev.firn.source.RouteStatus;
import dev.firn.source.driver.SourceLimits;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;

/**
 * Decides when this replica subscribes to a route's queue, and with which prefetch. A message that a subscription does
 * not store goes back to the queue, and a quorum queue allows that only a few times. So this subscribes only while the
 * table can be read and is not paused, and after a {@linkplain Subscription#isStranded stranded} subscription only once
 * a commit works.
 */
final class AmqpRouteListener implements RouteListener {
    private static final Logger LOG = LoggerFactory.getLogger(AmqpRouteListener.class);
    private static final Duration CATALOG_WAIT = Duration.ofSeconds(5);
    private static final Duration COUNT_INTERVAL = Duration.ofSeconds(5);
    // AMQP has no way to ask for a queue's type. A stream refuses this consumer argument, which changes nothing
    // elsewhere.
    private static final String PRIORITY = "x-priority";

    private final AmqpRoute route;
    private final ConnectionFactory connections;
    private final AmqpMessageConverter converter;
    private final QueueTables tables;
    private final SourceLimits limits;
    private final Ticker ticker;
    private final long limitBytes;
    private final RouteStatus status;
    private final QueueLock lock;
    private int prefetch;
    private boolean awaitsLarge;
    private @Nullable Subscription stranded;
    // Kept from one attempt to the next while the catalog does not answer.
    private @Nullable CompletableFuture<Optional<TableName>> tableCheck;

    /** {@code limitBytes} bounds the unacknowledged messages, apart from the newest. */
    AmqpRouteListener(
            QueueTables tables,
            ConnectionFactory connections,
            AmqpMessageConverter converter,
            SourceLimits limits,
            long limitBytes,
            RouteStatus status) {
        this.route = tables.route();
        this.tables = tables;
        this.lock = new QueueLock(route.queue());
        this.connections = connections;
        this.converter = converter;
        this.limits = limits;
        this.ticker = limits.ticker();
        this.limitBytes = limitBytes;
        this.status = status;
        this.prefetch = route.prefetch();
    }

    @Override
    public void listen(BooleanSupplier stopping) throws IOException, InterruptedException {
        try (Subscription last = stranded) {
            stranded = null;
            if (last != null) {
                last.retryStranded(stopping);
                return;
            }
        }
        // Spring's own channels open again by themselves, after which a delivery tag means another message.
        Connection connection =
                Objects.requireNonNull(connections.createConnection().getDelegate());
        if (!isTableReady()) {
            measureLag(connection, 0);
        } else if (!tables.needOneReader()) {
            read(connection, stopping, tables::needOneReader);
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

    /** Whether the table can be read and is not paused. If not, the route's status says why. */
    private boolean isTableReady() throws InterruptedException {
        CompletableFuture<Optional<TableName>> check =
                tableCheck == null ? tables.findPaused(status.pausedTable()) : tableCheck;
        tableCheck = null;
        try {
            Optional<TableName> paused = check.get(CATALOG_WAIT.toNanos(), TimeUnit.NANOSECONDS);
            paused.ifPresent(status::pausedWith);
            return paused.isEmpty();
        } catch (ExecutionException e) {
            status.failed(Outcome.of(Objects.requireNonNull(e.getCause())));
        } catch (TimeoutException e) {
            tableCheck = check;
            status.paused("Cannot read the table, as the catalog does not answer");
        }
        return false;
    }

    /** Subscribes, and returns once the messages that it took are stored or handed back. */
    private void read(Connection connection, BooleanSupplier stopping, BooleanSupplier needsLock)
            throws IOException, InterruptedException {
        Channel channel = connection.createChannel();
        PrefetchBuffer buffer =
                new PrefetchBuffer(channel, limits, prefetch, limitBytes, awaitsLarge, tables.needOneReader());
        Subscription subscription = new Subscription(buffer, converter, tables, limits, status);
        try (buffer;
                subscription) {
            channel.basicQos(prefetch);
            String consumerTag = channel.basicConsume(route.queue(), false, Map.of(PRIORITY, 0), buffer);
            status.running();
            consume(connection, buffer, subscription, () -> stopping.getAsBoolean() || needsLock.getAsBoolean());
            if (needsLock.getAsBoolean()) {
                // The table has got a key, and other replicas may hold messages from between these. All go back to the
                // queue, from which one replica then takes them in order.
                subscription.withdraw();
                return;
            }
            if (tables
                    .needOneReader()) { // Cancelling would let the queue's next consumer overtake the messages that are
                // held here.
                buffer.refuseMore();
            } else if (!buffer.hasEnded()) {
                channel.basicCancel(consumerTag);
            }
            subscription.drain(stopping);
            awaitsLarge = buffer.awaitsLarge();
        } finally {
            stranded = subscription.isStranded() ? subscription : null;
            channel.abort();
        }
    }

    /** Returns when it is time to stop, to pause, or to subscribe anew, which is the only way to change the prefetch. */
    private void consume(Connection connection, PrefetchBuffer buffer, Subscription subscription, BooleanSupplier done)
            throws IOException, InterruptedException {
        long countedNanos = ticker.nanos() - COUNT_INTERVAL.toNanos();
        while (!done.getAsBoolean() && !buffer.hasEnded() && !subscription.isPaused()) {
            if (ticker.hasElapsed(countedNanos, COUNT_INTERVAL)) {
                countedNanos = ticker.nanos();
                measureLag(connection, buffer.unacknowledged());
            }
            boolean overflowed = buffer.hasOverflowed();
            int fitting = buffer.fittingPrefetch(route.prefetch());
            if (overflowed || fitting != prefetch) {
                prefetch = fitting;
                return;
            }
            subscription.step();
        }
    }

    /**
     * Reports this consumer's share of the queue as its lag, so that the figures of all replicas add up. It asks on a
     * channel of its own, as the broker closes a channel on which it refuses a request.
     */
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
