package dev.firn.record.format.otlp;

import dev.firn.record.tape.Tape;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** The columns of all three signals and the fields of their structs, each with the type that a table gets for it. */
@SuppressWarnings("ImmutableEnumChecker") // The name and the type are never written to.
enum OtlpColumn {
    TIME(Of.INSTANT),
    START_TIME(Of.INSTANT),
    NAME(Of.TEXT),
    TRACE_ID(Of.TEXT),
    SPAN_ID(Of.TEXT),
    FLAGS(Of.LONG),
    ATTRIBUTES(Of.TEXT_MAP),
    DROPPED_ATTRIBUTES(Of.LONG),

    SERVICE_NAME(Of.TEXT),
    RESOURCE(Of.TEXT_MAP),
    RESOURCE_SCHEMA_URL(Of.TEXT),
    RESOURCE_DROPPED_ATTRIBUTES(Of.LONG),
    SCOPE_NAME(Of.TEXT),
    SCOPE_VERSION(Of.TEXT),
    SCOPE_ATTRIBUTES(Of.TEXT_MAP),
    SCOPE_SCHEMA_URL(Of.TEXT),
    SCOPE_DROPPED_ATTRIBUTES(Of.LONG),

    OBSERVED_TIME(Of.INSTANT),
    SEVERITY_TEXT(Of.TEXT),
    SEVERITY_NUMBER(Of.INT),
    BODY(Of.TEXT),
    EVENT_NAME(Of.TEXT),

    PARENT_SPAN_ID(Of.TEXT),
    TRACE_STATE(Of.TEXT),
    KIND(Of.TEXT),
    END_TIME(Of.INSTANT),
    DURATION_NANOS(Of.LONG),
    STATUS_CODE(Of.TEXT),
    STATUS_MESSAGE(Of.TEXT),
    EVENTS(listOf(TIME, NAME, ATTRIBUTES, DROPPED_ATTRIBUTES)),
    LINKS(listOf(TRACE_ID, SPAN_ID, TRACE_STATE, FLAGS, ATTRIBUTES, DROPPED_ATTRIBUTES)),
    DROPPED_EVENTS(Of.LONG),
    DROPPED_LINKS(Of.LONG),

    TYPE(Of.TEXT),
    UNIT(Of.TEXT),
    DESCRIPTION(Of.TEXT),
    METADATA(Of.TEXT_MAP),
    VALUE(Of.DOUBLE),
    INT_VALUE(Of.LONG),
    TEMPORALITY(Of.TEXT),
    MONOTONIC(Types.BooleanType.get()),
    COUNT(Of.LONG),
    SUM(Of.DOUBLE),
    MIN(Of.DOUBLE),
    MAX(Of.DOUBLE),
    BUCKET_COUNTS(Of.LONGS),
    EXPLICIT_BOUNDS(Types.ListType.ofOptional(0, Of.DOUBLE)),
    SCALE(Of.INT),
    ZERO_COUNT(Of.LONG),
    ZERO_THRESHOLD(Of.DOUBLE),
    POSITIVE_OFFSET(Of.INT),
    POSITIVE_BUCKET_COUNTS(Of.LONGS),
    NEGATIVE_OFFSET(Of.INT),
    NEGATIVE_BUCKET_COUNTS(Of.LONGS),
    QUANTILE(Of.DOUBLE),
    QUANTILES(listOf(QUANTILE, VALUE)),
    EXEMPLARS(listOf(TIME, VALUE, INT_VALUE, TRACE_ID, SPAN_ID, ATTRIBUTES));

    /** The writer's types of every row, in the order of the columns. */
    static final List<Type> TYPES =
            Stream.of(values()).map(column -> column.type).toList();

    private static final class Of {
        static final Type TEXT = Types.StringType.get();
        static final Type INSTANT = Types.TimestampType.withZone();
        static final Type INT = Types.IntegerType.get();
        static final Type LONG = Types.LongType.get();
        static final Type DOUBLE = Types.DoubleType.get();
        static final Type LONGS = Types.ListType.ofOptional(0, LONG);
        static final Type TEXT_MAP = Types.MapType.ofOptional(0, 0, TEXT, TEXT);

        private Of() {}
    }

    private final String columnName = name().toLowerCase(Locale.ROOT);
    private final byte[] bytes = columnName.getBytes(StandardCharsets.UTF_8);
    private final Type type;

    OtlpColumn(Type type) {
        this.type = type;
    }

    /** Adds this column's name, which its value must follow. */
    @SuppressWarnings("EnumOrdinal") // It is the place in TYPES, which a dead letter stores along with it.
    void addName(Tape tape) {
        tape.addName(bytes, ordinal() + 1);
    }

    private static Type listOf(OtlpColumn... fields) {
        return Types.ListType.ofOptional(
                0,
                Types.StructType.of(Stream.of(fields)
                        .map(field -> Types.NestedField.optional(0, field.columnName, field.type))
                        .toList()));
    }
}
