package dev.firn.storage.parquet;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.IcebergValues;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.StructVector;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Schema;
import org.apache.iceberg.transforms.Transform;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Gives each row its value for one partition field, through Iceberg's own transform. */
final class PartitionFieldEvaluator {
    private static final Set<String> WHOLE_HOURS = Set.of("hour", "day", "month", "year");
    private static final int MAX_KNOWN_VALUES = 1024;
    private static final int MAX_KNOWN_BYTES = 128;

    // Null if the batches lack the column.
    private final @Nullable FieldAccessor column;
    private final Type storedType;
    private final Type.TypeID tableType;
    private final Function<Object, @Nullable Object> transform;
    private final @Nullable Object withoutColumn;
    // The timestamp's units in one hour if the transform is hour, day, month or year, and otherwise 0. All timestamps
    // of one hour then share a partition, so a row in the same hour as the last needs no date arithmetic.
    private final long unitsPerHour;
    private final Dictionary known = new Dictionary();
    private final List<@Nullable Object> knownValues = new ArrayList<>();
    private long lastHour = -1;
    private @Nullable Object lastHourValue;

    /** {@code source} is the column as the table has it now, which may be wider than in the batches' schema. */
    PartitionFieldEvaluator(PartitionField field, Types.@Nullable NestedField source, Schema schema) {
        if (source == null || field.transform().isVoid()) {
            column = null;
            storedType = Types.UnknownType.get();
            tableType = storedType.typeId();
            transform = value -> null;
            withoutColumn = null;
            unitsPerHour = 0;
            return;
        }
        column = FieldAccessor.of(schema, source.fieldId());
        storedType = column != null ? column.type() : source.type();
        tableType = source.type().typeId();
        // If the batches hold dates and the column has since become a timestamp, transform them as dates. Iceberg
        // allows that promotion only where both give the same partition value.
        transform = bind(field, storedType instanceof Types.DateType ? storedType : source.type());
        withoutColumn = source.initialDefault() == null ? null : transform.apply(source.initialDefault());
        unitsPerHour = WHOLE_HOURS.contains(field.transform().toString()) ? unitsPerHour(storedType) : 0;
    }

    @Nullable
    Object valueAt(StructVector root, int row) {
        if (column == null) {
            return withoutColumn;
        }
        int index = column.locate(root, row);
        if (index < 0) {
            return null;
        }
        if (column.vector() instanceof BytesVector bytes) {
            return valueOf(bytes, index);
        }
        long value = unitsPerHour == 0 ? -1 : ((LongVector) column.vector()).values()[index];
        if (value < 0) {
            return transform.apply(widened(IcebergValues.get(storedType, column.vector(), index)));
        }
        if (value / unitsPerHour != lastHour) {
            lastHour = value / unitsPerHour;
            lastHourValue = transform.apply(value);
        }
        return lastHourValue;
    }

    /**
     * The partition value for a string or other bytes. A partition column mostly has few distinct values, so the
     * results for short ones are cached.
     */
    private @Nullable Object valueOf(BytesVector vector, int index) {
        int start = vector.start(index);
        int end = vector.end(index);
        int id = known.size() < MAX_KNOWN_VALUES && end - start <= MAX_KNOWN_BYTES
                ? known.idOf(vector.data(), start, end, false)
                : -1;
        if (id >= 0 && id < knownValues.size()) {
            return knownValues.get(id);
        }
        Object value = transform.apply(IcebergValues.get(storedType, vector, index));
        if (id >= 0) {
            knownValues.add(value);
        }
        return value;
    }

    private Object widened(Object value) {
        return switch (tableType) {
            case LONG -> ((Number) value).longValue();
            case DOUBLE -> ((Number) value).doubleValue();
            default -> value;
        };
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
