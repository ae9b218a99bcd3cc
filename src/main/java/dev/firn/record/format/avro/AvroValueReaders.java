package dev.firn.record.format.avro;

import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.format.Utf8;
import dev.firn.record.format.avro.CompiledAvroSchema.Part;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.UUID;
import org.apache.avro.LogicalType;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** Avro's primitive and logical types: the Iceberg type of each, and how its values are read. */
final class AvroValueReaders {
    private static final int MAX_DECIMAL_DIGITS = 38;
    private static final int MAX_DECIMAL_BYTES = 256;
    private static final int UUID_BYTES = 16;

    private static final long FARTHEST_MILLIS = Long.MAX_VALUE / 1000;

    private AvroValueReaders() {}

    static Part of(Schema schema) {
        LogicalType logical = schema.getLogicalType();
        if (logical instanceof LogicalTypes.Decimal decimal) {
            return decimal(schema, decimal);
        }
        return switch (logical == null ? "" : logical.getName()) {
            case "date" -> new Part(Types.DateType.get(), (in, tape) -> tape.add(TokenType.DATE, readInt(in)));
            case "time-millis" -> time(ChronoUnit.MILLIS);
            case "time-micros" -> time(ChronoUnit.MICROS);
            case "timestamp-millis", "local-timestamp-millis" -> timestamp(schema, 1000);
            case "timestamp-micros", "local-timestamp-micros" -> timestamp(schema, 1);
            case "timestamp-nanos", "local-timestamp-nanos" -> nanoTimestamp(isZoned(schema));
            case "uuid" ->
                new Part(
                        Types.UUIDType.get(),
                        schema.getType() == Schema.Type.FIXED
                                ? AvroValueReaders::readUuid
                                : AvroValueReaders::readText);
            default -> primitive(schema);
        };
    }

    /** The type that a property says text stands for. */
    static Type textType(Schema schema, String property) {
        return switch (String.valueOf(schema.getProp(property))) {
            case "int" -> Types.IntegerType.get();
            case "long" -> Types.LongType.get();

            case "timestamptz" -> Types.TimestampType.withZone();
            default -> Types.StringType.get();
        };
    }

    static void readText(AvroInput in, Tape tape) {
        int start = in.skipSized();
        if (Utf8.firstInvalid(in.bytes(), start, in.position()) >= 0) {
            tape.rejectNext(Utf8.INVALID_STRING);
        }
        tape.add(TokenType.TEXT, in.bytes(), start, in.position());
    }

    private static Part primitive(Schema schema) {
        return switch (schema.getType()) {
            case BOOLEAN ->
                new Part(Types.BooleanType.get(), (in, tape) -> tape.add(TokenType.BOOLEAN, readBoolean(in)));
            case INT -> new Part(Types.IntegerType.get(), (in, tape) -> tape.add(TokenType.INTEGER, readInt(in)));
            case LONG -> new Part(Types.LongType.get(), (in, tape) -> tape.add(TokenType.INTEGER, in.readLong()));
            case FLOAT ->
                new Part(Types.FloatType.get(), (in, tape) -> {
                    float value = Float.intBitsToFloat((int) in.readLittleEndian(Float.BYTES));
                    tape.add(TokenType.FLOAT, Double.doubleToRawLongBits(value));
                });
            case DOUBLE ->
                new Part(
                        Types.DoubleType.get(),
                        (in, tape) -> tape.add(TokenType.DOUBLE, in.readLittleEndian(Double.BYTES)));
            case STRING -> new Part(textType(schema, CompiledAvroSchema.COLUMN_TYPE), AvroValueReaders::readText);
            case ENUM -> enumeration(schema);
            default -> binary(schema);
        };
    }

    private static Part enumeration(Schema schema) {
        byte[][] symbols = schema.getEnumSymbols().stream()
                .map(symbol -> symbol.getBytes(StandardCharsets.UTF_8))
                .toArray(byte[][]::new);
        return new Part(Types.StringType.get(), (in, tape) -> {
            byte[] symbol = symbols[in.readIndex(symbols.length)];
            tape.add(TokenType.TEXT, symbol, 0, symbol.length);
        });
    }

    private static Part binary(Schema schema) {
        int size = fixedSize(schema);
        boolean unmarked = CompiledAvroSchema.MAYBE_TEXT.equals(schema.getProp(CompiledAvroSchema.COLUMN_TYPE));
        return new Part(size < 0 ? Types.BinaryType.get() : Types.FixedType.ofLength(size), (in, tape) -> {
            int start = size < 0 ? in.skipSized() : in.skip(size);
            boolean isText = unmarked && Utf8.firstInvalid(in.bytes(), start, in.position()) < 0;
            tape.add(
                    TokenType.BINARY,
                    in.bytes(),
                    start,
                    in.position(),
                    isText ? Tape.UNMARKED_TEXT : unmarked ? Tape.UNMARKED_BYTES : 0);
        });
    }

    private static Part decimal(Schema schema, LogicalTypes.Decimal decimal) {
        int size = fixedSize(schema);
        int scale = decimal.getScale();
        // Iceberg's decimals end at 38 digits, and text is the only other type that holds one exactly.
        boolean held = decimal.getPrecision() <= MAX_DECIMAL_DIGITS;
        Type type = held ? Types.DecimalType.of(decimal.getPrecision(), scale) : Types.StringType.get();
        return new Part(type, (in, tape) -> {
            int start = size < 0 ? in.skipSized() : in.skip(size);
            int length = in.position() - start;
            if (length == 0 || length > MAX_DECIMAL_BYTES) {
                TypedTokens.reject(tape, "Invalid decimal of " + length + " bytes: send 1 to " + MAX_DECIMAL_BYTES);
                return;
            }
            BigDecimal value = new BigDecimal(new BigInteger(in.bytes(), start, length), scale);
            tape.add(TokenType.NUMBER, scale <= 2 * MAX_DECIMAL_DIGITS ? value.toPlainString() : value.toString());
        });
    }

    private static Part time(ChronoUnit unit) {
        return new Part(
                Types.StringType.get(), (in, tape) -> TypedTokens.addTimeOfDay(Duration.of(in.readLong(), unit), tape));
    }

    private static Part timestamp(Schema schema, long microsPerUnit) {
        boolean zoned = isZoned(schema);
        TokenType kind = zoned ? TokenType.INSTANT : TokenType.LOCAL_TIMESTAMP;
        return new Part(timestampType(zoned), (in, tape) -> {
            long value = in.readLong();
            if (microsPerUnit > 1 && (value > FARTHEST_MILLIS || value < -FARTHEST_MILLIS)) {
                TypedTokens.reject(
                        tape, "Cannot store timestamp " + value + ": send milliseconds in the years 1 to 9999");
            } else {
                tape.add(kind, value * microsPerUnit);
            }
        });
    }

    /** Reads nanosecond timestamps as text, which keeps all nine digits for a column that can hold them. */
    private static Part nanoTimestamp(boolean zoned) {
        DateTimeFormatter format =
                zoned ? DateTimeFormatter.ISO_OFFSET_DATE_TIME : DateTimeFormatter.ISO_LOCAL_DATE_TIME;
        return new Part(
                timestampType(zoned),
                (in, tape) -> tape.add(
                        TokenType.TEXT,
                        format.format(Instant.EPOCH.plusNanos(in.readLong()).atOffset(ZoneOffset.UTC))));
    }

    private static Type timestampType(boolean zoned) {
        return zoned ? Types.TimestampType.withZone() : Types.TimestampType.withoutZone();
    }

    /** Iceberg's own Avro files mark a timestamp without a zone by a property. */
    private static boolean isZoned(Schema schema) {
        return !schema.getLogicalType().getName().startsWith("local-")
                && !Boolean.FALSE.equals(schema.getObjectProp("adjust-to-utc"));
    }

    private static void readUuid(AvroInput in, Tape tape) {
        ByteBuffer bytes = ByteBuffer.wrap(in.bytes(), in.skip(UUID_BYTES), UUID_BYTES);
        tape.add(TokenType.TEXT, new UUID(bytes.getLong(), bytes.getLong()).toString());
    }

    private static long readBoolean(AvroInput in) {
        long value = in.readLittleEndian(1);
        if (value > 1) {
            throw new MalformedInputException("a boolean is neither 0 nor 1");
        }
        return value;
    }

    private static long readInt(AvroInput in) {
        long value = in.readLong();
        if (value != (int) value) {
            throw new MalformedInputException("an int has more than 32 bits");
        }
        return value;
    }

    private static int fixedSize(Schema schema) {
        return schema.getType() == Schema.Type.FIXED ? schema.getFixedSize() : -1;
    }
}
