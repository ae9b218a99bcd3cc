package dev.firn.record.tape;

import org.jspecify.annotations.Nullable;

/**
 * The character that separates the whole part of a number from its fraction in one file's cells. It decides whether
 * {@code 1.500} is 1.5 or 1500. Dead letters store a mark's ordinal, so the order of the constants never changes.
 */
public enum DecimalMark {
    POINT,
    /** A comma begins the fraction, and points group thousands. */
    COMMA,
    /** The file shows neither mark or both, so a number is read only if its own digits show which it has. */
    UNKNOWN;

    /** The longest number with a comma or with groups. */
    public static final int MAX_CHARS = 64;

    // Three points without a comma may be an IP address.
    private static final int MAX_POINTS = 2;

    /** The mark that a number's own digits show, or null if the text is no such number. The buffer has {@link #MAX_CHARS}. */
    public static @Nullable DecimalMark shownBy(byte[] in, int start, int end, byte[] buffer) {
        int from = start;
        int to = end;
        while (from < to && in[from] == ' ') {
            from++;
        }
        while (from < to && in[to - 1] == ' ') {
            to--;
        }
        int first = afterSign(in, from, to);
        int mark = afterDigits(in, first, to);
        if (mark == first || mark == to || hasTwoReadings(in, from, to)) {
            return null;
        }
        if (in[mark] == '.' && mark + 1 < to && afterDigits(in, mark + 1, to) == to) {
            return POINT;
        }
        return UNKNOWN.toPlain(in, from, to, buffer) < 0 ? null : COMMA;
    }

    /** Whether the text is like {@code 1.500} or {@code 1,500}, where either mark may group thousands. */
    public static boolean hasTwoReadings(byte[] in, int from, int to) {
        int first = afterSign(in, from, to);
        int mark = afterDigits(in, first, to);
        return mark == to - 4
                && isFirstGroup(in, first, mark)
                && (in[mark] == '.' || in[mark] == ',')
                && afterDigits(in, mark + 1, to) == to;
    }

    /** Writes a number such as {@code 1.234,56} as {@code 1234.56}, and gives its length, or -1 for any other text. */
    public int toPlain(byte[] in, int from, int to, byte[] out) {
        int first = afterSign(in, from, to);
        int at = afterDigits(in, first, to);
        if (at == first || to - from > out.length) {
            return -1;
        }
        int points = 0;
        boolean mayGroup = isFirstGroup(in, first, at);
        for (; mayGroup && at < to && in[at] == '.' && afterDigits(in, at + 1, to) == at + 4; at += 4) {
            points++;
        }
        int end = at < to && in[at] == ',' ? afterDigits(in, at + 1, to) : at;
        boolean isNumber = at == to
                ? this == COMMA && points <= MAX_POINTS
                : end > at + 1 && (end == to || isExponent(in, end, to));
        if (!isNumber) {
            return -1;
        }
        int length = 0;
        for (int i = from; i < to; i++) {
            if (in[i] != '.') {
                out[length++] = in[i] == ',' ? (byte) '.' : in[i];
            }
        }
        return length;
    }

    private static boolean isFirstGroup(byte[] in, int from, int to) {
        return to > from && to - from <= 3 && in[from] != '0';
    }

    private static boolean isExponent(byte[] in, int at, int to) {
        int first = afterSign(in, at + 1, to);
        return (in[at] | 0x20) == 'e' && first < to && afterDigits(in, first, to) == to;
    }

    private static int afterSign(byte[] in, int at, int to) {
        return at < to && (in[at] == '-' || in[at] == '+') ? at + 1 : at;
    }

    private static int afterDigits(byte[] in, int from, int to) {
        int at = from;
        while (at < to && in[at] >= '0' && in[at] <= '9') {
            at++;
        }
        return at;
    }
}
