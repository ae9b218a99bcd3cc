package dev.firn.storage.parquet.reader;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.IcebergValues;
import dev.firn.model.vector.LongVector;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.UUID;
import java.util.function.LongUnaryOperator;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DateLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/** Stores a column's values in a vector of the type that the table has now: exactly, or not at all. */
@FunctionalInterface
interface Promotion {
    long NANOS_PER_DAY = 86_400_000_000_000L;
    long JULIAN_DAY_OF_EPOCH = 2_440_588;

    /**
     * Adds the buffer's first {@code count} values to the target, value i in slot {@code slots[first + i]}. For numbers
     * {@code first} is always 0, as decoders deliver those all at once.
     */
    void add(ValueBuffer values, int count, ColumnVector target, int[] slots, int first);

    static Promotion of(PrimitiveType stored, Type type) {
        PrimitiveTypeName physical = stored.getPrimitiveTypeName();
        Promotion promotion = switch (type.typeId()) {
            case BOOLEAN -> physical == PrimitiveTypeName.BOOLEAN ? numbers() : null;
            case INTEGER, LONG, DATE -> integers(stored, type.typeId() == Type.TypeID.LONG);
            case FLOAT -> physical == PrimitiveTypeName.FLOAT ? numbers() : null;
            case DOUBLE ->
                physical == PrimitiveTypeName.FLOAT
                        ? numbers(bits -> Double.doubleToRawLongBits(Float.intBitsToFloat((int) bits)))
                        : physical == PrimitiveTypeName.DOUBLE ? numbers() : null;
            case TIME, TIMESTAMP -> times(stored, 1000);
            case TIMESTAMP_NANO -> times(stored, 1);
            case DECIMAL -> decimals(stored, (Types.DecimalType) type);
            case UUID -> bytes(stored, 16);
            case FIXED -> bytes(stored, ((Types.FixedType) type).length());
            case STRING, BINARY, GEOMETRY, GEOGRAPHY -> bytes(stored, -1);
            default -> null;
        };
        if (promotion == null) {
            throw new InvalidParquetException("its column \"%s\" cannot be read as %s".formatted(stored, type));
        }
        return promotion;
    }

    private static Promotion numbers() {
        return (values, count, target, slots, first) -> ((LongVector) target).addAll(slots, values.numbers, count);
    }

    private static Promotion numbers(LongUnaryOperator convert) {
        return (values, count, target, slots, first) -> {
            for (int i = 0; i < count; i++) {
                values.numbers[i] = convert.applyAsLong(values.numbers[i]);
            }
            ((LongVector) target).addAll(slots, values.numbers, count);
        };
    }

    private static @Nullable Promotion integers(PrimitiveType stored, boolean wide) {
        boolean narrow = stored.getPrimitiveTypeName() == PrimitiveTypeName.INT32;
        if (!narrow && !(wide && stored.getPrimitiveTypeName() == PrimitiveTypeName.INT64)) {
            return null;
        }
        if (!(stored.getLogicalTypeAnnotation() instanceof IntLogicalTypeAnnotation bits) || bits.isSigned()) {
            return numbers();
        }
        return numbers(value -> {
            InvalidParquetException.check(
                    value >= 0 || (narrow && wide), "an unsigned number is too large for its column");
            return narrow ? value & 0xffff_ffffL : value;
        });
    }

    private static @Nullable Promotion times(PrimitiveType stored, long unitNanos) {
        if (stored.getPrimitiveTypeName() == PrimitiveTypeName.INT96) {
            return (values, count, target, slots, first) -> {
                for (int i = 0; i < count; i++) {
                    ByteBuffer value = ByteBuffer.wrap(values.array, values.starts[i], values.lengths[i])
                            .order(ByteOrder.LITTLE_ENDIAN);
                    long time = rescale(value.getLong(), 1, unitNanos);
                    ((LongVector) target)
                            .add(
                                    slots[first + i],
                                    time + rescale(value.getInt() - JULIAN_DAY_OF_EPOCH, NANOS_PER_DAY, unitNanos));
                }
            };
        }
        LogicalTypeAnnotation logical = stored.getLogicalTypeAnnotation();
        long storedNanos;
        if (logical instanceof TimestampLogicalTypeAnnotation timestamp) {
            storedNanos = nanosIn(timestamp.getUnit());
        } else if (logical instanceof TimeLogicalTypeAnnotation time) {
            storedNanos = nanosIn(time.getUnit());
        } else if (logical instanceof DateLogicalTypeAnnotation) {
            storedNanos = NANOS_PER_DAY;
        } else {
            return stored.getPrimitiveTypeName() == PrimitiveTypeName.INT64 ? numbers() : null;
        }
        return storedNanos == unitNanos ? numbers() : numbers(value -> rescale(value, storedNanos, unitNanos));
    }

    private static long nanosIn(LogicalTypeAnnotation.TimeUnit unit) {
        return switch (unit) {
            case MILLIS -> 1_000_000;
            case MICROS -> 1000;
            case NANOS -> 1;
        };
    }

    private static long rescale(long value, long fromNanos, long toNanos) {
        long factor = Math.max(fromNanos, toNanos) / Math.min(fromNanos, toNanos);
        long scaled = fromNanos > toNanos ? value * factor : value / factor;
        InvalidParquetException.check(
                fromNanos > toNanos ? scaled / factor == value : scaled * factor == value,
                "a time does not fit the unit of its column");
        return scaled;
    }

    private static @Nullable Promotion decimals(PrimitiveType stored, Types.DecimalType type) {
        if (!(stored.getLogicalTypeAnnotation() instanceof DecimalLogicalTypeAnnotation decimal)
                || decimal.getScale() != type.scale()
                || decimal.getPrecision() > type.precision()) {
            return null;
        }
        boolean storedAsBytes = PlainDecoder.isBytes(stored);
        if (!storedAsBytes && ColumnVector.fitsLong(type)) {
            return numbers();
        }
        if (!ColumnVector.fitsLong(type)
                && PlainDecoder.width(stored) == TypeUtil.decimalRequiredBytes(type.precision())
                && storedAsBytes) {
            return bytes(stored, PlainDecoder.width(stored));
        }
        return (values, count, target, slots, first) -> {
            for (int i = 0; i < count; i++) {
                InvalidParquetException.check(
                        !storedAsBytes || (values.lengths[i] > 0 && values.lengths[i] <= 32),
                        "a decimal has no valid length");
                BigDecimal value = storedAsBytes
                        ? new BigDecimal(
                                new BigInteger(values.array, values.starts[i], values.lengths[i]), type.scale())
                        : BigDecimal.valueOf(values.numbers[i], type.scale());
                InvalidParquetException.check(
                        value.precision() <= type.precision(), "a decimal has more digits than its column");
                IcebergValues.add(type, target, slots[first + i], value);
            }
        };
    }

    /** With a {@code length} below 0, values may have any. */
    private static @Nullable Promotion bytes(PrimitiveType stored, int length) {
        if (!PlainDecoder.isBytes(stored)) {
            return null;
        }
        return (values, count, target, slots, first) -> {
            for (int i = 0; length >= 0 && i < count; i++) {
                InvalidParquetException.check(values.lengths[i] == length, "a value does not have its column's length");
            }
            ((BytesVector) target).addAll(slots, first, values.array, values.starts, values.lengths, count);
        };
    }
}
