package dev.firn.ingest.writer;

import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;

/** How many commits a table may still make at once. It regains one each interval, up to its size. Thread-safe. */
public final class CommitBudget {
    private final int size;
    private final Ticker ticker;
    private int left;
    private long regainedNanos;

    public CommitBudget(int size, Ticker ticker) {
        this.size = size;
        this.ticker = ticker;
        this.left = size;
    }

    /** With an interval of 0 the budget is always full. */
    public synchronized int left(Duration interval) {
        long nowNanos = ticker.nanos();
        long regained = interval.isZero() ? size : (nowNanos - regainedNanos) / interval.toNanos();
        if (left == size || regained >= size - left) {
            left = size;
            regainedNanos = nowNanos;
        } else {
            left += (int) regained;
            regainedNanos += regained * interval.toNanos();
        }
        return left;
    }

    public synchronized boolean takeOne(Duration interval) {
        boolean hasOne = left(interval) > 0;
        left -= hasOne ? 1 : 0;
        return hasOne;
    }

    /** Takes on a count that another replica has kept for the same table, if that is lower. */
    public synchronized void lowerTo(int count, Duration interval) {
        left = Math.min(left(interval), count);
    }

    /** Returns one that was taken for a commit which failed. */
    public synchronized void giveBack() {
        left = Math.min(size, left + 1);
    }
}
