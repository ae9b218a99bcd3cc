package dev.firn.record.format.json;

import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.format.Utf8;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.RepeatedStart;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import org.jspecify.annotations.Nullable;

/**
 * Parses RFC 8259 JSON, and the bare NaN and Infinity that Python writes, from bytes onto a tape, without copying or
 * decoding text. A fault that leaves the end of the
 * value certain, such as invalid UTF-8 or too deep nesting, rejects the record. Any other throws {@link MalformedInputException}.
 */
public final class JsonScanner implements JsonFastPath.Parser {
    static final int END = -1;

    private static final int SAFE_LONG_DIGITS = 18;
    private static final int ESCAPE = 1;
    private static final int CONTROL = 2;
    private static final int NOT_UTF8 = 4;

    private final Tape tape;
    private final byte[] in;
    private final int limit;
    private final int maxDepth;
    private final boolean oneLine;
    private final Quoting quoting;
    private int at;
    private int found;

    /** With {@code oneLine}, a line feed is not white space. */
    public JsonScanner(Tape tape, Payload json, int maxDepth, boolean oneLine, Quoting quoting) {
        this.quoting = quoting;
        this.tape = tape;
        this.in = json.array();
        this.at = json.from();
        this.limit = json.to();
        this.maxDepth = maxDepth;
        this.oneLine = oneLine;
    }

    int position() {
        return at;
    }

    void moveTo(int position) {
        at = position;
    }

    /** Skips white space, and gives the next byte without taking it. */
    int peek() {
        if (at < limit && in[at] > ' ') {
            return in[at];
        }
        for (; at < limit; at++) {
            int next = in[at] & 0xff;
            if (next != ' ' && next != '\t' && next != '\r' && (next != '\n' || oneLine)) {
                return next;
            }
        }
        return END;
    }

    /** Moves past a byte order mark, if one comes next. */
    void skipMark() {
        at = Utf8.skipMark(in, at, limit);
    }

    boolean take(char expected) {
        if (peek() != expected) {
            return false;
        }
        at++;
        return true;
    }

    /** Parses one value that lies within this many objects and arrays. */
    void value(int depth) {
        int next = peek();
        if (next == '"') {
            string();
        } else if (next == '-' || isDigit(next)) {
            number();
        } else if (next == '{' || next == '[') {
            container(next == '{', depth + 1);
        } else if (next == 't') {
            word("true", TokenType.BOOLEAN, 1);
        } else if (next == 'f') {
            word("false", TokenType.BOOLEAN, 0);
        } else if (next == 'n') {
            word("null", TokenType.NULL, 0);
        } else {
            notFinite(next == 'N' ? Double.NaN : Double.POSITIVE_INFINITY);
        }
    }

    @Override
    public int parse(int from, int depth) {
        at = from;
        try {
            value(depth);
            return at;
        } catch (MalformedInputException e) {
            return JsonFastPath.DECLINED;
        }
    }

    /** Parses an object, and adds its fields to the object that is the record on the tape. */
    public void moreFields() {
        if (!take('{')) {
            throw expected("an object");
        }
        fields(1);
        tape.end(0);
    }

    MalformedInputException expected(String what) {
        int next = at < limit ? in[at] & 0xff : END;
        String instead;
        if (next == END || next == '\n') {
            instead = next == END && !oneLine ? "the end of the input" : "the end of the line";
        } else if (quoting == Quoting.NOTHING) {
            return new MalformedInputException("expected " + what);
        } else {
            instead = next >= ' ' && next < 0x7f ? "'" + (char) next + "'" : "byte 0x" + Integer.toHexString(next);
        }
        return new MalformedInputException("expected " + what + " but found " + instead);
    }

    private void container(boolean object, int depth) {
        if (depth > maxDepth) {
            TypedTokens.rejectTooDeep(maxDepth, tape);
            skipContainer();
            return;
        }
        at++;
        int token = tape.add(object ? TokenType.OBJECT : TokenType.ARRAY, 0);
        if (object) {
            fields(depth);
        } else {
            elements(depth);
        }
        tape.end(token);
    }

    private void fields(int depth) {
        if (take('}')) {
            return;
        }
        FieldPath only = depth == 1 ? tape.onlyField() : null;
        RepeatedStart repeated = depth == 1 && tape.size() == 1 ? tape.repeatedStart() : null;
        if (repeated == null) {
            field(depth, only);
        } else {
            firstField(repeated, only);
        }
        while (take(',')) {
            field(depth, only);
        }
        if (!take('}')) {
            throw expected("',' or '}'");
        }
    }

    private void firstField(RepeatedStart repeated, @Nullable FieldPath only) {
        int start = at;
        int rules = oneLine ? -maxDepth : maxDepth;
        int end = repeated.skip(in, start, limit, rules);
        if (end >= 0) {
            at = end;
            return;
        }
        field(1, only);
        // Only a closing brace shows that the same bytes are the whole value, whatever follows them.
        if (in[at - 1] == '}') {
            repeated.remember(in, start, at, rules);
        }
    }

    private void field(int depth, @Nullable FieldPath only) {
        if (only != null) {
            at = JsonBytes.afterOtherFields(in, at, limit, only);
        }
        if (peek() != '"') {
            throw expected("a name in double quotes");
        }
        string();
        if (!take(':')) {
            throw expected("':'");
        }
        value(depth);
    }

    private void elements(int depth) {
        if (take(']')) {
            return;
        }
        do {
            value(depth);
        } while (take(','));
        if (!take(']')) {
            throw expected("',' or ']'");
        }
    }

    /** Finds the end of a container of any depth by counting brackets. */
    private void skipContainer() {
        int open = 0;
        do {
            int next = peek();
            if (next == END || next == '\n') {
                throw expected("a closing bracket");
            }
            if (next == '"') {
                at = closingQuote(at + 1);
            }
            open += next == '{' || next == '[' ? 1 : next == '}' || next == ']' ? -1 : 0;
            at++;
        } while (open > 0);
    }

    private void string() {
        int start = at + 1;
        int stop = Math.min(JsonBytes.plainRun(in, start), limit);
        if (stop < limit && in[stop] == '"') {
            tape.add(TokenType.TEXT, in, start, stop);
            at = stop + 1;
        } else {
            unusualString(start, stop);
        }
    }

    private void unusualString(int start, int firstUnusual) {
        int end = closingQuote(firstUnusual);
        if ((found & CONTROL) != 0) {
            tape.rejectNext("Invalid control character in a JSON string: escape it, such as a tab as \\t");
        }
        if ((found & NOT_UTF8) != 0) {
            tape.rejectNext(Utf8.INVALID);
        }
        if ((found & ESCAPE) != 0) {
            JsonEscapes.addUnescaped(tape, in, start, end);
        } else {
            tape.add(TokenType.TEXT, in, start, end);
        }
        at = end + 1;
    }

    /** Finds the end of a string, and leaves in {@link #found} what was unusual on the way. */
    private int closingQuote(int from) {
        int position = from;
        found = 0;
        while (position < limit && in[position] != '\n') {
            byte next = in[position];
            if (next == '"') {
                return position;
            } else if (next == '\\') {
                found |= ESCAPE;
                position += position + 1 < limit && (in[position + 1] == '"' || in[position + 1] == '\\') ? 2 : 1;
            } else if (next >= ' ') {
                position = JsonBytes.plainRun(in, position);
            } else {
                int length = next < 0 ? Utf8.sequenceLength(in, position, limit) : 0;
                found |= length > 0 ? 0 : next < 0 ? NOT_UTF8 : CONTROL;
                position += Math.max(1, length);
            }
        }
        at = Math.min(position, limit);
        throw expected("a closing quote");
    }

    private void number() {
        int start = at;
        boolean negative = in[start] == '-';
        int first = negative ? start + 1 : start;
        int end = first;
        long value = 0;
        while (end < limit && isDigit(in[end])) {
            value = value * 10 + (in[end++] - '0');
        }
        if (end == first || (in[first] == '0' && end > first + 1)) {
            if (first < limit && in[first] == 'I') {
                notFinite(Double.NEGATIVE_INFINITY);
                return;
            }
            at = first;
            throw expected("a number without leading zeros");
        }
        at = end;
        if (at < limit && in[at] == '.') {
            digits(at + 1);
        }
        if (at < limit && (in[at] | 0x20) == 'e') {
            digits(at + 1 < limit && (in[at + 1] == '+' || in[at + 1] == '-') ? at + 2 : at + 1);
        }
        // Nineteen digits cannot wrap past the sign bit, so a value that is still positive is exact.
        boolean exact = end - first <= SAFE_LONG_DIGITS || (end - first == SAFE_LONG_DIGITS + 1 && value > 0);
        if (at == end && exact && !(negative && value == 0)) {
            tape.add(TokenType.INTEGER, negative ? -value : value);
        } else {
            tape.add(TokenType.NUMBER, in, start, at);
        }
    }

    private void digits(int from) {
        int end = from;
        while (end < limit && isDigit(in[end])) {
            end++;
        }
        at = end;
        if (end == from) {
            throw expected("a digit");
        }
    }

    private void notFinite(double value) {
        word(Double.toString(value), TokenType.DOUBLE, Double.doubleToRawLongBits(value));
    }

    private void word(String word, TokenType kind, long number) {
        for (int i = 0; i < word.length(); i++) {
            if (at + i >= limit || in[at + i] != word.charAt(i)) {
                throw expected("a value");
            }
        }
        at += word.length();
        tape.add(kind, number);
    }

    private static boolean isDigit(int next) {
        return next >= '0' && next <= '9';
    }
}
