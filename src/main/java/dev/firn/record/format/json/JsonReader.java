package dev.firn.record.format.json;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Lines;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.TextRecordReader;
import dev.firn.record.tape.Tape;
import java.util.Arrays;

/** JSON values one after another, where an array stands for its elements. */
public final class JsonReader implements JsonRecordReader, TextRecordReader {
    private final Payload message;
    private final byte[] in;
    private final Tape tape;
    private final JsonScanner scanner;
    private boolean inArray;
    private int start;

    public JsonReader(Payload message, Tape tape, int maxDepth) {
        this(message, tape, maxDepth, Quoting.CHARACTER);
    }

    public JsonReader(Payload message, Tape tape, int maxDepth, Quoting quoting) {
        this.message = message;
        this.in = message.array();
        this.tape = tape;
        this.scanner = new JsonScanner(tape, message, maxDepth, false, quoting);
    }

    @Override
    public boolean next() {
        try {
            if (!findRecord()) {
                return false;
            }
            scanner.peek();
            start = scanner.position();
            return true;
        } catch (MalformedInputException e) {
            throw located(e);
        }
    }

    @Override
    public boolean store(JsonFastPath fastPath) {
        int end = fastPath.write(in, start, message.to(), scanner);
        scanner.moveTo(end == JsonFastPath.DECLINED ? start : end);
        return end != JsonFastPath.DECLINED;
    }

    @Override
    public void parse() {
        try {
            tape.begin();
            scanner.value(0);
        } catch (MalformedInputException e) {
            throw located(e);
        }
    }

    private MalformedInputException located(MalformedInputException e) {
        return new MalformedInputException("Invalid JSON "
                + Lines.describe(in, message.from(), scanner.position()) + ": " + e.reason()
                + ". Correct it, or send the Content-Type of its format: with application/x-ndjson, a broken line"
                + " is one bad record");
    }

    private boolean findRecord() {
        if (inArray && scanner.take(',')) {
            return true;
        }
        if (inArray && !scanner.take(']')) {
            throw scanner.expected("',' or ']'");
        }
        do {
            scanner.peek();
            scanner.skipMark();
            inArray = scanner.take('[');
        } while (inArray && scanner.take(']'));
        return inArray || scanner.peek() != JsonScanner.END;
    }

    @Override
    public int start() {
        return start;
    }

    @Override
    public int rawLength() {
        return scanner.position() - start;
    }

    @Override
    public Payload raw() {
        byte[] bytes = Arrays.copyOfRange(in, start, scanner.position());
        if (bytes[0] != '[') {
            return new Payload(InputFormat.JSON, bytes, null, message.extraFields());
        }
        // Read again as JSON, an array would become one record for each element. As a line of NDJSON it stays one
        // record.
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = bytes[i] == '\n' ? (byte) ' ' : bytes[i];
        }
        return new Payload(InputFormat.NDJSON, bytes, null, message.extraFields());
    }
}
