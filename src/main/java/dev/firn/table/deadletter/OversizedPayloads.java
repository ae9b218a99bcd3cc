package dev.firn.table.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.UUID;
import java.util.regex.Pattern;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.LocationUtil;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the bytes of a queue message in a file of their own where they are too many for a row. A payload in a row is copied four
 * times on its way to the dead-letter table, while a file is written straight from the message's array. A message
 * that the heap cannot hold comes here {@linkplain #compress compressed}, and is expanded into its file.
 */
public final class OversizedPayloads {
    private static final int WRITE_BYTES = 1 << 20;
    // Marks a payload that compress() has made. It is random and never stored, so no producer can send it.
    private static final byte[] COMPRESSED = UUID.randomUUID().toString().getBytes(UTF_8);
    private static final String FOLDER = "/dead-letter-payloads/";
    private static final Pattern FILE_NAME = Pattern.compile(StateProperties.SIDE_FILE_PREFIX + "[0-9a-f-]{36}\\.bin");

    private final long maxPayloadBytes;

    OversizedPayloads(MemoryBudget budget) {
        // A record that was decoded has reserved memory for itself and its four copies, so it is always below this
        // limit.
        this.maxPayloadBytes = OfBudget.DEAD_LETTER_PAYLOAD.ofAtLeastDefault(budget);
    }

    /**
     * Reads a message of this length to its end, and returns the payload for its dead letter, or null if that would be
     * over {@code maxBytes}.
     */
    public static @Nullable ByteBuffer compress(InputStream message, int length, long maxBytes) throws IOException {
        ByteArrayOutputStream payload = new ByteArrayOutputStream();
        payload.write(COMPRESSED);
        byte[] chunk = new byte[Math.min(length, WRITE_BYTES)];
        try (OutputStream out = new ZstdOutputStreamNoFinalizer(payload)) {
            for (int left = length; left > 0; left -= chunk.length) {
                int size = Math.min(left, chunk.length);
                if (message.readNBytes(chunk, 0, size) < size) {
                    throw new EOFException("Cannot read a message that ends before its " + length + " bytes");
                }
                if (payload.size() <= maxBytes) {
                    out.write(chunk, 0, size);
                }
            }
        }
        return payload.size() > maxBytes ? null : ByteBuffer.wrap(payload.toByteArray());
    }

    /** Whether {@link #compress} has made this payload. */
    public static boolean isCompressed(@Nullable ByteBuffer payload) {
        return payload != null
                && payload.remaining() > COMPRESSED.length
                && payload.get(payload.position()) == COMPRESSED[0]
                && payload.slice(payload.position(), COMPRESSED.length).equals(ByteBuffer.wrap(COMPRESSED));
    }

    /** Whether Firn could have given a payload file this name. Any engine can write to the column that names one. */
    static boolean isFileName(String name) {
        return FILE_NAME.matcher(name).matches();
    }

    /** Firn's orphan sweep keeps out of this folder, and other engines' sweeps skip names that start with an underscore. */
    static String location(TableMetadata table, String fileName) {
        return LocationUtil.stripTrailingSlash(table.location()) + FOLDER + fileName;
    }

    /** Moves an oversized payload to a file that is committed with the attempt, and returns the letter that refers to it. */
    DeadLetter moveToFile(DeadLetter letter, CommitAttempt attempt) {
        Payload raw = letter.raw();
        boolean compressed = isCompressed(raw.view());
        if (!compressed && raw.length() <= maxPayloadBytes) {
            return letter;
        }
        String name = StateProperties.SIDE_FILE_PREFIX + UUID.randomUUID() + ".bin";
        String location = location(attempt.base(), name);
        long length = 0;
        byte[] chunk = new byte[WRITE_BYTES];
        try (InputStream in =
                        compressed ? expanded(raw) : new ByteArrayInputStream(raw.array(), raw.from(), raw.length());
                OutputStream out = attempt.io().newOutputFile(location).create()) {
            for (int size = in.read(chunk); size >= 0; size = in.read(chunk)) {
                out.write(chunk, 0, size);
                length += size;
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write a dead letter's payload to " + location, e);
        }
        String reason = "%s. Its %d bytes are too many for a dead letter, and are in %s"
                .formatted(letter.reason(), length, location);
        return letter.withRaw(
                new Payload(InputFormat.UNREADABLE, new byte[0], reason, raw.extraFields())
                        .withCause(new UnreadableCause.InFile(name)),
                reason);
    }

    private static InputStream expanded(Payload raw) throws IOException {
        return new ZstdInputStreamNoFinalizer(new ByteArrayInputStream(
                raw.array(), raw.from() + COMPRESSED.length, raw.length() - COMPRESSED.length));
    }
}
