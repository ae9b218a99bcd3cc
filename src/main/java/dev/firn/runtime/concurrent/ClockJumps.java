package dev.firn.runtime.concurrent;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;

/**
 * Notices when the wall clock jumps ahead of the time that has really passed. Stored times then look older than they
 * are, so whoever deletes by age asks here how old a thing must look.
 */
public final class ClockJumps {
    private static final long MIN_JUMP_MILLIS = 5000;
    private static final int MAX_REMEMBERED = 64;

    private record Jump(long noticedNanos, long millis) {}

    private final Ticker ticker;
    private final Deque<Jump> jumps = new ArrayDeque<>();
    private long offsetMillis;

    public ClockJumps(Ticker ticker) {
        this.ticker = ticker;
        this.offsetMillis = offsetMillis(ticker);
    }

    /**
     * How old a thing must look by the wall clock to really have this age: the age, plus the forward jumps that were
     * noticed within that time.
     */
    public synchronized long apparentMillis(Duration age) {
        long before = offsetMillis;
        offsetMillis = offsetMillis(ticker);
        if (offsetMillis - before > MIN_JUMP_MILLIS) {
            jumps.addLast(new Jump(ticker.nanos(), offsetMillis - before));
            if (jumps.size() > MAX_REMEMBERED) {
                jumps.removeFirst();
            }
        }
        long millis = age.toMillis();
        for (Jump jump : jumps) {
            if (TimeUnit.NANOSECONDS.toMillis(ticker.nanos() - jump.noticedNanos()) < age.toMillis()) {
                millis += jump.millis();
            }
        }
        return millis;
    }

    private static long offsetMillis(Ticker ticker) {
        return ticker.millis() - TimeUnit.NANOSECONDS.toMillis(ticker.nanos());
    }
}
