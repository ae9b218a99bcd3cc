package dev.firn.record.format;

import dev.firn.record.tape.DecimalMark;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What is known of CSV beside its bytes, from a Content-Type or from the file that a row was taken out of. A {@link
 * Payload} holds it as text: a line of parameters such as {@code sep=;; decimal=comma}, and then the header row.
 *
 * @param linesAbove how many lines of the file stood above its header as a title or notes
 * @param row the header, if the bytes have none
 */
public record CsvContext(
        Header header,
        @Nullable Character delimiter,
        @Nullable DecimalMark mark,
        int linesAbove,
        @Nullable String row) {
    /** What the sender has said of the header. */
    public enum Header {
        UNSTATED,
        PRESENT,
        ABSENT
    }

    private static final Pattern PARAMETER = Pattern.compile("(header|sep|decimal|above)=(\\w+|.)");

    /** The context of a message in CSV or TSV. */
    public static CsvContext of(Payload message) {
        String[] lines = (message.context() == null ? "" : message.context()).split("\n", 2);
        Header header = Header.UNSTATED;
        Character delimiter = null;
        DecimalMark mark = null;
        int linesAbove = 0;
        for (Matcher parameter = PARAMETER.matcher(lines[0]); parameter.find(); ) {
            String value = parameter.group(2).toUpperCase(Locale.ROOT);
            switch (parameter.group(1)) {
                case "header" -> header = Header.valueOf(value);
                case "sep" -> delimiter = value.charAt(0);
                case "decimal" -> mark = DecimalMark.valueOf(value);
                default -> linesAbove = Integer.parseInt(value);
            }
        }
        return new CsvContext(header, delimiter, mark, linesAbove, lines.length > 1 ? lines[1] : null);
    }

    /** The context as a payload holds it, which is null if nothing is known. */
    public @Nullable String text() {
        StringJoiner line = new StringJoiner("; ");
        if (header != Header.UNSTATED) {
            line.add("header=" + header);
        }
        if (delimiter != null) {
            line.add("sep=" + delimiter);
        }
        if (mark != null) {
            line.add("decimal=" + mark);
        }
        if (linesAbove > 0) {
            line.add("above=" + linesAbove);
        }
        return line.length() == 0 ? null : line.toString().toLowerCase(Locale.ROOT) + (row == null ? "" : "\n" + row);
    }
}
