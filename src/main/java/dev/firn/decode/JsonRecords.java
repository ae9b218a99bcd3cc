package dev.firn.decode;

import dev.firn.batch.Format;
import dev.firn.batch.Message;
import dev.firn.schema.JsonShortcut;
import dev.firn.schema.Tape;
import java.util.Arrays;

/** JSON values one after another, where an array stands for its elements. */
final class JsonRecords implements Records {
    private final Message message;
    private final byte[] in;
    private final Tape tape;
    private final JsonScanner scanner;
    private boolean inArray;
    private int start;

    JsonRecords(Message message, Tape tape, int deepest) {
        this.message = message;
        this.in = message.bytes();
        this.tape = tape;
        this.scanner = new JsonScanner(tape, in, deepest, false);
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
        } catch (BrokenInput e) {
            throw located(e);
        }
    }

    @Override
    public boolean store(JsonShortcut shortcut) {
        int end = shortcut.write(in, start, scanner);
        scanner.moveTo(end == JsonShortcut.DECLINED ? start : end);
        return end != JsonShortcut.DECLINED;
    }

    @Override
    public void parse() {
        try {
            tape.begin();
            scanner.value(0);
        } catch (BrokenInput e) {
            throw located(e);
        }
    }

    private BrokenInput located(BrokenInput e) {
        return new BrokenInput("Invalid JSON " + Lines.describe(in, scanner.position()) + ": " + e.reason()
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
            scanner.moveTo(Utf8.skipMark(in, scanner.position()));
            inArray = scanner.take('[');
        } while (inArray && scanner.take(']'));
        return inArray || scanner.peek() != JsonScanner.END;
    }

    @Override
    public int rawLength() {
        return scanner.position() - start;
    }

    @Override
    public Message raw() {
        byte[] bytes = Arrays.copyOfRange(in, start, scanner.position());
        if (bytes[0] != '[') {
            return new Message(Format.JSON, bytes, null, message.extraFields());
        }
        // As JSON, an array would be read as its elements. As one line, it stays one record.
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = bytes[i] == '\n' ? (byte) ' ' : bytes[i];
        }
        return new Message(Format.NDJSON, bytes, null, message.extraFields());
    }
}
