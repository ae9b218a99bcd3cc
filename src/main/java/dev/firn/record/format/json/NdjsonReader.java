package dev.firn.record.format.json;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.TextRecordReader;
import dev.firn.record.format.Utf8;
import dev.firn.record.tape.Tape;
import java.util.Arrays;

/** One JSON value a line. A broken line is one bad record, and does not disturb the next. */
public final class NdjsonReader implements JsonRecordReader, TextRecordReader {
    private final Payload message;
    private final byte[] in;
    private final int limit;
    private final Tape tape;
    private final JsonScanner scanner;
    private int start;
    private int end;

    public NdjsonReader(Payload message, Tape tape, int maxDepth) {
        this(message, tape, maxDepth, Quoting.CHARACTER);
    }

    public NdjsonReader(Payload message, Tape tape, int maxDepth, Quoting quoting) {
        this.message = message;
        this.in = message.array();
        this.limit = message.to();
        this.tape = tape;
        this.scanner = new JsonScanner(tape, message, maxDepth, true, quoting);
    }

    /** Whether the first line is a lone opening bracket that more lines follow, so that values span lines. */
    public static boolean isIndentedJson(Payload message) {
        byte[] in = message.array();
        int limit = message.to();
        int at = Utf8.skipMark(in, message.from(), limit);
        while (at < limit && isSpace(in[at])) {
            at++;
        }
        if (at == limit || (in[at] != '{' && in[at] != '[')) {
            return false;
        }
        boolean lineEnded = false;
        for (at++; at < limit && isSpace(in[at]); at++) {
            lineEnded |= in[at] == '\n' || in[at] == '\r';
        }
        return lineEnded && at < limit;
    }

    private static boolean isSpace(byte next) {
        return next == ' ' || next == '\t' || next == '\r' || next == '\n';
    }

    @Override
    public boolean next() {
        start = scanner.position() + 1;
        if (start < limit && in[start - 1] == '\n' && in[start] == '{') {
            scanner.moveTo(start);
            return true;
        }
        // Files that were joined have byte order marks between their lines.
        do {
            scanner.take('\n');
            scanner.peek();
            start = scanner.position();
            scanner.skipMark();
        } while (scanner.position() > start || scanner.peek() == '\n');
        return start < limit;
    }

    @Override
    public boolean store(JsonFastPath fastPath) {
        end = fastPath.write(in, start, limit, scanner);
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
        if (end < limit && in[end] == '\n') {
            return true;
        }
        int next = scanner.peek();
        return next == '\n' || next == JsonScanner.END || in[end] == '\r';
    }

    private void skipLine() {
        end = scanner.position();
        while (end < limit && in[end] != '\n') {
            end++;
        }
        scanner.moveTo(end);
        end -= in[end - 1] == '\r' ? 1 : 0;
    }

    @Override
    public int start() {
        return start;
    }

    @Override
    public int rawLength() {
        return end - start;
    }

    @Override
    public Payload raw() {
        byte[] bytes = Arrays.copyOfRange(in, start, end);
        Payload line = new Payload(InputFormat.NDJSON, bytes, null, message.extraFields());
        // Read again alone, this line would be mistaken for indented JSON. Turning its carriage returns into spaces
        // prevents that.
        if (isIndentedJson(line)) {
            for (int i = 0; i < bytes.length; i++) {
                bytes[i] = bytes[i] == '\r' ? (byte) ' ' : bytes[i];
            }
        }
        return line;
    }
}
