package dev.firn.ingest.batch;

import dev.firn.record.decode.SelectedRecords;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import dev.firn.record.transform.MessageHeaders;
import dev.firn.table.dedup.OffsetMetadata;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Messages as plain data: their bytes in a few large chunks, and an array for each of their attributes. Small messages
 * are copied in, so that the objects they came in can be collected young. A large one keeps its array, as a chunk of its
 * own. One thread at a time may use an arena.
 */
public final class MessageArena {
    /** What a message takes beside its bytes: its places in the arrays. */
    public static final int MESSAGE_OVERHEAD_BYTES = 72;

    public static final long NO_TIMESTAMP = -1;

    /** The arena keeps the whole array of a larger message. */
    public static final int MAX_COPIED_BYTES = 32 << 10;

    // Below half of G1's smallest region, from which an array is allocated as humongous.
    private static final int MAX_CHUNK_BYTES = 256 << 10;
    private static final int ABSENT = -1;
    private static final byte[] NO_BYTES = {};

    // A range is three numbers: a chunk or ABSENT, and where the bytes start and end in it.
    private static final int RANGE_FIELDS = 3;

    private List<byte[]> chunks;
    private final MessageChanges changes;
    private int openChunk = ABSENT;
    private int openChunkUsed;

    private int size;
    private int[] values = {};
    private int[] keys = {};
    private int[] partitions = {};
    private long[] offsets = {};
    private int[] leaderEpochs = {};
    private long[] timestamps = {};
    private InputFormat[] formats = {};
    private @Nullable String[] contexts = {};
    private final Map<Integer, byte[]> extraFields = new HashMap<>();
    private final Map<Integer, UnreadableCause> causes = new HashMap<>();
    private final Map<Integer, String> rejections = new HashMap<>();
    private final Map<Integer, SelectedRecords> selections = new HashMap<>();

    private final Map<Integer, MessageHeaders> headers = new HashMap<>();
    private boolean lacksHeaders;
    private boolean holdsTransformed;
    private long payloadBytes;
    private long chargedBytes;
    private long rejectedBytes;
    private long copiedBytes;
    private int tombstones;
    private volatile boolean released;

    public MessageArena() {
        this(MessageChanges.of(ChangeMode.DEFAULT));
    }

    public MessageArena(MessageChanges changes) {
        this(new ArrayList<>(), changes);
    }

    private MessageArena(List<byte[]> chunks, MessageChanges changes) {
        this.chunks = chunks;
        this.changes = changes;
    }

    public MessageChanges changes() {
        return changes;
    }

    /** Adds a message that has no place in a log, and returns its index. */
    public int add(Payload payload, byte @Nullable [] key, long timestamp) {
        int message = add(payload.format(), payload.view(), key == null ? null : ByteBuffer.wrap(key), 0, 0, timestamp);
        contexts[message] = payload.context();
        holdsTransformed |= payload.format().isTransformed();
        if (payload.extraFields() != null) {
            extraFields.put(message, payload.extraFields());
        }
        if (payload.cause() != null) {
            causes.put(message, payload.cause());
        }
        return message;
    }

    /** Adds a message of a log, which is a tombstone if it has no value, and returns its index. */
    public int add(
            InputFormat format,
            @Nullable ByteBuffer value,
            @Nullable ByteBuffer key,
            int partition,
            long offset,
            long timestamp) {
        if (size == offsets.length) {
            resize(size + size / 2 + 1);
        }
        int message = size++;
        store(value, values, message);
        store(key, keys, message);
        partitions[message] = partition;
        offsets[message] = offset;
        leaderEpochs[message] = OffsetMetadata.NO_EPOCH;
        timestamps[message] = timestamp;
        formats[message] = format;
        count(message);
        return message;
    }

    public void setHeaders(int message, MessageHeaders sent) {
        if (sent.bytes() > 0) {
            headers.put(message, sent);
            chargedBytes += sent.bytes();
        }
    }

    /** Notes that a message had headers which were not kept, as its table had no use for them. */
    public void dropHeaders() {
        lacksHeaders = true;
    }

    public boolean lacksHeaders() {
        return lacksHeaders;
    }

    MessageHeaders headers(int message) {
        return headers.isEmpty() ? MessageHeaders.NONE : headers.getOrDefault(message, MessageHeaders.NONE);
    }

    boolean holdsTransformed() {
        return holdsTransformed;
    }

    public void setLeaderEpoch(int message, int epoch) {
        leaderEpochs[message] = epoch;
    }

    /** Says how to read a message once that is known. Its payload begins after a prefix of this length. */
    public void setFormat(int message, InputFormat format, @Nullable String context, int prefixBytes) {
        if (!causes.isEmpty()) {
            causes.remove(message);
        }
        formats[message] = format;
        contexts[message] = context;
        values[message * RANGE_FIELDS + 1] += prefixBytes;
        payloadBytes -= prefixBytes;
        chargedBytes -= prefixBytes;
    }

    /** Marks a message as unreadable, with a cause that code acts on and a reason for people. It keeps all its bytes. */
    public void setUnreadable(int message, UnreadableCause cause, @Nullable String reason) {
        setFormat(message, InputFormat.UNREADABLE, reason, 0);
        causes.put(message, cause);
    }

    /** Turns a message into one dead letter with this reason. It is then neither decoded nor charged to the budget. */
    public void reject(int message, String reason) {
        if (rejections.put(message, reason) == null) {
            chargedBytes -= chargeOf(message);
            rejectedBytes += chargeOf(message);
            chargedBytes -= headers(message).bytes();
            headers.remove(message);
        }
    }

    /** The messages from one index up to another, as another arena with the same chunks. */
    public MessageArena slice(int from, int to) {
        return select(IntStream.range(from, to).toArray());
    }

    /** The messages with these indexes, which rise, as another arena with the same chunks. */
    MessageArena select(int[] messages) {
        MessageArena selected = new MessageArena(chunks, changes.select(messages));
        selected.resize(messages.length);
        selected.lacksHeaders = lacksHeaders;
        selected.holdsTransformed = holdsTransformed;
        for (int message : messages) {
            selected.addFrom(this, message);
        }
        return selected;
    }

    /** Limits a message to these of its records, as when the others are routed to other tables. */
    void restrict(int message, SelectedRecords records) {
        selections.put(message, records);
        holdsTransformed |= records.holdsTransformed();
        payloadBytes += records.payloadBytes() - length(values, message);
    }

    /** Moves the messages out of the chunks that they share with other arenas, and returns what they then take. */
    public long detach() {
        List<byte[]> shared = chunks;
        chunks = new ArrayList<>();
        for (int message = 0; message < size; message++) {
            move(shared, values, message);
            move(shared, keys, message);
        }
        return chargedBytes()
                + selections.values().stream()
                        .mapToLong(SelectedRecords::heldBytes)
                        .sum();
    }

    /** Lets go of the messages. Only their counts and sizes may be asked for afterwards. */
    public void release() {
        chunks = List.of();
        selections.clear();
        headers.clear();
        resize(0);
        changes.release();
        released = true;
    }

    /** Unlike the other methods, this one is safe for any thread. */
    public boolean isReleased() {
        return released;
    }

    @Nullable
    SelectedRecords selection(int message) {
        return selections.isEmpty() ? null : selections.get(message);
    }

    public int size() {
        return size;
    }

    public int tombstones() {
        return tombstones;
    }

    public long payloadBytes() {
        return payloadBytes;
    }

    /** What the messages take of the memory budget. */
    public long chargedBytes() {
        return chargedBytes + changes.chargedBytes();
    }

    /** What the messages take of the heap, rejected ones included. */
    public long heldBytes() {
        return chargedBytes() + rejectedBytes;
    }

    /** The size of the chunks into which small messages were copied. */
    public long copiedBytes() {
        return copiedBytes;
    }

    /** The reasons of the rejected messages, by index. */
    public Map<Integer, String> rejections() {
        return rejections;
    }

    public boolean isTombstone(int message) {
        return values[message * RANGE_FIELDS] == ABSENT;
    }

    /** A view of the message's bytes, which are none for a tombstone. */
    public Payload payload(int message) {
        int at = message * RANGE_FIELDS;
        return new Payload(
                formats[message],
                isTombstone(message) ? NO_BYTES : chunks.get(values[at]),
                values[at + 1],
                values[at + 2],
                contexts[message],
                extraFields.isEmpty() ? null : extraFields.get(message),
                causes.isEmpty() ? null : causes.get(message));
    }

    /** A view of the message's key. */
    public @Nullable ByteBuffer key(int message) {
        int at = message * RANGE_FIELDS;
        return keys[at] == ABSENT ? null : ByteBuffer.wrap(chunks.get(keys[at]), keys[at + 1], length(keys, message));
    }

    public int partition(int message) {
        return partitions[message];
    }

    public long offset(int message) {
        return offsets[message];
    }

    public int leaderEpoch(int message) {
        return leaderEpochs[message];
    }

    /** The message's time in the unit of its source, or below 0 if it has none. */
    public long timestamp(int message) {
        return timestamps[message];
    }

    private void addFrom(MessageArena source, int message) {
        int copy = size++;
        for (int field = 0; field < RANGE_FIELDS; field++) {
            values[copy * RANGE_FIELDS + field] = source.values[message * RANGE_FIELDS + field];
            keys[copy * RANGE_FIELDS + field] = source.keys[message * RANGE_FIELDS + field];
        }
        partitions[copy] = source.partitions[message];
        offsets[copy] = source.offsets[message];
        leaderEpochs[copy] = source.leaderEpochs[message];
        timestamps[copy] = source.timestamps[message];
        formats[copy] = source.formats[message];
        contexts[copy] = source.contexts[message];
        count(copy);
        setHeaders(copy, source.headers(message));
        byte[] fields = source.extraFields.isEmpty() ? null : source.extraFields.get(message);
        if (fields != null) {
            extraFields.put(copy, fields);
        }
        UnreadableCause cause = source.causes.isEmpty() ? null : source.causes.get(message);
        if (cause != null) {
            causes.put(copy, cause);
        }
        String reason = source.rejections.isEmpty() ? null : source.rejections.get(message);
        if (reason != null) {
            reject(copy, reason);
        }
        SelectedRecords selection = source.selection(message);
        if (selection != null) {
            restrict(copy, selection);
        }
    }

    private void move(List<byte[]> shared, int[] ranges, int message) {
        int at = message * RANGE_FIELDS;
        if (ranges[at] != ABSENT) {
            store(shared.get(ranges[at]), ranges[at + 1], ranges[at + 2], ranges, at);
        }
    }

    private void count(int message) {
        tombstones += isTombstone(message) ? 1 : 0;
        payloadBytes += length(values, message);
        chargedBytes += chargeOf(message);
    }

    private long chargeOf(int message) {
        return (long) MESSAGE_OVERHEAD_BYTES + length(values, message) + length(keys, message);
    }

    private static int length(int[] ranges, int message) {
        return ranges[message * RANGE_FIELDS + 2] - ranges[message * RANGE_FIELDS + 1];
    }

    @SuppressWarnings("ByteBufferBackingArray") // The offset is taken into account.
    private void store(@Nullable ByteBuffer bytes, int[] ranges, int message) {
        int at = message * RANGE_FIELDS;
        if (bytes == null) {
            ranges[at] = ABSENT;
        } else {
            int from = bytes.arrayOffset() + bytes.position();
            store(bytes.array(), from, from + bytes.remaining(), ranges, at);
        }
    }

    private void store(byte[] bytes, int from, int to, int[] ranges, int at) {
        int length = to - from;
        if (length > MAX_COPIED_BYTES || (chunks.isEmpty() && length == bytes.length)) {
            ranges[at] = chunks.size();
            ranges[at + 1] = from;
            ranges[at + 2] = to;
            chunks.add(bytes);
        } else {
            if (openChunk == ABSENT || length > chunks.get(openChunk).length - openChunkUsed) {
                openChunk = chunks.size();
                openChunkUsed = 0;
                chunks.add(new byte[(int) Math.min(MAX_CHUNK_BYTES, chargedBytes + length)]);
                copiedBytes += chunks.get(openChunk).length;
            }
            System.arraycopy(bytes, from, chunks.get(openChunk), openChunkUsed, length);
            ranges[at] = openChunk;
            ranges[at + 1] = openChunkUsed;
            openChunkUsed += length;
            ranges[at + 2] = openChunkUsed;
        }
    }

    private void resize(int capacity) {
        values = Arrays.copyOf(values, capacity * RANGE_FIELDS);
        keys = Arrays.copyOf(keys, capacity * RANGE_FIELDS);
        partitions = Arrays.copyOf(partitions, capacity);
        offsets = Arrays.copyOf(offsets, capacity);
        leaderEpochs = Arrays.copyOf(leaderEpochs, capacity);
        timestamps = Arrays.copyOf(timestamps, capacity);
        formats = Arrays.copyOf(formats, capacity);
        contexts = Arrays.copyOf(contexts, capacity);
    }
}
