package dev.firn.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.vector.BytesVector;
import dev.firn.vector.ColumnVector;
import dev.firn.vector.LongVector;
import dev.firn.vector.StructVector;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Schema;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Gives each row its value for one partition field, through Iceberg's own transform. */
final class PartitionFieldEvaluator {
    private static final Set<String> WHOLE_HOURS = Set.of("hour", "day", "month", "year");

    // Positions from the root down through structs. Empty if the batches lack the column.
    private final List<Integer> path = new ArrayList<>();
    private final Type storedType;
    private final Type.TypeID tableType;
    private final Function<Object, @Nullable Object> transform;
    private final @Nullable Object withoutColumn;
    // Above 0 where all timestamps of one hour share a partition, so that neighbours need no date arithmetic.
    private final long unitsPerHour;
    private long lastHour = -1;
    private @Nullable Object lastHourValue;

    /** {@code source} is the column as the table has it now, which may be wider than in the batches' schema. */
    PartitionFieldEvaluator(PartitionField field, Types.@Nullable NestedField source, Schema schema) {
        if (source == null || field.transform().isVoid()) {
            storedType = Types.UnknownType.get();
            tableType = storedType.typeId();
            transform = value -> null;
            withoutColumn = null;
            unitsPerHour = 0;
            return;
        }
        storedType = find(schema.asStruct(), source.fieldId()) ? schema.findType(source.fieldId()) : source.type();
        tableType = source.type().typeId();
        // A date that has since become a timestamp stays a date here: Iceberg allows that only where both agree.
        transform = bind(field, storedType instanceof Types.DateType ? storedType : source.type());
        withoutColumn = source.initialDefault() == null ? null : transform.apply(source.initialDefault());
        unitsPerHour = WHOLE_HOURS.contains(field.transform().toString()) ? unitsPerHour(storedType) : 0;
    }

    @Nullable
    Object valueAt(StructVector root, int row) {
        if (path.isEmpty()) {
            return withoutColumn;
        }
        ColumnVector column = root;
        int index = row;
        for (int depth = 0; depth < path.size(); depth++) {
            column = ((StructVector) column).filled(path.get(depth));
            if (column == null) {
                return null;
            }
            index = column.indexOf(index);
            if (index < 0) {
                return null;
            }
        }
        if (column instanceof BytesVector bytes) {
            ByteBuffer value = ByteBuffer.wrap(Arrays.copyOfRange(bytes.data(), bytes.start(index), bytes.end(index)));
            return transform.apply(
                    storedType instanceof Types.StringType
                            ? new String(value.array(), UTF_8)
                            : Conversions.fromByteBuffer(storedType, value));
        }
        long value = ((LongVector) column).values()[index];
        if (unitsPerHour == 0 || value < 0) {
            return transform.apply(boxed(value));
        }
        if (value / unitsPerHour != lastHour) {
            lastHour = value / unitsPerHour;
            lastHourValue = transform.apply(value);
        }
        return lastHourValue;
    }

    private Object boxed(long value) {
        return switch (storedType.typeId()) {
            case BOOLEAN -> value != 0;
            case DATE -> (int) value;
            case INTEGER -> tableType == Type.TypeID.LONG ? (Object) value : (Object) (int) value;
            case FLOAT -> {
                float number = Float.intBitsToFloat((int) value);
                yield tableType == Type.TypeID.DOUBLE ? (Object) (double) number : (Object) number;
            }
            case DOUBLE -> Double.longBitsToDouble(value);
            case DECIMAL -> BigDecimal.valueOf(value, ((Types.DecimalType) storedType).scale());
            default -> value;
        };
    }

    private boolean find(Types.StructType struct, int fieldId) {
        List<Types.NestedField> fields = struct.fields();
        for (int position = 0; position < fields.size(); position++) {
            Types.NestedField field = fields.get(position);
            if (field.fieldId() == fieldId
                    || (field.type().isStructType() && find(field.type().asStructType(), fieldId))) {
                path.add(0, position);
                return true;
            }
        }
        return false;
    }

    @SuppressWarnings("unchecked") // The value's class follows from the type.
    private static Function<Object, @Nullable Object> bind(PartitionField field, Type type) {
        return ((Transform<Object, Object>) field.transform()).bind(type);
    }

    private static long unitsPerHour(Type type) {
        return switch (type.typeId()) {
            case TIMESTAMP -> TimeUnit.HOURS.toMicros(1);
            case TIMESTAMP_NANO -> TimeUnit.HOURS.toNanos(1);
            default -> 0;
        };
    }
}
