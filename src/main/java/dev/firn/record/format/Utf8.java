package dev.firn.record.format;

import dev.firn.record.tape.ByteWords;

/** Checks UTF-8 in place, which the JDK can do only by decoding it into characters. */
public final class Utf8 {
    public static final String INVALID = "Cannot store text that is not valid UTF-8: send UTF-8, or state the charset";

    /** For a format that has a type for bytes. */
    public static final String INVALID_STRING = "Cannot store a string that is not valid UTF-8: send it as bytes";

    private Utf8() {}

    /** The position after a byte order mark at this position, or the same position. */
    public static int skipMark(byte[] bytes, int at, int limit) {
        boolean mark = limit - at >= 3
                && bytes[at] == (byte) 0xEF
                && bytes[at + 1] == (byte) 0xBB
                && bytes[at + 2] == (byte) 0xBF;
        return mark ? at + 3 : at;
    }

    /** The position of the first sequence that RFC 3629 does not allow, or -1. */
    public static int firstInvalid(byte[] bytes, int from, int to) {
        int at = from;
        while (at < to) {
            if (at <= bytes.length - Long.BYTES) {
                long others = ByteWords.word(bytes, at) & ByteWords.TOP_BITS;
                if (others == 0) {
                    at += Long.BYTES;
                    continue;
                }
                at += ByteWords.firstByte(others);
            } else if (bytes[at] >= 0) {
                at++;
            }
            while (at < to && bytes[at] < 0) {
                int length = sequenceLength(bytes, at, to);
                if (length == 0) {
                    return at;
                }
                at += length;
            }
        }
        return -1;
    }

    /** The length of the sequence that a byte outside ASCII begins here, or 0 if it is invalid. */
    public static int sequenceLength(byte[] bytes, int at, int to) {
        int lead = bytes[at] & 0xff;
        // Most characters have a lead that allows any continuation.
        if (lead >= 0xC2 && lead < 0xE0) {
            return to - at >= 2 && continues(bytes[at + 1]) ? 2 : 0;
        }
        if (lead > 0xE0 && lead < 0xED) {
            return to - at >= 3 && continues(bytes[at + 1]) && continues(bytes[at + 2]) ? 3 : 0;
        }
        int length = lead < 0xF0 ? 3 : 4;
        if (lead < 0xE0 || lead > 0xF4 || to - at < length) {
            return 0;
        }
        // These bounds on the second byte rule out overlong forms, surrogates and all past U+10FFFF.
        int least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
        int most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
        int second = bytes[at + 1] & 0xff;
        boolean valid = second >= least && second <= most;
        for (int i = 2; i < length; i++) {
            valid &= continues(bytes[at + i]);
        }
        return valid ? length : 0;
    }

    private static boolean continues(byte next) {
        return (next & 0xC0) == 0x80;
    }
}
