package dev.firn.source.amqp;

import com.rabbitmq.client.ShutdownSignalException;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.driver.SourceStatus;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Drives the messages that arrive on one channel into their tables. */
final class Subscription implements AutoCloseable {
    private static final Duration BUSY_WAIT = Duration.ofMillis(10);
    private static final Duration IDLE_WAIT = Duration.ofMillis(100);
    private static final Duration PAUSE_CHECK_INTERVAL = Duration.ofSeconds(2);

    private final PrefetchBuffer buffer;
    private final QueueSource source;
    private final SourceDriver<?> driver;
    private final SourceLimits limits;

    Subscription(
            PrefetchBuffer buffer,
            AmqpMessageConverter converter,
            QueueTables tables,
            SourceLimits limits,
            SourceStatus status) {
        this.buffer = buffer;
        this.limits = limits.forOneSource();
        this.source = new QueueSource(buffer, converter, tables, this.limits);
        this.driver = new SourceDriver<>(source, this.limits, status, PAUSE_CHECK_INTERVAL);
    }

    /**
     * Waits briefly for messages, and does all else that can be done without waiting.
     *
     * @throws ShutdownSignalException if the channel is closed
     */
    void step() throws InterruptedException {
        ShutdownSignalException closed = buffer.getChannel().getCloseReason();
        if (closed != null) {
            throw closed;
        }
        source.receive(buffer.unacknowledged() > 0 ? BUSY_WAIT : IDLE_WAIT);
        driver.step();
    }

    /** Whether an operator has paused a table that the messages are for. No batch is then in flight. */
    boolean isPaused() {
        return driver.state() == SourceDriver.State.STOPPED;
    }

    /** Stores the messages that are held, unless a table is paused. This has a time limit only once Firn is stopping. */
    void drain(BooleanSupplier stopping) throws InterruptedException {
        Ticker ticker = limits.ticker();
        long runningNanos = ticker.nanos();
        while ((!buffer.hasEnded() || buffer.unacknowledged() > 0)
                && !isPaused()
                && !ticker.hasElapsed(runningNanos, limits.drainTimeout())) {
            runningNanos = stopping.getAsBoolean() ? runningNanos : ticker.nanos();
            step();
        }
    }

    /** Submits nothing more, and acknowledges what the commits that have begun store. */
    void withdraw() throws InterruptedException {
        buffer.refuseMore();
        driver.interrupt();
        while (!driver.collectOutcomes()) {
            limits.ticker().sleep(BUSY_WAIT.toNanos());
        }
    }

    /** Whether the channel was lost while batches kept failing, so that the next subscription would cost a delivery in vain. */
    boolean isStranded() {
        return !buffer.getChannel().isOpen() && source.risksDeliveryLimit();
    }

    /**
     * Tries the oldest batch until it is stored or fenced off, although the broker has taken its messages back. Nothing else
     * can show that the table takes these messages again. When they are delivered anew, those without an id land twice.
     */
    void retryStranded(BooleanSupplier stopping) throws InterruptedException {
        buffer.refuseMore();
        source.receive(Duration.ZERO);
        driver.cancel();
        driver.collectOutcomes();
        source.keepOldestBatch();
        while (source.holdsMessages() && !isPaused() && !stopping.getAsBoolean()) {
            source.receive(IDLE_WAIT);
            driver.step();
        }
    }

    /** Withdraws the batches whose commit has not begun, as the broker will deliver their messages again. */
    @Override
    public void close() {
        driver.cancel();
    }
}
