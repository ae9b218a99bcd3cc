package dev.firn.record.value;

import dev.firn.record.tape.ByteWords;

/** Reads a run of decimal digits eight at a time, so that its length costs no mispredicted branch. */
final class Digits {
    private static final long ZEROS = ByteWords.repeated('0');
    // Added to a byte of 10 or more, this sets its top bit.
    private static final long PAST_NINE = ByteWords.repeated((char) (0x80 - 10));

    private long value;

    /** The number that the last run gave. It has wrapped around if that is past 18 digits. */
    long value() {
        return value;
    }

    /** Appends the digits from this position on to a number, and returns where they end. */
    int read(byte[] in, int from, long before) {
        long number = before;
        int at = from;
        while (at <= in.length - Long.BYTES) {
            long word = ByteWords.word(in, at) ^ ZEROS;
            long others = ((word + PAST_NINE) | word) & ByteWords.TOP_BITS;
            if (others != 0) {
                int count = ByteWords.firstByte(others);
                // Two shifts, as one by all 64 bits would do nothing.
                value = number * Decimals.powerOfTen(count) + ofEight(word << (Long.SIZE - 1 - Byte.SIZE * count) << 1);
                return at + count;
            }
            number = number * 100_000_000 + ofEight(word);
            at += Long.BYTES;
        }
        for (; at < in.length && in[at] >= '0' && in[at] <= '9'; at++) {
            number = number * 10 + (in[at] - '0');
        }
        value = number;
        return at;
    }

    /** Joins eight digits, the first in the lowest byte, to pairs, the pairs to fours, and those to one number. */
    private static long ofEight(long digits) {
        long pairs = (digits * 10 + (digits >>> 8)) & 0x00FF_00FF_00FF_00FFL;
        long fours = (pairs * 100 + (pairs >>> 16)) & 0x0000_FFFF_0000_FFFFL;
        return (fours * 10_000 + (fours >>> 32)) & 0xFFFF_FFFFL;
    }
}
