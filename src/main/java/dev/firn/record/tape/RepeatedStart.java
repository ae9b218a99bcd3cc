package dev.firn.record.tape;

import java.util.Arrays;

/**
 * Lets a parser skip the start of a record that repeats the last one's byte for byte, as Kafka Connect's schemas do. The tokens
 * of that start are still on the tape, and point into the earlier record, whose bytes must not have changed.
 */
public final class RepeatedStart {
    private static final int MAX_BYTES = 1 << 20;
    private static final byte[] NO_BYTES = {};

    private final Tape tape;
    private byte[] bytes = NO_BYTES;
    private int from;
    private int to;
    private int grammar;
    private int tokens;
    private int scratchUsed;
    // The tape's count of records when one last had this start, and when it was parsed.
    private long lastSeenIn = Long.MIN_VALUE;
    private long parsedIn;

    RepeatedStart(Tape tape) {
        this.tape = tape;
    }

    /**
     * Notes that the tokens on the tape so far were parsed from these bytes.
     *
     * @param rules differs between parsers that may read the same bytes differently
     */
    public void remember(byte[] in, int start, int end, int rules) {
        if (!tape.hasFault() && end - start <= MAX_BYTES) {
            bytes = in;
            from = start;
            to = end;
            grammar = rules;
            tokens = tape.size();
            scratchUsed = tape.scratchUsed();
            lastSeenIn = tape.records();
            parsedIn = lastSeenIn;
        }
    }

    /** If the bytes from here on repeat those, this takes their tokens up again and returns where they end. Otherwise it is -1. */
    public int skip(byte[] in, int start, int limit, int rules) {
        int end = start + to - from;
        if (lastSeenIn != tape.records() - 1
                || rules != grammar
                || to - from > limit - start
                || !Arrays.equals(bytes, from, to, in, start, end)) {
            return -1;
        }
        lastSeenIn++;
        tape.resume(tokens, scratchUsed);
        return end;
    }

    /** A number that is equal for records only if they have the same value at this token, or -1 if nothing is known of that. */
    public long identityOf(int token) {
        return lastSeenIn == tape.records() && token < tokens ? parsedIn * MAX_BYTES + token : -1;
    }
}
