package dev.firn.record.format.protobuf;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.runtime.memory.ScopedReservation;
import java.io.IOException;
import java.util.Arrays;

/**
 * Where the fields of the open messages lie in their bytes, as a stack. protobuf-java's own messages would copy every
 * value, and take up to a hundred times their size with no way to charge for it.
 */
public final class WireFields {
    static final int WIRE_TYPE_BITS = 3;

    private static final int FIELD_BYTES = 2 * Long.BYTES;

    final byte[] bytes;
    // A field's number in the high half; in the low one its index in the values, and its wire type.
    long[] keys = {};
    // A number itself, or where a field's content starts in the high half and where it ends in the low one.
    long[] values = {};
    int size;

    private final ScopedReservation memory;

    public WireFields(byte[] bytes, ScopedReservation memory) {
        this.bytes = bytes;
        this.memory = memory;
    }

    /** Opens the message that has these bytes, or throws {@link MalformedInputException}. */
    public WireMessage open(int from, int to) {
        int first = size;
        scan(from, to);
        return finish(first);
    }

    /** Makes one message of all that was scanned since the stack had this size. */
    WireMessage finish(int first) {
        Arrays.sort(keys, first, size);
        return new WireMessage(this, first, size);
    }

    void scan(int from, int to) {
        CodedInputStream in = CodedInputStream.newInstance(bytes, from, to - from);
        try {
            for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
                add(tag, readValue(in, tag, from));
            }
        } catch (IOException e) {
            throw new MalformedInputException("a field is cut off, or has no valid tag or length");
        }
    }

    private static long readValue(CodedInputStream in, int tag, int offset) throws IOException {
        return switch (WireFormat.getTagWireType(tag)) {
            case WireFormat.WIRETYPE_LENGTH_DELIMITED -> {
                int length = in.readRawVarint32();
                long start = (long) offset + in.getTotalBytesRead();
                in.skipRawBytes(length);
                yield start << Integer.SIZE | (start + length);
            }
            case WireFormat.WIRETYPE_START_GROUP -> {
                long start = (long) offset + in.getTotalBytesRead();
                in.skipField(tag);
                yield start << Integer.SIZE | (offset + in.getTotalBytesRead());
            }
            default -> readNumber(in, WireFormat.getTagWireType(tag));
        };
    }

    static long readNumber(CodedInputStream in, int wireType) throws IOException {
        return switch (wireType) {
            case WireFormat.WIRETYPE_VARINT -> in.readRawVarint64();
            case WireFormat.WIRETYPE_FIXED64 -> in.readRawLittleEndian64();
            case WireFormat.WIRETYPE_FIXED32 -> in.readRawLittleEndian32();
            default -> throw new IOException("Invalid wire type " + wireType);
        };
    }

    private void add(int tag, long value) {
        if (size == keys.length) {
            int longer = size + size / 2 + 32;
            memory.grow((long) (longer - size) * FIELD_BYTES);
            keys = Arrays.copyOf(keys, longer);
            values = Arrays.copyOf(values, longer);
        }
        keys[size] = (long) WireFormat.getTagFieldNumber(tag) << Integer.SIZE
                | (long) size << WIRE_TYPE_BITS
                | WireFormat.getTagWireType(tag);
        values[size++] = value;
    }
}
