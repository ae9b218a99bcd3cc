package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cel.common.values.CelByteString;
import dev.cel.common.values.NullValue;
import dev.firn.model.schema.ColumnNames;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.tape.FieldEditor;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.record.tape.TokenType;
import dev.firn.record.value.NumberParser;
import dev.firn.record.value.ScalarView;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.AbstractList;
import java.util.AbstractMap;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Turns tokens into CEL's values and back. Objects and arrays are read only as far as an expression looks into them. */
final class CelValues {
    private static final int VALUE_BYTES = 64;

    /** Hears of what an expression reads. */
    interface Watcher {
        void charge(long bytes);

        /** The dotted name is that of a field which the object lacks, or of one that is a hash. */
        void missed(TapeObject object, String dottedName, boolean isHash);

        void readNull();

        /** A number had more digits than a double keeps. */
        void rounded();

        /** Whether a cell with this dotted name is to be read as a number or a boolean. */
        boolean wantsNumber(String dottedName);
    }

    private final Watcher watcher;
    private final ScalarView scalar = new ScalarView();

    CelValues(Watcher watcher) {
        this.watcher = watcher;
    }

    Object of(TapeObject root, int token, String path) {
        Tape tape = root.tape();
        TokenType kind = tape.kind(token);
        watcher.charge(VALUE_BYTES);
        return switch (kind) {
            case OBJECT -> new ObjectView(root, token, path);
            case ARRAY -> arrayOf(root, token, path);
            case NULL -> {
                watcher.readNull();
                yield NullValue.NULL_VALUE;
            }
            case BOOLEAN -> tape.number(token) != 0;
            case INTEGER -> tape.number(token);
            case FLOAT -> Double.parseDouble(TapeJsonWriter.plain(kind, tape.number(token)));
            case DOUBLE -> Double.longBitsToDouble(tape.number(token));
            case NUMBER -> scalar.of(tape, token).readNumber() ? number() : text(tape, token);
            case CELL -> watcher.wantsNumber(path) ? typedCell(tape, token) : text(tape, token);
            case INSTANT -> Instant.EPOCH.plus(tape.number(token), ChronoUnit.MICROS);
            case DATE, LOCAL_TIMESTAMP -> TapeJsonWriter.plain(kind, tape.number(token));
            case BINARY -> tape.number(token) == Tape.UNMARKED_TEXT ? text(tape, token) : bytes(tape, token);
            case TEXT -> {
                if (FieldEditor.isHash(tape, token)) {
                    watcher.missed(root, path, true);
                }
                yield text(tape, token);
            }
        };
    }

    /**
     * Adds a result to a tape.
     *
     * @throws IllegalArgumentException if no column could hold it
     */
    static void add(Object value, Tape tape, int depthLeft) {
        if (value instanceof String text) {
            tape.add(TokenType.TEXT, text);
        } else if (value instanceof Long number) {
            tape.add(TokenType.INTEGER, number);
        } else if (value instanceof Boolean flag) {
            tape.add(TokenType.BOOLEAN, flag ? 1 : 0);
        } else if (value instanceof Double number) {
            tape.add(TokenType.DOUBLE, Double.doubleToRawLongBits(number));
        } else if (value instanceof Number unsigned) {
            tape.add(TokenType.NUMBER, unsigned.toString());
        } else if (value instanceof Instant time) {
            TypedTokens.addInstant(time.getEpochSecond(), time.getNano(), tape);
        } else if (value instanceof CelByteString bytes) {
            int start = tape.reserve(bytes.size());
            System.arraycopy(bytes.toByteArray(), 0, tape.scratch(), start, bytes.size());
            tape.add(TokenType.BINARY, tape.scratch(), start, start + bytes.size());
        } else if (value instanceof NullValue) {
            tape.add(TokenType.NULL, 0);
        } else {
            addContainer(value, tape, depthLeft);
        }
    }

    private static void addContainer(Object value, Tape tape, int depthLeft) {
        if (depthLeft == 0) {
            throw new IllegalArgumentException("its result nests deeper than firn.limits.depth");
        } else if (value instanceof Collection<?> items) {
            int array = tape.add(TokenType.ARRAY, 0);
            items.forEach(item -> add(item, tape, depthLeft - 1));
            tape.end(array);
        } else if (value instanceof Map<?, ?> fields) {
            int object = tape.add(TokenType.OBJECT, 0);
            fields.forEach((name, part) -> {
                tape.add(TokenType.TEXT, name.toString());
                add(part, tape, depthLeft - 1);
            });
            tape.end(object);
        } else {
            throw new IllegalArgumentException("no column holds its result, so turn that into a number or a string");
        }
    }

    private Object number() {
        NumberParser number = scalar.number;
        if (number.isInteger() && number.fitsLong()) {
            return number.longValue();
        }
        double nearest = number.nearestDouble();
        if (!number.survivesAs(nearest) || number.changesAs(nearest)) {
            watcher.rounded();
        }
        return nearest;
    }

    private Object typedCell(Tape tape, int token) {
        if (scalar.of(tape, token).isNullMarker()) {
            watcher.readNull();
            return NullValue.NULL_VALUE;
        } else if (scalar.is("true") || scalar.is("false")) {
            return scalar.is("true");
        }
        return scalar.readNumber() ? number() : text(tape, token);
    }

    private String text(Tape tape, int token) {
        watcher.charge(tape.length(token));
        return new String(tape.bytes(token), tape.from(token), tape.length(token), UTF_8);
    }

    private CelByteString bytes(Tape tape, int token) {
        watcher.charge(tape.length(token));
        return CelByteString.of(Arrays.copyOfRange(tape.bytes(token), tape.from(token), tape.to(token)));
    }

    private List<Object> arrayOf(TapeObject root, int array, String path) {
        Tape tape = root.tape();
        int[] elements = IntStream.iterate(array + 1, at -> at < tape.after(array), tape::after)
                .toArray();
        watcher.charge((long) Integer.BYTES * elements.length);
        return new AbstractList<>() {
            @Override
            public Object get(int index) {
                return of(root, elements[index], path);
            }

            @Override
            public int size() {
                return elements.length;
            }
        };
    }

    private final class ObjectView extends AbstractMap<String, Object> {
        private final TapeObject root;
        private final int object;
        private final String path;

        ObjectView(TapeObject root, int object, String path) {
            this.root = root;
            this.object = object;
            this.path = path;
        }

        @Override
        public boolean containsKey(@Nullable Object key) {
            return find(key) != TapeObject.ABSENT;
        }

        @Override
        public @Nullable Object get(@Nullable Object key) {
            int value = find(key);
            return value == TapeObject.ABSENT ? null : of(root, value, ColumnNames.join(path, String.valueOf(key)));
        }

        @Override
        public Set<Entry<String, Object>> entrySet() {
            Tape tape = root.tape();
            // An empty name stands for whatever fields the object may have lost.
            watcher.missed(root, "", false);
            Map<String, Object> all = new LinkedHashMap<>();
            for (int name = object + 1; name < tape.after(object); name = tape.after(name + 1)) {
                if (name + 1 != root.hiddenValue()) {
                    String key = text(tape, name);
                    all.putIfAbsent(key, of(root, name + 1, ColumnNames.join(path, key)));
                }
            }
            return all.entrySet();
        }

        private int find(@Nullable Object key) {
            if (!(key instanceof String name)) {
                return TapeObject.ABSENT;
            }
            int value = root.valueOf(object, name);
            if (value == TapeObject.ABSENT) {
                watcher.missed(root, ColumnNames.join(path, name), false);
            }
            return value;
        }
    }
}
