package dev.firn.testing;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.iceberg.util.DecimalUtil;

/** Turns Iceberg's generic records into column batches. */
public final class Batches {
    private Batches() {}

    /** A batch whose memory is charged to a budget of its own, which has no limit. */
    public static ColumnBatch of(Schema schema, List<Record> records) {
        return of(schema, records, MemoryBudget.unlimited());
    }

    public static ColumnBatch of(Schema schema, List<Record> records, Reservation memory) {
        ColumnBatch batch = ColumnBatch.empty(schema, memory);
        for (Record record : records) {
            add(batch.root(), schema.asStruct(), batch.rows(), record);
        }
        return batch;
    }

    /** A record with these values in its first fields, and null in the rest. */
    public static Record record(Types.StructType type, Object... values) {
        Record record = GenericRecord.create(type);
        for (int i = 0; i < values.length; i++) {
            record.set(i, values[i]);
        }
        return record;
    }

    private static void add(ColumnVector column, Type type, int slot, Object value) {
        if (value == null) {
            return;
        }
        if (column instanceof StructVector struct) {
            int inner = struct.add(slot);
            List<Types.NestedField> fields = type.asStructType().fields();
            for (int i = 0; i < fields.size(); i++) {
                Object field = ((Record) value).get(i);
                if (field != null) {
                    add(struct.field(i), fields.get(i).type(), inner, field);
                }
            }
        } else if (column instanceof RepeatedVector list && type.isListType()) {
            list.add(slot);
            for (Object element : (List<?>) value) {
                add(list.part(0), type.asListType().elementType(), list.addElement(), element);
            }
        } else if (column instanceof RepeatedVector map) {
            map.add(slot);
            ((Map<?, ?>) value).forEach((key, entry) -> {
                int inner = map.addElement();
                add(map.part(0), type.asMapType().keyType(), inner, key);
                add(map.part(1), type.asMapType().valueType(), inner, entry);
            });
        } else if (column instanceof LongVector numbers) {
            numbers.add(slot, number(type, value));
        } else {
            byte[] bytes = bytes(type, value);
            ((BytesVector) column).add(slot, bytes, 0, bytes.length);
        }
    }

    private static long number(Type type, Object value) {
        return switch (type.typeId()) {
            case BOOLEAN -> (Boolean) value ? 1 : 0;
            case FLOAT -> Float.floatToRawIntBits((Float) value);
            case DOUBLE -> Double.doubleToRawLongBits((Double) value);
            case DECIMAL -> ((BigDecimal) value).unscaledValue().longValueExact();
            case DATE -> DateTimeUtil.daysFromDate((LocalDate) value);
            case TIME -> DateTimeUtil.microsFromTime((LocalTime) value);
            case TIMESTAMP ->
                value instanceof OffsetDateTime zoned
                        ? DateTimeUtil.microsFromTimestamptz(zoned)
                        : DateTimeUtil.microsFromTimestamp((LocalDateTime) value);
            case TIMESTAMP_NANO ->
                value instanceof OffsetDateTime zoned
                        ? DateTimeUtil.nanosFromTimestamptz(zoned)
                        : DateTimeUtil.nanosFromTimestamp((LocalDateTime) value);
            default -> ((Number) value).longValue();
        };
    }

    private static byte[] bytes(Type type, Object value) {
        if (type instanceof Types.DecimalType decimal) {
            byte[] fixed = new byte[TypeUtil.decimalRequiredBytes(decimal.precision())];
            return DecimalUtil.toReusedFixLengthBytes(decimal.precision(), decimal.scale(), (BigDecimal) value, fixed);
        }
        return value instanceof byte[] fixed ? fixed : ByteBuffers.toByteArray(Conversions.toByteBuffer(type, value));
    }
}
