package dev.firn.table.scan;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.IcebergValues;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.apache.iceberg.NullOrder;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortDirection;
import org.apache.iceberg.SortField;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.ByteBuffers;
import org.jspecify.annotations.Nullable;

/**
 * Encodes some fields of a row as bytes that compare, unsigned, as the rows do, and that are equal only if the fields are.
 * UUIDs are ordered by their bytes, as Parquet orders them. One thread at a time may use it.
 */
public final class RowKeys {
    /** One field, or a transform of one. */
    private record Part(
            FieldAccessor field, @Nullable Function<Object, Object> transform, boolean descending, boolean nullsLast) {}

    private final List<Part> parts;
    private final int maxValueBytes;
    private byte[] key = new byte[64];
    private int size;
    private boolean truncated;

    private RowKeys(List<Part> parts, int maxValueBytes) {
        this.parts = parts;
        this.maxValueBytes = maxValueBytes;
    }

    /** Keys for comparing these fields for equality. */
    public static RowKeys of(Schema schema, List<Integer> fieldIds) {
        return new RowKeys(
                fieldIds.stream()
                        .map(id -> new Part(accessor(schema, id), null, false, false))
                        .toList(),
                Integer.MAX_VALUE);
    }

    /** Keys for sorting, in which a value counts only with its first bytes. */
    @SuppressWarnings("unchecked") // A value's class follows from its type.
    public static RowKeys of(Schema schema, SortOrder order, int maxValueBytes) {
        List<Part> parts = new ArrayList<>();
        for (SortField field : order.fields()) {
            FieldAccessor source = accessor(schema, field.sourceId());
            parts.add(new Part(
                    source,
                    field.transform().isIdentity()
                            ? null
                            : ((Transform<Object, Object>) field.transform()).bind(source.type()),
                    field.direction() == SortDirection.DESC,
                    field.nullOrder() == NullOrder.NULLS_LAST));
        }
        return new RowKeys(parts, maxValueBytes);
    }

    /** Whether any key so far has left out a part of a value. */
    public boolean hasTruncated() {
        return truncated;
    }

    /** The row's key, followed by this many spare bytes. */
    public byte[] keyOf(ColumnBatch batch, int row, int spareBytes) {
        size = 0;
        for (Part part : parts) {
            int index = part.field().locate(batch.root(), row);
            Object value = index < 0 || (part.transform() == null && isRaw(part.field()))
                    ? null
                    : IcebergValues.get(part.field().type(), part.field().vector(), index);
            if (value != null && part.transform() != null) {
                value = part.transform().apply(value);
                index = value == null ? -1 : index;
            }
            put((index < 0) == part.nullsLast() ? 1 : 0);
            int start = size;
            if (value != null) {
                putValue(value);
            } else if (index >= 0) {
                BytesVector bytes = (BytesVector) part.field().vector();
                putBytes(bytes.data(), bytes.start(index), bytes.end(index));
            }
            for (int i = start; part.descending() && i < size; i++) {
                key[i] = (byte) ~key[i];
            }
        }
        return Arrays.copyOf(key, size + spareBytes);
    }

    private static boolean isRaw(FieldAccessor field) {
        return field.vector() instanceof BytesVector && field.type().typeId() != Type.TypeID.DECIMAL;
    }

    private void putValue(Object value) {
        if (value instanceof BigDecimal decimal) {
            putLong(decimal.unscaledValue().shiftRight(Long.SIZE).longValue());
            putLong(decimal.unscaledValue().longValue() ^ Long.MIN_VALUE);
        } else if (value instanceof Float || value instanceof Double) {
            long bits = Double.doubleToLongBits(((Number) value).doubleValue());
            putLong(bits ^ ((bits >> (Long.SIZE - 1)) & Long.MAX_VALUE));
        } else if (value instanceof Number number) {
            putLong(number.longValue());
        } else if (value instanceof Boolean flag) {
            put(flag ? 1 : 0);
        } else {
            byte[] bytes = value instanceof ByteBuffer buffer
                    ? ByteBuffers.toByteArray(buffer)
                    : value.toString().getBytes(UTF_8);
            putBytes(bytes, 0, bytes.length);
        }
    }

    private void putLong(long value) {
        for (int shift = Long.SIZE - Byte.SIZE; shift >= 0; shift -= Byte.SIZE) {
            put((int) ((value ^ Long.MIN_VALUE) >>> shift));
        }
    }

    /** Two zeros end a value, and a zero within it is followed by a one. So no value is a prefix of another. */
    private void putBytes(byte[] bytes, int from, int to) {
        truncated |= to - from > maxValueBytes;
        for (int i = 0; i < Math.min(to - from, maxValueBytes); i++) {
            put(bytes[from + i]);
            if (bytes[from + i] == 0) {
                put(1);
            }
        }
        put(0);
        put(0);
    }

    private void put(int value) {
        if (size == key.length) {
            key = Arrays.copyOf(key, size + size / 2);
        }
        key[size++] = (byte) value;
    }

    private static FieldAccessor accessor(Schema schema, int fieldId) {
        FieldAccessor accessor = FieldAccessor.of(schema, fieldId);
        if (accessor == null || !accessor.type().isPrimitiveType()) {
            throw new ValidationException(
                    "Cannot compare rows by field %s: use a primitive column outside lists and maps", fieldId);
        }
        return accessor;
    }
}
