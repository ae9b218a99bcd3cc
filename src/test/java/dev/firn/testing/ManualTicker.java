package dev.firn.testing;

import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;
import java.time.Instant;

/** A ticker that tests move. Its wall time stands still otherwise, while its nanoseconds also run, so that waits end. */
public final class ManualTicker extends Ticker {
    private volatile Instant now = Instant.now();
    private volatile long skippedNanos;

    /** Lets time pass. */
    public synchronized void advance(Duration time) {
        now = now.plus(time);
        skippedNanos += time.toNanos();
    }

    /** Sets the wall clock forward or back, with no time passing. */
    public synchronized void jump(Duration offset) {
        now = now.plus(offset);
    }

    @Override
    public Instant instant() {
        return now;
    }

    @Override
    public long nanos() {
        return System.nanoTime() + skippedNanos;
    }
}
