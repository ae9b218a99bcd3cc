package dev.firn.record.tape;

import dev.firn.model.schema.ColumnNames;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.runtime.text.Excerpts;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * One record as a flat run of tokens: what every format is parsed into, and all that conversion and inference see.
 * Tokens point into the input, and the tape is used again for each record, so a record costs no object.
 */
public final class Tape implements AutoCloseable {
    /** The number of a {@link TokenType#BINARY} token that is UTF-8, from a writer that does not tell text from bytes. */
    public static final int UNMARKED_TEXT = 1;
    /** The same for one that is not UTF-8. */
    public static final int UNMARKED_BYTES = 2;

    /** The number of a {@link TokenType#TEXT} value that is a hash, and so is not hashed again. */
    public static final int HASHED = 1;

    private static final TokenType[] KINDS = TokenType.values();
    private static final int OBJECT = Arrays.asList(KINDS).indexOf(TokenType.OBJECT);
    private static final int ARRAY = Arrays.asList(KINDS).indexOf(TokenType.ARRAY);
    private static final byte[] NO_BYTES = {};
    private static final int TOKEN_BYTES = 25;
    private static final int MAX_TOKENS = 1 << 29;

    private final ScopedReservation memory;
    private final @Nullable FieldPath onlyField;
    private byte[] kinds = NO_BYTES;
    private long[] numbers = {};
    private byte[][] arrays = {};
    private int[] starts = {};
    private int[] ends = {};
    private int size;
    private byte[] scratch = NO_BYTES;
    private int scratchUsed;
    private List<Type> writerTypes = List.of();
    private long records;
    private @Nullable RepeatedStart repeatedStart;
    private @Nullable String warning;
    private @Nullable String fault;
    private int faultToken;
    // While there is a fault, every token that has one.
    private final BitSet faulty = new BitSet();

    public Tape(Reservation memory) {
        this(memory, null);
    }

    /** A tape from which only this field is read, if one is given. Parsers may leave others out. */
    public Tape(Reservation memory, @Nullable FieldPath onlyField) {
        this.memory = new ScopedReservation(memory);
        this.onlyField = onlyField;
    }

    public @Nullable FieldPath onlyField() {
        return onlyField;
    }

    /** For a tape whose tokens nobody changes, and whose earlier inputs stay as they are. */
    public Tape keepingRepeatedStarts() {
        repeatedStart = new RepeatedStart(this);
        return this;
    }

    public @Nullable RepeatedStart repeatedStart() {
        return repeatedStart;
    }

    /** Starts a record of a format without a schema. */
    public void begin() {
        begin(List.of());
    }

    /** Starts a record whose writer gave its fields these types. */
    public void begin(List<Type> types) {
        records++;
        size = 0;
        scratchUsed = 0;
        fault = null;
        writerTypes = types;
    }

    /** Adds a token that has only a number, and returns it. */
    @SuppressWarnings("EnumOrdinal") // Never stored: a byte is cheaper to write than a reference.
    public int add(TokenType kind, long number) {
        int token = size;
        if (token == kinds.length) {
            grow();
        }
        kinds[token] = (byte) kind.ordinal();
        numbers[token] = number;
        size = token + 1;
        return token;
    }

    /** Adds a token whose bytes are not copied, and so must stay as they are until the next record. */
    public void add(TokenType kind, byte[] bytes, int start, int end) {
        int token = add(kind, 0);
        // The array is nearly always the same as in the last record. Checking first avoids the garbage collector's
        // write barrier, which costs more than the read.
        if (arrays[token] != bytes) {
            arrays[token] = bytes;
        }
        starts[token] = start;
        ends[token] = end;
    }

    /** The same with a number, whose meaning the {@link TokenType} gives. */
    public void add(TokenType kind, byte[] bytes, int start, int end, int detail) {
        add(kind, bytes, start, end);
        numbers[size - 1] = detail;
    }

    /** Adds a {@link TokenType#CELL} whose bytes are not copied. */
    @SuppressWarnings("EnumOrdinal") // The order of the marks never changes.
    public void addCell(byte[] bytes, int start, int end, DecimalMark mark) {
        add(TokenType.CELL, bytes, start, end, mark.ordinal());
    }

    public void add(TokenType kind, String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        int start = reserve(bytes.length);
        System.arraycopy(bytes, 0, scratch, start, bytes.length);
        add(kind, scratch, start, start + bytes.length);
    }

    /** Adds the name of a field, with the place of its type among the writer's, counted from 1, or 0 for none. */
    public void addName(byte[] name, int type) {
        add(TokenType.TEXT, name, 0, name.length, type);
    }

    /** Gives a name token the place of its type among the writer's, counted from 1, or 0 for none. */
    public void setWriterType(int name, int type) {
        numbers[name] = type;
    }

    /** Closes an object or array: all tokens added since it become its content. */
    public void end(int container) {
        numbers[container] = size;
    }

    /** Sets bytes aside until the next record, and returns where they start in {@link #scratch()}. */
    public int reserve(int length) {
        if (length > scratch.length - scratchUsed) {
            int longer = Math.max(length, Math.min(scratch.length, 1 << 23) * 2 + 256);
            memory.grow(longer);
            scratch = new byte[longer];
            scratchUsed = 0;
        }
        scratchUsed += length;
        return scratchUsed - length;
    }

    /** The array of the last {@link #reserve}. */
    public byte[] scratch() {
        return scratch;
    }

    /** Makes this a bad record because of the token that is added next. The first reason given counts. */
    public void rejectNext(String reason) {
        if (fault == null) {
            fault = reason;
            faultToken = size;
            faulty.clear();
        }
        faulty.set(size);
    }

    /** Makes this a bad record, whatever tokens it has. */
    public void reject(String reason) {
        fault = reason;
        faultToken = 0;
    }

    /** Gives the reply a warning about the message as a whole. It stays through later records, until another replaces it. */
    public void warn(String sentence) {
        warning = sentence;
    }

    @Nullable
    public String warning() {
        return warning;
    }

    /** Whether the tokens so far are an object that fields can be added to. */
    public boolean isValidObject() {
        return fault == null && kind(0) == TokenType.OBJECT;
    }

    /** The record as JSON text. */
    public byte[] toJson() {
        return toJson(0);
    }

    /** One value as JSON text. */
    public byte[] toJson(int token) {
        return TapeJsonWriter.of(this, token, jsonLength(token));
    }

    public int jsonLength(int token) {
        return TapeJsonWriter.length(this, token);
    }

    /** The start of a value, for messages. */
    public String excerpt(int token) {
        return TapeJsonWriter.excerpt(this, token);
    }

    /** Why the record is bad as a whole, in which case its tokens mean nothing. */
    public @Nullable String rejection() {
        return faultToken == 0 ? fault : null;
    }

    @Override
    public void close() {
        memory.close();
    }

    /** The types to which the numbers of name tokens refer. */
    public List<Type> writerTypes() {
        return writerTypes;
    }

    /** The first fault that the parser found, if any. */
    public @Nullable String fault() {
        return fault;
    }

    public boolean hasFault() {
        return fault != null;
    }

    /** Throws unless the tokens are an object in which the parser found no fault. */
    public void requireRecord() {
        if (fault != null) {
            throw faultIn(faultToken == 0 ? null : fieldAround(faultToken));
        }
        requireObject();
    }

    /** Throws if the parser found a fault in this token itself, which is the value of this field. */
    public void requireSound(int token, String field) {
        if (fault != null && faulty.get(token)) {
            throw faultIn(field);
        }
    }

    private BadRecordException faultIn(@Nullable String field) {
        String reason = Objects.requireNonNull(fault);
        return new BadRecordException(field, field == null ? reason : reason + " (in field " + field + ")");
    }

    /** Throws unless the tokens are an object, whose fields may have faults. */
    public void requireObject() {
        if (rejection() != null) {
            throw faultIn(null);
        }
        if (kind(0) != TokenType.OBJECT) {
            throw new BadRecordException(
                    null, "Cannot store %s as a record: send a JSON object".formatted(TapeJsonWriter.excerpt(this, 0)));
        }
    }

    /** The top-level field whose value holds this token. */
    private @Nullable String fieldAround(int token) {
        for (int name = 1; kind(0) == TokenType.OBJECT && name < token; name = after(name + 1)) {
            if (token < after(name + 1)) {
                return nameExcerpt(name);
            }
        }
        return null;
    }

    public TokenType kind(int token) {
        return KINDS[kinds[token]];
    }

    public long number(int token) {
        return numbers[token];
    }

    public byte[] bytes(int token) {
        return arrays[token];
    }

    public int from(int token) {
        return starts[token];
    }

    public int to(int token) {
        return ends[token];
    }

    public int length(int token) {
        return ends[token] - starts[token];
    }

    /** The token that follows this value and all its content. */
    public int after(int token) {
        return kinds[token] == OBJECT || kinds[token] == ARRAY ? (int) numbers[token] : token + 1;
    }

    /** A name token's text, cut off where it is too long for any column. */
    public String name(int token) {
        int length = Math.min(length(token), 4 * (ColumnNames.MAX_LENGTH + 1));
        String name = new String(arrays[token], starts[token], length, StandardCharsets.UTF_8);
        // Without the ellipses, a name that was cut within trailing spaces could match a column once they are stripped.
        return length == length(token) ? name : "…" + name + "…";
    }

    public String nameExcerpt(int token) {
        return Excerpts.of(name(token));
    }

    /** Whether this value is null, or objects and arrays that hold nothing else. */
    public boolean isBlank(int token) {
        TokenType kind = kind(token);
        if (!kind.isContainer()) {
            return kind == TokenType.NULL;
        }
        int names = kind == TokenType.OBJECT ? 1 : 0;
        for (int part = token + 1; part < after(token); part = after(part + names)) {
            if (!isBlank(part + names)) {
                return false;
            }
        }
        return true;
    }

    public boolean isEmptyArray(int token) {
        return kind(token) == TokenType.ARRAY && after(token) == token + 1;
    }

    /** The number of tokens, which is also the index of the token that is added next. */
    public int size() {
        return size;
    }

    /** Adds a token of another tape without its content. */
    public int copy(Tape source, int token) {
        byte[] bytes = source.arrays[token];
        int copy = add(source.kind(token), source.numbers[token]);
        arrays[copy] = bytes;
        starts[copy] = source.starts[token];
        ends[copy] = source.ends[token];
        return copy;
    }

    /** Adds a token of another tape without its content, and with its fault if it has one. */
    public int copyWithFault(Tape source, int token) {
        if (source.fault != null && source.faulty.get(token)) {
            rejectNext(source.fault);
        }
        return copy(source, token);
    }

    /** Adds a value of another tape with all its content and its faults. */
    public void copyValue(Tape source, int token) {
        int shift = size - token;
        for (int next = token; next < source.after(token); next++) {
            int copy = copyWithFault(source, next);
            numbers[copy] += kind(copy).isContainer() ? shift : 0;
        }
    }

    /** The value of an object's field with exactly this name, or -1. */
    public int valueOf(int object, byte[] name) {
        for (int at = object + 1; at < after(object); at = after(at + 1)) {
            if (Arrays.equals(arrays[at], starts[at], ends[at], name, 0, name.length)) {
                return at + 1;
            }
        }
        return -1;
    }

    /** Makes this the token that is added next. */
    public void rewind(int token) {
        size = token;
    }

    /** The type that the record's writer gave the field with this name token. */
    @Nullable
    public Type writerType(int name) {
        return numbers[name] == 0 ? null : writerTypes.get((int) numbers[name] - 1);
    }

    long records() {
        return records;
    }

    int scratchUsed() {
        return scratchUsed;
    }

    void resume(int tokens, int scratchBytes) {
        size = tokens;
        scratchUsed = scratchBytes;
    }

    private void grow() {
        if (size >= MAX_TOKENS) {
            throw new TooLargeException("Cannot hold more than 2^29 values in one record: send smaller records");
        }
        int longer = size + size / 2 + 32;
        memory.grow((long) (longer - size) * TOKEN_BYTES);
        kinds = Arrays.copyOf(kinds, longer);
        numbers = Arrays.copyOf(numbers, longer);
        arrays = Arrays.copyOf(arrays, longer);
        starts = Arrays.copyOf(starts, longer);
        ends = Arrays.copyOf(ends, longer);
    }
}
