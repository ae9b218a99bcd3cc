package dev.firn.format.json;

import dev.firn.convert.JsonFastPath;
import dev.firn.convert.Tape;
import dev.firn.format.InputFormat;
import dev.firn.format.MalformedInputException;
import dev.firn.format.Payload;
import dev.firn.format.RecordReader;
import dev.firn.format.Utf8;
import java.util.Arrays;

/** One JSON value a line. A broken line is one bad record, and does not disturb the next. */
public final class NdjsonReader implements RecordReader {
    private final Payload message;
    private final byte[] in;
    private final Tape tape;
    private final JsonScanner scanner;
    private int start;
    private int end;

    public NdjsonReader(Payload message, Tape tape, int maxDepth) {
        this.message = message;
        this.in = message.bytes();
        this.tape = tape;
        this.scanner = new JsonScanner(tape, in, maxDepth, true);
    }

    @Override
    public boolean next() {
        // Files that were joined have byte order marks between their lines.
        do {
            scanner.take('\n');
            scanner.peek();
            start = scanner.position();
            scanner.moveTo(Utf8.skipMark(in, start));
        } while (scanner.position() > start || scanner.peek() == '\n');
        return start < in.length;
    }

    @Override
    public boolean store(JsonFastPath fastPath) {
        end = fastPath.write(in, start, scanner);
        if (end != JsonFastPath.DECLINED) {
            scanner.moveTo(end);
            if (isAtEndOfLine()) {
                return true;
            }
            fastPath.undo();
        }
        scanner.moveTo(start);
        return false;
    }

    @Override
    public void parse() {
        tape.begin();
        try {
            scanner.value(0);
            end = scanner.position();
            if (!isAtEndOfLine()) {
                throw scanner.expected("the end of the line");
            }
        } catch (MalformedInputException e) {
            tape.reject("Invalid JSON at byte " + (scanner.position() - start + 1) + " of the line: " + e.reason()
                    + ". Send one whole object a line, or use application/json for objects that span lines");
            skipLine();
        }
    }

    private boolean isAtEndOfLine() {
        int next = scanner.peek();
        return next == '\n' || next == JsonScanner.END || in[end] == '\r';
    }

    private void skipLine() {
        end = scanner.position();
        while (end < in.length && in[end] != '\n') {
            end++;
        }
        scanner.moveTo(end);
        end -= in[end - 1] == '\r' ? 1 : 0;
    }

    @Override
    public int rawLength() {
        return end - start;
    }

    @Override
    public Payload raw() {
        return new Payload(InputFormat.NDJSON, Arrays.copyOfRange(in, start, end), null, message.extraFields());
    }
}
