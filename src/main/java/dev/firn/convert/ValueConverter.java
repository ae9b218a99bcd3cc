package dev.firn.convert;

import dev.firn.memory.Reservation;
import dev.firn.memory.ScopedReservation;
import dev.firn.schema.EpochUnit;
import dev.firn.vector.BytesVector;
import dev.firn.vector.ColumnVector;
import dev.firn.vector.LongVector;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;

/** Stores tokens in columns of primitive types: exactly, or not at all. All formats share these conversions. */
final class ValueConverter {
    private static final int UUID_BYTES = 16;
    private static final int UUID_CHARS = 36;

    private final Tape tape;
    private final Reservation memory;
    private final ConversionErrors errors;
    private final ScalarView scalar = new ScalarView();
    private final NumberConverter numbers;
    private final TimeConverter times;
    private final Map<Integer, BigInteger> floors;
    private final byte[] buffer = new byte[UUID_BYTES];

    ValueConverter(TargetTable target, Tape tape, ConversionErrors errors, Reservation memory) {
        this.tape = tape;
        this.memory = memory;
        this.errors = errors;
        this.numbers = new NumberConverter(tape, scalar, errors);
        this.times = new TimeConverter(tape, scalar, errors, EpochUnit.of(target.properties()));
        this.floors = TruncateLowerBounds.of(target.spec());
    }

    /** Whether this is a cell of only spaces, which is null in all but a string column. */
    boolean isBlankCell(CompiledField field, int token) {
        return field.typeId != Type.TypeID.STRING && scalar.of(tape, token).length() == 0;
    }

    void store(CompiledField field, ColumnVector column, int slot, int token) {
        if (column instanceof LongVector longs) {
            long value = toLong(field, token);
            if (value < 0 && !floors.isEmpty()) {
                requirePartition(field, token, BigInteger.valueOf(value));
            }
            longs.add(slot, value);
        } else if (field.typeId == Type.TypeID.STRING && tape.kind(token) == TokenType.TEXT) {
            copy((BytesVector) column, slot, token);
        } else {
            storeBytes(field, (BytesVector) column, slot, token);
        }
    }

    void storeDefault(CompiledField field, ColumnVector column, int slot) {
        Object value = Objects.requireNonNull(field.definition.writeDefault());
        if (column instanceof LongVector longs) {
            longs.add(slot, bits(value));
        } else if (value instanceof BigDecimal decimal) {
            addDecimal(field, (BytesVector) column, slot, decimal.unscaledValue());
        } else {
            add((BytesVector) column, slot, ByteBuffers.toByteArray(Conversions.toByteBuffer(field.type, value)));
        }
    }

    private static long bits(Object value) {
        if (value instanceof Boolean flag) {
            return flag ? 1 : 0;
        }
        if (value instanceof Float single) {
            return Float.floatToRawIntBits(single);
        }
        if (value instanceof Double wide) {
            return Double.doubleToRawLongBits(wide);
        }
        return value instanceof BigDecimal decimal ? decimal.unscaledValue().longValue() : ((Number) value).longValue();
    }

    private long toLong(CompiledField field, int token) {
        return switch (field.typeId) {
            case BOOLEAN -> toBoolean(field, token);
            case INTEGER -> numbers.toInt(field, token);
            case LONG -> numbers.toLong(field, token);
            case FLOAT -> Float.floatToRawIntBits((float) numbers.toFloating(field, token, true));
            case DOUBLE -> Double.doubleToRawLongBits(numbers.toFloating(field, token, false));
            case DECIMAL -> numbers.toShortDecimal(field, token);
            case DATE -> times.toDate(field, token);
            case TIME -> times.toTime(field, token);
            case TIMESTAMP, TIMESTAMP_NANO -> times.toTimestamp(field, token);
            default -> throw errors.mismatch(field, tape, token);
        };
    }

    private long toBoolean(CompiledField field, int token) {
        if (tape.kind(token) == TokenType.BOOLEAN) {
            return tape.number(token);
        }
        if (scalar.of(tape, token).is("true")) {
            return 1;
        }
        if (scalar.is("false")) {
            return 0;
        }
        throw errors.mismatch(field, tape, token);
    }

    private void storeBytes(CompiledField field, BytesVector column, int slot, int token) {
        switch (field.typeId) {
            case STRING -> storeText(column, slot, token);
            case UUID -> storeUuid(field, column, slot, token);
            case BINARY, FIXED -> storeBinary(field, column, slot, token);
            case DECIMAL -> {
                BigInteger unscaled = numbers.toDecimal(field, token).unscaledValue();
                requirePartition(field, token, unscaled);
                addDecimal(field, column, slot, unscaled);
            }
            default -> throw errors.mismatch(field, tape, token);
        }
    }

    private void storeText(BytesVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        switch (kind) {
            case TEXT, CELL, NUMBER -> copy(column, slot, token);
            case OBJECT, ARRAY, BINARY -> {
                try (ScopedReservation scoped = new ScopedReservation(memory)) {
                    int length = TapeJsonWriter.length(tape, token);
                    scoped.grow(length);
                    int quote = kind == TokenType.BINARY ? 1 : 0;
                    column.add(slot, TapeJsonWriter.of(tape, token, length), quote, length - 2 * quote);
                }
            }
            default ->
                add(column, slot, TapeJsonWriter.plain(kind, tape.number(token)).getBytes(StandardCharsets.US_ASCII));
        }
    }

    private void storeUuid(CompiledField field, BytesVector column, int slot, int token) {
        if (tape.kind(token) == TokenType.BINARY && tape.length(token) == UUID_BYTES) {
            copy(column, slot, token);
            return;
        }
        boolean dashed = scalar.of(tape, token).length() == UUID_CHARS;
        boolean valid = dashed || scalar.length() == 2 * UUID_BYTES;
        int at = 0;
        for (int i = 0; valid && i < UUID_BYTES; i++) {
            if (dashed && (i == 4 || i == 6 || i == 8 || i == 10)) {
                valid = scalar.byteAt(at++) == '-';
            }
            int high = scalar.byteAt(at++);
            int low = scalar.byteAt(at++);
            valid &= HexFormat.isHexDigit(high) && HexFormat.isHexDigit(low);
            buffer[i] = valid ? (byte) ((HexFormat.fromHexDigit(high) << 4) | HexFormat.fromHexDigit(low)) : 0;
        }
        if (!valid) {
            throw errors.mismatch(field, tape, token);
        }
        add(column, slot, buffer);
    }

    private void storeBinary(CompiledField field, BytesVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        if (kind != TokenType.BINARY && kind != TokenType.TEXT && kind != TokenType.CELL) {
            throw errors.mismatch(field, tape, token);
        }
        try (ScopedReservation scoped = new ScopedReservation(memory)) {
            ByteBuffer value = ByteBuffer.wrap(tape.bytes(token), tape.from(token), tape.length(token));
            if (kind != TokenType.BINARY) {
                scoped.grow(value.remaining());
                value = fromBase64(field, token, value);
            }
            if (field.type instanceof Types.FixedType fixed && fixed.length() != value.remaining()) {
                throw errors.mismatch(field, tape, token);
            }
            column.add(slot, value.array(), value.arrayOffset() + value.position(), value.remaining());
        }
    }

    private ByteBuffer fromBase64(CompiledField field, int token, ByteBuffer text) {
        try {
            return Base64.getDecoder().decode(text);
        } catch (IllegalArgumentException e) {
            throw errors.mismatch(field, tape, token);
        }
    }

    private void addDecimal(CompiledField field, BytesVector column, int slot, BigInteger unscaled) {
        int length = TypeUtil.decimalRequiredBytes(((Types.DecimalType) field.type).precision());
        byte[] shortest = unscaled.toByteArray();
        Arrays.fill(buffer, (byte) (unscaled.signum() < 0 ? -1 : 0));
        System.arraycopy(shortest, 0, buffer, length - shortest.length, shortest.length);
        column.add(slot, buffer, 0, length);
    }

    private void requirePartition(CompiledField field, int token, BigInteger unscaled) {
        BigInteger floor = floors.get(field.definition.fieldId());
        if (floor != null && unscaled.compareTo(floor) < 0) {
            throw errors.reject(
                    field, tape, token, "its truncate partition lies below the type's range, so send a greater value");
        }
    }

    private void copy(BytesVector column, int slot, int token) {
        column.add(slot, tape.bytes(token), tape.from(token), tape.length(token));
    }

    private static void add(BytesVector column, int slot, byte[] value) {
        column.add(slot, value, 0, value.length);
    }
}
