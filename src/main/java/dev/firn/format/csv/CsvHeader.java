package dev.firn.format.csv;

import dev.firn.format.InputFormat;
import dev.firn.format.Lines;
import dev.firn.format.MalformedInputException;
import dev.firn.format.Payload;
import dev.firn.format.Utf8;
import dev.firn.memory.ScopedReservation;
import dev.firn.schema.ColumnNames;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The head of CSV: its delimiter and its names, which are neither blank nor repeated.
 *
 * @param text the delimiter and the header row, in a form that gives this header again
 * @param spaced whether a space follows each delimiter of the header, and so is no part of the cells either
 * @param end where the rows begin
 */
record CsvHeader(char delimiter, boolean spaced, List<byte[]> names, String text, int end) {
    // Of equals, the first wins. Text holds commas more often than tabs or semicolons, and few files are split by bars.
    private static final String DELIMITERS = "\t;,|";
    private static final String ABSENT_WITH_DELIMITER = Payload.HEADER_ABSENT + "; sep=";
    // How Excel states the delimiter.
    private static final Pattern STATED = Pattern.compile("sep=([,;\t|])");
    private static final int NAME_BYTES = 256;

    /** The header of a message: its own first row, the one in its context, or the names of the table's columns. */
    static CsvHeader of(Payload message, List<String> columns, ScopedReservation memory) {
        String context = message.context();
        if (context == null) {
            return read(message.bytes(), message.format(), memory);
        }
        if (context.startsWith(Payload.HEADER_ABSENT)) {
            return absent(message, context, columns);
        }
        CsvHeader header = read(context.getBytes(StandardCharsets.UTF_8), message.format(), memory);
        return new CsvHeader(header.delimiter, header.spaced, header.names, header.text, 0);
    }

    /** The context for a row that is to be read by the columns that the table has then. */
    String absentText() {
        return ABSENT_WITH_DELIMITER + delimiter;
    }

    /** Whether numbers may have a decimal comma, which is why files are split by semicolons at all. */
    boolean allowsDecimalComma() {
        return delimiter == ';' || delimiter == '\t';
    }

    private static CsvHeader absent(Payload message, String context, List<String> columns) {
        if (columns.isEmpty()) {
            throw new MalformedInputException(
                    "Cannot read CSV with header=absent, as the table has no columns to name its"
                            + " cells: declare them in the order of the cells, or send a header");
        }
        int from = Utf8.skipMark(message.bytes(), 0, message.length());
        char delimiter = context.startsWith(ABSENT_WITH_DELIMITER)
                ? context.charAt(context.length() - 1)
                : CsvSniffer.bestFor(columns.size(), message.bytes(), from, delimiters(message.format()));
        String row = columns.stream()
                .map(name -> '"' + name.replace("\"", "\"\"") + '"')
                .collect(Collectors.joining(String.valueOf(delimiter)));
        return new CsvHeader(
                delimiter,
                false,
                columns.stream()
                        .map(name -> name.getBytes(StandardCharsets.UTF_8))
                        .toList(),
                "sep=" + delimiter + "\n" + row,
                from);
    }

    private static String delimiters(InputFormat format) {
        return format == InputFormat.TSV ? "\t" : DELIMITERS;
    }

    private static CsvHeader read(byte[] in, InputFormat format, ScopedReservation memory) {
        int from = Utf8.skipMark(in, 0, in.length);
        int lineLength = Lines.end(in, from) - from;
        Matcher stated = STATED.matcher(new String(in, from, Math.min(lineLength, 6), StandardCharsets.UTF_8));
        String delimiters = delimiters(format);
        if (stated.matches()) {
            delimiters = stated.group(1);
            from = Lines.next(in, from);
        }
        CsvSniffer sample = CsvSniffer.best(in, from, delimiters);
        if (sample.hasPaddedTitle()) {
            throw new MalformedInputException(
                    "Invalid CSV header: the first row has only one name, and a later row looks like the"
                            + " header. Remove the title above the header, or name the other columns");
        }
        CsvRowSplitter rows = new CsvRowSplitter(in, from, in.length, sample.delimiter());
        List<String> cells = new ArrayList<>();
        do {
            cells.clear();
        } while (rows.next((index, start, end, escaped) -> cells.add(name(index, in, start, end, escaped, memory)))
                && rows.filled() == 0);
        memory.grow(4L * (rows.end() - rows.start()));
        String row = new String(in, rows.start(), rows.end() - rows.start(), StandardCharsets.UTF_8);
        return new CsvHeader(
                sample.delimiter(),
                rows.isSpaced(),
                distinct(cells),
                "sep=" + sample.delimiter() + "\n" + row,
                Lines.next(in, rows.end()));
    }

    private static String name(int index, byte[] in, int from, int to, boolean escaped, ScopedReservation memory) {
        memory.grow(NAME_BYTES + 12L * (to - from));
        String cell = new String(in, from, to - from, StandardCharsets.UTF_8);
        String name = escaped ? cell.replace("\"\"", "\"") : cell;
        if (name.indexOf(0) >= 0) {
            throw new MalformedInputException(
                    "Invalid CSV header with NUL bytes: send text, and state its charset, such as"
                            + " Content-Type: text/csv; charset=utf-16le");
        }
        if (name.length() > ColumnNames.MAX_LENGTH) {
            throw new MalformedInputException("Invalid CSV header: name %d is longer than %d characters, so shorten it"
                    .formatted(index + 1, ColumnNames.MAX_LENGTH));
        }
        return name;
    }

    private static List<byte[]> distinct(List<String> cells) {
        // A made-up name never takes one that the header gives to a later cell.
        Set<String> taken = new HashSet<>(cells.stream().map(ColumnNames::fold).toList());
        Map<String, Integer> lastSuffix = new HashMap<>();
        List<byte[]> names = new ArrayList<>();
        for (String cell : cells) {
            String base = cell.isBlank() ? "column_" + (names.size() + 1) : cell.strip();
            String name = cell.isBlank() ? base : cell;
            boolean free = cell.isBlank() ? taken.add(base) : lastSuffix.putIfAbsent(ColumnNames.fold(base), 1) == null;
            while (!free) {
                name = base + "_" + lastSuffix.merge(ColumnNames.fold(base), 2, (last, first) -> last + 1);
                free = taken.add(ColumnNames.fold(name));
            }
            names.add(name.getBytes(StandardCharsets.UTF_8));
        }
        return names;
    }
}
