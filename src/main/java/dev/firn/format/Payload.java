package dev.firn.format;

import org.jspecify.annotations.Nullable;

/**
 * Bytes that hold records, with all that is needed to decode them: a request body, a queue message, or a bad record
 * that waits for its replay.
 *
 * @param bytes already decompressed, and UTF-8 if text
 * @param context what the bytes do not say themselves: the writer schema of {@link InputFormat#AVRO_RECORD}, or the header
 *     row of CSV bytes that lack one
 * @param extraFields a JSON object whose fields are added to each record
 */
@SuppressWarnings("ArrayRecordComponent") // Bodies are too large to copy, and messages are never compared.
public record Payload(
        InputFormat format, byte[] bytes, @Nullable String context, byte @Nullable [] extraFields) {
    public static Payload of(InputFormat format, byte[] bytes) {
        return new Payload(format, bytes, null, null);
    }
}
