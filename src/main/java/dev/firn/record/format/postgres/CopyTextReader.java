package dev.firn.record.format.postgres;

import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.Arrays;

/**
 * Reads lines in the text format of PostgreSQL's {@code COPY}: cells split by tabs, with backslash escapes, and {@code \N}
 * for null. Two things are added for changes. The cell {@code \U} is a value that an update has left as it was, and its field
 * is left out. A line may end early, and its last columns are then null.
 */
public final class CopyTextReader implements RecordReader {
    private final Payload message;
    private final CopyColumns columns;
    private final Tape tape;
    private final PostgresValues values;
    private final byte[] in;
    private int lineStart;
    private int at;

    public CopyTextReader(Payload message, CopyColumns columns, Tape tape) {
        this.message = message;
        this.columns = columns;
        this.tape = tape;
        this.values = new PostgresValues(tape);
        this.in = message.array();
        this.at = message.from();
    }

    @Override
    public boolean next() {
        if (at >= message.to()) {
            return false;
        }
        lineStart = at;
        tape.begin(columns.writerTypes);
        tape.add(TokenType.OBJECT, 0);
        boolean hasCell = true;
        for (int column = 0; column < columns.types.length; column++) {
            if (hasCell) {
                hasCell = readCell(column);
            } else {
                tape.addName(columns.names[column], column + 1);
                tape.add(TokenType.NULL, 0);
            }
        }
        tape.end(0);
        if (hasCell) {
            while (at < message.to() && in[at] != '\n') {
                at++;
            }
            at = Math.min(message.to(), at + 1);
            tape.reject("Cannot store a PostgreSQL row that has more values than columns: resync the table");
        }
        return true;
    }

    @Override
    public int rawLength() {
        return at - lineStart;
    }

    @Override
    public Payload raw() {
        return new Payload(
                message.format(), Arrays.copyOfRange(in, lineStart, at), message.context(), message.extraFields());
    }

    /** Returns whether the line has a further cell. */
    private boolean readCell(int column) {
        int from = at;
        int to = from;
        int limit = message.to();
        boolean isEscaped = false;
        while (to < limit && in[to] != '\t' && in[to] != '\n') {
            isEscaped |= in[to++] == '\\';
        }
        at = Math.min(limit, to + 1);
        int marker = to - from == 2 && in[from] == '\\' ? in[from + 1] : 0;
        if (marker != 'U') {
            tape.addName(columns.names[column], column + 1);
            if (marker == 'N') {
                tape.add(TokenType.NULL, 0);
            } else if (isEscaped) {
                addUnescaped(columns.types[column], from, to);
            } else {
                values.add(columns.types[column], in, from, to);
            }
        }
        return to < limit && in[to] == '\t';
    }

    private void addUnescaped(PostgresType type, int from, int to) {
        int start = tape.reserve(to - from);
        byte[] out = tape.scratch();
        int end = start;
        int next = from;
        while (next < to) {
            byte plain = in[next++];
            out[end++] = plain == '\\' && next < to ? unescaped(in[next++]) : plain;
        }
        values.add(type, out, start, end);
    }

    private static byte unescaped(byte letter) {
        return switch (letter) {
            case 'b' -> '\b';
            case 'f' -> '\f';
            case 'n' -> '\n';
            case 'r' -> '\r';
            case 't' -> '\t';
            case 'v' -> 0x0b;
            default -> letter;
        };
    }
}
