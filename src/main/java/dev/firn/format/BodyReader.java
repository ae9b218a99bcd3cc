package dev.firn.format;

import dev.firn.memory.Limits;
import dev.firn.memory.Reservation;
import dev.firn.memory.ScopedReservation;
import dev.firn.memory.TooLargeException;
import dev.firn.schema.ColumnNames;
import dev.firn.text.Excerpts;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Turns a request body into a message, within the size limits and the memory budget. Thread-safe. */
@Component
public final class BodyReader {
    private static final int FIRST_BUFFER_BYTES = 16 * 1024;
    private static final int MAX_STEP = 16;

    private final long requestBytes;
    private final long decodedBytes;

    public BodyReader(Limits limits) {
        this.requestBytes = limits.requestSize().toBytes();
        this.decodedBytes = limits.decodedSize().toBytes();
    }

    /**
     * Reads a body to its end, decompresses it, and turns a stated charset into UTF-8.
     *
     * @param contentLength -1 if unknown
     * @param memory is charged as bytes arrive, and left charged with the message's bytes alone
     * @throws TooLargeException if the body is past a size limit
     * @throws dev.firn.memory.BudgetFullException if the memory for it is not free now
     * @throws UnreadableBodyException if the headers are unknown, or the body is not what they say
     * @throws IOException only if the stream fails
     */
    public Payload read(
            InputStream body,
            long contentLength,
            @Nullable String contentType,
            @Nullable String contentEncoding,
            Reservation memory)
            throws IOException {
        ContentType type = ContentType.parse(contentType);
        StreamCodec compression = compression(contentEncoding);
        ScopedReservation scoped = new ScopedReservation(memory);
        try {
            byte[] bytes = receive(body, contentLength, scoped);
            if (compression != null && bytes.length > 0) {
                bytes = decompress(bytes, compression, scoped);
            }
            if (bytes.length > decodedBytes) {
                throw BoundedBuffer.tooLarge();
            }
            if (type.format() != InputFormat.AVRO) {
                bytes = toUtf8(bytes, type.charset(), scoped);
            }
            return Payload.of(type.format(), bytes);
        } catch (IOException | RuntimeException e) {
            scoped.close();
            throw e;
        }
    }

    private static @Nullable StreamCodec compression(@Nullable String header) {
        String name = header == null ? "" : ColumnNames.fold(header);
        return switch (name) {
            case "", "identity" -> null;
            case "gzip", "x-gzip" -> StreamCodec.GZIP;
            case "zstd" -> StreamCodec.ZSTD;
            case "deflate" -> StreamCodec.ZLIB;
            default ->
                throw new UnreadableBodyException(
                        "Cannot read Content-Encoding %s: send gzip, zstd, deflate or none"
                                .formatted(Excerpts.of(name)),
                        true);
        };
    }

    /** Past the first buffer, holds at most 16 times what has arrived, whatever length the client has promised. */
    private byte[] receive(InputStream body, long contentLength, ScopedReservation memory) throws IOException {
        if (contentLength > requestBytes) {
            throw tooLarge();
        }
        long most = contentLength >= 0 ? contentLength : requestBytes + 1;
        byte[] bytes = {};
        int size = 0;
        while (size == bytes.length && size < most) {
            long next = contentLength >= 0 && size > 0 ? stepToward(contentLength, size) : 2L * size;
            bytes = BoundedBuffer.resized(bytes, (int) Math.min(most, Math.max(FIRST_BUFFER_BYTES, next)), memory);
            size += body.readNBytes(bytes, size, bytes.length - size);
        }
        if (size > requestBytes) {
            throw tooLarge();
        }
        if (size < contentLength) {
            throw new EOFException(
                    "Cannot read the body: it ended after %d of %d bytes".formatted(size, contentLength));
        }
        return BoundedBuffer.resized(bytes, size, memory);
    }

    /** Counts back from the whole length, so that the last copy is a small one. */
    private static long stepToward(long length, int size) {
        long step = length;
        while (step / MAX_STEP > size) {
            step /= MAX_STEP;
        }
        return step;
    }

    private TooLargeException tooLarge() {
        return new TooLargeException(
                "Cannot take a body of more than the %d bytes of firn.limits.request-size: send smaller batches, or raise that limit"
                        .formatted(requestBytes));
    }

    private byte[] decompress(byte[] bytes, StreamCodec compression, ScopedReservation memory) {
        try {
            return replace(bytes, compression.expanding(bytes, 0, bytes.length), memory);
        } catch (IOException e) {
            throw new UnreadableBodyException(
                    "Cannot decompress the body as %s (%s): send it whole, with the Content-Encoding that it has"
                            .formatted(
                                    ColumnNames.fold(compression.name()),
                                    e.getMessage() == null ? "it is cut off" : e.getMessage()),
                    false);
        }
    }

    private byte[] toUtf8(byte[] bytes, Charset charset, ScopedReservation memory) {
        if (charset.equals(StandardCharsets.UTF_8)) {
            requireText(bytes);
            return bytes;
        }
        BoundedBuffer.Source recoded = out -> {
            try (Writer writer = new OutputStreamWriter(out, StandardCharsets.UTF_8.newEncoder())) {
                new InputStreamReader(new ByteArrayInputStream(bytes), charset.newDecoder()).transferTo(writer);
            }
        };
        try {
            return replace(bytes, recoded, memory);
        } catch (IOException e) {
            throw new UnreadableBodyException(
                    "Cannot read the body in charset %s: state the charset that it has".formatted(charset), false);
        }
    }

    private byte[] replace(byte[] bytes, BoundedBuffer.Source source, ScopedReservation memory) throws IOException {
        byte[] result = BoundedBuffer.of(source, decodedBytes, memory);
        memory.shrink(bytes.length);
        return result;
    }

    /** Names the missing header, where the body would otherwise become a heap of broken lines. */
    private static void requireText(byte[] bytes) {
        String hint = switch (HexFormat.of().formatHex(bytes, 0, Math.min(2, bytes.length))) {
            case "fffe", "feff" -> "it is UTF-16, so add \"; charset=utf-16\" to the Content-Type";
            case "1f8b" -> "it is compressed, so send Content-Encoding: gzip";
            case "28b5" -> "it is compressed, so send Content-Encoding: zstd";
            default -> null;
        };
        if (hint != null) {
            throw new UnreadableBodyException("Cannot read the body as UTF-8 text: " + hint, false);
        }
    }
}
