package dev.firn.runtime.text;

/** Shortens users' text for messages. */
public final class Excerpts {
    public static final int MAX_CHARS = 80;

    private Excerpts() {}

    /** As much of the text as a message should quote. */
    public static String of(String text) {
        if (text.length() <= MAX_CHARS) {
            return text;
        }
        boolean splitsPair = Character.isLowSurrogate(text.charAt(MAX_CHARS));
        return text.substring(0, splitsPair ? MAX_CHARS - 1 : MAX_CHARS) + "…";
    }
}
