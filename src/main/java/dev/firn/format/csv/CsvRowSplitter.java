package dev.firn.format.csv;

import de.siegmar.fastcsv.reader.AbstractBaseCsvCallbackHandler;
import de.siegmar.fastcsv.reader.CsvParseException;
import de.siegmar.fastcsv.reader.CsvReader;
import dev.firn.format.Lines;
import dev.firn.format.MalformedInputException;
import dev.firn.memory.BudgetFullException;
import dev.firn.memory.ScopedReservation;
import dev.firn.memory.TooLargeException;
import java.io.Reader;
import java.util.Iterator;

/**
 * Splits bytes into rows and cells with FastCSV, and knows which bytes each row came from. Delimiters and quotes are
 * ASCII, so each byte is passed as one character, and the cells are UTF-8 again without any decoding.
 */
final class CsvRowSplitter {
    /** Takes the cells of a row. Each character is one byte. */
    interface Cells {
        void accept(int index, char[] chars, int offset, int length);
    }

    private final byte[] in;
    private final int limit;
    private final char delimiter;
    private final ScopedReservation memory;
    private final Iterator<Boolean> rows;
    private Cells cells = (index, chars, offset, length) -> {};
    private int start;
    private int end;
    private int next;
    private int width;
    private int filled;
    private boolean strayQuote;

    CsvRowSplitter(byte[] in, int from, int to, char delimiter, ScopedReservation memory) {
        this.in = in;
        this.limit = to;
        this.delimiter = delimiter;
        this.memory = memory;
        this.next = from;
        this.rows = CsvReader.builder()
                .fieldSeparator(delimiter)
                .skipEmptyLines(false)
                .allowExtraFields(true)
                .allowMissingFields(true)
                .maxBufferSize(Integer.MAX_VALUE - 8)
                .build(new Handler(), new Bytes(from))
                .iterator();
    }

    /**
     * Hands on the cells of the next row, or returns false at the end.
     *
     * @throws MalformedInputException if a quoted cell does not end where it should
     */
    boolean next(Cells taker) {
        cells = taker;
        start = next;
        end = next;
        width = 0;
        filled = 0;
        strayQuote = false;
        try {
            if (start >= limit || !rows.hasNext()) {
                return false;
            }
            rows.next();
        } catch (CsvParseException e) {
            // FastCSV wraps whatever its reader and its handler throw.
            Throwable cause = e.getCause();
            if (cause instanceof TooLargeException
                    || cause instanceof BudgetFullException
                    || cause instanceof MalformedInputException) {
                throw (RuntimeException) cause;
            }
            throw brokenQuote();
        }
        // FastCSV lets the end of the input close a quote, which would make one cell of all later rows.
        if (end > limit || (end < limit && in[end] != '\n' && in[end] != '\r')) {
            throw brokenQuote();
        }
        next = Lines.next(in, end);
        return true;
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

    /** Whether a cell that is not quoted holds a quote. */
    boolean hasStrayQuote() {
        return strayQuote;
    }

    private MalformedInputException brokenQuote() {
        return new MalformedInputException(
                "Invalid CSV in the row that starts " + Lines.describe(in, start) + ": a quoted cell must"
                        + " end with a quote before the next " + (delimiter == '\t' ? "tab" : "'" + delimiter + "'")
                        + " or line end, so close it and double each quote inside it");
    }

    private final class Handler extends AbstractBaseCsvCallbackHandler<Boolean> {
        @Override
        protected void handleField(int index, char[] chars, int offset, int length, boolean quoted) {
            int quotes = 0;
            boolean blank = !quoted || length == 0;
            for (int i = offset; i < offset + length; i++) {
                quotes += chars[i] == '"' ? 1 : 0;
                blank &= chars[i] == ' ' || chars[i] == '\t';
            }
            end += (index > 0 ? 1 : 0) + Math.max(0, length) + (quoted ? 2 + quotes : 0);
            width++;
            filled += blank ? 0 : 1;
            strayQuote |= !quoted && quotes > 0;
            cells.accept(index, chars, offset, Math.max(0, length));
        }

        @Override
        protected Boolean buildRecord() {
            return true;
        }
    }

    private final class Bytes extends Reader {
        private int at;
        private int chargedChars;

        Bytes(int from) {
            this.at = from;
        }

        @Override
        public int read(char[] buffer, int offset, int length) {
            // FastCSV doubles its buffer for a long cell, so the next size is paid for ahead.
            if (buffer.length > chargedChars) {
                memory.grow(3L * Character.BYTES * (buffer.length - chargedChars));
                chargedChars = buffer.length;
            }
            int count = Math.min(length, limit - at);
            for (int i = 0; i < count; i++) {
                buffer[offset + i] = (char) (in[at + i] & 0xff);
            }
            at += count;
            return count == 0 && length > 0 ? -1 : count;
        }

        @Override
        public void close() {}
    }
}
