package dev.firn.record.format.csv;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.CsvContext;
import dev.firn.record.format.Lines;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.TextRecordReader;
import dev.firn.record.format.Utf8;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.tape.DecimalMark;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** The rows of CSV or TSV, whose header comes first, is the message's context, or is absent. */
public final class CsvRecordReader implements TextRecordReader {
    private static final List<String> SOURCE_COLUMN_PREFIXES = List.of("_kafka_", "_file_");

    private final Payload message;
    private final byte[] in;
    private final Tape tape;
    private final CsvContext context;
    private final CsvHeader header;
    private final List<byte[]> names;
    private final DecimalMark mark;
    private final @Nullable String rowContext;
    private final CsvRowSplitter rows;
    private final CsvCells cells;
    // Null until a fast path has looked for the columns.
    private int @Nullable [] positions;
    private int records;
    private int misfits;

    /** The names of the table's columns stand for a header that is absent. */
    public CsvRecordReader(
            Payload message, List<String> columns, Predicate<String> isIgnored, Tape tape, ScopedReservation memory) {
        this.in = message.bytes();
        requireUtf8(in, 0, in.length);
        this.message = message;
        this.tape = tape;
        this.context = CsvContext.of(message);
        this.header = CsvHeader.of(message, context, columns, memory);
        this.names = header.names(isIgnored);
        this.mark = Objects.requireNonNullElseGet(context.mark(), this::findMark);
        this.rowContext = new CsvContext(
                        CsvContext.Header.UNSTATED, header.delimiter(), mark, header.linesAbove(), header.row())
                .text();
        this.rows = splitter();
        memory.grow((long) CsvCells.BYTES_A_CELL * names.size());
        this.cells = new CsvCells(in, names.size(), header, mark);
        if (header.linesAbove() > 0) {
            tape.warn("Passed over %d %s above the CSV header, as a title or notes"
                    .formatted(header.linesAbove(), header.linesAbove() == 1 ? "line" : "lines"));
        }
    }

    /** The columns that a sender fills, which are not those of Firn's own. */
    public static List<String> senderColumns(Schema table) {
        return table.columns().stream()
                .map(Types.NestedField::name)
                .filter(name -> !name.equals(RescuedColumn.NAME)
                        && SOURCE_COLUMN_PREFIXES.stream().noneMatch(name::startsWith))
                .toList();
    }

    private CsvRowSplitter splitter() {
        CsvRowSplitter splitter = new CsvRowSplitter(in, header.end(), in.length, header.delimiter());
        splitter.expectWidth(names.size());
        return splitter;
    }

    private DecimalMark findMark() {
        ShownMarks marks = new ShownMarks(header.delimiter());
        CsvRowSplitter.Cells collect = marks.cellsOf(in);
        for (CsvRowSplitter all = splitter(); marks.isOpen() && all.next(collect); ) {
            marks.acceptRow();
        }
        return marks.mark();
    }

    /** Refuses a first row that only seems to be a header, unless one of its cells is a name that the table expects. */
    public void requireKnownName(Predicate<String> isExpected) {
        if (context.header() == CsvContext.Header.UNSTATED
                && names.stream().map(name -> new String(name, UTF_8)).noneMatch(isExpected)) {
            throw new MalformedInputException(
                    "Cannot tell whether the first row of the CSV is a header, as it names no column of a table that hashes some: add header=present or header=absent to the Content-Type");
        }
    }

    @Override
    public boolean next() {
        do {
            if (!rows.next(cells)) {
                requireFittingHeader(context, names.size(), misfits, records);
                return false;
            }
        } while (rows.filled() == 0);
        records++;
        misfits += rows.width() == names.size() ? 0 : 1;
        return true;
    }

    /** Stores the current row, which then needs no {@link #parse}, or returns false. */
    public boolean store(CsvFastPath fastPath) {
        positions = positions == null ? fastPath.positionsOf(names) : positions;
        return rows.width() == names.size() && positions.length > 0 && fastPath.write(cells, positions);
    }

    @Override
    public void parse() {
        tape.begin();
        tape.add(TokenType.OBJECT, 0);
        for (int cell = 0; cell < Math.min(rows.width(), names.size()); cell++) {
            tape.addName(names.get(cell), 0);
            cells.addTo(tape, cell);
        }
        tape.end(0);
        if (rows.width() != names.size()) {
            tape.reject("Cannot store a row of " + rows.width() + " cells "
                    + (lacksHeader()
                            ? "in a table of " + names.size() + " columns: give each column"
                            : "under a header of " + names.size() + ": give each name")
                    + " one cell, and quote cells that hold the delimiter");
        }
    }

    private boolean lacksHeader() {
        return context.header() == CsvContext.Header.ABSENT;
    }

    /** Refuses a file if most of its rows do not fit its header. */
    static void requireFittingHeader(CsvContext context, int width, long misfits, long records) {
        // A row that was taken out of its file has a delimiter in its context, and is exempt: it stays a single bad
        // record.
        if (context.delimiter() == null && misfits > records - misfits) {
            String problem = context.header() == CsvContext.Header.ABSENT
                    ? "Cannot read CSV with header=absent: the table has %d columns, and %d of the %d rows have another number of cells. Give each column one cell, or send a header"
                    : "Invalid CSV header: it has %d cells, and %d of the %d rows have another number. Make the header the first row, and use one delimiter throughout";
            throw new MalformedInputException(problem.formatted(width, misfits, records));
        }
    }

    static void requireUtf8(byte[] in, int from, int to) {
        int invalid = Utf8.firstInvalid(in, from, to);
        if (invalid >= 0) {
            throw new MalformedInputException("Invalid UTF-8 " + Lines.describe(in, invalid)
                    + ": state the charset, such as Content-Type: text/csv; charset=windows-1252");
        }
    }

    @Override
    public int start() {
        return rows.start();
    }

    @Override
    public int rawLength() {
        return rows.end() - rows.start();
    }

    @Override
    public Payload raw() {
        // The row is normally kept with its header. If the table's columns stood in for the header and the row did not
        // fit them, it is kept without one, so that a replay uses the columns that the table has then.
        boolean waits = lacksHeader() && rows.width() != names.size();
        String text =
                waits ? new CsvContext(CsvContext.Header.ABSENT, header.delimiter(), mark, 0, null).text() : rowContext;
        return new Payload(
                message.format(), Arrays.copyOfRange(in, rows.start(), rows.end()), text, message.extraFields());
    }
}
