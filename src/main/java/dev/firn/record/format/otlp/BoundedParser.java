package dev.firn.record.format.otlp;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.format.Utf8;
import dev.firn.record.format.protobuf.WireFields;
import dev.firn.record.format.protobuf.WireMessage;
import dev.firn.runtime.memory.ScopedReservation;
import org.jspecify.annotations.Nullable;

/** Parses a message with its generated class, after charging the most that its objects can take. */
final class BoundedParser {
    /** What parsing gave: a message, or else the reason why the records that need it are bad. */
    record Parsed(Message message, @Nullable String fault) {}

    // The costliest field is an unknown one, which gets a map entry and a list for each wire type.
    private static final int FIELD_BYTES = 400;
    // A field takes at least two bytes as it is sent.
    private static final int WORST_BYTES_A_BYTE = FIELD_BYTES / 2;
    // A string can take two bytes a character, and is copied once more on its way to the tape.
    private static final int TEXT_BYTES_A_BYTE = 3;
    // A packed number of one byte becomes a long, in an array that is copied as it grows.
    private static final int PACKED_BYTES_A_BYTE = 20;
    // A message up to this size is charged as the worst one, which is quicker than counting its fields.
    private static final int UNCOUNTED_BYTES = 4 << 10;
    // An object in an attribute's value is three messages: an AnyValue, a KeyValueList and a KeyValue.
    private static final int MESSAGES_A_LEVEL = 3;

    private final int maxDepth;
    private final int maxNestedMessages;

    BoundedParser(int maxDepth) {
        this.maxDepth = maxDepth;
        this.maxNestedMessages = MESSAGES_A_LEVEL * (maxDepth + 1);
    }

    /**
     * Parses some bytes as a message of the same type as another.
     *
     * @param memory is left charged with the result
     * @throws MalformedInputException if the bytes are no such message
     */
    Parsed parse(Message type, byte[] bytes, int from, int to, ScopedReservation memory) {
        Descriptor descriptor = type.getDescriptorForType();
        if (to - from <= UNCOUNTED_BYTES) {
            memory.grow((long) WORST_BYTES_A_BYTE * (to - from));
        } else {
            memory.grow(weigh(descriptor, new WireFields(bytes, memory).open(from, to), 0));
        }
        CodedInputStream in = CodedInputStream.newInstance(bytes, from, to - from);
        in.setRecursionLimit(maxNestedMessages);
        try {
            Message message = type.getParserForType().parseFrom(in);
            // A field with another wire type is kept as an unknown one. That is how another signal's record looks.
            for (int number : message.getUnknownFields().asMap().keySet()) {
                if (descriptor.findFieldByNumber(number) != null) {
                    throw new MalformedInputException(
                            "field %d is not that of a %s".formatted(number, descriptor.getName()));
                }
            }
            return new Parsed(message, null);
        } catch (InvalidProtocolBufferException e) {
            return new Parsed(type, faultOf(e));
        }
    }

    /** protobuf-java tells its failures apart only by their messages. */
    private String faultOf(InvalidProtocolBufferException failure) {
        String text = String.valueOf(failure.getMessage());
        if (text.contains("invalid UTF-8")) {
            return Utf8.INVALID_STRING;
        }
        if (text.contains("levels of nesting")) {
            return TypedTokens.tooDeep(maxDepth);
        }
        throw new MalformedInputException("a field is cut off, or has no valid tag or length");
    }

    /** The most that a message's objects take. This closes the message. */
    private long weigh(Descriptor type, WireMessage message, int nesting) {
        try (message) {
            long bytes = 0;
            for (int position = message.start(1); position < message.end(); position++) {
                FieldDescriptor field = type.findFieldByNumber(message.numberAt(position));
                long length = message.contentLength(position);
                bytes += FIELD_BYTES;
                if (!message.isDelimited(position)) {
                    bytes += WORST_BYTES_A_BYTE * length;
                } else if (field == null || field.getJavaType() != FieldDescriptor.JavaType.MESSAGE) {
                    bytes += (field != null && field.isPackable() ? PACKED_BYTES_A_BYTE : TEXT_BYTES_A_BYTE) * length;
                } else if (nesting < maxNestedMessages) {
                    bytes += weigh(field.getMessageType(), message.messageAt(position), nesting + 1);
                }
            }
            return bytes;
        }
    }
}
