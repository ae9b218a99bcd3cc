package dev.firn.record.tape;

/** Tells Base64 from other text. */
public final class Base64Text {
    private Base64Text() {}

    /**
     * Whether the JDK's Base64 decoder would accept the text, checked here to avoid its exception. Padding is optional,
     * but must be right if present.
     */
    public static boolean isValid(byte[] text, int from, int to) {
        int end = to;
        while (end > from && end > to - 2 && text[end - 1] == '=') {
            end--;
        }
        for (int at = from; at < end; at++) {
            int letter = text[at] | 0x20;
            if ((letter < 'a' || letter > 'z') && (text[at] < '/' || text[at] > '9') && text[at] != '+') {
                return false;
            }
        }
        return (end - from) % 4 != 1 && (end == to || (to - from) % 4 == 0);
    }
}
