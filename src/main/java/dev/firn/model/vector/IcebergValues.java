package dev.firn.model.vector;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DecimalUtil;
import org.apache.iceberg.variants.Variant;
import org.jspecify.annotations.Nullable;

/** Moves single values between vectors and the objects that Iceberg holds in memory, such as days for a date. */
public final class IcebergValues {
    private IcebergValues() {}

    /** The value with this index in a vector of a primitive type. */
    public static Object get(Type type, ColumnVector vector, int index) {
        if (vector instanceof BytesVector bytes) {
            int start = bytes.start(index);
            return type.typeId() == Type.TypeID.STRING
                    ? new String(bytes.data(), start, bytes.end(index) - start, UTF_8)
                    : Conversions.fromByteBuffer(
                            type, ByteBuffer.wrap(Arrays.copyOfRange(bytes.data(), start, bytes.end(index))));
        }
        long value = ((LongVector) vector).values()[index];
        return switch (type.typeId()) {
            case BOOLEAN -> value != 0;
            case INTEGER, DATE -> (int) value;
            case FLOAT -> Float.intBitsToFloat((int) value);
            case DOUBLE -> Double.longBitsToDouble(value);
            case DECIMAL -> BigDecimal.valueOf(value, ((Types.DecimalType) type).scale());
            default -> value;
        };
    }

    /** Adds a value of any type. A null adds nothing. */
    public static void add(Type type, ColumnVector vector, int slot, @Nullable Object value) {
        if (value == null) {
            return;
        }
        if (vector instanceof LongVector numbers) {
            numbers.add(slot, bits(type, value));
        } else if (vector instanceof BytesVector bytes) {
            addBytes(bytes, slot, bytes(type, value));
        } else if (value instanceof Variant variant) {
            addVariant((StructVector) vector, slot, variant);
        } else if (vector instanceof StructVector struct) {
            addStruct(type.asStructType().fields(), struct, slot, (StructLike) value);
        } else {
            addRepeated(type.asNestedType().fields(), (RepeatedVector) vector, slot, value);
        }
    }

    private static void addStruct(List<Types.NestedField> fields, StructVector struct, int slot, StructLike value) {
        int inner = struct.add(slot);
        for (int position = 0; position < fields.size(); position++) {
            Object field = value.get(position, Object.class);
            if (field != null) {
                add(fields.get(position).type(), struct.field(position), inner, field);
            }
        }
    }

    private static void addRepeated(List<Types.NestedField> parts, RepeatedVector vector, int slot, Object value) {
        vector.add(slot);
        if (value instanceof Map<?, ?> map) {
            map.forEach((key, entry) -> {
                int inner = vector.addElement();
                add(parts.get(0).type(), vector.part(0), inner, key);
                add(parts.get(1).type(), vector.part(1), inner, entry);
            });
        } else {
            ((Collection<?>) value)
                    .forEach(element -> add(parts.get(0).type(), vector.part(0), vector.addElement(), element));
        }
    }

    @SuppressWarnings("ByteBufferBackingArray") // Both buffers are whole arrays.
    private static void addVariant(StructVector parts, int slot, Variant variant) {
        ByteBuffer metadata =
                ByteBuffer.allocate(variant.metadata().sizeInBytes()).order(ByteOrder.LITTLE_ENDIAN);
        ByteBuffer value = ByteBuffer.allocate(variant.value().sizeInBytes()).order(ByteOrder.LITTLE_ENDIAN);
        variant.metadata().writeTo(metadata, 0);
        variant.value().writeTo(value, 0);
        int inner = parts.add(slot);
        addBytes((BytesVector) parts.field(0), inner, metadata.array());
        addBytes((BytesVector) parts.field(1), inner, value.array());
    }

    private static void addBytes(BytesVector vector, int slot, byte[] value) {
        vector.add(slot, value, 0, value.length);
    }

    private static long bits(Type type, Object value) {
        return switch (type.typeId()) {
            case BOOLEAN -> (Boolean) value ? 1 : 0;
            case FLOAT -> Float.floatToRawIntBits((Float) value);
            case DOUBLE -> Double.doubleToRawLongBits(((Number) value).doubleValue());
            case DECIMAL -> ((BigDecimal) value).unscaledValue().longValueExact();
            default -> ((Number) value).longValue();
        };
    }

    private static byte[] bytes(Type type, Object value) {
        if (type instanceof Types.DecimalType decimal) {
            byte[] fixed = new byte[TypeUtil.decimalRequiredBytes(decimal.precision())];
            return DecimalUtil.toReusedFixLengthBytes(decimal.precision(), decimal.scale(), (BigDecimal) value, fixed);
        }
        if (value instanceof byte[] array) {
            return array;
        }
        return ByteBuffers.toByteArray(
                value instanceof ByteBuffer buffer ? buffer : Conversions.toByteBuffer(type, value));
    }
}
