package dev.firn.table.upsert;

/**
 * A change's place in a table's order, as one number: the sequence number of its commit, then its place in that. The two
 * lowest bits are free for marks. Dead letters and side files store these numbers.
 */
final class Arrivals {
    /**
     * A mark in the arrival of a dead letter that an earlier release stored. It says that the release watched the
     * letter's key.
     */
    static final long WATCHED = 1;

    /** A mark in the arrival of a dead letter whose key could not be read when it came. */
    static final long KEYLESS = 2;

    private static final int MARK_BITS = 2;
    private static final long MARKS = (1 << MARK_BITS) - 1;

    /** Later than every change. */
    static final long NEVER = Long.MAX_VALUE & ~MARKS;

    private Arrivals() {}

    static long of(long sequenceNumber, int change) {
        return (sequenceNumber << Digests.INDEX_BITS | change) << MARK_BITS;
    }

    /** The first arrival that is later than this one. */
    static long next(long arrival) {
        return withoutMarks(arrival) + (1 << MARK_BITS);
    }

    /** The first arrival that is later than all in this commit, or 0 for no commit. */
    static long afterCommit(long sequenceNumber) {
        return sequenceNumber == 0 ? 0 : of(sequenceNumber + 1, 0);
    }

    /**
     * Whether a dead letter is known to have come before another arrival. That is never known of a letter without an
     * arrival.
     */
    static boolean isBefore(long letter, long arrival) {
        return letter > 0 && withoutMarks(letter) < arrival;
    }

    /** The arrival alone. A letter from before its table had a key has none, and counts as older than all commits. */
    static long withoutMarks(long arrival) {
        return Math.max(0, arrival) & ~MARKS;
    }

    static long marks(long arrival) {
        return Math.max(0, arrival) & MARKS;
    }

    static long sequenceNumber(long arrival) {
        return Math.max(0, arrival) >>> (Digests.INDEX_BITS + MARK_BITS);
    }
}
