package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.source.OperationHeader;
import dev.firn.table.deadletter.OversizedPayloads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.common.utils.internals.ByteBufferInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Bounds what a poll takes out of the consumer. Kafka limits a fetch by its compressed size and a poll by its number of
 * records, so a fetch of kilobytes may expand past the heap. Only the polling thread uses this.
 */
final class BoundedDeserializers {
    private static final ByteBuffer OMITTED = ByteBuffer.allocate(0);
    private static final byte[] NO_ARRAY = {};
    // Stands for the headers that were not kept. The name is random, so that no producer can send it.
    private static final Header DROPPED = new RecordHeader("firn-dropped-" + UUID.randomUUID(), NO_ARRAY);
    private static final int MAX_HEADER_BYTES = 32 << 10;
    private static final int HEADER_OVERHEAD_BYTES = 100;
    // A key's limit is this many times smaller than a value's, as each dead letter of its message holds it in Base64.
    static final int VALUE_TO_KEY_LIMIT = 8;
    // A compressed value's limit is this many times smaller, as its buffer grows by doubling and is copied at the end.
    static final int VALUE_TO_COMPRESSED_LIMIT = 4;
    // The heap that a value needs, as a multiple of its size. A value may take a fifth of the usable heap, and a
    // collector may keep a tenth of the whole for itself.
    private static final int HEAP_TO_VALUE_LIMIT = 6;

    private final long maxValueBytes;
    private final long maxPollBytes;

    private final Predicate<String> readsHeaders;
    private final Map<String, Boolean> readsHeadersByTopic = new HashMap<>();
    private long polledBytes;
    private long lastKeyBytes;
    private byte[] longestArray = NO_ARRAY;

    /** {@code readsHeaders} says of a topic whether a transform may read its messages' headers. */
    BoundedDeserializers(long maxValueBytes, long maxPollBytes, Predicate<String> readsHeaders) {
        this.readsHeaders = readsHeaders;
        this.maxValueBytes = maxValueBytes;
        this.maxPollBytes = maxPollBytes;
    }

    /** What reading past the record would lose, if its value or a key that is needed was too large to be taken. */
    static @Nullable Gap gapIfOmitted(ConsumerRecord<ByteBuffer, ByteBuffer> record, boolean needsKey) {
        if (needsKey && isOmitted(record.key(), record.serializedKeySize())) {
            long bytes = record.serializedKeySize();
            return Gap.tooLarge(record.offset(), bytes, bytes * VALUE_TO_KEY_LIMIT * HEAP_TO_VALUE_LIMIT);
        }
        long bytes = isOmitted(record.value(), record.serializedValueSize())
                ? record.serializedValueSize()
                : BoundedRecords.omittedBytes(record);
        return bytes == 0 ? null : Gap.tooLarge(record.offset(), bytes, bytes * HEAP_TO_VALUE_LIMIT);
    }

    private static boolean isOmitted(@Nullable ByteBuffer taken, int size) {
        return taken != null && !taken.hasRemaining() && size > 0;
    }

    void beginPoll() {
        polledBytes = 0;
        lastKeyBytes = 0;
        longestArray = NO_ARRAY;
        readsHeadersByTopic.clear();
    }

    Deserializer<ByteBuffer> keys() {
        return of(true, key -> {
            endPollAt(polledBytes);
            long before = polledBytes;
            ByteBuffer taken = take(key, maxValueBytes / VALUE_TO_KEY_LIMIT);
            lastKeyBytes = polledBytes - before;
            return taken;
        });
    }

    Deserializer<ByteBuffer> values() {
        return of(false, value -> {
            endPollAt(polledBytes - lastKeyBytes);
            return take(value.remaining() > maxValueBytes ? compressed(value) : value, maxValueBytes);
        });
    }

    private ByteBuffer compressed(ByteBuffer value) {
        try {
            ByteBuffer payload = OversizedPayloads.compress(
                    new ByteBufferInputStream(value.duplicate()),
                    value.remaining(),
                    maxValueBytes / VALUE_TO_COMPRESSED_LIMIT);
            return payload == null ? OMITTED : payload;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Ends the poll if its earlier records are large enough. At this exception the consumer returns the records that it
     * has, and deserializes the present one again in the next poll.
     */
    private void endPollAt(long earlierRecordsBytes) {
        if (earlierRecordsBytes >= maxPollBytes) {
            throw new SerializationException("Cannot add more to this poll");
        }
    }

    /**
     * Takes a key or a value, and counts the memory that it keeps. A small one is not copied, so it keeps the whole
     * array of its fetch or its expanded record in the heap, and that array is counted.
     */
    @SuppressWarnings("ByteBufferBackingArray") // Only its size and identity matter.
    private ByteBuffer take(ByteBuffer bytes, long maxBytes) {
        if (bytes.remaining() > maxBytes) {
            return OMITTED;
        }
        if (bytes.remaining() >= maxPollBytes
                && bytes.hasArray()
                && bytes.array().length - bytes.remaining() < MessageArena.MAX_COPIED_BYTES) {
            // The value is nearly all of its array, so a copy would free nothing, and the heap may have no room for
            // one.
            polledBytes += bytes.array().length;
            return bytes;
        }
        if (bytes.remaining() > MessageArena.MAX_COPIED_BYTES
                || !bytes.hasArray()
                || bytes.array().length >= maxPollBytes) {
            polledBytes += bytes.remaining();
            return ByteBuffer.wrap(Utils.toArray(bytes));
        }
        polledBytes += bytes.array() == longestArray ? 0 : bytes.array().length;
        longestArray = bytes.array().length > longestArray.length ? bytes.array() : longestArray;
        return bytes;
    }

    /** Whether a record has come with headers that were not kept, as nothing read them then. */
    static boolean lacksHeaders(Headers headers) {
        return headers.lastHeader(DROPPED.key()) != null;
    }

    /** Each header is a view that keeps the whole expanded record in the heap, so only copies of those that Firn reads stay. Returns the size of those for a transform. */
    private long trimHeaders(String topic, Headers headers) {
        if (!headers.iterator().hasNext()) {
            return 0;
        }
        boolean keepsOthers = readsHeadersByTopic.computeIfAbsent(topic, readsHeaders::test);
        Map<String, Header> own = new HashMap<>();
        List<Header> others = new ArrayList<>();
        long otherBytes = 0;
        for (Iterator<Header> each = headers.iterator(); each.hasNext(); ) {
            Header header = each.next();
            each.remove();
            if (header.key().equals(OperationHeader.NAME) && header.value() != null) {
                own.put(
                        header.key(),
                        new RecordHeader(
                                header.key(),
                                OperationHeader.text(header.value()).getBytes(UTF_8)));
            } else if (MessagePart.isSchemaIdHeader(header.key())) {
                if (header.value() != null && SchemaId.isWhole(header.value())) {
                    own.put(header.key(), new RecordHeader(header.key(), header.value()));
                }
            } else if (!keepsOthers) {
                own.put(DROPPED.key(), DROPPED);
            } else if (header.value() != null && otherBytes + bytesOf(header) <= MAX_HEADER_BYTES) {
                otherBytes += bytesOf(header);
                others.add(new RecordHeader(header.key(), header.value()));
            }
        }
        others.forEach(headers::add);
        own.values().forEach(headers::add);
        return otherBytes;
    }

    private static long bytesOf(Header header) {
        return HEADER_OVERHEAD_BYTES + 2L * header.key().length() + header.value().length;
    }

    private Deserializer<ByteBuffer> of(boolean isKey, UnaryOperator<ByteBuffer> read) {
        return new Deserializer<>() {
            @Override
            public ByteBuffer deserialize(String topic, Headers headers, ByteBuffer data) {
                long headerBytes = trimHeaders(topic, headers);
                ByteBuffer taken = read.apply(data);
                polledBytes += headerBytes;
                // Those that are counted with a record's key must not end the poll at its value.
                lastKeyBytes += isKey ? headerBytes : 0;
                return taken;
            }

            @Override
            public ByteBuffer deserialize(String topic, byte[] data) {
                return read.apply(ByteBuffer.wrap(data));
            }
        };
    }
}
