package dev.firn.record.row;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.rescued.RescuedTree;
import dev.firn.record.tape.PlainText;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.record.tape.TokenType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Puts stored values back on a tape as the tokens that would give them, with rescued values in the places of nulls. */
final class VectorTokenizer {
    private final Tape tape;
    private final Tape rescued;
    private Set<Integer> statedNulls = Set.of();
    private final List<RescuedTree.Node> taken = new ArrayList<>();

    VectorTokenizer(Tape tape, Tape rescued) {
        this.tape = tape;
        this.rescued = rescued;
    }

    /** Replaces what is on the tape by the value in a slot, and returns the rescued values that are part of it. */
    List<RescuedTree.Node> read(Type type, @Nullable ColumnVector column, int slot, RescuedTree.@Nullable Node node) {
        tape.begin();
        taken.clear();
        value(type, column, slot, node);
        return taken;
    }

    /** From now on, a struct's fields with these ids are put on the tape even where they are null. */
    void stateNulls(Set<Integer> fieldIds) {
        statedNulls = fieldIds;
    }

    /** A map's key as the name that an object would give it. The tape is left as it was. */
    String keyText(Type type, ColumnVector keys, int slot) {
        int token = tape.size();
        value(type, keys, slot, null);
        String text;
        if (tape.kind(token) == TokenType.TEXT) {
            text = new String(tape.bytes(token), tape.from(token), tape.length(token), StandardCharsets.UTF_8);
        } else {
            text = new String(
                    TapeJsonWriter.of(tape, token, TapeJsonWriter.length(tape, token)), StandardCharsets.UTF_8);
            text = text.startsWith("\"") ? text.substring(1, text.length() - 1) : text;
        }
        tape.rewind(token);
        return text;
    }

    private void value(Type type, @Nullable ColumnVector column, int slot, RescuedTree.@Nullable Node node) {
        int index = column == null ? -1 : column.indexOf(slot);
        if (column == null || index < 0) {
            fromRescued(node);
        } else if (column instanceof LongVector longs) {
            fromLong(type, longs.values()[index]);
        } else if (column instanceof BytesVector bytes) {
            fromBytes(type, bytes.data(), bytes.start(index), bytes.end(index));
        } else if (column instanceof StructVector struct) {
            struct(type.asStructType(), struct, index, node);
        } else if (type.isMapType() && type.asMapType().keyType().isPrimitiveType()) {
            map(type.asMapType(), (RepeatedVector) column, index, node);
        } else {
            array(type.asNestedType().fields(), (RepeatedVector) column, index, node);
        }
    }

    private void struct(Types.StructType type, StructVector column, int index, RescuedTree.@Nullable Node node) {
        int object = tape.add(TokenType.OBJECT, 0);
        Map<String, RescuedTree.Node> others = childrenOf(node);
        List<Types.NestedField> fields = type.fields();
        for (int position = 0; position < fields.size(); position++) {
            Types.NestedField field = fields.get(position);
            ColumnVector part = column.filled(position);
            if ((part != null && part.indexOf(index) >= 0) || statedNulls.contains(field.fieldId())) {
                tape.add(TokenType.TEXT, field.name());
                value(field.type(), part, index, others.remove(field.name()));
            }
        }
        endObject(object, others);
    }

    private void map(Types.MapType type, RepeatedVector column, int index, RescuedTree.@Nullable Node node) {
        int object = tape.add(TokenType.OBJECT, 0);
        Map<String, RescuedTree.Node> others = childrenOf(node);
        for (int slot = column.start(index); slot < column.end(index); slot++) {
            String key = keyText(type.keyType(), column.part(0), slot);
            tape.add(TokenType.TEXT, key);
            value(type.valueType(), column.part(1), slot, others.remove(key));
        }
        endObject(object, others);
    }

    /** A list, or a map whose keys are no names, as objects with a key and a value. */
    private void array(
            List<Types.NestedField> parts, RepeatedVector column, int index, RescuedTree.@Nullable Node node) {
        int array = tape.add(TokenType.ARRAY, 0);
        int start = column.start(index);
        for (int slot = start; slot < column.end(index); slot++) {
            if (parts.size() == 1) {
                value(
                        parts.get(0).type(),
                        column.part(0),
                        slot,
                        node == null ? null : node.children.get(Integer.toString(slot - start)));
            } else {
                int pair = tape.add(TokenType.OBJECT, 0);
                for (int position = 0; position < parts.size(); position++) {
                    tape.add(TokenType.TEXT, parts.get(position).name());
                    value(parts.get(position).type(), column.part(position), slot, null);
                }
                tape.end(pair);
            }
        }
        tape.end(array);
    }

    private static Map<String, RescuedTree.Node> childrenOf(RescuedTree.@Nullable Node node) {
        return node == null ? new LinkedHashMap<>() : new LinkedHashMap<>(node.children);
    }

    private void endObject(int object, Map<String, RescuedTree.Node> rescuedFields) {
        rescuedFields.forEach((name, child) -> {
            tape.add(TokenType.TEXT, name);
            fromRescued(child);
        });
        tape.end(object);
    }

    private void fromRescued(RescuedTree.@Nullable Node node) {
        if (node == null) {
            tape.add(TokenType.NULL, 0);
        } else if (node.pointer >= 0) {
            taken.add(node);
            copy(node.pointer + 1);
        } else {
            endObject(tape.add(TokenType.OBJECT, 0), node.children);
        }
    }

    private void copy(int token) {
        int copy = tape.copy(rescued, token);
        if (rescued.kind(token).isContainer()) {
            for (int part = token + 1; part < rescued.after(token); part = rescued.after(part)) {
                copy(part);
            }
            tape.end(copy);
        }
    }

    private void fromLong(Type type, long value) {
        switch (type.typeId()) {
            case BOOLEAN -> tape.add(TokenType.BOOLEAN, value);
            case FLOAT -> tape.add(TokenType.FLOAT, Double.doubleToRawLongBits(Float.intBitsToFloat((int) value)));
            case DOUBLE -> tape.add(TokenType.DOUBLE, value);
            case DECIMAL -> decimal(type, BigInteger.valueOf(value));
            case DATE -> tape.add(TokenType.DATE, value);
            case TIME -> tape.add(TokenType.TEXT, PlainText.of(Duration.of(value, ChronoUnit.MICROS)));
            case TIMESTAMP ->
                tape.add(
                        ((Types.TimestampType) type).shouldAdjustToUTC()
                                ? TokenType.INSTANT
                                : TokenType.LOCAL_TIMESTAMP,
                        value);
            case TIMESTAMP_NANO ->
                tape.add(
                        TokenType.TEXT,
                        DateTimeUtil.nanosToIsoTimestamp(value)
                                + (((Types.TimestampNanoType) type).shouldAdjustToUTC() ? "Z" : ""));
            default -> tape.add(TokenType.INTEGER, value);
        }
    }

    private void fromBytes(Type type, byte[] bytes, int from, int to) {
        switch (type.typeId()) {
            case STRING -> tape.add(TokenType.TEXT, bytes, from, to);
            case DECIMAL -> decimal(type, new BigInteger(bytes, from, to - from));
            case UUID -> {
                ByteBuffer value = ByteBuffer.wrap(bytes, from, to - from);
                tape.add(TokenType.TEXT, new UUID(value.getLong(), value.getLong()).toString());
            }
            default -> tape.add(TokenType.BINARY, bytes, from, to);
        }
    }

    private void decimal(Type type, BigInteger unscaled) {
        tape.add(TokenType.NUMBER, new BigDecimal(unscaled, ((Types.DecimalType) type).scale()).toPlainString());
    }
}
