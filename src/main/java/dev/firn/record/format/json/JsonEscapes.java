package dev.firn.record.format.json;

import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.HexFormat;

/** Undoes the escapes of JSON strings. */
final class JsonEscapes {
    private static final int UNICODE_ESCAPE_BYTES = 6;

    private JsonEscapes() {}

    /** Adds the text between two quotes to the tape, or rejects the record. The last byte starts no escape. */
    static void addUnescaped(Tape tape, byte[] in, int from, int to) {
        int start = tape.reserve(to - from);
        byte[] out = tape.scratch();
        int end = start;
        int at = from;
        while (at < to) {
            if (in[at] != '\\') {
                int run = Math.max(1, Math.min(JsonBytes.plainRun(in, at), to) - at);
                System.arraycopy(in, at, out, end, run);
                at += run;
                end += run;
                continue;
            }
            int character = characterAt(in, at, to);
            if (character < 0) {
                int unit = codeUnit(in, at, to);
                tape.rejectNext(
                        unit < 0
                                ? "Invalid escape in a JSON string: write a backslash as \\\\"
                                : "Cannot store the lone surrogate \\u" + Integer.toHexString(unit)
                                        + ", which is no character: send both halves of the pair");
                break;
            }
            end = encode(character, out, end);
            at += length(in, at, character);
        }
        tape.add(TokenType.TEXT, out, start, end);
    }

    /** The code point of the escape that begins here, or of the pair of them, or -1 if it is invalid. */
    static int characterAt(byte[] in, int at, int to) {
        if (at + 1 == to || in[at + 1] != 'u') {
            return at + 1 == to ? -1 : simple(in[at + 1]);
        }
        int unit = codeUnit(in, at, to);
        if (unit < 0 || !Character.isSurrogate((char) unit)) {
            return unit;
        }
        int low = codeUnit(in, at + UNICODE_ESCAPE_BYTES, to);
        return low >= 0 && Character.isSurrogatePair((char) unit, (char) low)
                ? Character.toCodePoint((char) unit, (char) low)
                : -1;
    }

    /** The number of bytes from which {@link #characterAt} has read this code point. */
    static int length(byte[] in, int at, int character) {
        return in[at + 1] == 'u' ? UNICODE_ESCAPE_BYTES * Character.charCount(character) : 2;
    }

    private static int simple(byte letter) {
        return switch (letter) {
            case '"', '\\', '/' -> letter;
            case 'b' -> '\b';
            case 'f' -> '\f';
            case 'n' -> '\n';
            case 'r' -> '\r';
            case 't' -> '\t';
            default -> -1;
        };
    }

    /** The value of the four-digit escape at this position, or -1 if there is none. */
    private static int codeUnit(byte[] in, int at, int to) {
        if (to - at < UNICODE_ESCAPE_BYTES || in[at] != '\\' || in[at + 1] != 'u') {
            return -1;
        }
        int unit = 0;
        for (int i = at + 2; i < at + UNICODE_ESCAPE_BYTES; i++) {
            if (!HexFormat.isHexDigit(in[i])) {
                return -1;
            }
            unit = (unit << 4) | HexFormat.fromHexDigit(in[i]);
        }
        return unit;
    }

    /** Writes it as UTF-8, and returns where that ends. */
    static int encode(int codePoint, byte[] out, int start) {
        if (codePoint < 0x80) {
            out[start] = (byte) codePoint;
            return start + 1;
        }
        int length = codePoint < 0x800 ? 2 : codePoint < 0x10000 ? 3 : 4;
        out[start] = (byte) ((0xF00 >> length) | (codePoint >> (6 * (length - 1))));
        for (int i = 1; i < length; i++) {
            out[start + i] = (byte) (0x80 | ((codePoint >> (6 * (length - 1 - i))) & 0x3F));
        }
        return start + length;
    }
}
