package dev.firn.api.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.IcebergValues;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.tape.PlainText;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.List;
import org.apache.commons.io.output.CountingOutputStream;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.iceberg.variants.VariantMetadata;
import org.apache.iceberg.variants.VariantValue;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.databind.JacksonSerializable;
import tools.jackson.databind.SerializationContext;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.jsontype.TypeSerializer;

/** A row as JSON that Firn's input would store as the same row. It is written straight from the vectors, never held. */
final class RowJson extends JacksonSerializable.Base {
    private static final int MAX_COPIED_BYTES = 4096;

    private final ColumnBatch batch;
    private final int row;

    RowJson(ColumnBatch batch, int row) {
        this.batch = batch;
        this.row = row;
    }

    /** The length of the JSON in bytes. */
    long length() {
        CountingOutputStream counter = new CountingOutputStream(OutputStream.nullOutputStream());
        JsonMapper.shared().writeValue(counter, this);
        return counter.getByteCount();
    }

    @Override
    public void serialize(JsonGenerator json, SerializationContext context) {
        write(json, batch.schema().asStruct(), batch.root(), row);
    }

    @Override
    public void serializeWithType(JsonGenerator json, SerializationContext context, TypeSerializer types) {
        serialize(json, context);
    }

    private static void write(JsonGenerator json, Type type, @Nullable ColumnVector vector, int slot) {
        int index = vector == null ? -1 : vector.indexOf(slot);
        if (vector == null || index < 0) {
            json.writeNull();
            return;
        }
        switch (type.typeId()) {
            case STRUCT -> writeStruct(json, type.asStructType().fields(), (StructVector) vector, index);
            case LIST -> {
                RepeatedVector lists = (RepeatedVector) vector;
                json.writeStartArray();
                for (int element = lists.start(index); element < lists.end(index); element++) {
                    write(json, type.asListType().elementType(), lists.part(0), element);
                }
                json.writeEndArray();
            }
            case MAP -> writeMap(json, type.asMapType(), (RepeatedVector) vector, index);
            case VARIANT -> {
                StructVector parts = (StructVector) vector;
                VariantMetadata metadata = VariantMetadata.from(bytes(parts.field(0), index));
                writeVariant(json, VariantValue.from(metadata, bytes(parts.field(1), index)));
            }
            case STRING -> writeText(json, (BytesVector) vector, index);
            case BINARY, FIXED, GEOMETRY, GEOGRAPHY -> {
                BytesVector bytes = (BytesVector) vector;
                json.writeBinary(bytes.data(), bytes.start(index), bytes.end(index) - bytes.start(index));
            }
            default -> writeScalar(json, scalar(type, vector, index));
        }
    }

    private static void writeStruct(
            JsonGenerator json, List<Types.NestedField> fields, StructVector struct, int index) {
        json.writeStartObject();
        for (int position = 0; position < fields.size(); position++) {
            json.writeName(fields.get(position).name());
            write(json, fields.get(position).type(), struct.filled(position), index);
        }
        json.writeEndObject();
    }

    private static void writeMap(JsonGenerator json, Types.MapType type, RepeatedVector maps, int index) {
        if (type.keyType().isPrimitiveType()) {
            json.writeStartObject();
            for (int entry = maps.start(index); entry < maps.end(index); entry++) {
                json.writeName(text(scalar(type.keyType(), maps.part(0), entry)));
                write(json, type.valueType(), maps.part(1), entry);
            }
            json.writeEndObject();
            return;
        }
        json.writeStartArray();
        for (int entry = maps.start(index); entry < maps.end(index); entry++) {
            json.writeStartObject().writeName("key");
            write(json, type.keyType(), maps.part(0), entry);
            json.writeName("value");
            write(json, type.valueType(), maps.part(1), entry);
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private static void writeText(JsonGenerator json, BytesVector texts, int index) {
        int length = texts.end(index) - texts.start(index);
        if (length <= MAX_COPIED_BYTES) {
            json.writeString(new String(texts.data(), texts.start(index), length, UTF_8));
        } else {
            json.writeString(
                    new InputStreamReader(new ByteArrayInputStream(texts.data(), texts.start(index), length), UTF_8),
                    -1);
        }
    }

    private static ByteBuffer bytes(ColumnVector vector, int index) {
        BytesVector bytes = (BytesVector) vector;
        return ByteBuffer.wrap(bytes.data())
                .slice(bytes.start(index), bytes.end(index) - bytes.start(index))
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    private static Object scalar(Type type, ColumnVector vector, int index) {
        return GenericDataUtil.internalToGeneric(type, IcebergValues.get(type, vector, index));
    }

    private static void writeVariant(JsonGenerator json, VariantValue variant) {
        switch (variant.type()) {
            case NULL -> json.writeNull();
            case OBJECT -> {
                json.writeStartObject();
                for (String name : variant.asObject().fieldNames()) {
                    json.writeName(name);
                    writeVariant(json, variant.asObject().get(name));
                }
                json.writeEndObject();
            }
            case ARRAY -> {
                json.writeStartArray();
                for (int i = 0; i < variant.asArray().numElements(); i++) {
                    writeVariant(json, variant.asArray().get(i));
                }
                json.writeEndArray();
            }
            default -> writeScalar(json, scalarOf(variant));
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

    private static void writeScalar(JsonGenerator json, Object value) {
        if (value instanceof Boolean flag) {
            json.writeBoolean(flag);
        } else if (value instanceof Number number && Double.isFinite(number.doubleValue())) {
            json.writeNumber(
                    isFloating(number)
                            ? PlainText.asJson(number.doubleValue(), number instanceof Float)
                            : text(number));
        } else {
            json.writeString(text(value));
        }
    }

    private static boolean isFloating(Number number) {
        return number instanceof Double || number instanceof Float;
    }

    private static String text(Object value) {
        if (value instanceof Number number && isFloating(number)) {
            return PlainText.of(number.doubleValue(), number instanceof Float);
        }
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
