package dev.firn.record.format.csv;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.format.CsvContext;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Lines;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.Utf8;
import dev.firn.runtime.memory.ScopedReservation;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The head of CSV: its delimiter and its names, as they were sent.
 *
 * @param row the header row, in a form that gives this header again
 * @param spaced whether a space follows each delimiter of the header, and so is no part of the cells either
 * @param linesAbove how many lines were passed over as a title or notes
 * @param end where the rows begin
 */
record CsvHeader(char delimiter, boolean spaced, List<String> cells, String row, int linesAbove, int end) {
    // If several delimiters fit equally well, the first here wins. Commas come after tabs and semicolons because they
    // are more common within cells, and bars come last because few files use them.
    private static final String DELIMITERS = "\t;,|";
    // How Excel states the delimiter.
    private static final Pattern STATED = Pattern.compile("sep=([,;\t|])");
    private static final int NAME_BYTES = 256;

    /** The header of a message: the one in its context, the names of the table's columns, or one of its own first rows. */
    static CsvHeader of(Payload message, CsvContext context, List<String> columns, ScopedReservation memory) {
        char expected = message.format() == InputFormat.TSV ? '\t' : ',';
        if (context.row() != null) {
            return parse(
                    context.row(),
                    Objects.requireNonNullElse(context.delimiter(), expected),
                    context.linesAbove(),
                    0,
                    memory);
        }
        return context.header() == CsvContext.Header.ABSENT
                ? absent(message.bytes(), context, expected, columns, memory)
                : find(message.bytes(), context, expected, columns, memory);
    }

    private static CsvHeader absent(
            byte[] in, CsvContext context, char expected, List<String> columns, ScopedReservation memory) {
        if (columns.isEmpty()) {
            throw new MalformedInputException(
                    "Cannot read CSV with header=absent, as the table has no columns to name its"
                            + " cells: declare them in the order of the cells, or send a header");
        }
        int from = Utf8.skipMark(in, 0, in.length);
        CsvSample sample = CsvSniffer.bestFor(
                columns.size(), in, from, Objects.toString(context.delimiter(), DELIMITERS), expected);
        String delimiter = String.valueOf(sample.delimiter);
        String row = columns.stream()
                .map(name -> '"' + name.replace("\"", "\"\"") + '"')
                .collect(Collectors.joining(delimiter));
        boolean endsInDelimiter =
                context.delimiter() == null && sample.commonWidth(0, columns.size(), false) > columns.size();
        return parse(endsInDelimiter ? row + delimiter : row, sample.delimiter, 0, from, memory);
    }

    private static CsvHeader find(
            byte[] in, CsvContext context, char expected, List<String> columns, ScopedReservation memory) {
        int top = Utf8.skipMark(in, 0, in.length);
        Matcher stated =
                STATED.matcher(new String(in, top, Math.min(Lines.end(in, top) - top, 6), StandardCharsets.UTF_8));
        String delimiters = stated.matches() ? stated.group(1) : DELIMITERS;
        top = stated.matches() ? Lines.next(in, top) : top;
        int from = HeaderFinder.lastComment(in, top);
        Set<String> known = columns.stream().map(ColumnNames::fold).collect(Collectors.toSet());
        HeaderFinder found = CsvSniffer.best(in, from, delimiters, expected, context.header(), known);
        CsvSample sample = found.sample;
        // The sample may have ended within the header, so that is read again.
        CsvRowSplitter rows = new CsvRowSplitter(
                in, sample.rows.isEmpty() ? from : sample.rows.get(found.header).start(), in.length, sample.delimiter);
        boolean more = true;
        while (more && rows.filled() == 0) {
            more = rows.next((index, start, end, escaped) -> {});
        }
        if (more && Lines.end(in, 0) == in.length) {
            throw new MalformedInputException(
                    "Cannot read CSV without a line break, as it would be a header alone. curl -d removes"
                            + " the line breaks of a file: use curl --data-binary, or header=absent in the Content-Type for one row");
        }
        int linesAbove = found.header > 0 || from > top ? Lines.count(in, top, rows.start()) : 0;
        memory.grow(4L * (rows.end() - rows.start()));
        String row = new String(in, rows.start(), rows.end() - rows.start(), StandardCharsets.UTF_8);
        String delimiter = String.valueOf(sample.delimiter);
        // If all sampled rows end in a delimiter that the header lacks, or the reverse, make the header match them.
        int width = sample.commonWidth(found.header + 1, rows.width(), row.endsWith(delimiter));
        row = width > rows.width() ? row + delimiter : row.substring(0, row.length() - (rows.width() - width));
        CsvHeader header = parse(row, sample.delimiter, linesAbove, Lines.next(in, rows.end()), memory);
        if (!sample.rows.isEmpty() && (context.header() != CsvContext.Header.PRESENT || found.header > 0)) {
            requireNames(in, found, lineOf(in, rows.start()));
        }
        return header;
    }

    /**
     * Refuses a header that may really be a row of data or a title. Taking it as the header would lose that row, and
     * give the table columns that nobody wants.
     */
    private static void requireNames(byte[] in, HeaderFinder found, int line) {
        CsvSample.Row row = found.sample.rows.get(found.header);
        if (found.sample.named(row) == 0 && found.sample.hasValues(row)) {
            throw new MalformedInputException(
                    ("Invalid CSV header in line %d, which holds numbers or dates and names no column of the table. If it is a"
                                    + " row, add a header, or header=absent to the Content-Type. If it is the header, make it the first line and add header=present")
                            .formatted(line));
        }
        if (found.mayBeTitle()) {
            throw new MalformedInputException(
                    ("Invalid CSV header in line %d, which names only its first column. If it is a title, remove it."
                                    + " If it is the header, name the other columns, or add header=present to the Content-Type")
                            .formatted(line));
        }
        found.rival().ifPresent(rival -> {
            throw new MalformedInputException(
                    ("Invalid CSV header, as it could be line %d or line %d. Remove any lines above the header,"
                                    + " and add header=present to the Content-Type")
                            .formatted(lineOf(in, rival.start()), line));
        });
    }

    private static int lineOf(byte[] in, int at) {
        return Lines.count(in, 0, at) + 1;
    }

    private static CsvHeader parse(String row, char delimiter, int linesAbove, int end, ScopedReservation memory) {
        byte[] in = row.getBytes(StandardCharsets.UTF_8);
        CsvRowSplitter splitter = new CsvRowSplitter(in, 0, in.length, delimiter);
        List<String> cells = new ArrayList<>();
        splitter.next((index, from, to, escaped) -> cells.add(name(index, in, from, to, escaped, memory)));
        return new CsvHeader(delimiter, splitter.isSpaced(), cells, row, linesAbove, end);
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

    /**
     * The field name for each cell. Blank names are made up, and repeated ones get a suffix such as {@code _2}. An
     * ignored name gets no suffix, because under a new name its values would be stored.
     */
    List<byte[]> names(Predicate<String> isIgnored) {
        // A made-up name never takes one that the header gives to a later cell.
        Set<String> taken = new HashSet<>(cells.stream().map(ColumnNames::fold).toList());
        Map<String, Integer> lastSuffix = new HashMap<>();
        List<byte[]> names = new ArrayList<>();
        for (String cell : cells) {
            String base = cell.isBlank() ? "column_" + (names.size() + 1) : cell.strip();
            String name = cell.isBlank() ? base : cell;
            boolean free = cell.isBlank() ? taken.add(base) : lastSuffix.putIfAbsent(ColumnNames.fold(base), 1) == null;
            while (!free && !isIgnored.test(base)) {
                name = base + "_" + lastSuffix.merge(ColumnNames.fold(base), 2, (last, first) -> last + 1);
                free = taken.add(ColumnNames.fold(name));
            }
            names.add(name.getBytes(StandardCharsets.UTF_8));
        }
        return names;
    }
}
