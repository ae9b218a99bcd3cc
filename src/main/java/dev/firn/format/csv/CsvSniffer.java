package dev.firn.format.csv;

import dev.firn.format.MalformedInputException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** What the first rows of CSV look like when split by one delimiter. */
final class CsvSniffer {
    private static final int MAX_ROWS = 50;
    private static final int MAX_BYTES = 1 << 20;

    private record Row(int width, int filled, boolean startsFilled, int numbers, boolean strayQuote) {
        boolean isTitle() {
            return width > 1 && filled == 1 && startsFilled;
        }
    }

    private final byte[] in;
    private final char delimiter;
    private final List<Row> rows = new ArrayList<>();
    private boolean startsFilled;
    private int numbers;

    private CsvSniffer(byte[] in, int from, char delimiter) {
        this.in = in;
        this.delimiter = delimiter;
        CsvRowSplitter reader =
                new CsvRowSplitter(in, from, (int) Math.min(in.length, (long) from + MAX_BYTES), delimiter);
        boolean more = true;
        while (more && rows.size() < MAX_ROWS) {
            more = addRow(reader);
        }
    }

    /** The sample of the delimiter that explains the rows best. Of equals, the first wins. */
    static CsvSniffer best(byte[] in, int from, String delimiters) {
        return delimiters
                .chars()
                .mapToObj(delimiter -> new CsvSniffer(in, from, (char) delimiter))
                .max(Comparator.comparingInt(CsvSniffer::score))
                .orElseThrow();
    }

    /** The delimiter that splits the most rows into this many cells. Of equals, the one that explains the rows best. */
    static char bestFor(int width, byte[] in, int from, String delimiters) {
        return delimiters
                .chars()
                .mapToObj(delimiter -> new CsvSniffer(in, from, (char) delimiter))
                .max(Comparator.comparingLong((CsvSniffer sample) -> sample.rows.stream()
                                .filter(row -> row.width == width)
                                .count())
                        .thenComparingInt(CsvSniffer::score))
                .orElseThrow()
                .delimiter;
    }

    char delimiter() {
        return delimiter;
    }

    /**
     * Whether a title stands above the header, padded with empty cells as spreadsheets save it: a lone first cell, then
     * a full row without a number, then numbers.
     */
    boolean hasPaddedTitle() {
        List<Row> rest = rows.stream().dropWhile(Row::isTitle).toList();
        return rest.size() < rows.size()
                && !rest.isEmpty()
                && rest.get(0).filled == rest.get(0).width
                && rest.get(0).numbers == 0
                && rest.stream().anyMatch(row -> row.numbers > 0);
    }

    private boolean addRow(CsvRowSplitter reader) {
        numbers = 0;
        try {
            if (!reader.next(this::cell)) {
                return false;
            }
        } catch (MalformedInputException e) {
            // The delimiter is wrong or the sample ends within a cell. A real fault is reported by the real reading.
            return false;
        }
        if (reader.filled() > 0) {
            rows.add(new Row(reader.width(), reader.filled(), startsFilled, numbers, reader.hasStrayQuote()));
            reader.expectWidth(rows.get(0).width);
        }
        return true;
    }

    private void cell(int index, int from, int to, boolean escaped) {
        startsFilled = index == 0 ? to > from : startsFilled;
        numbers += to > from && in[from] >= '0' && in[from] <= '9' ? 1 : 0;
    }

    private int score() {
        int width = rows.isEmpty() ? 0 : rows.get(0).width;
        if (width > 1) {
            return 4
                    + (int) rows.stream()
                            .filter(row -> row.width == width && !row.strayQuote)
                            .count();
        }
        // If it splits most rows but not the first, that is a title. Choosing it gets the body refused for that.
        // Bars are too common within the cells of a lone column to be taken so.
        long split =
                rows.stream().filter(row -> row.width > 1 && !row.strayQuote).count();
        if (delimiter != '|' && split > 0 && 2 * split > rows.size() - 1) {
            return 2;
        }
        return delimiter == ',' ? 1 : 0;
    }
}
