package dev.firn.record.format;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Bytes that hold records, with all that is needed to decode them: a request body, a queue message, or a bad record
 * that waits for its replay.
 *
 * @param array holds the bytes from {@code from} up to {@code to}, already decompressed, and UTF-8 if text
 * @param context what the bytes do not say themselves, as a dead letter stores it: the writer schema of {@link
 *     InputFormat#AVRO_RECORD}, a {@link CsvContext}, or why {@link InputFormat#UNREADABLE} bytes are
 * @param extraFields a JSON object whose fields are added to each record: a dead letter's metadata columns
 * @param cause why the bytes are unreadable, if that is one of the causes that code acts on
 */
@SuppressWarnings("ArrayRecordComponent") // Bodies are too large to copy, and payloads are never compared.
public record Payload(
        InputFormat format,
        byte[] array,
        int from,
        int to,
        @Nullable String context,
        byte @Nullable [] extraFields,
        @Nullable UnreadableCause cause) {
    /** The context of CSV whose cells are in the order of the table's columns. */
    public static final String HEADER_ABSENT = "header=absent";

    public Payload(
            InputFormat format,
            byte[] array,
            int from,
            int to,
            @Nullable String context,
            byte @Nullable [] extraFields) {
        this(format, array, from, to, context, extraFields, null);
    }

    public Payload(InputFormat format, byte[] bytes, @Nullable String context, byte @Nullable [] extraFields) {
        this(format, bytes, 0, bytes.length, context, extraFields);
    }

    public static Payload of(InputFormat format, byte[] bytes) {
        return new Payload(format, bytes, null, null);
    }

    public int length() {
        return to - from;
    }

    /** The bytes alone. This copies them unless they fill their array. */
    public byte[] bytes() {
        return length() == array.length ? array : Arrays.copyOfRange(array, from, to);
    }

    /** The bytes, without a copy. */
    public ByteBuffer view() {
        return ByteBuffer.wrap(array, from, length());
    }

    /** The same payload in an array of its own. */
    public Payload detached() {
        return withExtraFields(extraFields);
    }

    /** The same payload in an array of its own, with these extra fields. */
    public Payload withExtraFields(byte @Nullable [] json) {
        return new Payload(format, bytes(), 0, length(), context, json, cause);
    }

    public Payload withCause(@Nullable UnreadableCause other) {
        return new Payload(format, array, from, to, context, extraFields, other);
    }
}
