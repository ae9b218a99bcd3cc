package dev.firn.record.tape;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.schema.ColumnNames;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A field of a record, named as {@code event} or {@code context.page.kind}. A dot may part nested names, or belong to a
 * name. As with columns, case is ignored.
 */
public final class FieldPath {
    private static final int MAX_VALUE_BYTES = 1024;
    private static final int ABSENT = -1;

    private final String text;
    private final List<String> names;
    private final byte[] bytes;

    private FieldPath(String text) {
        this.text = text;
        this.names = List.of(text.split("\\.", -1));
        this.bytes = text.getBytes(UTF_8);
    }

    /** The path, or nothing if a name in it is empty, holds a comma, or is longer than a column's may be. */
    public static Optional<FieldPath> parse(String text) {
        return Optional.of(new FieldPath(text.strip()))
                .filter(path -> path.names.stream()
                        .noneMatch(name ->
                                name.isBlank() || name.contains(",") || name.length() > ColumnNames.MAX_LENGTH));
    }

    /** The field's value in the record on the tape. Null unless it is text of up to 1 kB, a number or a boolean. */
    public @Nullable String textIn(Tape record) {
        if (!record.isValidObject()) {
            return null;
        }
        int token = tokenIn(record);
        if (token == ABSENT || (record.kind(token) == TokenType.BINARY && record.number(token) != Tape.UNMARKED_TEXT)) {
            return null;
        }
        return switch (record.kind(token)) {
            case TEXT, CELL, NUMBER, BINARY ->
                record.length(token) > MAX_VALUE_BYTES
                        ? null
                        : new String(record.bytes(token), record.from(token), record.length(token), UTF_8);
            case INTEGER -> Long.toString(record.number(token));
            case BOOLEAN -> Boolean.toString(record.number(token) != 0);
            default -> null;
        };
    }

    /** The field's value in the object on the tape, or -1. */
    public int tokenIn(Tape record) {
        // The name as it is spelt here comes before any in another case.
        int token = find(record, 0, 0, false);
        return token == ABSENT ? find(record, 0, 0, true) : token;
    }

    /** Whether the path ends, or has a dot, after this many bytes. Only then can a field name of that length match. */
    public boolean endsName(int at) {
        return at == bytes.length || (at < bytes.length && bytes[at] == '.');
    }

    @Override
    public String toString() {
        return text;
    }

    /** The value in an object that the path names from this byte on. */
    private int find(Tape record, int object, int from, boolean anyCase) {
        for (int name = object + 1; name < record.after(object); name = record.after(name + 1)) {
            int to = from + record.length(name);
            boolean matches = endsName(to)
                    && (anyCase
                            ? record.name(name).equalsIgnoreCase(new String(bytes, from, to - from, UTF_8))
                            : Arrays.equals(record.bytes(name), record.from(name), record.to(name), bytes, from, to));
            if (matches && to == bytes.length) {
                return name + 1;
            }
            int inner = matches && record.kind(name + 1) == TokenType.OBJECT
                    ? find(record, name + 1, to + 1, anyCase)
                    : ABSENT;
            if (inner != ABSENT) {
                return inner;
            }
        }
        return ABSENT;
    }
}
