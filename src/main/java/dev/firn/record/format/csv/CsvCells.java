package dev.firn.record.format.csv;

import dev.firn.record.tape.DecimalMark;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;

/** Where the cells of one row lie. Those beyond the header's width are not kept. */
final class CsvCells implements CsvRowSplitter.Cells {
    static final int BYTES_A_CELL = 2 * Integer.BYTES + 1;

    final byte[] in;
    final int[] starts;
    final int[] ends;
    final boolean[] escaped;
    final DecimalMark mark;
    private final boolean isSpaced;
    private final char delimiter;

    CsvCells(byte[] in, int width, CsvHeader header, DecimalMark mark) {
        this.in = in;
        this.starts = new int[width];
        this.ends = new int[width];
        this.escaped = new boolean[width];
        this.mark = mark;
        this.isSpaced = header.spaced();
        this.delimiter = header.delimiter();
    }

    @Override
    public void accept(int index, int from, int to, boolean hasEscapes) {
        if (index < starts.length) {
            boolean isPadded = isSpaced && index > 0 && from < to && in[from] == ' ' && in[from - 1] == delimiter;
            starts[index] = isPadded ? from + 1 : from;
            ends[index] = to;
            escaped[index] = hasEscapes;
        }
    }

    void addTo(Tape tape, int cell) {
        int from = starts[cell];
        int to = ends[cell];
        if (from == to) {
            tape.add(TokenType.NULL, 0);
        } else if (escaped[cell]) {
            int start = tape.reserve(to - from);
            tape.addCell(tape.scratch(), start, CsvRowSplitter.unescape(in, from, to, tape.scratch(), start), mark);
        } else {
            tape.addCell(in, from, to, mark);
        }
    }
}
