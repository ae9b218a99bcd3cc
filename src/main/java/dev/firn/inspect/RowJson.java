package dev.firn.inspect;

import java.io.StringWriter;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.iceberg.variants.Variant;
import org.apache.iceberg.variants.VariantValue;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.json.JsonMapper;

/** Writes a row as JSON that Firn's input would store as the same row. */
final class RowJson {
    private final JsonGenerator json;

    private RowJson(JsonGenerator json) {
        this.json = json;
    }

    static String of(Types.StructType type, StructLike row) {
        StringWriter text = new StringWriter();
        try (JsonGenerator json = JsonMapper.shared().createGenerator(text)) {
            new RowJson(json).write(type, row);
        }
        return text.toString();
    }

    private void write(Type type, @Nullable Object value) {
        if (value == null) {
            json.writeNull();
            return;
        }
        switch (type.typeId()) {
            case STRUCT -> writeStruct(type.asStructType().fields(), (StructLike) value);
            case LIST -> {
                json.writeStartArray();
                ((List<?>) value).forEach(element -> write(type.asListType().elementType(), element));
                json.writeEndArray();
            }
            case MAP -> writeMap(type.asMapType(), (Map<?, ?>) value);
            case VARIANT -> writeVariant(((Variant) value).value());
            default -> writeScalar(value);
        }
    }

    private void writeStruct(List<Types.NestedField> fields, StructLike struct) {
        json.writeStartObject();
        for (int i = 0; i < fields.size(); i++) {
            json.writeName(fields.get(i).name());
            write(fields.get(i).type(), struct.get(i, Object.class));
        }
        json.writeEndObject();
    }

    private void writeMap(Types.MapType type, Map<?, ?> map) {
        if (type.keyType().isPrimitiveType()) {
            json.writeStartObject();
            map.forEach((key, value) -> {
                json.writeName(text(key));
                write(type.valueType(), value);
            });
            json.writeEndObject();
            return;
        }
        json.writeStartArray();
        map.forEach((key, value) -> {
            json.writeStartObject().writeName("key");
            write(type.keyType(), key);
            json.writeName("value");
            write(type.valueType(), value);
            json.writeEndObject();
        });
        json.writeEndArray();
    }

    private void writeVariant(VariantValue variant) {
        switch (variant.type()) {
            case NULL -> json.writeNull();
            case OBJECT -> {
                json.writeStartObject();
                for (String name : variant.asObject().fieldNames()) {
                    json.writeName(name);
                    writeVariant(variant.asObject().get(name));
                }
                json.writeEndObject();
            }
            case ARRAY -> {
                json.writeStartArray();
                for (int i = 0; i < variant.asArray().numElements(); i++) {
                    writeVariant(variant.asArray().get(i));
                }
                json.writeEndArray();
            }
            default -> writeScalar(scalarOf(variant));
        }
    }

    private static Object scalarOf(VariantValue variant) {
        Object value = variant.asPrimitive().get();
        return switch (variant.type()) {
            case DATE -> DateTimeUtil.dateFromDays((Integer) value);
            case TIME -> DateTimeUtil.timeFromMicros((Long) value);
            case TIMESTAMPTZ -> DateTimeUtil.timestamptzFromMicros((Long) value);
            case TIMESTAMPNTZ -> DateTimeUtil.timestampFromMicros((Long) value);
            case TIMESTAMPTZ_NANOS -> DateTimeUtil.timestamptzFromNanos((Long) value);
            case TIMESTAMPNTZ_NANOS -> DateTimeUtil.timestampFromNanos((Long) value);
            default -> value;
        };
    }

    private void writeScalar(Object value) {
        if (value instanceof Boolean flag) {
            json.writeBoolean(flag);
        } else if (value instanceof Number number && Double.isFinite(number.doubleValue())) {
            json.writeNumber(text(number));
        } else {
            json.writeString(text(value));
        }
    }

    private static String text(Object value) {
        if (value instanceof BigDecimal decimal) {
            return decimal.toPlainString();
        }
        if (value instanceof OffsetDateTime instant) {
            return instant.toInstant().toString();
        }
        if (value instanceof LocalDateTime timestamp) {
            return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(timestamp);
        }
        if (value instanceof LocalTime time) {
            return DateTimeFormatter.ISO_LOCAL_TIME.format(time);
        }
        if (value instanceof ByteBuffer buffer) {
            return text(ByteBuffers.toByteArray(buffer));
        }
        return value instanceof byte[] bytes ? Base64.getEncoder().encodeToString(bytes) : value.toString();
    }
}
