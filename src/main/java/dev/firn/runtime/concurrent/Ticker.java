package dev.firn.runtime.concurrent;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.concurrent.TimeUnit;

/**
 * Firn's one source of time, which tests can move. As a {@link Clock} it gives the wall time, which may jump, and is for
 * what is stored or shown. Every wait and timeout is measured with {@link #nanos}.
 */
public abstract class Ticker extends Clock {
    public static final Ticker SYSTEM = new Ticker() {
        @Override
        public Instant instant() {
            return Instant.now();
        }

        @Override
        public long nanos() {
            return System.nanoTime();
        }
    };

    /** Nanoseconds since an arbitrary moment. They never go back. */
    public abstract long nanos();

    /** Whether this much time has passed since {@link #nanos} gave that value. */
    public final boolean hasElapsed(long sinceNanos, Duration time) {
        return nanos() - sinceNanos >= time.toNanos();
    }

    /** Pauses this thread. A test's ticker may skip the pause. */
    public void sleep(long nanos) throws InterruptedException {
        TimeUnit.NANOSECONDS.sleep(nanos);
    }

    @Override
    public final ZoneId getZone() {
        return ZoneOffset.UTC;
    }

    @Override
    public final Clock withZone(ZoneId zone) {
        throw new UnsupportedOperationException("Cannot change the ticker's zone, which is UTC");
    }
}
