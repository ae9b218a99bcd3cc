package dev.firn.record.format;

import java.util.regex.Pattern;

/** Finds lines in bytes. A line ends with a line feed, a carriage return, or the two together. */
public final class Lines {
    private static final Pattern POSITION = Pattern.compile("in line (\\d{1,10}) at byte");

    private Lines() {}

    /** The position of the next line end, or the length. */
    public static int end(byte[] bytes, int from) {
        int at = from;
        while (at < bytes.length && bytes[at] != '\n' && bytes[at] != '\r') {
            at++;
        }
        return at;
    }

    /** The start of the line after the one that holds this position, or the length. */
    public static int next(byte[] bytes, int from) {
        int end = end(bytes, from);
        boolean both = end + 1 < bytes.length && bytes[end] == '\r' && bytes[end + 1] == '\n';
        return Math.min(bytes.length, end + (both ? 2 : 1));
    }

    /** How many lines start from one position up to another. */
    public static int count(byte[] bytes, int from, int to) {
        int lines = 0;
        for (int line = from; line < to; line = next(bytes, line)) {
            lines++;
        }
        return lines;
    }

    /** Changes the first position in a message about some text, for a file in which that text begins in this line. */
    public static String shift(String message, long firstLine) {
        return POSITION.matcher(message)
                .replaceFirst(found -> "in line " + (Long.parseLong(found.group(1)) + firstLine - 1) + " at byte");
    }

    /** A position as an editor would show it. */
    public static String describe(byte[] bytes, int position) {
        return describe(bytes, 0, position);
    }

    /** The same for text that begins within the array. */
    public static String describe(byte[] bytes, int from, int position) {
        int line = 1;
        int start = from;
        while (end(bytes, start) < position) {
            start = next(bytes, start);
            line++;
        }
        return "in line " + line + " at byte " + (Math.max(0, position - start) + 1);
    }
}
