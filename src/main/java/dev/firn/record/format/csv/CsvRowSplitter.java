package dev.firn.record.format.csv;

import dev.firn.record.format.Lines;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.tape.ByteWords;

/**
 * Splits bytes into rows and cells, as RFC 4180 does. Delimiters and quotes are ASCII, so nothing is decoded.
 *
 * <p>A quote at the start of a cell is text where it cannot be meant as quoting: around a word that more text follows,
 * and in TSV, whose writers seldom quote, where it would join cells of lines that are each a whole row. CSV libraries
 * have no such reading.
 */
final class CsvRowSplitter {
    /** Takes the cells of a row. */
    interface Cells {
        /** Each quote between {@code from} and {@code to} is doubled if {@code escaped} is set. */
        void accept(int index, int from, int to, boolean escaped);
    }

    private static final long QUOTES = ByteWords.repeated('"');

    private final byte[] in;
    private final int limit;
    private final byte delimiter;
    private final long delimiters;
    private int wholeRowWidth;
    private int start;
    private int end;
    private int next;
    private int width;
    private int filled;
    private boolean spaced;
    private boolean strayQuote;
    private boolean sawLimit;
    // Where the current row's second line starts: 0 until that is needed, and -1 if its lines are not whole rows. It is
    // cached so that a row with many quotes is not counted again for each.
    private int secondLine;

    CsvRowSplitter(byte[] in, int from, int to, char delimiter) {
        this.in = in;
        this.limit = to;
        this.delimiter = (byte) delimiter;
        this.delimiters = ByteWords.repeated(delimiter);
        this.next = from;
    }

    /** Says how many cells a whole row has. */
    void expectWidth(int cells) {
        wholeRowWidth = cells;
    }

    /**
     * Hands on the cells of the next row, or returns false at the end.
     *
     * @throws MalformedInputException if a quoted cell does not end where it should
     */
    boolean next(Cells cells) {
        start = next;
        end = next;
        width = 0;
        filled = 0;
        strayQuote = false;
        sawLimit = false;
        secondLine = 0;
        if (start >= limit) {
            return false;
        }
        end = cell(start, cells);
        spaced = true;
        while (end < limit && in[end] == delimiter) {
            spaced &= end + 1 == limit || in[end + 1] == ' ';
            end = cell(end + 1, cells);
        }
        next = Lines.next(in, end);
        return true;
    }

    /** Makes the first line of a row that could not be split a row of one cell. */
    void takeLineAsOneCell() {
        end = Lines.end(in, start);
        next = Lines.next(in, end);
        width = 1;
        filled = 1;
    }

    int start() {
        return start;
    }

    /** The end of the row, before its line end. */
    int end() {
        return end;
    }

    int width() {
        return width;
    }

    /** The number of cells that hold more than unquoted spaces. */
    int filled() {
        return filled;
    }

    /** Whether a space follows each delimiter. */
    boolean isSpaced() {
        return spaced;
    }

    /** Whether a cell that is not quoted holds a quote. */
    boolean hasStrayQuote() {
        return strayQuote;
    }

    /** Whether the meaning of a quote in the row, or its fault, may depend on bytes that come after the limit. */
    boolean sawLimit() {
        return sawLimit;
    }

    /** Copies a cell's text with each doubled quote as one, and returns where the copy ends. */
    static int unescape(byte[] in, int from, int to, byte[] out, int start) {
        int end = start;
        int at = from;
        while (at < to) {
            out[end++] = in[at];
            at += in[at] == '"' ? 2 : 1;
        }
        return end;
    }

    /** Hands on the cell that starts here, and returns where it ends. */
    private int cell(int from, Cells cells) {
        // Some writers put a space after each comma, also before a quote.
        int first = afterSpaces(from);
        int quotedEnd = first < limit && in[first] == '"' ? quotedCell(first, first > from, cells) : -1;
        if (quotedEnd >= 0) {
            return quotedEnd;
        }
        int at = nextMark(first);
        while (!endsCell(at)) {
            strayQuote |= in[at] == '"';
            at = nextMark(at + 1);
        }
        while (first < at && (in[first] == ' ' || in[first] == '\t')) {
            first++;
        }
        filled += first < at ? 1 : 0;
        cells.accept(width++, from, at, false);
        return at;
    }

    /** Returns -1, and hands nothing on, if the quote is text. */
    private int quotedCell(int open, boolean indented, Cells cells) {
        boolean escaped = false;
        boolean joins = false;
        boolean spansLines = false;
        int close = nextMark(open + 1);
        while (close < limit && (in[close] != '"' || (close + 1 < limit && in[close + 1] == '"'))) {
            spansLines |= in[close] == '\n' || in[close] == '\r';
            joins |= spansLines || in[close] == delimiter;
            escaped |= in[close] == '"';
            close = nextMark(close + (in[close] == '"' ? 2 : 1));
        }
        int after = afterSpaces(close + 1);
        sawLimit |= after >= limit;
        boolean wellFormed = close < limit && endsCell(after);
        if (delimiter == '\t' && (joins || !wellFormed) && areWholeRows(wellFormed ? close : open)) {
            return -1;
        }
        if (indented && (!wellFormed || spansLines)) {
            return -1;
        }
        if (!wellFormed) {
            if (close < limit && !joins) {
                return -1;
            }
            throw new MalformedInputException("Invalid CSV in the row that starts " + Lines.describe(in, start)
                    + ": a quoted cell must"
                    + " end with a quote before the next " + (delimiter == '\t' ? "tab" : "'" + (char) delimiter + "'")
                    + " or line end, so close it and double each quote inside it");
        }
        filled += close > open + 1 ? 1 : 0;
        cells.accept(width++, open + 1, close, escaped);
        return after;
    }

    /** Whether each line from the row's first to the one with this position is a whole row, if quotes are text. */
    private boolean areWholeRows(int position) {
        secondLine = secondLine == 0 ? afterWholeRow(start) : secondLine;
        int line = secondLine;
        while (line >= 0 && line <= position) {
            line = afterWholeRow(line);
        }
        if (line < 0) {
            // The row goes on over lines that are no rows, so its later quotes are quoting too.
            secondLine = -1;
        }
        return line >= 0;
    }

    /** The start of the next line if this one is empty or has the cells of a whole row, and else -1. */
    private int afterWholeRow(int line) {
        int lineEnd = Lines.end(in, line);
        sawLimit |= lineEnd + 1 >= limit;
        int cells = 1;
        for (int at = line; at < lineEnd; at++) {
            cells += in[at] == delimiter ? 1 : 0;
        }
        return cells == wholeRowWidth || lineEnd == line ? Lines.next(in, lineEnd) : -1;
    }

    /** Skips bytes that are plainly text. It stops by the next delimiter, quote or control character, and by the limit. */
    private int nextMark(int from) {
        int at = from;
        for (; at <= limit - Long.BYTES; at += Long.BYTES) {
            long marks = ByteWords.marks(ByteWords.word(in, at), delimiters, QUOTES);
            if (marks != 0) {
                return at + ByteWords.firstByte(marks);
            }
        }
        return at;
    }

    private int afterSpaces(int from) {
        int at = from;
        while (at < limit && in[at] == ' ') {
            at++;
        }
        return at;
    }

    private boolean endsCell(int at) {
        return at >= limit || in[at] == delimiter || in[at] == '\n' || in[at] == '\r';
    }
}
