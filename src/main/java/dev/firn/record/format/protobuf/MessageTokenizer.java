package dev.firn.record.format.protobuf;

import static com.google.protobuf.WireFormat.WIRETYPE_VARINT;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.OneofDescriptor;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.format.protobuf.CompiledProtobufSchema.Field;
import dev.firn.record.format.protobuf.CompiledProtobufSchema.Layout;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.text.Excerpts;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Puts one message on a tape as protobuf-java would read it: the last value of a field counts, and the parts of a message are
 * merged. A depth is that of the object or array that a value would be.
 */
final class MessageTokenizer {
    private static final int MAP_ENTRY_BYTES = 160;

    private final CompiledProtobufSchema schema;
    private final Tape tape;
    private final int maxDepth;
    private final ScopedReservation memory;

    MessageTokenizer(CompiledProtobufSchema schema, Tape tape, int maxDepth, ScopedReservation memory) {
        this.schema = schema;
        this.tape = tape;
        this.maxDepth = maxDepth;
        this.memory = memory;
    }

    void object(Layout layout, WireMessage message, int depth) {
        if (isTooDeep(depth)) {
            return;
        }
        int[] chosen = new int[layout.oneofs().length];
        Arrays.setAll(chosen, oneof -> message.oneof(layout.oneofs()[oneof]));
        int object = tape.add(TokenType.OBJECT, 0);
        int known = 0;
        for (Field named : layout.fields()) {
            FieldDescriptor field = named.descriptor();
            int start = message.start(field.getNumber());
            int end = message.end(field.getNumber());
            known += end - start;
            OneofDescriptor oneof = field.getRealContainingOneof();
            if (oneof != null) {
                int first = chosen[oneof.getIndex()];
                start = first >= start && first < end ? first : end;
            }
            tape.addName(named.name(), named.type());
            if (field.isMapField()) {
                map(field, message, depth + 1);
            } else if (field.isRepeated()) {
                list(field, message, depth + 1);
            } else if (start < end || !field.hasPresence()) {
                value(field, message, start, end, depth + 1);
            } else if (field.isRequired()) {
                throw new MalformedInputException("it lacks the required field " + Excerpts.of(field.getName()));
            } else {
                tape.add(TokenType.NULL, 0);
            }
        }
        if (known < message.end() - message.start(1)) {
            addUnknown(layout.message(), message);
        }
        tape.end(object);
    }

    /** Adds each field that the schema lacks as {@code #number}, with its bytes as a message of its own would have them. */
    private void addUnknown(Descriptor type, WireMessage message) {
        for (int position = message.start(1);
                position < message.end();
                position = message.end(message.numberAt(position))) {
            int number = message.numberAt(position);
            if (type.findFieldByNumber(number) == null) {
                tape.add(TokenType.TEXT, "#" + number);
                tape.setWriterType(tape.size() - 1, CompiledProtobufSchema.UNKNOWN_TYPE);
                message.addEncoded(number, tape);
            }
        }
    }

    private void list(FieldDescriptor field, WireMessage message, int depth) {
        if (isTooDeep(depth)) {
            return;
        }
        int array = tape.add(TokenType.ARRAY, 0);
        int end = message.end(field.getNumber());
        for (int position = message.start(field.getNumber()); position < end; position++) {
            if (field.isPackable()) {
                message.forEachNumberAt(position, wireType(field), bits -> ScalarTokens.addNumber(field, bits, tape));
            } else {
                value(field, message, position, position + 1, depth + 1);
            }
        }
        tape.end(array);
    }

    private void map(FieldDescriptor field, WireMessage message, int depth) {
        if (isTooDeep(depth)) {
            return;
        }
        FieldDescriptor key = field.getMessageType().findFieldByNumber(1);
        FieldDescriptor value = field.getMessageType().findFieldByNumber(2);
        int start = message.start(field.getNumber());
        int end = message.end(field.getNumber());
        memory.grow((long) MAP_ENTRY_BYTES * (end - start));
        Map<ByteBuffer, Integer> lastEntries = new LinkedHashMap<>();
        for (int position = start; position < end; position++) {
            try (WireMessage entry = message.messageAt(position)) {
                lastEntries.put(keyText(key, entry), position);
            }
        }
        int object = tape.add(TokenType.OBJECT, 0);
        lastEntries.forEach((text, position) -> {
            try (WireMessage entry = message.messageAt(position)) {
                if (key.getType() == FieldDescriptor.Type.STRING) {
                    entry.addText(entry.last(1), tape);
                } else {
                    tape.add(TokenType.TEXT, UTF_8.decode(text).toString());
                }
                value(value, entry, entry.start(2), entry.end(2), depth + 1);
            }
        });
        tape.end(object);
        memory.shrink((long) MAP_ENTRY_BYTES * (end - start));
    }

    private static ByteBuffer keyText(FieldDescriptor key, WireMessage entry) {
        if (key.getType() == FieldDescriptor.Type.STRING) {
            int last = entry.last(1);
            return ByteBuffer.wrap(entry.array(), entry.from(last), entry.to(last) - entry.from(last));
        }
        return UTF_8.encode(ScalarTokens.keyText(key, entry.scalar(1, wireType(key))));
    }

    /** Adds the one value that lies from one position up to another, or its type's default if none does. */
    private void value(FieldDescriptor field, WireMessage parent, int start, int end, int depth) {
        int last = start < end ? end - 1 : -1;
        switch (field.getJavaType()) {
            case STRING -> parent.addText(last, tape);
            case BYTE_STRING -> parent.addBytes(last, tape);
            case MESSAGE -> {
                try (WireMessage message = parent.merged(start, end)) {
                    message(schema.layoutOf(field.getMessageType()), message, depth);
                }
            }
            default -> ScalarTokens.addNumber(field, last < 0 ? 0 : parent.valueAt(last, wireType(field)), tape);
        }
    }

    private void message(Layout layout, WireMessage message, int depth) {
        WellKnownType known = layout.wellKnown();
        if (known == null) {
            object(layout, message, depth);
            return;
        }
        switch (known) {
            case WRAPPER ->
                value(layout.fields().get(0).descriptor(), message, message.start(1), message.end(1), depth);
            case STRUCT -> map(layout.fields().get(0).descriptor(), message, depth);
            case LIST_VALUE -> list(layout.fields().get(0).descriptor(), message, depth);
            case VALUE -> jsonValue(layout, message, depth);
            case EMPTY -> tape.add(TokenType.BOOLEAN, 1);
            case TIMESTAMP ->
                TypedTokens.addInstant(
                        message.scalar(1, WIRETYPE_VARINT), (int) message.scalar(2, WIRETYPE_VARINT), tape);
            case DURATION -> ScalarTokens.addDuration(message, tape);
            case DATE -> ScalarTokens.addDate(message, tape);
            case TIME_OF_DAY -> ScalarTokens.addTimeOfDay(message, tape);
            case DECIMAL -> ScalarTokens.addDecimal(message, tape);
        }
    }

    /** Adds a {@code google.protobuf.Value}. Its fields are numbered from 1 in order, and field 1 stands for null. */
    private void jsonValue(Layout layout, WireMessage message, int depth) {
        int first = message.oneof(layout.oneofs()[0]);
        int number = first < 0 ? 1 : message.numberAt(first);
        if (number == 1) {
            tape.add(TokenType.NULL, 0);
        } else {
            value(layout.fields().get(number - 1).descriptor(), message, first, message.end(number), depth);
        }
    }

    private boolean isTooDeep(int depth) {
        if (depth > maxDepth) {
            TypedTokens.rejectTooDeep(maxDepth, tape);
        }
        return depth > maxDepth;
    }

    private static int wireType(FieldDescriptor field) {
        return field.getLiteType().getWireType();
    }
}
