package dev.firn.record.format.otlp;

import static com.google.protobuf.WireFormat.WIRETYPE_FIXED32;
import static com.google.protobuf.WireFormat.WIRETYPE_FIXED64;
import static com.google.protobuf.WireFormat.WIRETYPE_VARINT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.TypedTokens;
import dev.firn.record.format.protobuf.WireMessage;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Puts a log record on a tape as a row. The numbers are those of the fields in OpenTelemetry's logs.proto and common.proto. */
final class LogRecordTokenizer {
    private static final Type TEXT = Types.StringType.get();
    private static final Type INSTANT = Types.TimestampType.withZone();
    private static final Type INTEGER = Types.IntegerType.get();
    private static final Type LONG = Types.LongType.get();
    private static final Type ATTRIBUTES = Types.MapType.ofOptional(0, 0, TEXT, TEXT);
    private static final List<Type> TYPES = List.of(TEXT, INSTANT, INTEGER, LONG, ATTRIBUTES);
    private static final byte[] SERVICE_NAME_KEY = "service.name".getBytes(UTF_8);
    private static final long NANOS_PER_SECOND = 1_000_000_000;
    private static final int MAX_ID_BYTES = 16;

    /** The messages that a row is made of: a record, and those that it lies in. */
    enum Part {
        RESOURCE_LOGS,
        RESOURCE,
        SCOPE_LOGS,
        SCOPE,
        RECORD
    }

    /**
     * A column, with the number of the Protobuf field that fills it. The columns after {@link #RESOURCE} are left out
     * of a row that has no value for them, so a table gets them only when they are used.
     */
    @SuppressWarnings("ImmutableEnumChecker") // The name is never written to.
    private enum Column {
        TIME(Part.RECORD, 1, INSTANT),
        OBSERVED_TIME(Part.RECORD, 11, INSTANT),
        SEVERITY_TEXT(Part.RECORD, 3, TEXT),
        SEVERITY_NUMBER(Part.RECORD, 2, INTEGER),
        BODY(Part.RECORD, 5, TEXT),
        TRACE_ID(Part.RECORD, 9, TEXT),
        SPAN_ID(Part.RECORD, 10, TEXT),
        SERVICE_NAME(Part.RESOURCE, 1, TEXT),
        SCOPE_NAME(Part.SCOPE, 1, TEXT),
        ATTRIBUTES(Part.RECORD, 6, LogRecordTokenizer.ATTRIBUTES),
        RESOURCE(Part.RESOURCE, 1, LogRecordTokenizer.ATTRIBUTES),
        EVENT_NAME(Part.RECORD, 12, TEXT),
        FLAGS(Part.RECORD, 8, LONG),
        SCOPE_VERSION(Part.SCOPE, 2, TEXT),
        SCOPE_ATTRIBUTES(Part.SCOPE, 3, LogRecordTokenizer.ATTRIBUTES),
        SCOPE_SCHEMA_URL(Part.SCOPE_LOGS, OtlpLogsReader.SCHEMA_URL, TEXT),
        RESOURCE_SCHEMA_URL(Part.RESOURCE_LOGS, OtlpLogsReader.SCHEMA_URL, TEXT),
        DROPPED_ATTRIBUTES(Part.RECORD, 7, LONG),
        SCOPE_DROPPED_ATTRIBUTES(Part.SCOPE, 4, LONG),
        RESOURCE_DROPPED_ATTRIBUTES(Part.RESOURCE, 2, LONG);

        final byte[] bytes = name().toLowerCase(Locale.ROOT).getBytes(UTF_8);
        final Part part;
        final int number;
        final int type;

        Column(Part part, int number, Type type) {
            this.part = part;
            this.number = number;
            this.type = TYPES.indexOf(type) + 1;
        }
    }

    private static final List<Column> COLUMNS = List.of(Column.values());
    // Field numbers in KeyValue, and in the ArrayValue and KeyValueList that an AnyValue may hold.
    private static final int KEY = 1;
    private static final int VALUE = 2;
    private static final int VALUES = 1;
    // Field numbers in AnyValue.
    private static final int STRING = 1;
    private static final int BOOL = 2;
    private static final int INT = 3;
    private static final int DOUBLE = 4;
    private static final int ARRAY = 5;
    private static final int KVLIST = 6;
    private static final int BYTES = 7;

    private final Tape tape;
    private final int maxDepth;

    LogRecordTokenizer(Tape tape, int maxDepth) {
        this.tape = tape;
        this.maxDepth = maxDepth;
    }

    void add(Function<Part, WireMessage> parts) {
        tape.begin(TYPES);
        int row = tape.add(TokenType.OBJECT, 0);
        for (Column column : COLUMNS) {
            WireMessage message = parts.apply(column.part);
            if (column.compareTo(Column.RESOURCE) > 0 && !hasValue(message, column)) {
                continue;
            }
            tape.addName(column.bytes, column.type);
            switch (column) {
                case TIME -> {
                    long time = message.scalar(column.number, WIRETYPE_FIXED64);
                    addTime(time != 0 ? time : message.scalar(Column.OBSERVED_TIME.number, WIRETYPE_FIXED64));
                }
                case OBSERVED_TIME -> addTime(message.scalar(column.number, WIRETYPE_FIXED64));
                case SEVERITY_NUMBER -> {
                    int severity = (int) message.scalar(column.number, WIRETYPE_VARINT);
                    tape.add(severity == 0 ? TokenType.NULL : TokenType.INTEGER, severity);
                }
                case SEVERITY_TEXT, EVENT_NAME, SCOPE_NAME, SCOPE_VERSION, SCOPE_SCHEMA_URL, RESOURCE_SCHEMA_URL ->
                    addText(message, column.number);
                case FLAGS, DROPPED_ATTRIBUTES, SCOPE_DROPPED_ATTRIBUTES, RESOURCE_DROPPED_ATTRIBUTES ->
                    tape.add(TokenType.INTEGER, unsigned(message, column));
                case BODY -> addAnyValue(message.message(column.number), 2);
                case TRACE_ID, SPAN_ID -> addId(message, column.number);
                case SERVICE_NAME -> addServiceName(message, column.number);
                case ATTRIBUTES, RESOURCE, SCOPE_ATTRIBUTES -> addKeyValues(message, column.number, 2);
            }
        }
        tape.end(row);
    }

    /** Protobuf does not tell an empty text or a 0 from a field that is not set. */
    private static boolean hasValue(WireMessage message, Column column) {
        return switch (TYPES.get(column.type - 1).typeId()) {
            case LONG -> unsigned(message, column) != 0;
            case MAP -> message.last(column.number) >= 0;
            default -> !isEmpty(message, column.number);
        };
    }

    private static long unsigned(WireMessage message, Column column) {
        int wireType = column == Column.FLAGS ? WIRETYPE_FIXED32 : WIRETYPE_VARINT;
        return Integer.toUnsignedLong((int) message.scalar(column.number, wireType));
    }

    private void addTime(long nanos) {
        if (nanos == 0) {
            tape.add(TokenType.NULL, 0);
        } else {
            TypedTokens.addInstant(
                    Long.divideUnsigned(nanos, NANOS_PER_SECOND),
                    (int) Long.remainderUnsigned(nanos, NANOS_PER_SECOND),
                    tape);
        }
    }

    private void addText(WireMessage message, int number) {
        if (isEmpty(message, number)) {
            tape.add(TokenType.NULL, 0);
        } else {
            message.addText(message.last(number), tape);
        }
    }

    /** Adds a trace or span id as hexadecimal text. An id that is empty or all zeros means no id, and becomes null. */
    private void addId(WireMessage record, int number) {
        int from = record.from(record.last(number));
        int to = record.to(record.last(number));
        if (to - from > MAX_ID_BYTES) {
            TypedTokens.reject(
                    tape, "Invalid id of %d bytes: send a trace id of 16, and a span id of 8".formatted(to - from));
            return;
        }
        int firstSet = from;
        while (firstSet < to && record.array()[firstSet] == 0) {
            firstSet++;
        }
        if (firstSet == to) {
            tape.add(TokenType.NULL, 0);
        } else {
            tape.add(TokenType.TEXT, HexFormat.of().formatHex(record.array(), from, to));
        }
    }

    private void addServiceName(WireMessage resource, int number) {
        int end = resource.end(number);
        for (int position = resource.start(number); position < end; position++) {
            try (WireMessage pair = resource.messageAt(position)) {
                int key = pair.last(KEY);
                if (Arrays.equals(
                        pair.array(), pair.from(key), pair.to(key), SERVICE_NAME_KEY, 0, SERVICE_NAME_KEY.length)) {
                    addAnyValue(pair.message(VALUE), 2);
                    return;
                }
            }
        }
        tape.add(TokenType.NULL, 0);
    }

    private void addKeyValues(WireMessage message, int number, int depth) {
        int object = tape.add(TokenType.OBJECT, 0);
        int end = message.end(number);
        for (int position = message.start(number); position < end; position++) {
            try (WireMessage pair = message.messageAt(position)) {
                pair.addText(pair.last(KEY), tape);
                addAnyValue(pair.message(VALUE), depth + 1);
            }
        }
        tape.end(object);
    }

    /** Adds a value that would have this depth as an array or an object, and closes it. */
    private void addAnyValue(WireMessage value, int depth) {
        try (value) {
            int first = value.oneof(STRING, BOOL, INT, DOUBLE, ARRAY, KVLIST, BYTES);
            int kind = first < 0 ? 0 : value.numberAt(first);
            switch (kind) {
                case STRING -> value.addText(value.last(kind), tape);
                case BYTES -> value.addBytes(value.last(kind), tape);
                case BOOL -> tape.add(TokenType.BOOLEAN, value.scalar(kind, WIRETYPE_VARINT) == 0 ? 0 : 1);
                case INT -> tape.add(TokenType.INTEGER, value.scalar(kind, WIRETYPE_VARINT));
                case DOUBLE -> tape.add(TokenType.DOUBLE, value.scalar(kind, WIRETYPE_FIXED64));
                case ARRAY, KVLIST -> addList(value.merged(first, value.end(kind)), kind == KVLIST, depth);
                default -> tape.add(TokenType.NULL, 0);
            }
        }
    }

    private void addList(WireMessage list, boolean hasKeys, int depth) {
        if (depth > maxDepth) {
            TypedTokens.rejectTooDeep(maxDepth, tape);
        } else if (hasKeys) {
            addKeyValues(list, VALUES, depth);
        } else {
            int array = tape.add(TokenType.ARRAY, 0);
            int end = list.end(VALUES);
            for (int position = list.start(VALUES); position < end; position++) {
                addAnyValue(list.messageAt(position), depth + 1);
            }
            tape.end(array);
        }
    }

    private static boolean isEmpty(WireMessage message, int number) {
        return message.from(message.last(number)) == message.to(message.last(number));
    }
}
