package dev.firn.record.format.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.firn.model.schema.ColumnNames;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.piece.Enclosure;
import dev.firn.record.format.piece.PieceList;
import dev.firn.record.format.piece.StreamWindow;
import dev.firn.runtime.memory.TooLargeException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.List;

/**
 * Cuts JSON between its records: between top-level values, within a top-level array, and within the array that the table
 * unwraps. A piece of that last kind repeats the rest of its object, so each item has the envelope that it had in the file.
 *
 * <p>This follows only strings and brackets. Any other fault is found when its piece is decoded.
 */
public final class JsonCutter {
    private static final int UNSET = -1;
    private static final int MAX_NAME_BYTES = 4 * ColumnNames.MAX_LENGTH;
    private static final JsonFactory ENVELOPES = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();

    private final StreamWindow window;
    private final PieceList pieces;
    private final List<String> path;
    private final Enclosure brackets = new Enclosure(new byte[] {'['});
    private byte[] in;
    private int at;
    private int depth;
    // The last byte outside strings that was no white space.
    private byte previous;
    // The array within which a cut is allowed, and the depth of its commas.
    private Enclosure array = Enclosure.NONE;
    private int arrayDepth = UNSET;
    // The bytes from this index on stay in the window, as they may become an opening or a closing.
    private int kept = UNSET;
    // How many names of the path lead to the object that is being searched, and whether its last string was the next.
    private int matched = UNSET;
    private boolean isAfterName;
    private boolean isArrayCut;

    private JsonCutter(StreamWindow window, List<String> path, PieceList pieces) {
        this.window = window;
        this.pieces = pieces;
        this.path = path;
        this.in = window.bytes();
        brackets.close(new byte[] {']'});
    }

    /**
     * Reads the whole stream.
     *
     * @param unwrapped the names that lead to the array whose items are the table's records, or none
     * @throws MalformedInputException if a string or a bracket is not closed
     */
    public static void cut(StreamWindow window, List<String> unwrapped, PieceList pieces) throws IOException {
        try {
            new JsonCutter(window, unwrapped, pieces).run();
        } catch (TooLargeException e) {
            throw new TooLargeException(e.getMessage()
                    + ". If the file is one object around an array of records, name that array in the table property"
                    + " firn.transform.unwrap");
        }
    }

    private void run() throws IOException {
        while (at < in.length || readMore()) {
            byte next = in[at++];
            switch (next) {
                case '"' -> string();
                case '{', '[' -> open(next == '[');
                case '}', ']' -> close();
                case ',' -> comma();
                case '\n', '\r', ' ', '\t' -> cutIfAtTop();
                default -> {}
            }
            previous = next < 0 || next > ' ' ? next : previous;
        }
        if (depth > 0) {
            throw invalid("a closing bracket", "the end of the file");
        }
        pieces.cut(window.mark(at), Enclosure.NONE, 0);
    }

    /** A comma that follows no value stays within its piece, where the decoder finds it. */
    private void comma() {
        if (depth == arrayDepth
                && previous != '['
                && previous != ','
                && window.offset() + at - 1 >= pieces.dueOffset()) {
            pieces.cut(window.mark(at - 1), array, 1);
            isArrayCut = true;
        }
    }

    private void cutIfAtTop() {
        if (depth == 0 && window.offset() + at >= pieces.dueOffset()) {
            pieces.cut(window.mark(at), Enclosure.NONE, 0);
        }
    }

    private void string() throws IOException {
        long start = window.offset() + at;
        while (true) {
            at = Math.min(in.length, JsonBytes.plainRun(in, at));
            if (at == in.length && !readMore()) {
                throw invalid("a closing quote", "the end of the file");
            }
            byte next = in[at++];
            if (next == '"') {
                break;
            } else if (next == '\n') {
                at--;
                throw invalid("a closing quote", "the end of the line");
            } else if (next == '\\' && (at < in.length || readMore())) {
                at += in[at] == '"' || in[at] == '\\' ? 1 : 0;
            }
        }
        if (matched != UNSET && depth == matched + 1) {
            int from = (int) (start - window.offset());
            isAfterName = at - from <= MAX_NAME_BYTES
                    && path.get(matched).equalsIgnoreCase(new String(in, from, at - 1 - from, UTF_8));
        }
    }

    private void open(boolean isArray) {
        depth++;
        if (depth == 1 && isArray) {
            array = brackets;
            arrayDepth = depth;
        } else if (depth == 1 && !path.isEmpty()) {
            kept = at - 1;
            matched = 0;
            isArrayCut = false;
        } else if (matched != UNSET && depth == matched + 2 && isAfterName) {
            boolean isLastName = matched + 1 == path.size();
            if (isArray && isLastName) {
                array = new Enclosure(Arrays.copyOfRange(in, kept, at));
                arrayDepth = depth;
                kept = UNSET;
            }
            matched = isArray || isLastName ? UNSET : matched + 1;
        }
        isAfterName = false;
    }

    private void close() throws IOException {
        if (depth == 0 || (previous == ',' && depth == arrayDepth)) {
            at--;
            throw invalid("a value", "'" + (char) in[at] + "'");
        }
        boolean isUnwrapped = array != brackets && array != Enclosure.NONE;
        if (depth == arrayDepth) {
            arrayDepth = UNSET;
            kept = isUnwrapped && isArrayCut ? at - 1 : UNSET;
        }
        depth--;
        matched = depth <= matched ? UNSET : matched;
        if (depth == 0) {
            if (isUnwrapped && isArrayCut) {
                closeEnvelope();
            }
            array = Enclosure.NONE;
            kept = UNSET;
            cutIfAtTop();
        }
    }

    /** Every piece would repeat a second array of the same name, and with it its records. */
    private void closeEnvelope() throws IOException {
        array.close(Arrays.copyOfRange(in, kept, at));
        pieces.charge((long) array.opening().length + array.closing().length);
        String name = String.join(".", path);
        String problem = "Cannot cut the object that ends in line %d, as ".formatted(window.lineAt(at));
        int found = 0;
        try (JsonParser envelope = ENVELOPES.createParser(new SequenceInputStream(
                new ByteArrayInputStream(array.opening()), new ByteArrayInputStream(array.closing())))) {
            for (JsonToken token = envelope.nextToken(); token != null; token = envelope.nextToken()) {
                String field = token == JsonToken.FIELD_NAME
                        ? envelope.getParsingContext().pathAsPointer().toString()
                        : "";
                found += field.replace('/', '.').equalsIgnoreCase("." + name) ? 1 : 0;
            }
        } catch (JsonProcessingException e) {
            throw new MalformedInputException(problem + "its JSON outside %s is invalid: correct it".formatted(name));
        }
        if (found > 1) {
            throw new MalformedInputException(problem + "it has %s more than once: rename the others".formatted(name));
        }
    }

    /** Returns false at the end of the stream. */
    private boolean readMore() throws IOException {
        if (window.isLast()) {
            return false;
        }
        int keepFrom = kept == UNSET ? at : kept;
        if (!window.canSlide(keepFrom)) {
            throw pieces.sizes().recordTooLarge(window.lineAt(0));
        }
        window.slide(keepFrom);
        in = window.bytes();
        at -= keepFrom;
        kept = kept == UNSET ? UNSET : 0;
        return at < in.length;
    }

    private MalformedInputException invalid(String expected, String found) {
        return new MalformedInputException(
                "Invalid JSON in line %d: expected %s but found %s. Correct it, or give the file its format: in NDJSON, a broken line is one bad record"
                        .formatted(window.lineAt(at), expected, found));
    }
}
