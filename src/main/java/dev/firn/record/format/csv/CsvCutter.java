package dev.firn.record.format.csv;

import dev.firn.record.format.ContentType;
import dev.firn.record.format.CsvContext;
import dev.firn.record.format.Lines;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.Utf8;
import dev.firn.record.format.piece.Enclosure;
import dev.firn.record.format.piece.PieceList;
import dev.firn.record.format.piece.StreamWindow;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.ScopedReservation;
import java.io.IOException;
import java.util.List;
import java.util.Objects;

/**
 * Cuts CSV or TSV between its rows. It makes the decisions that a request makes from its whole body, and gives them to every
 * piece as its context. So a file has one header and one decimal mark, and is refused where a request would be.
 */
public final class CsvCutter {
    private final StreamWindow window;
    private final PieceList pieces;
    private final CsvHeader header;
    private final ShownMarks marks;
    private long records;
    private long misfits;

    private CsvCutter(StreamWindow window, PieceList pieces, CsvHeader header) {
        this.window = window;
        this.pieces = pieces;
        this.header = header;
        this.marks = new ShownMarks(header.delimiter());
    }

    /**
     * Reads the whole stream, and returns the context of its pieces.
     *
     * @param columns the table's {@linkplain CsvRecordReader#senderColumns columns}
     * @throws MalformedInputException if a request with these bytes would be refused
     */
    public static CsvContext cut(StreamWindow window, ContentType type, List<String> columns, PieceList pieces)
            throws IOException {
        byte[] head = window.bytes();
        Payload message = new Payload(type.format(), head, type.context(), null);
        CsvContext stated = CsvContext.of(message);
        // The window may end within a character, and those take up to four bytes.
        int invalid = Utf8.firstInvalid(head, 0, head.length);
        if (invalid >= 0 && invalid < head.length - Integer.BYTES) {
            CsvRecordReader.requireUtf8(head, 0, head.length);
        }
        CsvHeader header = CsvHeader.of(
                message,
                stated,
                columns,
                new ScopedReservation(new MemoryBudget(pieces.sizes().recordBytes()).reserve()));
        CsvCutter cutter = new CsvCutter(window, pieces, header);
        cutter.cutRows();
        CsvRecordReader.requireFittingHeader(stated, header.cells().size(), cutter.misfits, cutter.records);
        return new CsvContext(
                stated.header(),
                header.delimiter(),
                Objects.requireNonNullElseGet(stated.mark(), cutter.marks::mark),
                header.linesAbove(),
                header.row());
    }

    private void cutRows() throws IOException {
        if (header.end() == window.bytes().length && !window.isLast()) {
            throw new MalformedInputException("Cannot find the end of the CSV header in the first %d bytes: shorten it"
                    .formatted(window.bytes().length));
        }
        pieces.begin(window.mark(header.end()), Enclosure.NONE);
        for (int from = header.end(); ; from = 0) {
            int end;
            try {
                end = takeRows(from);
                CsvRecordReader.requireUtf8(window.bytes(), 0, end);
            } catch (MalformedInputException e) {
                throw new MalformedInputException(Lines.shift(e.reason(), window.lineAt(0)));
            }
            if (window.isLast()) {
                pieces.cut(window.mark(end), Enclosure.NONE, 0);
                return;
            }
            if (!window.canSlide(end)) {
                throw pieces.sizes().recordTooLarge(window.lineAt(0));
            }
            window.slide(end);
        }
    }

    /** Takes the rows that the bytes after the window cannot change, and returns where they end. */
    private int takeRows(int from) {
        byte[] in = window.bytes();
        int width = header.cells().size();
        CsvRowSplitter rows = new CsvRowSplitter(in, from, in.length, header.delimiter());
        rows.expectWidth(width);
        CsvRowSplitter.Cells cells = marks.cellsOf(in);
        int end = from;
        while (next(rows, cells)) {
            int next = Lines.next(in, rows.end());
            // A quote that nothing closes within the longest record is no quoting.
            if ((next == in.length && !window.isLast()) || (rows.sawLimit() && window.canSlide(end))) {
                break;
            }
            marks.acceptRow();
            records += rows.filled() > 0 ? 1 : 0;
            misfits += rows.filled() > 0 && rows.width() != width ? 1 : 0;
            end = next;
            if (pieces.isRequiredCut(window.offset() + rows.end())) {
                pieces.cut(window.mark(rows.end()), Enclosure.NONE, 0);
            }
            if (window.offset() + end >= pieces.dueOffset()) {
                pieces.cut(window.mark(end), Enclosure.NONE, 0);
            }
        }
        return end;
    }

    private boolean next(CsvRowSplitter rows, CsvRowSplitter.Cells cells) {
        try {
            return rows.next(cells);
        } catch (MalformedInputException e) {
            if (rows.sawLimit() && window.canSlide(rows.start())) {
                return false;
            }
            throw e;
        }
    }
}
