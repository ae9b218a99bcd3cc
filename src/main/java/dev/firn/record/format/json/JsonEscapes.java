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
            boolean unicode = in[at + 1] == 'u';
            int codePoint = unicode ? codeUnit(in, at, to) : simple(in[at + 1]);
            if (codePoint < 0) {
                tape.rejectNext("Invalid escape in a JSON string: write a backslash as \\\\");
                break;
            }
            at += unicode ? UNICODE_ESCAPE_BYTES : 2;
            if (Character.isSurrogate((char) codePoint)) {
                int low = codeUnit(in, at, to);
                if (low < 0 || !Character.isSurrogatePair((char) codePoint, (char) low)) {
                    tape.rejectNext("Cannot store the lone surrogate \\u" + Integer.toHexString(codePoint)
                            + ", which is no character: send both halves of the pair");
                    break;
                }
                codePoint = Character.toCodePoint((char) codePoint, (char) low);
                at += UNICODE_ESCAPE_BYTES;
            }
            end = encode(codePoint, out, end);
        }
        tape.add(TokenType.TEXT, out, start, end);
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

    private static int encode(int codePoint, byte[] out, int start) {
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
