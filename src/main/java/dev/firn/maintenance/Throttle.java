package dev.firn.maintenance;

import dev.firn.concurrent.Ticker;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Holds one task to its share of a processor, and ends it when Firn stops. */
final class Throttle {
    private static final long STRETCH_NANOS = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long MAX_SLEEP_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final double restPerWork;
    private final BooleanSupplier stopping;
    private final Ticker ticker;
    private long sinceNanos;

    Throttle(double processors, BooleanSupplier stopping, Ticker ticker) {
        this.ticker = ticker;
        this.sinceNanos = ticker.nanos();
        this.restPerWork = Math.max(0, 1 / processors - 1);
        this.stopping = stopping;
    }

    /** Called between small pieces of work, and never while a commit waits. */
    void pause() {
        if (stopping.getAsBoolean()) {
            throw stopped();
        }
        long workedNanos = ticker.nanos() - sinceNanos;
        if (workedNanos >= STRETCH_NANOS) {
            try {
                TimeUnit.NANOSECONDS.sleep(Math.min((long) (workedNanos * restPerWork), MAX_SLEEP_NANOS));
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw stopped();
            }
            sinceNanos = ticker.nanos();
        }
    }

    private static RejectedExecutionException stopped() {
        return new RejectedExecutionException("Cannot finish maintenance, as Firn is stopping");
    }
}
