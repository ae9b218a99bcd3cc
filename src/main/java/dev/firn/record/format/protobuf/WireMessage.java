package dev.firn.record.format.protobuf;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Utf8;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.ScopedReservation;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.function.LongConsumer;

/**
 * One message's fields, by number and then in the order sent. A <em>position</em> is a place in that order, and a field
 * has those from {@code start(number)} up to {@code end(number)}. Closing a message closes those opened after it.
 *
 * <p>A method that reads a value throws {@link MalformedInputException} if the value has another wire type.
 */
public final class WireMessage implements AutoCloseable {
    private static final int MAX_TAG_AND_NUMBER_BYTES = 15;

    private final WireFields fields;
    private final int first;
    private final int end;

    WireMessage(WireFields fields, int first, int end) {
        this.fields = fields;
        this.first = first;
        this.end = end;
    }

    public int start(int number) {
        // Search for a value just below this number's keys. It would have wire type 7, which no key has, so the search
        // always gives the insertion point.
        return -1 - Arrays.binarySearch(fields.keys, first, end, ((long) number << Integer.SIZE) - 1);
    }

    public int end(int number) {
        return start(number + 1);
    }

    /** The position after the last field. */
    public int end() {
        return end;
    }

    /**
     * The position of the field's last value, or -1. Only the last counts for a field that is not a list or a message.
     */
    int last(int number) {
        int last = end(number) - 1;
        return last >= first && numberAt(last) == number ? last : -1;
    }

    /**
     * Finds the member of a oneof that was set last. Returns the position of its first value since any other member was
     * set, or -1 if none was set.
     */
    public int oneof(int... numbers) {
        int chosen = -1;
        int replacedIndex = -1;
        for (int number : numbers) {
            int last = last(number);
            if (last >= 0 && chosen >= 0) {
                replacedIndex = Math.max(replacedIndex, Math.min(index(last), index(chosen)));
            }
            chosen = last >= 0 && (chosen < 0 || index(last) > index(chosen)) ? last : chosen;
        }
        while (chosen > first && numberAt(chosen - 1) == numberAt(chosen) && index(chosen - 1) > replacedIndex) {
            chosen--;
        }
        return chosen;
    }

    public int numberAt(int position) {
        return (int) (fields.keys[position] >>> Integer.SIZE);
    }

    /** The bits of a numeric field, which are 0 if it is absent. */
    long scalar(int number, int wireType) {
        int last = last(number);
        return last < 0 ? 0 : valueAt(last, wireType);
    }

    long valueAt(int position, int wireType) {
        if (wireTypeAt(position) != wireType) {
            throw new MalformedInputException("field %d has wire type %d, where its schema has %d"
                    .formatted(numberAt(position), wireTypeAt(position), wireType));
        }
        return fields.values[index(position)];
    }

    /** Gives the number at a position, or all that are packed there. */
    void forEachNumberAt(int position, int wireType, LongConsumer action) {
        if (wireTypeAt(position) != WireFormat.WIRETYPE_LENGTH_DELIMITED) {
            action.accept(valueAt(position, wireType));
            return;
        }
        CodedInputStream in = CodedInputStream.newInstance(array(), from(position), to(position) - from(position));
        try {
            while (!in.isAtEnd()) {
                action.accept(WireFields.readNumber(in, wireType));
            }
        } catch (IOException e) {
            throw new MalformedInputException("the packed numbers of field " + numberAt(position) + " are cut off");
        }
    }

    byte[] array() {
        return fields.bytes;
    }

    /** Where the bytes at a position start in the array. Position -1 has none. */
    public int from(int position) {
        return position < 0 ? 0 : (int) (valueAt(position, WireFormat.WIRETYPE_LENGTH_DELIMITED) >>> Integer.SIZE);
    }

    public int to(int position) {
        return position < 0 ? 0 : (int) valueAt(position, WireFormat.WIRETYPE_LENGTH_DELIMITED);
    }

    /** Adds the string at a position, which makes a bad record unless it is UTF-8. */
    void addText(int position, Tape tape) {
        if (Utf8.firstInvalid(array(), from(position), to(position)) >= 0) {
            tape.rejectNext(Utf8.INVALID_STRING);
        }
        tape.add(TokenType.TEXT, array(), from(position), to(position));
    }

    void addBytes(int position, Tape tape) {
        tape.add(TokenType.BINARY, array(), from(position), to(position));
    }

    /** Adds all values of a field as the bytes that encode them, with their tags. */
    void addEncoded(int number, Tape tape) {
        int room = 0;
        for (int position = start(number); position < end(number); position++) {
            room += MAX_TAG_AND_NUMBER_BYTES + contentLength(position);
        }
        int start = tape.reserve(room);
        CodedOutputStream out = CodedOutputStream.newInstance(tape.scratch(), start, room);
        try {
            for (int position = start(number); position < end(number); position++) {
                encode(position, out);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        tape.add(TokenType.BINARY, tape.scratch(), start, start + out.getTotalBytesWritten());
    }

    /** The bytes of this message without some of its fields. The memory is left charged with them. */
    public byte[] encodeWithout(IntPredicate isLeftOut, ScopedReservation memory) {
        long room = 0;
        for (int position = first; position < end; position++) {
            room += isLeftOut.test(numberAt(position)) ? 0 : MAX_TAG_AND_NUMBER_BYTES + contentLength(position);
        }
        memory.grow(2 * room);
        byte[] bytes = new byte[Math.toIntExact(room)];
        CodedOutputStream out = CodedOutputStream.newInstance(bytes);
        try {
            for (int position = first; position < end; position++) {
                if (!isLeftOut.test(numberAt(position))) {
                    encode(position, out);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Arrays.copyOf(bytes, out.getTotalBytesWritten());
    }

    /** Whether the value at a position is a string, bytes, a message or packed numbers. */
    public boolean isDelimited(int position) {
        return wireTypeAt(position) == WireFormat.WIRETYPE_LENGTH_DELIMITED;
    }

    /** How many bytes the value at a position holds, or 0 if it is a number. */
    public int contentLength(int position) {
        long value = fields.values[index(position)];
        return hasContent(position) ? (int) value - (int) (value >>> Integer.SIZE) : 0;
    }

    private void encode(int position, CodedOutputStream out) throws IOException {
        long value = fields.values[index(position)];
        int from = (int) (value >>> Integer.SIZE);
        out.writeTag(numberAt(position), wireTypeAt(position));
        switch (wireTypeAt(position)) {
            case WireFormat.WIRETYPE_VARINT -> out.writeUInt64NoTag(value);
            case WireFormat.WIRETYPE_FIXED64 -> out.writeFixed64NoTag(value);
            case WireFormat.WIRETYPE_FIXED32 -> out.writeFixed32NoTag((int) value);
            case WireFormat.WIRETYPE_LENGTH_DELIMITED -> out.writeUInt32NoTag((int) value - from);
            default -> {}
        }
        if (hasContent(position)) {
            out.writeRawBytes(array(), from, (int) value - from);
        }
    }

    private boolean hasContent(int position) {
        return wireTypeAt(position) == WireFormat.WIRETYPE_LENGTH_DELIMITED
                || wireTypeAt(position) == WireFormat.WIRETYPE_START_GROUP;
    }

    /** Opens the message that a field is. An absent one has no fields. */
    public WireMessage message(int number) {
        return merged(start(number), end(number));
    }

    /** Opens one element of a repeated field. */
    public WireMessage messageAt(int position) {
        return merged(position, position + 1);
    }

    /** Opens the message whose parts lie from one position up to another. */
    public WireMessage merged(int start, int stop) {
        int mark = fields.size;
        for (int position = start; position < stop; position++) {
            fields.scan(from(position), to(position));
        }
        return fields.finish(mark);
    }

    @Override
    public void close() {
        fields.size = first;
    }

    private int wireTypeAt(int position) {
        return WireFormat.getTagWireType((int) fields.keys[position]);
    }

    /** The index in {@link WireFields#values} of the value at this position. A value sent later has a higher index. */
    private int index(int position) {
        return (int) fields.keys[position] >>> WireFields.WIRE_TYPE_BITS;
    }
}
