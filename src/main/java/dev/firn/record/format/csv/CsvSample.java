package dev.firn.record.format.csv;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.inference.ScalarClassifier;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** The first rows of CSV that are not blank, as one delimiter splits them. */
final class CsvSample {
    private static final int MAX_ROWS = 50;
    private static final int MAX_BYTES = 1 << 20;

    /** Where a row lies, and which of its cells hold something. */
    record Row(
            int start,
            int end,
            int width,
            int filled,
            boolean startsFilled,
            boolean endsEmpty,
            boolean followsBlank,
            boolean spaced,
            boolean strayQuote) {
        /** Whether it has a cell for each of the header's. Either may end in a delimiter that the other lacks. */
        boolean fits(Row header) {
            return width == header.width
                    || (width == header.width + 1 && endsEmpty)
                    || (width == header.width - 1 && header.endsEmpty);
        }
    }

    final char delimiter;
    final List<Row> rows = new ArrayList<>();

    private final byte[] in;
    private final Set<String> columns;
    private final ScalarClassifier classifier = new ScalarClassifier();
    private boolean startsFilled;
    private boolean endsEmpty;

    /** The names of the table's columns are folded. */
    CsvSample(byte[] in, int from, char delimiter, Set<String> columns) {
        this.in = in;
        this.delimiter = delimiter;
        this.columns = columns;
        int limit = (int) Math.min(in.length, (long) from + MAX_BYTES);
        CsvRowSplitter reader = new CsvRowSplitter(in, from, limit, delimiter);
        boolean followsBlank = false;
        while (rows.size() < MAX_ROWS && next(reader)) {
            if (reader.filled() > 0) {
                rows.add(new Row(
                        reader.start(),
                        reader.end(),
                        reader.width(),
                        reader.filled(),
                        startsFilled,
                        endsEmpty,
                        followsBlank,
                        reader.isSpaced(),
                        reader.hasStrayQuote()));
                reader.expectWidth(rows.stream()
                        .mapToInt(Row::width)
                        .filter(width -> width > 1)
                        .findFirst()
                        .orElse(1));
            }
            followsBlank = reader.filled() == 0;
        }
    }

    boolean startsWith(Row row, char first) {
        return in[row.start] == first;
    }

    /** Whether the row has a number or a date. */
    boolean hasValues(Row row) {
        return count(row, classifier::isNumberOrDate) > 0;
    }

    /** Whether the row has a cell such as {@code Author:}, as notes do. */
    boolean hasLabel(Row row) {
        return count(row, cell -> cell.strip().endsWith(":")) > 0;
    }

    /** How many of the row's cells name a column of the table. */
    int named(Row row) {
        return columns.isEmpty() ? 0 : count(row, cell -> columns.contains(ColumnNames.fold(cell)));
    }

    /**
     * The number of cells that the header should have. That is one more or fewer than it has if all sampled rows from
     * {@code first} on differ from it by a trailing delimiter.
     */
    int commonWidth(int first, int headerWidth, boolean headerEndsEmpty) {
        List<Row> rest = rows.subList(Math.min(first, rows.size()), rows.size());
        if (!rest.isEmpty() && rest.stream().allMatch(row -> row.width == headerWidth + 1 && row.endsEmpty)) {
            return headerWidth + 1;
        }
        boolean shorter =
                !rest.isEmpty() && headerEndsEmpty && rest.stream().allMatch(row -> row.width == headerWidth - 1);
        return shorter ? headerWidth - 1 : headerWidth;
    }

    private int count(Row row, Predicate<String> test) {
        int[] count = {0};
        CsvRowSplitter reader = new CsvRowSplitter(in, row.start, row.end, delimiter);
        reader.expectWidth(row.width);
        try {
            reader.next((index, from, to, escaped) ->
                    count[0] += test.test(new String(in, from, to - from, StandardCharsets.UTF_8)) ? 1 : 0);
        } catch (MalformedInputException comment) {
            return 0;
        }
        return count[0];
    }

    private boolean next(CsvRowSplitter reader) {
        try {
            return reader.next((index, from, to, escaped) -> {
                startsFilled = index == 0 ? to > from : startsFilled;
                endsEmpty = to == from;
            });
        } catch (MalformedInputException e) {
            if (in[reader.start()] != '#') {
                // The delimiter is wrong, or the sample ends within a cell. A real fault is reported when the file is
                // read.
                return false;
            }
            // A comment may hold a quote that it does not close.
            reader.takeLineAsOneCell();
            return true;
        }
    }
}
