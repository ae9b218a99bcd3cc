package dev.firn.format.csv;

import dev.firn.convert.Tape;
import dev.firn.convert.TokenType;
import dev.firn.format.Lines;
import dev.firn.format.MalformedInputException;
import dev.firn.format.Payload;
import dev.firn.format.RecordReader;
import dev.firn.format.Utf8;
import dev.firn.memory.ScopedReservation;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The rows of CSV or TSV, whose header comes first or is the message's context. */
public final class CsvRecordReader implements RecordReader {
    private final Payload message;
    private final Tape tape;
    private final CsvHeader header;
    private final CsvRowSplitter rows;
    private final CsvRowSplitter.Cells cells = this::cell;
    private int records;
    private int misfits;

    public CsvRecordReader(Payload message, Tape tape, ScopedReservation memory) {
        byte[] in = message.bytes();
        int invalid = Utf8.firstInvalid(in, 0, in.length);
        if (invalid >= 0) {
            throw new MalformedInputException("Invalid UTF-8 " + Lines.describe(in, invalid)
                    + ": state the charset, such as Content-Type: text/csv; charset=windows-1252");
        }
        String context = message.context();
        this.message = message;
        this.tape = tape;
        this.header = CsvHeader.read(
                context == null ? in : context.getBytes(StandardCharsets.UTF_8), message.format(), memory);
        this.rows = new CsvRowSplitter(in, context == null ? header.end() : 0, in.length, header.delimiter(), memory);
    }

    @Override
    public boolean next() {
        do {
            tape.begin();
            tape.add(TokenType.OBJECT, 0);
            if (!rows.next(cells)) {
                requireFittingHeader();
                return false;
            }
        } while (rows.filled() == 0);
        tape.end(0);
        records++;
        if (rows.width() != header.names().size()) {
            misfits++;
            tape.reject("Cannot store a row of " + rows.width() + " cells under a header of "
                    + header.names().size() + ": give each name one cell, and quote cells that hold the delimiter");
        }
        return true;
    }

    private void cell(int index, char[] chars, int offset, int length) {
        if (index >= header.names().size()) {
            return;
        }
        tape.addName(header.names().get(index), 0);
        if (length == 0) {
            tape.add(TokenType.NULL, 0);
            return;
        }
        int start = tape.reserve(length);
        byte[] bytes = tape.scratch();
        for (int i = 0; i < length; i++) {
            bytes[start + i] = (byte) chars[offset + i];
        }
        tape.add(TokenType.CELL, bytes, start, start + length);
    }

    private void requireFittingHeader() {
        if (message.context() == null && misfits > records - misfits) {
            throw new MalformedInputException(
                    ("Invalid CSV header: it has %d cells, and %d of the %d rows have another number."
                                    + " Make the header the first row, with no title above it, and use one delimiter throughout")
                            .formatted(header.names().size(), misfits, records));
        }
    }

    @Override
    public int rawLength() {
        return rows.end() - rows.start();
    }

    @Override
    public Payload raw() {
        byte[] row = Arrays.copyOfRange(message.bytes(), rows.start(), rows.end());
        return new Payload(message.format(), row, header.text(), message.extraFields());
    }
}
