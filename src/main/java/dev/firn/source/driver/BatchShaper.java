package dev.firn.source.driver;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Outcome.Reason;
import dev.firn.ingest.batch.Pace;
import dev.firn.runtime.concurrent.Futures;

/** Chooses the size and the pace of a source's next batch, by what became of the earlier ones. */
final class BatchShaper {
    private enum Next {
        /** The first batch after a rewind, whose messages have waited already. */
        OVERDUE,
        ON_TIME
    }

    private final long maxBytesToRepeat;
    private long maxMessages = Integer.MAX_VALUE;
    private Next next = Next.OVERDUE;
    private long messagesToRepeat;
    private long bytesToRepeat;

    /** A whole interval's staged batches may be sent back at once. Only {@code maxBytesToRepeat} of them stop lingering. */
    BatchShaper(long maxBytesToRepeat) {
        this.maxBytesToRepeat = maxBytesToRepeat;
    }

    int maxMessages() {
        return (int) maxMessages;
    }

    /**
     * A batch that lingers as rows is sent back when its table gets a column. Its messages do not linger the second time,
     * and so keep their bytes, or every further column would send them back once more.
     */
    Pace paceOf(PolledBatch batch) {
        boolean isLate = next == Next.OVERDUE || messagesToRepeat > 0;
        return isLate && batch.pace() == Pace.LINGER_AS_ROWS ? Pace.PROMPT : batch.pace();
    }

    void rewound() {
        next = Next.OVERDUE;
    }

    void submitted(PolledBatch batch) {
        maxMessages = Math.min(Integer.MAX_VALUE, 2 * maxMessages);
        next = Next.ON_TIME;
        messagesToRepeat = Math.max(0, messagesToRepeat - batch.size());
    }

    void sentBack(PolledBatch batch) {
        bytesToRepeat = messagesToRepeat == 0 ? 0 : bytesToRepeat;
        if (bytesToRepeat < maxBytesToRepeat) {
            messagesToRepeat += batch.size();
            bytesToRepeat += batch.bytes();
        }
    }

    /**
     * Halves a batch that was too large or malformed, down to one message, which its source then rejects. A batch that is blocked at
     * one of its messages is halved too, so that everything before that message is stored.
     *
     * @return whether the next attempt will be smaller, and so may succeed
     */
    boolean shrink(PolledBatch batch, Outcome.Failure failure) {
        boolean isUnfit = failure.is(Reason.TOO_LARGE)
                || (failure.error() instanceof BatchRejectedException rejected
                        && rejected.why() == BatchRejectedException.Cause.MALFORMED);
        if (batch.size() > 1 && (isUnfit || failure.is(Reason.BLOCKED_AT_MESSAGE))) {
            maxMessages = batch.size() / 2;
            return true;
        }
        return isUnfit && batch.size() == 1 && batch.reject(Futures.describe(failure.error()));
    }
}
