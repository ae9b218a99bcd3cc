package dev.firn.maintenance;

import dev.firn.runtime.concurrent.Ticker;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * Holds one step of a task to its share of a processor, tells it when to give way to another table, and ends it when
 * Firn stops.
 */
public final class Throttle {
    private static final Duration STRETCH = Duration.ofMillis(20);
    private static final Duration MAX_SLEEP = Duration.ofSeconds(2);
    private static final Duration TURN = Duration.ofSeconds(5);
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    private final double processors;
    private final BooleanSupplier stopping;
    private final BooleanSupplier othersWait;
    private final Ticker ticker;
    private final long startNanos;
    private long sinceNanos;
    private long sinceCpuNanos = THREADS.getCurrentThreadCpuTime();

    /** Only the thread that makes a throttle may use it. */
    public Throttle(double processors, BooleanSupplier stopping, BooleanSupplier othersWait, Ticker ticker) {
        this.processors = processors;
        this.stopping = stopping;
        this.othersWait = othersWait;
        this.ticker = ticker;
        this.startNanos = ticker.nanos();
        this.sinceNanos = startNanos;
    }

    /** For work that ingestion waits for, which neither rests nor yields. */
    public Throttle withoutLimits() {
        return new Throttle(1, stopping, () -> false, ticker);
    }

    /**
     * Called between small pieces of work, and never while a commit waits. Time spent waiting for I/O counts as rest.
     */
    public void pause() {
        if (stopping.getAsBoolean()) {
            throw stopped();
        }
        if (processors < 1 && ticker.hasElapsed(sinceNanos, STRETCH)) {
            long dueNanos = (long) ((THREADS.getCurrentThreadCpuTime() - sinceCpuNanos) / processors);
            sleep(Duration.ofNanos(Math.min(dueNanos - (ticker.nanos() - sinceNanos), MAX_SLEEP.toNanos())));
            sinceNanos = ticker.nanos();
            sinceCpuNanos = THREADS.getCurrentThreadCpuTime();
        }
    }

    public void sleep(Duration time) {
        try {
            TimeUnit.NANOSECONDS.sleep(time.toNanos());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw stopped();
        }
        if (stopping.getAsBoolean()) {
            throw stopped();
        }
    }

    /** Pauses while another replica works. */
    public void await(Duration time) {
        try {
            ticker.sleep(time.toNanos());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw stopped();
        }
        pause();
    }

    /** Whether the task should commit what it has, and go on in a later step. */
    public boolean shouldYield() {
        return othersWait.getAsBoolean() && ticker.hasElapsed(startNanos, TURN);
    }

    /**
     * Begins a wait. The result turns true once the wait has lasted this long, or for one turn if another table waits.
     */
    public BooleanSupplier beginWait(Duration longest) {
        long beganNanos = ticker.nanos();
        return () -> ticker.hasElapsed(beganNanos, othersWait.getAsBoolean() ? TURN : longest);
    }

    private static RejectedExecutionException stopped() {
        return new RejectedExecutionException("Cannot finish maintenance, as Firn is stopping");
    }
}
