package dev.firn.batch;

import org.jspecify.annotations.Nullable;

/**
 * Bytes that hold records, with all that is needed to decode them: a request body, a queue message, or a bad record
 * that waits for its replay.
 *
 * @param bytes already decompressed, and UTF-8 if text
 * @param context what the bytes do not say themselves: the writer schema of {@link Format#AVRO_RECORD}, or the header
 *     row of CSV bytes that lack one
 * @param extraFields a JSON object whose fields are added to each record
 */
@SuppressWarnings("ArrayRecordComponent") // Bodies are too large to copy, and messages are never compared.
public record Message(Format format, byte[] bytes, @Nullable String context, byte @Nullable [] extraFields) {
    public static Message of(Format format, byte[] bytes) {
        return new Message(format, bytes, null, null);
    }
}
