package dev.firn.source.kafka;

import com.google.protobuf.CodedInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What names a schema in Confluent's wire format, before a key or value or in a header: a zero byte and an id of four
 * bytes, or a one and a GUID of sixteen. For Protobuf, the indexes of a message in that schema follow.
 *
 * @param text the id or GUID as the registry's paths have it
 */
record SchemaId(String text, boolean isGuid) {

    private static final int MAX_INDEXES = 100;

    /** Whether the bytes are an id, with or without indexes, and nothing else. */
    static boolean isWhole(byte[] header) {
        ByteBuffer bytes = ByteBuffer.wrap(header);
        return read(bytes) != null && (!bytes.hasRemaining() || (readIndexes(bytes) != null && !bytes.hasRemaining()));
    }

    /** Takes the id that the bytes start with, or gives null. */
    static @Nullable SchemaId read(ByteBuffer bytes) {
        int magic = bytes.hasRemaining() ? bytes.get() : -1;
        if (magic == 0 && bytes.remaining() >= Integer.BYTES) {
            return new SchemaId(Integer.toString(bytes.getInt()), false);
        }
        return magic == 1 && bytes.remaining() >= 2 * Long.BYTES
                ? new SchemaId(new UUID(bytes.getLong(), bytes.getLong()).toString(), true)
                : null;
    }

    /** Takes the message indexes that the bytes start with, or gives null. They are zigzag varints, after their count. */
    static @Nullable List<Integer> readIndexes(ByteBuffer bytes) {
        CodedInputStream in =
                CodedInputStream.newInstance(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
        try {
            int count = in.readSInt32();
            if (count < 0 || count > MAX_INDEXES) {
                return null;
            }
            List<Integer> indexes = new ArrayList<>();
            while (indexes.size() < count) {
                indexes.add(in.readSInt32());
            }
            bytes.position(bytes.position() + in.getTotalBytesRead());
            // No index is short for the first message.
            return count == 0 ? List.of(0) : indexes;
        } catch (IOException e) {
            return null;
        }
    }
}
