package dev.firn.record.format.csv;

import dev.firn.record.format.CsvContext.Header;
import dev.firn.record.format.Lines;
import dev.firn.record.format.csv.CsvSample.Row;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Finds the header among the first rows of CSV. Three kinds of line may stand above it, in this order: comments, which start
 * with {@code #}; titles, which fill only their first cell; and notes, which fill fewer cells than the header. A line is passed
 * over only if the rows below fit the header that is left. Where it could as well be the header, the caller refuses the file.
 */
final class HeaderFinder {
    final CsvSample sample;
    /** The header's place among the sample's rows. */
    final int header;

    private final byte[] in;
    private final List<Row> rows;
    private final char expected;

    HeaderFinder(byte[] in, CsvSample sample, char expected, Header stated) {
        this.in = in;
        this.sample = sample;
        this.rows = sample.rows;
        this.expected = expected;
        boolean firstFits = rows.size() > 1 && rows.get(1).fits(rows.get(0));
        this.header = stated == Header.PRESENT && firstFits ? 0 : findHeader();
    }

    /** The start of the last of the comments that begin the text, of which there may be more than a sample holds. */
    static int lastComment(byte[] in, int from) {
        int line = from;
        for (int next = Lines.next(in, line);
                isPlainComment(in, line) && next < in.length && in[next] == '#';
                next = Lines.next(in, next)) {
            line = next;
        }
        return line;
    }

    /** Whether the header has one name and empty cells, as a spreadsheet saves a title, above rows that fill more. */
    boolean mayBeTitle() {
        return header < rows.size()
                && isLone(rows.get(header))
                && rows.get(header).width() > 1
                && sample.named(rows.get(header)) == 0
                && rows.stream().skip(header).anyMatch(row -> row.filled() > 1);
    }

    /**
     * A row above the chosen header that could just as well be the header. The chosen one would then be a row of data.
     */
    Optional<Row> rival() {
        return IntStream.range(0, header)
                .filter(index -> (index == 0 || isSetApart(index)) && couldHead(index) && !isOutweighed(index))
                .mapToObj(rows::get)
                .findFirst();
    }

    private boolean couldHead(int index) {
        Row row = rows.get(index);
        return row.width() > 1
                && rows.get(header).fits(row)
                && !sample.hasValues(row)
                && !sample.hasLabel(row)
                && !(sample.startsWith(row, '#') && isProse(index));
    }

    private boolean isOutweighed(int index) {
        Row row = rows.get(index);
        boolean rowsFillMore = rows.stream().skip(header + 1L).anyMatch(below -> below.filled() > row.filled());
        return sample.named(rows.get(header)) > sample.named(row)
                || (isLone(row) && rowsFillMore)
                || (isSetApart(header) && (rowsFillMore || isProse(index)));
    }

    private int findHeader() {
        int afterComments = rows.size() > 1 && isSplitTitle() ? 1 : 0;
        while (afterComments + 1 < rows.size() && isComment(afterComments)) {
            afterComments++;
        }
        int afterTitles = afterComments;
        while (afterTitles < rows.size() && isLone(rows.get(afterTitles))) {
            afterTitles++;
        }
        int afterNotes = afterTitles;
        int mostFilled =
                rows.stream().skip(afterTitles).mapToInt(Row::filled).max().orElse(0);
        while (afterNotes < rows.size()
                && rows.get(afterNotes).filled() < mostFilled
                && rows.get(afterNotes).startsFilled()) {
            afterNotes++;
        }
        if (afterNotes > afterTitles && mayHead(afterNotes, afterTitles) && isSurelyHeader(afterNotes)) {
            return afterNotes;
        }
        boolean followsTitles = afterTitles > afterComments
                && mayHead(afterTitles, afterComments)
                && (isSurelyHeader(afterTitles) || isLikelyHeader(afterTitles, afterComments));
        return followsTitles ? afterTitles : afterComments;
    }

    /**
     * Whether a row is a comment. One that starts with {@code #} may be a header, such as {@code #,name}. So if the
     * next row has as many cells, this one is a comment only if that next row looks like the header.
     */
    private boolean isComment(int index) {
        Row row = rows.get(index);
        Row next = rows.get(index + 1);
        if (!sample.startsWith(row, '#') || !next.fits(row)) {
            return sample.startsWith(row, '#');
        }
        boolean readsAsComment =
                isPlainComment(in, row.start()) && (isLone(row) || isProse(index) || sample.hasValues(row));
        return !sample.hasValues(next)
                && sample.named(row) <= sample.named(next)
                && (readsAsComment || isSurelyHeader(index + 1));
    }

    /** Whether the first row is a title such as {@code Sales, by region}, which splits into as many cells as the header. */
    private boolean isSplitTitle() {
        return isProse(0) && sample.named(rows.get(0)) == 0 && mayHead(1, 0) && isSurelyHeader(1);
    }

    /** Whether a space follows each delimiter in this row, but not in the next. */
    private boolean isProse(int index) {
        return rows.get(index).spaced() && !rows.get(index + 1).spaced();
    }

    /** Whether a blank line stands above this row. It says nothing in a file that has one after every row. */
    private boolean isSetApart(int index) {
        return rows.get(index).followsBlank()
                && (index + 1 == rows.size() || !rows.get(index + 1).followsBlank());
    }

    /**
     * Whether the row at {@code index} could be the header: the rows below fit it, and it names at least as many of the
     * table's columns as the row at {@code rival}.
     */
    private boolean mayHead(int index, int rival) {
        if (index + 1 >= rows.size()) {
            return false;
        }
        Row row = rows.get(index);
        int named = sample.named(row);
        return row.width() > 1
                && rows.get(index + 1).fits(row)
                && named >= sample.named(rows.get(rival))
                && (named > 0 || isSetApart(index) || fitting(index) >= index - rival);
    }

    private boolean isSurelyHeader(int index) {
        Row row = rows.get(index);
        return sample.named(row) == row.filled()
                || (!sample.hasValues(row)
                        && (isSetApart(index) || (index + 1 < rows.size() && sample.hasValues(rows.get(index + 1)))));
    }

    /**
     * Whether the row at {@code index} is likely the header under a title. A title without empty cells could instead be
     * the header of a single column whose values contain the delimiter, so that case needs more evidence.
     */
    private boolean isLikelyHeader(int index, int title) {
        return rows.get(title).width() > 1
                || (sample.delimiter == expected && !rows.get(index).spaced());
    }

    /** How many rows from this one on fit it. */
    int fitting(int index) {
        return (int) rows.stream()
                .skip(index)
                .filter(row -> row.fits(rows.get(index)) && !row.strayQuote())
                .count();
    }

    private static boolean isLone(Row row) {
        return row.filled() == 1 && row.startsFilled();
    }

    private static boolean isPlainComment(byte[] in, int line) {
        return line + 1 < in.length
                && in[line] == '#'
                && (in[line + 1] == '#' || (in[line + 1] <= ' ' && in[line + 1] != '\t'));
    }
}
