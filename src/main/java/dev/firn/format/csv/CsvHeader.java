package dev.firn.format.csv;

import dev.firn.format.InputFormat;
import dev.firn.format.Lines;
import dev.firn.format.MalformedInputException;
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

/**
 * The head of CSV: its delimiter and its names, which are neither blank nor repeated.
 *
 * @param text the delimiter and the header row, in a form that gives this header again
 * @param end where the rows begin
 */
record CsvHeader(char delimiter, List<byte[]> names, String text, int end) {
    // Text holds commas more often than the others, so they lose a tie.
    private static final String DELIMITERS = "\t;,";
    // How Excel states the delimiter.
    private static final Pattern STATED = Pattern.compile("sep=([,;\t|])");
    private static final int NAME_BYTES = 256;

    static CsvHeader read(byte[] in, InputFormat format, ScopedReservation memory) {
        int from = Utf8.skipMark(in, 0, in.length);
        int lineLength = Lines.end(in, from) - from;
        Matcher stated = STATED.matcher(new String(in, from, Math.min(lineLength, 6), StandardCharsets.UTF_8));
        String delimiters = format == InputFormat.TSV ? "\t" : DELIMITERS;
        if (stated.matches()) {
            delimiters = stated.group(1);
            from = Lines.next(in, from);
        }
        CsvSniffer sample = CsvSniffer.best(in, from, delimiters, memory);
        if (sample.hasPaddedTitle()) {
            throw new MalformedInputException(
                    "Invalid CSV header: the first row has only one name, and a later row looks like the"
                            + " header. Remove the title above the header, or name the other columns");
        }
        CsvRowSplitter rows = new CsvRowSplitter(in, from, in.length, sample.delimiter(), memory);
        List<String> cells = new ArrayList<>();
        do {
            cells.clear();
        } while (rows.next((index, chars, offset, length) -> cells.add(name(index, chars, offset, length, memory)))
                && rows.filled() == 0);
        String row = new String(in, rows.start(), rows.end() - rows.start(), StandardCharsets.UTF_8);
        return new CsvHeader(
                sample.delimiter(),
                distinct(cells),
                "sep=" + sample.delimiter() + "\n" + row,
                Lines.next(in, rows.end()));
    }

    private static String name(int index, char[] chars, int offset, int length, ScopedReservation memory) {
        memory.grow(NAME_BYTES + 12L * length);
        byte[] bytes = new String(chars, offset, length).getBytes(StandardCharsets.ISO_8859_1);
        String name = new String(bytes, StandardCharsets.UTF_8);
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
