package dev.firn.record.format.otlp;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** The fields of OTLP's messages for logs, by the names that they have in JSON. */
final class OtlpJsonFields {
    /** What a field holds. */
    enum Kind {
        STRING,
        BOOL,
        INT64,
        SEVERITY,
        DOUBLE,
        FIXED32,
        FIXED64,
        BASE64,
        HEX,
        MESSAGE,
        MESSAGES
    }

    /** A field, with the name of its message type if it has one. */
    record Field(int number, Kind kind, String type) {}

    static final String REQUEST = "Request";
    static final String RECORD = "LogRecord";
    static final Set<String> HOLDING_RECORDS = Set.of(REQUEST, "ResourceLogs", "ScopeLogs");

    private static final Map<String, Map<String, Field>> MESSAGES = new HashMap<>();

    static {
        add(REQUEST, "resourceLogs", 1, Kind.MESSAGES, "ResourceLogs");
        add("ResourceLogs", "resource", 1, Kind.MESSAGE, "Resource");
        add("ResourceLogs", "scopeLogs", 2, Kind.MESSAGES, "ScopeLogs");
        add("ResourceLogs", "schemaUrl", 3, Kind.STRING, "");
        add("Resource", "attributes", 1, Kind.MESSAGES, "KeyValue");
        add("Resource", "droppedAttributesCount", 2, Kind.INT64, "");
        add("ScopeLogs", "scope", 1, Kind.MESSAGE, "Scope");
        add("ScopeLogs", "logRecords", 2, Kind.MESSAGES, "LogRecord");
        add("ScopeLogs", "schemaUrl", 3, Kind.STRING, "");
        add("Scope", "name", 1, Kind.STRING, "");
        add("Scope", "version", 2, Kind.STRING, "");
        add("Scope", "attributes", 3, Kind.MESSAGES, "KeyValue");
        add("Scope", "droppedAttributesCount", 4, Kind.INT64, "");
        add("LogRecord", "timeUnixNano", 1, Kind.FIXED64, "");
        add("LogRecord", "severityNumber", 2, Kind.SEVERITY, "");
        add("LogRecord", "severityText", 3, Kind.STRING, "");
        add("LogRecord", "body", 5, Kind.MESSAGE, "AnyValue");
        add("LogRecord", "attributes", 6, Kind.MESSAGES, "KeyValue");
        add("LogRecord", "droppedAttributesCount", 7, Kind.INT64, "");
        add("LogRecord", "flags", 8, Kind.FIXED32, "");
        add("LogRecord", "traceId", 9, Kind.HEX, "");
        add("LogRecord", "spanId", 10, Kind.HEX, "");
        add("LogRecord", "observedTimeUnixNano", 11, Kind.FIXED64, "");
        add("LogRecord", "eventName", 12, Kind.STRING, "");
        add("KeyValue", "key", 1, Kind.STRING, "");
        add("KeyValue", "value", 2, Kind.MESSAGE, "AnyValue");
        add("AnyValue", "stringValue", 1, Kind.STRING, "");
        add("AnyValue", "boolValue", 2, Kind.BOOL, "");
        add("AnyValue", "intValue", 3, Kind.INT64, "");
        add("AnyValue", "doubleValue", 4, Kind.DOUBLE, "");
        add("AnyValue", "arrayValue", 5, Kind.MESSAGE, "ArrayValue");
        add("AnyValue", "kvlistValue", 6, Kind.MESSAGE, "KeyValueList");
        add("AnyValue", "bytesValue", 7, Kind.BASE64, "");
        add("ArrayValue", "values", 1, Kind.MESSAGES, "AnyValue");
        add("KeyValueList", "values", 1, Kind.MESSAGES, "KeyValue");
    }

    private OtlpJsonFields() {}

    static Map<String, Field> of(String message) {
        return Objects.requireNonNull(MESSAGES.get(message));
    }

    private static void add(String message, String name, int number, Kind kind, String type) {
        Map<String, Field> fields = MESSAGES.computeIfAbsent(message, key -> new HashMap<>());
        fields.put(name, new Field(number, kind, type));
        // Also accept the snake_case names of the .proto files. OTLP forbids them, but skipping them as unknown fields
        // would drop whole requests.
        fields.put(name.replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT), new Field(number, kind, type));
    }
}
