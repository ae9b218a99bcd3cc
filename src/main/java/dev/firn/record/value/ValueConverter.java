package dev.firn.record.value;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.tape.Base64Text;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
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
import org.jspecify.annotations.Nullable;

/**
 * Stores tokens in columns of primitive types: exactly, or not at all. All formats share these conversions. A method
 * that returns a misfit has stored nothing.
 */
public final class ValueConverter {
    private static final int UUID_BYTES = 16;
    private static final int UUID_CHARS = 36;

    private final Tape tape;
    private final Reservation memory;
    private final WriterTypes writerTypes;
    private final ScalarView scalar = new ScalarView();
    private final NumberConverter numbers;
    private final TimeConverter times;
    private final Map<Integer, BigInteger> floors;
    private final byte[] buffer = new byte[UUID_BYTES];

    public ValueConverter(
            TargetTable target,
            KeyColumns keys,
            WriterTypes writerTypes,
            Tape tape,
            Warnings warnings,
            Reservation memory) {
        this.tape = tape;
        this.memory = memory;
        this.writerTypes = writerTypes;
        this.numbers = new NumberConverter(target, tape, scalar, warnings);
        this.times = new TimeConverter(target, keys, writerTypes, tape, scalar, warnings);
        this.floors = TruncateLowerBounds.of(target.spec());
    }

    /** Whether this is null, or text that stands for null in a column that cannot hold it as text. */
    public boolean isNull(CompiledField field, int token) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.TEXT) {
            // The empty text is also Base64 for no bytes.
            return tape.length(token) == 0 && field.typeId != Type.TypeID.STRING && field.typeId != Type.TypeID.BINARY;
        }
        return kind == TokenType.NULL
                || (kind == TokenType.CELL
                        && field.typeId != Type.TypeID.STRING
                        && scalar.of(tape, token).isNullMarker());
    }

    @Nullable
    public Misfit store(CompiledField field, ColumnVector column, int slot, int token) {
        if (column instanceof LongVector longs) {
            return storeLong(field, longs, slot, token);
        }
        if (field.typeId == Type.TypeID.STRING && tape.kind(token) == TokenType.TEXT) {
            copy((BytesVector) column, slot, token);
            return null;
        }
        return storeBytes(field, (BytesVector) column, slot, token);
    }

    /** A wider type for the column, in which the misfit that was just returned would fit. */
    public Type.@Nullable PrimitiveType widerType(Misfit misfit, CompiledField field, int token) {
        return numbers.widerType(misfit, field, token);
    }

    public void storeDefault(CompiledField field, ColumnVector column, int slot) {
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

    private @Nullable Misfit storeLong(CompiledField field, LongVector column, int slot, int token) {
        return switch (field.typeId) {
            case BOOLEAN -> storeBoolean(column, slot, token);
            case INTEGER -> storeNumber(numbers.toInt(field, token), field, column, slot);
            case LONG -> storeNumber(numbers.toLong(field, token), field, column, slot);
            case FLOAT -> storeNumber(numbers.toFloating(field, token, true), field, column, slot);
            case DOUBLE -> storeNumber(numbers.toFloating(field, token, false), field, column, slot);
            case DECIMAL -> storeNumber(numbers.toShortDecimal(field, token), field, column, slot);
            case DATE -> storeTime(times.toDate(field, token), column, slot);
            case TIME -> storeTime(times.toTime(field, token), column, slot);
            case TIMESTAMP, TIMESTAMP_NANO -> storeTime(times.toTimestamp(field, token), column, slot);
            default -> Misfit.KIND;
        };
    }

    private @Nullable Misfit storeNumber(@Nullable Misfit misfit, CompiledField field, LongVector column, int slot) {
        if (misfit != null) {
            return misfit;
        }
        long value = numbers.value();
        if (value < 0 && !floors.isEmpty() && !hasPartition(field, BigInteger.valueOf(value))) {
            return Misfit.PARTITION_RANGE;
        }
        column.add(slot, value);
        return null;
    }

    private @Nullable Misfit storeTime(@Nullable Misfit misfit, LongVector column, int slot) {
        if (misfit == null) {
            column.add(slot, times.value());
        }
        return misfit;
    }

    private @Nullable Misfit storeBoolean(LongVector column, int slot, int token) {
        if (tape.kind(token) == TokenType.BOOLEAN) {
            column.add(slot, tape.number(token));
        } else if (scalar.of(tape, token).is("true") || scalar.is("false")) {
            column.add(slot, scalar.is("true") ? 1 : 0);
        } else {
            return Misfit.KIND;
        }
        return null;
    }

    private @Nullable Misfit storeBytes(CompiledField field, BytesVector column, int slot, int token) {
        return switch (field.typeId) {
            case STRING -> storeText(column, slot, token);
            case UUID -> storeUuid(column, slot, token);
            case BINARY, FIXED -> storeBinary(field, column, slot, token);
            case DECIMAL -> storeLongDecimal(field, column, slot, token);
            default -> Misfit.KIND;
        };
    }

    private @Nullable Misfit storeLongDecimal(CompiledField field, BytesVector column, int slot, int token) {
        Misfit misfit = numbers.checkDecimal(field, token);
        if (misfit != null) {
            return misfit;
        }
        BigInteger unscaled = numbers.unscaled(((Types.DecimalType) field.type).scale());
        if (!hasPartition(field, unscaled)) {
            return Misfit.PARTITION_RANGE;
        }
        addDecimal(field, column, slot, unscaled);
        return null;
    }

    private @Nullable Misfit storeText(BytesVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        if (kind == TokenType.BINARY && tape.number(token) != 0) {
            if (tape.number(token) == Tape.UNMARKED_BYTES) {
                return Misfit.NOT_TEXT;
            }
            kind = TokenType.TEXT;
        }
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
        return null;
    }

    private @Nullable Misfit storeUuid(BytesVector column, int slot, int token) {
        if (tape.kind(token) == TokenType.BINARY && tape.length(token) == UUID_BYTES) {
            copy(column, slot, token);
            return null;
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
            return Misfit.KIND;
        }
        add(column, slot, buffer);
        return null;
    }

    private @Nullable Misfit storeBinary(CompiledField field, BytesVector column, int slot, int token) {
        TokenType kind = tape.kind(token);
        boolean isBytes =
                kind == TokenType.BINARY || (kind == TokenType.TEXT && writerTypes.is(field, Types.StringType.get()));
        boolean isText = kind == TokenType.TEXT || kind == TokenType.CELL;
        if (!isBytes && !(isText && Base64Text.isValid(tape.bytes(token), tape.from(token), tape.to(token)))) {
            return Misfit.KIND;
        }
        try (ScopedReservation scoped = new ScopedReservation(memory)) {
            ByteBuffer value = ByteBuffer.wrap(tape.bytes(token), tape.from(token), tape.length(token));
            if (!isBytes) {
                scoped.grow(value.remaining());
                value = Base64.getDecoder().decode(value);
            }
            if (field.type instanceof Types.FixedType fixed && fixed.length() != value.remaining()) {
                return Misfit.KIND;
            }
            column.add(slot, value.array(), value.arrayOffset() + value.position(), value.remaining());
            return null;
        }
    }

    private void addDecimal(CompiledField field, BytesVector column, int slot, BigInteger unscaled) {
        int length = TypeUtil.decimalRequiredBytes(((Types.DecimalType) field.type).precision());
        byte[] shortest = unscaled.toByteArray();
        Arrays.fill(buffer, (byte) (unscaled.signum() < 0 ? -1 : 0));
        System.arraycopy(shortest, 0, buffer, length - shortest.length, shortest.length);
        column.add(slot, buffer, 0, length);
    }

    private boolean hasPartition(CompiledField field, BigInteger unscaled) {
        BigInteger floor = floors.get(field.definition.fieldId());
        return floor == null || unscaled.compareTo(floor) >= 0;
    }

    private void copy(BytesVector column, int slot, int token) {
        column.add(slot, tape.bytes(token), tape.from(token), tape.length(token));
    }

    private static void add(BytesVector column, int slot, byte[] value) {
        column.add(slot, value, 0, value.length);
    }
}
