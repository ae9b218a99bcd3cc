package dev.firn.concurrent;

import java.time.Duration;

/** When something that has failed may be tried again. Each wait is twice the last, up to five seconds. */
public final class Backoff {
    private static final long FIRST_NANOS = Duration.ofMillis(25).toNanos();
    public static final long MAX_NANOS = Duration.ofSeconds(5).toNanos();

    private long waitNanos;
    private long failedNanos = System.nanoTime();

    public void failed() {
        waitNanos = Math.min(MAX_NANOS, Math.max(FIRST_NANOS, 2 * waitNanos));
        failedNanos = System.nanoTime();
    }

    public void reset() {
        waitNanos = 0;
    }

    public boolean isOver() {
        return remainingNanos() <= 0;
    }

    public long remainingNanos() {
        return waitNanos - (System.nanoTime() - failedNanos);
    }
}
