package dev.firn.record.value;

import dev.firn.record.tape.DecimalMark;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.record.tape.TokenType;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;

/** A scalar token as text without surrounding spaces, to be read as whatever a column needs. */
public final class ScalarView {
    private static final DecimalMark[] MARKS = DecimalMark.values();

    public final NumberParser number = new NumberParser();
    public final TimestampParser time = new TimestampParser();

    private byte[] bytes = {};
    private int from;
    private int to;
    private DecimalMark mark = DecimalMark.POINT;
    private final byte[] plain = new byte[DecimalMark.MAX_CHARS];

    /** Looks at a token. Binary values, objects and arrays give the empty text, which no type takes. */
    public ScalarView of(Tape tape, int token) {
        TokenType kind = tape.kind(token);
        mark = kind == TokenType.CELL ? MARKS[(int) tape.number(token)] : DecimalMark.POINT;
        if (kind == TokenType.TEXT || kind == TokenType.NUMBER || kind == TokenType.CELL) {
            bytes = tape.bytes(token);
            from = tape.from(token);
            to = tape.to(token);
            while (from < to && isSpace(bytes[from])) {
                from++;
            }
            while (from < to && isSpace(bytes[to - 1])) {
                to--;
            }
        } else {
            bytes = spelled(kind, tape.number(token)).getBytes(StandardCharsets.US_ASCII);
            from = 0;
            to = bytes.length;
        }
        return this;
    }

    /** Looks at text that is on no tape. */
    public ScalarView of(String text) {
        mark = DecimalMark.POINT;
        bytes = text.strip().getBytes(StandardCharsets.UTF_8);
        from = 0;
        to = bytes.length;
        return this;
    }

    private static String spelled(TokenType kind, long number) {
        if (kind == TokenType.FLOAT || kind == TokenType.DOUBLE) {
            double value = Double.longBitsToDouble(number);
            if (Double.isFinite(value) && value == Math.rint(value)) {
                // Write a whole double's exact digits, because the shortest text of a large one is a different integer.
                return new BigDecimal(value).toPlainString();
            }
        }
        return kind == TokenType.BINARY || kind.isContainer() ? "" : TapeJsonWriter.plain(kind, number);
    }

    private static boolean isSpace(byte next) {
        return next == ' ' || next == '\t';
    }

    public int length() {
        return to - from;
    }

    /** Whether it is this word, which is given in lower case, in any case. */
    public boolean is(String word) {
        if (word.length() != length()) {
            return false;
        }
        for (int i = 0; i < word.length(); i++) {
            if (Character.toLowerCase(bytes[from + i]) != word.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    int byteAt(int index) {
        return bytes[from + index];
    }

    public String text() {
        return new String(bytes, from, length(), StandardCharsets.UTF_8);
    }

    /** Whether it is one of the ways in which files spell a missing value. */
    public boolean isNullMarker() {
        return length() == 0
                || (length() <= 4 && bytes[from] > '9' && (is("na") || is("n/a") || is("null") || is("\\n")));
    }

    /** The double that it names, if it is NaN or an infinity in any usual spelling, and else 0. */
    public double notFinite() {
        if (is("nan")) {
            return Double.NaN;
        }
        if (is("infinity") || is("inf")) {
            return Double.POSITIVE_INFINITY;
        }
        return is("-infinity") || is("-inf") ? Double.NEGATIVE_INFINITY : 0;
    }

    public boolean readNumber() {
        if (mark == DecimalMark.POINT) {
            return number.read(bytes, from, to);
        }
        boolean hasTwoReadings = DecimalMark.hasTwoReadings(bytes, from, to);
        if (!hasTwoReadings && number.read(bytes, from, to)) {
            return true;
        }
        int length = hasTwoReadings && mark == DecimalMark.UNKNOWN ? -1 : mark.toPlain(bytes, from, to, plain);
        return length > 0 && number.read(plain, 0, length);
    }

    /** Whether it would be a number if its file showed which decimal mark it has. */
    boolean lacksDecimalMark() {
        return mark == DecimalMark.UNKNOWN && DecimalMark.hasTwoReadings(bytes, from, to);
    }

    public TimestampParser.TextForm readTimestamp() {
        return time.read(bytes, from, to);
    }

    boolean readTime() {
        return time.readTime(bytes, from, to);
    }
}
