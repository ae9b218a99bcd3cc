package dev.firn.ingest.writer;

import java.time.Duration;

/**
 * When one table's next commit may start, and so when its group should be sealed: early enough for the files to be
 * ready by then, and no earlier, so that the group is as large as it can be.
 */
final class CommitPacer {

    private final long intervalNanos;
    private long encodingNanos;
    private long commitNanos;
    private long startedNanos;
    private long nextStartNanos;

    CommitPacer(Duration minInterval, long nowNanos) {
        this.intervalNanos = minInterval.toNanos();
        this.nextStartNanos = nowNanos;
    }

    long nextStartNanos() {
        return nextStartNanos;
    }

    long nextSealNanos() {
        return nextStartNanos - encodingNanos;
    }

    void encoded(long tookNanos) {
        encodingNanos = tookNanos;
    }

    /** Until it ends, the commit is taken to last as long as the one before. */
    void commitStarted(long nowNanos) {
        startedNanos = nowNanos;
        nextStartNanos = nowNanos + Math.max(intervalNanos, commitNanos);
    }

    void commitEnded(long nowNanos) {
        commitNanos = nowNanos - startedNanos;
        nextStartNanos = startedNanos + Math.max(intervalNanos, commitNanos);
    }
}
