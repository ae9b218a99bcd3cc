package dev.firn.record.format;

import static org.apache.commons.io.ByteOrderMark.UTF_16BE;
import static org.apache.commons.io.ByteOrderMark.UTF_16LE;
import static org.apache.commons.io.ByteOrderMark.UTF_32BE;
import static org.apache.commons.io.ByteOrderMark.UTF_32LE;
import static org.apache.commons.io.ByteOrderMark.UTF_8;

import dev.firn.model.schema.ColumnNames;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.runtime.text.Excerpts;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Component;

/** Turns a request body into a message, within the size limits and the memory budget. Thread-safe. */
@Component
public final class BodyReader {

    private static final byte[] PARQUET_MAGIC = "PAR1".getBytes(StandardCharsets.US_ASCII);
    // The magic that ends a Parquet file, after the top byte of the footer's length. Text never holds that zero byte.
    private static final byte[] PARQUET_END = "\0PAR1".getBytes(StandardCharsets.US_ASCII);

    private final long requestBytes;
    private final long decodedBytes;

    public BodyReader(Limits limits) {
        this.requestBytes = limits.requestSize().toBytes();
        this.decodedBytes = limits.decodedSize().toBytes();
    }

    /**
     * Whether a body with these headers is parsed in the array that it arrived in. If so, spare room at the end of that
     * array does not force a copy.
     *
     * @throws UnreadableBodyException if the headers are unknown
     */
    public static boolean isReadInPlace(@Nullable String contentType, @Nullable String contentEncoding) {
        ContentType type = ContentType.parse(contentType);
        return (type.format() == InputFormat.JSON || type.format() == InputFormat.NDJSON)
                && type.charset().equals(StandardCharsets.UTF_8)
                && compression(contentEncoding) == null;
    }

    /**
     * Decompresses a body, and turns text into UTF-8.
     *
     * @param memory is left charged with the message's bytes, unless they are the body itself
     * @throws TooLargeException if the body is past a size limit
     * @throws dev.firn.runtime.memory.BudgetFullException if the memory for it is not free now
     * @throws UnreadableBodyException if the headers are unknown, or the body is not what they say
     */
    public Payload read(
            BodyBytes body, @Nullable String contentType, @Nullable String contentEncoding, Reservation memory) {
        ContentType type = ContentType.parse(contentType);
        ScopedReservation scoped = new ScopedReservation(memory);
        try {
            BodyBytes bytes = expand(body, contentEncoding, scoped);
            if (!type.format().isBinary()) {
                BodyBytes text = toUtf8(bytes, charsetOf(bytes, type), scoped);
                scoped.shrink(bytes.equals(body) || bytes.equals(text) ? 0 : bytes.length());
                bytes = text;
            }
            return type.payload(bytes);
        } catch (RuntimeException e) {
            scoped.close();
            throw e;
        }
    }

    /** Decompresses a body whose type the caller reads itself. It throws as {@link #read} does. */
    public BodyBytes expand(BodyBytes body, @Nullable String contentEncoding, ScopedReservation memory) {
        StreamCodec compression = compression(contentEncoding);
        checkSize(body.length());
        BodyBytes bytes = compression == null || body.length() == 0 ? body : decompress(body, compression, memory);
        if (bytes.length() > decodedBytes) {
            throw BoundedBuffer.tooLarge();
        }
        return bytes;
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

    /**
     * Checks the size of a body as it is sent.
     *
     * @throws TooLargeException if it is past {@code firn.limits.request-size}
     */
    public void checkSize(long bytes) {
        if (bytes > requestBytes) {
            throw new TooLargeException(
                    "Cannot take a body of more than the %d bytes of firn.limits.request-size: send smaller batches, or raise that limit"
                            .formatted(requestBytes));
        }
    }

    private BodyBytes decompress(BodyBytes bytes, StreamCodec compression, ScopedReservation memory) {
        try {
            return BodyBytes.of(BoundedBuffer.of(
                    compression.expanding(bytes.array(), 0, bytes.length()),
                    compression.claimedSize(bytes.array(), bytes.length()),
                    decodedBytes,
                    memory));
        } catch (IOException e) {
            throw new UnreadableBodyException(
                    "Cannot decompress the body as %s (%s): send it whole, with the Content-Encoding that it has"
                            .formatted(
                                    ColumnNames.fold(compression.name()),
                                    e.getMessage() == null ? "it is cut off" : e.getMessage()),
                    false);
        }
    }

    /**
     * The charset that the text's byte order mark names, or else the header's. The mark wins because the header is
     * often just the sender's default.
     */
    public static Charset charsetOf(BodyBytes text, ContentType type) {
        try (BOMInputStream in = BOMInputStream.builder()
                .setInputStream(new ByteArrayInputStream(text.array(), 0, text.length()))
                .setByteOrderMarks(UTF_8, UTF_16LE, UTF_16BE, UTF_32LE, UTF_32BE)
                .get()) {
            return in.hasBOM() ? Charset.forName(in.getBOMCharsetName()) : type.charset();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private BodyBytes toUtf8(BodyBytes bytes, Charset charset, ScopedReservation memory) {
        if (charset.equals(StandardCharsets.UTF_8)) {
            requireText(bytes);
            return bytes;
        }
        BoundedBuffer.Source recoded = out -> {
            try (Writer writer = new OutputStreamWriter(out, StandardCharsets.UTF_8.newEncoder())) {
                new InputStreamReader(new ByteArrayInputStream(bytes.array(), 0, bytes.length()), charset.newDecoder())
                        .transferTo(writer);
            }
        };
        try {
            return BodyBytes.of(BoundedBuffer.of(recoded, decodedBytes, memory));
        } catch (IOException e) {
            throw new UnreadableBodyException(
                    "Cannot read the body in charset %s: state the charset that it has".formatted(charset), false);
        }
    }

    /**
     * Refuses a body that is compressed or is Parquet, and names the header that it needs. Read as text, it would only
     * give many bad records.
     */
    private static void requireText(BodyBytes body) {
        String hint = switch (HexFormat.of().formatHex(body.array(), 0, Math.min(2, body.length()))) {
            case "1f8b" -> "it is compressed, so send Content-Encoding: gzip";
            case "28b5" -> "it is compressed, so send Content-Encoding: zstd";
            default ->
                isParquet(body.array(), body.length())
                        ? "it is Parquet, so send Content-Type: " + ContentType.PARQUET
                        : null;
        };
        if (hint != null) {
            throw new UnreadableBodyException("Cannot read the body as UTF-8 text: " + hint, false);
        }
    }

    private static boolean isParquet(byte[] bytes, int length) {
        int magic = PARQUET_MAGIC.length;
        return length > 2 * magic
                && Arrays.equals(bytes, 0, magic, PARQUET_MAGIC, 0, magic)
                && Arrays.equals(bytes, length - magic - 1, length, PARQUET_END, 0, magic + 1);
    }
}
