package dev.firn.record.format.parquet;

import static dev.firn.record.format.parquet.EncodedType.object;
import static dev.firn.record.format.parquet.EncodedType.writeLong;
import static dev.firn.record.format.parquet.EncodedType.writeText;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.record.format.EncodingBuffer;
import dev.firn.record.format.avro.CompiledAvroSchema;
import dev.firn.record.tape.PlainText;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;
import org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/** Parquet's physical and logical types: the Avro type of each, and how its values are written. */
final class PrimitiveEncoders {
    private static final int UNSIGNED_LONG_DIGITS = 20;

    private static final long JULIAN_DAY_OF_EPOCH = 2_440_588;
    private static final Set<LogicalTypeAnnotation> TEXT = Set.of(
            LogicalTypeAnnotation.stringType(), LogicalTypeAnnotation.enumType(), LogicalTypeAnnotation.jsonType());

    private PrimitiveEncoders() {}

    /** How a primitive Parquet type is encoded. {@code name} is used if its Avro type needs a name, as a fixed does. */
    static EncodedType of(PrimitiveType type, String name) {
        LogicalTypeAnnotation logical = type.getLogicalTypeAnnotation();
        Type stored = switch (type.getPrimitiveTypeName()) {
            case BOOLEAN -> Types.BooleanType.get();
            case INT32, INT64 -> Types.LongType.get();
            case FLOAT -> Types.FloatType.get();
            case DOUBLE -> Types.DoubleType.get();
            case INT96, BINARY, FIXED_LEN_BYTE_ARRAY -> Types.BinaryType.get();
        };
        if (LogicalTypeAnnotation.unknownType().equals(logical)) {
            return new EncodedType(stored, EncodedType.NULL, (column, index, out) -> {});
        }
        if (logical instanceof DecimalLogicalTypeAnnotation decimal) {
            return new EncodedType(
                    stored,
                    decimal(decimal.getPrecision(), decimal.getScale()),
                    stored.equals(Types.LongType.get()) ? bigEndian(false) : PrimitiveEncoders::writeSized);
        }
        return switch (type.getPrimitiveTypeName()) {
            case BOOLEAN -> new EncodedType(stored, "boolean", littleEndian(1));
            case FLOAT -> new EncodedType(stored, "float", littleEndian(Float.BYTES));
            case DOUBLE -> new EncodedType(stored, "double", littleEndian(Double.BYTES));
            case INT32, INT64 -> integer(type);
            case INT96 -> new EncodedType(stored, textOf("timestamptz"), PrimitiveEncoders::writeInt96);
            case BINARY -> new EncodedType(stored, bytes(logical), PrimitiveEncoders::writeSized);
            case FIXED_LEN_BYTE_ARRAY -> fixed(type, name);
        };
    }

    /** For a type that {@link #of} gives as a plain {@code int} or {@code long}. */
    static EncodedType.Encoder integerAsText(PrimitiveType type) {
        long mask = maskOf(type);
        return (column, index, out) -> writeText(Long.toString(number(column, index) & mask), out);
    }

    private static EncodedType integer(PrimitiveType type) {
        LogicalTypeAnnotation logical = type.getLogicalTypeAnnotation();
        Type stored = Types.LongType.get();
        String base = type.getPrimitiveTypeName() == PrimitiveTypeName.INT32 ? "int" : "long";
        Object avro = base;
        if (isUnsigned(type, Long.SIZE)) {
            return new EncodedType(stored, decimal(UNSIGNED_LONG_DIGITS, 0), bigEndian(true));
        } else if (isUnsigned(type, Integer.SIZE)) {
            avro = "long";
        } else if (logical instanceof TimeLogicalTypeAnnotation time) {
            if (time.getUnit() == LogicalTypeAnnotation.TimeUnit.NANOS) {
                return new EncodedType(stored, "string", PrimitiveEncoders::writeNanoTime);
            }
            avro = logicalType(base, "time-" + time.getUnit());
        } else if (logical instanceof TimestampLogicalTypeAnnotation timestamp) {
            avro = logicalType(
                    base, (timestamp.isAdjustedToUTC() ? "" : "local-") + "timestamp-" + timestamp.getUnit());
        } else if (LogicalTypeAnnotation.dateType().equals(logical)) {
            avro = logicalType(base, "date");
        }
        long mask = maskOf(type);
        return new EncodedType(stored, avro, (column, index, out) -> writeLong(number(column, index) & mask, out));
    }

    private static Object bytes(@Nullable LogicalTypeAnnotation logical) {
        if (logical == null) {
            return object("type", "bytes", CompiledAvroSchema.COLUMN_TYPE, CompiledAvroSchema.MAYBE_TEXT);
        }
        return TEXT.contains(logical) ? "string" : "bytes";
    }

    private static EncodedType fixed(PrimitiveType type, String name) {
        if (LogicalTypeAnnotation.float16Type().equals(type.getLogicalTypeAnnotation())) {
            return new EncodedType(Types.FixedType.ofLength(Short.BYTES), "float", PrimitiveEncoders::writeFloat16);
        }
        Map<Object, Object> avro = object("type", "fixed", "name", name, "size", type.getTypeLength());
        if (LogicalTypeAnnotation.uuidType().equals(type.getLogicalTypeAnnotation())) {
            avro.put("logicalType", "uuid");
        } else if (type.getLogicalTypeAnnotation() == null) {
            avro.put(CompiledAvroSchema.COLUMN_TYPE, CompiledAvroSchema.MAYBE_TEXT);
        }
        return new EncodedType(Types.FixedType.ofLength(type.getTypeLength()), avro, PrimitiveEncoders::writeBytes);
    }

    private static boolean isUnsigned(PrimitiveType type, int bits) {
        return type.getLogicalTypeAnnotation() instanceof IntLogicalTypeAnnotation integer
                && !integer.isSigned()
                && integer.getBitWidth() == bits;
    }

    /**
     * A mask that undoes the reader's sign extension of an unsigned 32-bit integer. It keeps all bits of other types.
     */
    private static long maskOf(PrimitiveType type) {
        return isUnsigned(type, Integer.SIZE) ? 0xffff_ffffL : -1;
    }

    private static Object logicalType(String base, String name) {
        return object("type", base, "logicalType", name.toLowerCase(Locale.ROOT));
    }

    private static Object decimal(int precision, int scale) {
        return object("type", "bytes", "logicalType", "decimal", "precision", precision, "scale", scale);
    }

    /** For a type that Avro lacks. */
    private static Object textOf(String icebergType) {
        return object("type", "string", CompiledAvroSchema.COLUMN_TYPE, icebergType);
    }

    private static EncodedType.Encoder littleEndian(int length) {
        return (column, index, out) -> out.putLittleEndian(number(column, index), length);
    }

    private static EncodedType.Encoder bigEndian(boolean unsigned) {
        return (column, index, out) -> {
            long value = number(column, index);
            writeLong(1 + Long.BYTES, out);
            out.put(unsigned || value >= 0 ? 0 : -1);
            out.putLittleEndian(Long.reverseBytes(value), Long.BYTES);
        };
    }

    private static void writeSized(ColumnVector column, int index, EncodingBuffer out) {
        BytesVector values = (BytesVector) column;
        writeLong(values.end(index) - values.start(index), out);
        writeBytes(column, index, out);
    }

    private static void writeBytes(ColumnVector column, int index, EncodingBuffer out) {
        BytesVector values = (BytesVector) column;
        out.put(values.data(), values.start(index), values.end(index));
    }

    private static void writeNanoTime(ColumnVector column, int index, EncodingBuffer out) {
        writeText(PlainText.of(Duration.ofNanos(number(column, index))), out);
    }

    /**
     * Writes an INT96 timestamp, which is nanoseconds of the day and a Julian day, as text. No 64-bit count has both
     * its precision and its range of years.
     */
    private static void writeInt96(ColumnVector column, int index, EncodingBuffer out) {
        ByteBuffer value = littleEndianBytes(column, index);
        Instant instant =
                Instant.EPOCH.plusNanos(value.getLong()).plus(value.getInt() - JULIAN_DAY_OF_EPOCH, ChronoUnit.DAYS);
        writeText(instant.toString(), out);
    }

    private static void writeFloat16(ColumnVector column, int index, EncodingBuffer out) {
        short bits = littleEndianBytes(column, index).getShort();
        int exponent = (bits >> 10) & 0x1f;
        int fraction = bits & 0x3ff;
        float value = switch (exponent) {
            case 0 -> Math.scalb((float) fraction, -24);
            case 0x1f -> fraction == 0 ? Float.POSITIVE_INFINITY : Float.NaN;
            default -> Math.scalb((float) (0x400 + fraction), exponent - 25);
        };
        out.putLittleEndian(Float.floatToIntBits(bits < 0 ? -value : value), Float.BYTES);
    }

    private static ByteBuffer littleEndianBytes(ColumnVector column, int index) {
        BytesVector values = (BytesVector) column;
        return ByteBuffer.wrap(values.data()).position(values.start(index)).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static long number(ColumnVector column, int index) {
        return ((LongVector) column).values()[index];
    }
}
