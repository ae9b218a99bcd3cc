package dev.firn.record.format.protobuf;

import static com.google.protobuf.WireFormat.WIRETYPE_VARINT;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.LocalDate;

/** The tokens of Protobuf's numbers, and of the well-known messages that are made of numbers. */
final class ScalarTokens {
    private static final int NANO_DIGITS = 9;
    private static final int MAX_DECIMAL_BYTES = 256;
    private static final int MAX_PLAIN_SCALE = 76;

    private ScalarTokens() {}

    /** Adds a number, boolean or enum from its bits on the wire. */
    static void addNumber(FieldDescriptor field, long bits, Tape tape) {
        switch (field.getJavaType()) {
            case BOOLEAN -> tape.add(TokenType.BOOLEAN, bits == 0 ? 0 : 1);
            case FLOAT -> tape.add(TokenType.FLOAT, Double.doubleToRawLongBits(Float.intBitsToFloat((int) bits)));
            case DOUBLE -> tape.add(TokenType.DOUBLE, bits);
            case ENUM -> {
                EnumValueDescriptor value = field.getEnumType().findValueByNumber((int) bits);
                tape.add(TokenType.TEXT, value == null ? Integer.toString((int) bits) : value.getName());
            }
            default -> {
                if (bits < 0 && isUnsignedLong(field)) {
                    tape.add(TokenType.NUMBER, Long.toUnsignedString(bits));
                } else {
                    tape.add(TokenType.INTEGER, integer(field, bits));
                }
            }
        }
    }

    /** A map's key that is an integer or a boolean. */
    static String keyText(FieldDescriptor key, long bits) {
        if (key.getType() == FieldDescriptor.Type.BOOL) {
            return Boolean.toString(bits != 0);
        }
        return isUnsignedLong(key) ? Long.toUnsignedString(bits) : Long.toString(integer(key, bits));
    }

    static void addDuration(WireMessage duration, Tape tape) {
        BigDecimal seconds = BigDecimal.valueOf(duration.scalar(1, WIRETYPE_VARINT))
                .add(BigDecimal.valueOf(int32(duration, 2), NANO_DIGITS));
        tape.add(TokenType.NUMBER, seconds.toPlainString());
    }

    static void addDate(WireMessage date, Tape tape) {
        try {
            tape.add(
                    TokenType.DATE,
                    LocalDate.of(int32(date, 1), int32(date, 2), int32(date, 3)).toEpochDay());
        } catch (DateTimeException e) {
            TypedTokens.reject(
                    tape,
                    "Cannot store the date %d-%d-%d: send a whole one"
                            .formatted(int32(date, 1), int32(date, 2), int32(date, 3)));
        }
    }

    static void addTimeOfDay(WireMessage time, Tape tape) {
        TypedTokens.addTimeOfDay(
                Duration.ofHours(int32(time, 1))
                        .plusMinutes(int32(time, 2))
                        .plusSeconds(int32(time, 3))
                        .plusNanos(int32(time, 4)),
                tape);
    }

    /** Adds a {@code confluent.type.Decimal}, which holds the unscaled value in big-endian bytes, and a scale. */
    static void addDecimal(WireMessage decimal, Tape tape) {
        int from = decimal.from(decimal.last(1));
        int length = decimal.to(decimal.last(1)) - from;
        int scale = int32(decimal, 3);
        if (length > MAX_DECIMAL_BYTES || scale > MAX_PLAIN_SCALE || scale < -MAX_PLAIN_SCALE) {
            TypedTokens.reject(
                    tape,
                    "Cannot store a decimal of %d bytes and scale %d: send it as a string".formatted(length, scale));
        } else {
            BigInteger unscaled = length == 0 ? BigInteger.ZERO : new BigInteger(decimal.array(), from, length);
            tape.add(TokenType.NUMBER, new BigDecimal(unscaled, scale).toPlainString());
        }
    }

    private static long integer(FieldDescriptor field, long bits) {
        return switch (field.getType()) {
            case INT32, SFIXED32 -> (int) bits;
            case UINT32, FIXED32 -> Integer.toUnsignedLong((int) bits);
            case SINT32 -> CodedInputStream.decodeZigZag32((int) bits);
            case SINT64 -> CodedInputStream.decodeZigZag64(bits);
            default -> bits;
        };
    }

    private static boolean isUnsignedLong(FieldDescriptor field) {
        return field.getType() == FieldDescriptor.Type.UINT64 || field.getType() == FieldDescriptor.Type.FIXED64;
    }

    private static int int32(WireMessage message, int number) {
        return (int) message.scalar(number, WIRETYPE_VARINT);
    }
}
