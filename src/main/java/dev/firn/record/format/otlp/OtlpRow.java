package dev.firn.record.format.otlp;

import com.google.protobuf.ByteString;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.InstrumentationScope;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.logs.v1.ResourceLogs;
import io.opentelemetry.proto.logs.v1.ScopeLogs;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;

/**
 * Puts the fields of one row on a tape. Protobuf does not tell an empty text or a 0 from a field that is not set, so
 * those become null. A method whose name ends in {@code IfSet} leaves the field out instead, so that a table gets that
 * column only when it is used.
 */
final class OtlpRow {
    private static final String SERVICE_NAME_KEY = "service.name";
    private static final long NANOS_PER_SECOND = 1_000_000_000;
    private static final int MAX_ID_BYTES = 16;

    private final Tape tape;
    private final int maxDepth;
    // How many objects and arrays are open.
    private int depth;

    OtlpRow(Tape tape, int maxDepth) {
        this.tape = tape;
        this.maxDepth = maxDepth;
    }

    /** Starts the tape anew, and makes a row of the fields that are then added. */
    void write(Runnable fields) {
        tape.begin(OtlpColumn.TYPES);
        depth = 0;
        nest(TokenType.OBJECT, fields);
    }

    /** Adds the columns that every row has for its resource, its scope and its attributes. */
    void origin(ResourceLogs resource, ScopeLogs scope, List<KeyValue> attributes) {
        List<KeyValue> ofResource = resource.getResource().getAttributesList();
        OtlpColumn.SERVICE_NAME.addName(tape);
        addValue(serviceName(ofResource));
        text(OtlpColumn.SCOPE_NAME, scope.getScope().getName());
        attributes(OtlpColumn.ATTRIBUTES, attributes);
        attributes(OtlpColumn.RESOURCE, ofResource);
    }

    /** Adds the rarer columns of a resource and a scope, and the number of attributes that the record's sender left out. */
    void originIfSet(ResourceLogs resource, ScopeLogs scopeLogs, int droppedAttributes) {
        InstrumentationScope scope = scopeLogs.getScope();
        textIfSet(OtlpColumn.SCOPE_VERSION, scope.getVersion());
        attributesIfSet(OtlpColumn.SCOPE_ATTRIBUTES, scope.getAttributesList());
        textIfSet(OtlpColumn.SCOPE_SCHEMA_URL, scopeLogs.getSchemaUrl());
        textIfSet(OtlpColumn.RESOURCE_SCHEMA_URL, resource.getSchemaUrl());
        unsignedIfSet(OtlpColumn.DROPPED_ATTRIBUTES, droppedAttributes);
        unsignedIfSet(OtlpColumn.SCOPE_DROPPED_ATTRIBUTES, scope.getDroppedAttributesCount());
        unsignedIfSet(
                OtlpColumn.RESOURCE_DROPPED_ATTRIBUTES, resource.getResource().getDroppedAttributesCount());
    }

    void absent(OtlpColumn column) {
        column.addName(tape);
        tape.add(TokenType.NULL, 0);
    }

    void text(OtlpColumn column, String text) {
        if (text.isEmpty()) {
            absent(column);
        }
        textIfSet(column, text);
    }

    void textIfSet(OtlpColumn column, String text) {
        if (!text.isEmpty()) {
            column.addName(tape);
            tape.add(TokenType.TEXT, text);
        }
    }

    /** Adds the name that an enum's number has in this list, or the number as text if a later OTLP has added it. */
    void label(OtlpColumn column, int number, List<String> names) {
        text(column, number >= 0 && number < names.size() ? names.get(number) : Integer.toString(number));
    }

    void time(OtlpColumn column, long nanos) {
        if (nanos == 0) {
            absent(column);
        } else {
            column.addName(tape);
            TypedTokens.addInstant(
                    Long.divideUnsigned(nanos, NANOS_PER_SECOND),
                    (int) Long.remainderUnsigned(nanos, NANOS_PER_SECOND),
                    tape);
        }
    }

    /** Adds a trace or span id as hexadecimal text. An id that is empty or all zeros means no id, and becomes null. */
    void id(OtlpColumn column, ByteString id) {
        column.addName(tape);
        int firstSet = 0;
        while (firstSet < id.size() && id.byteAt(firstSet) == 0) {
            firstSet++;
        }
        if (id.size() > MAX_ID_BYTES) {
            TypedTokens.reject(
                    tape, "Invalid id of %d bytes: send a trace id of 16, and a span id of 8".formatted(id.size()));
        } else if (firstSet == id.size()) {
            tape.add(TokenType.NULL, 0);
        } else {
            tape.add(TokenType.TEXT, HexFormat.of().formatHex(id.toByteArray()));
        }
    }

    void bool(OtlpColumn column, boolean value) {
        column.addName(tape);
        tape.add(TokenType.BOOLEAN, value ? 1 : 0);
    }

    void integer(OtlpColumn column, long value) {
        column.addName(tape);
        tape.add(TokenType.INTEGER, value);
    }

    void unsignedIfSet(OtlpColumn column, int value) {
        if (value != 0) {
            integer(column, Integer.toUnsignedLong(value));
        }
    }

    void count(OtlpColumn column, long count) {
        column.addName(tape);
        addCount(count);
    }

    void counts(OtlpColumn column, List<Long> counts) {
        column.addName(tape);
        nest(TokenType.ARRAY, () -> counts.forEach(this::addCount));
    }

    void real(OtlpColumn column, double value) {
        column.addName(tape);
        addReal(value);
    }

    void reals(OtlpColumn column, List<Double> values) {
        column.addName(tape);
        nest(TokenType.ARRAY, () -> values.forEach(this::addReal));
    }

    /** Adds a list with a struct for each item. */
    <T> void structs(OtlpColumn column, List<T> items, Consumer<T> fields) {
        column.addName(tape);
        nest(TokenType.ARRAY, () -> items.forEach(item -> nest(TokenType.OBJECT, () -> fields.accept(item))));
    }

    void value(OtlpColumn column, AnyValue value) {
        column.addName(tape);
        addValue(value);
    }

    void attributes(OtlpColumn column, List<KeyValue> pairs) {
        column.addName(tape);
        addPairs(pairs);
    }

    void attributesIfSet(OtlpColumn column, List<KeyValue> pairs) {
        if (!pairs.isEmpty()) {
            attributes(column, pairs);
        }
    }

    private static AnyValue serviceName(List<KeyValue> resource) {
        for (KeyValue pair : resource) {
            if (pair.getKey().equals(SERVICE_NAME_KEY)) {
                return pair.getValue();
            }
        }
        return AnyValue.getDefaultInstance();
    }

    /** A count is unsigned, so one that Java sees as negative is too large for a {@code long} column. */
    private void addCount(long count) {
        if (count < 0) {
            tape.add(TokenType.NUMBER, Long.toUnsignedString(count));
        } else {
            tape.add(TokenType.INTEGER, count);
        }
    }

    private void addReal(double value) {
        tape.add(TokenType.DOUBLE, Double.doubleToRawLongBits(value));
    }

    private void addPairs(List<KeyValue> pairs) {
        nest(TokenType.OBJECT, () -> {
            for (KeyValue pair : pairs) {
                tape.add(TokenType.TEXT, pair.getKey());
                addValue(pair.getValue());
            }
        });
    }

    private void addValue(AnyValue value) {
        switch (value.getValueCase()) {
            case STRING_VALUE -> tape.add(TokenType.TEXT, value.getStringValue());
            case BOOL_VALUE -> tape.add(TokenType.BOOLEAN, value.getBoolValue() ? 1 : 0);
            case INT_VALUE -> tape.add(TokenType.INTEGER, value.getIntValue());
            case DOUBLE_VALUE -> addReal(value.getDoubleValue());
            case ARRAY_VALUE ->
                nest(
                        TokenType.ARRAY,
                        () -> value.getArrayValue().getValuesList().forEach(this::addValue));
            case KVLIST_VALUE -> addPairs(value.getKvlistValue().getValuesList());
            case BYTES_VALUE -> {
                ByteString bytes = value.getBytesValue();
                int start = tape.reserve(bytes.size());
                bytes.copyTo(tape.scratch(), start);
                tape.add(TokenType.BINARY, tape.scratch(), start, start + bytes.size());
            }
            default -> tape.add(TokenType.NULL, 0);
        }
    }

    private void nest(TokenType container, Runnable content) {
        if (depth == maxDepth) {
            TypedTokens.rejectTooDeep(maxDepth, tape);
            return;
        }
        int token = tape.add(container, 0);
        depth++;
        content.run();
        depth--;
        tape.end(token);
    }
}
