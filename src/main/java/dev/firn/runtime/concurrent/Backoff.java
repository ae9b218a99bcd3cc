package dev.firn.runtime.concurrent;

import java.time.Duration;

/** When something that has failed may be tried again. Each wait is twice the last, up to five seconds. */
public final class Backoff {
    public static final Duration MAX_WAIT = Duration.ofSeconds(5);

    private static final long FIRST_NANOS = Duration.ofMillis(25).toNanos();

    private final Ticker ticker;
    private long waitNanos;
    private long failedNanos;

    public Backoff(Ticker ticker) {
        this.ticker = ticker;
        this.failedNanos = ticker.nanos();
    }

    public void failed() {
        waitNanos = Math.min(MAX_WAIT.toNanos(), Math.max(FIRST_NANOS, 2 * waitNanos));
        failedNanos = ticker.nanos();
    }

    public void reset() {
        waitNanos = 0;
    }

    public boolean isOver() {
        return remainingNanos() <= 0;
    }

    public long remainingNanos() {
        return waitNanos - (ticker.nanos() - failedNanos);
    }
}
