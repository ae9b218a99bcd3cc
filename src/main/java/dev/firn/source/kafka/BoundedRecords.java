package dev.firn.source.kafka;

import dev.firn.table.deadletter.OversizedPayloads;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.NoSuchElementException;
import java.util.UUID;
import org.apache.commons.compress.compressors.snappy.SnappyCompressorInputStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.DefaultRecord;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.apache.kafka.common.utils.internals.ByteBufferInputStream;
import org.apache.kafka.common.utils.internals.ByteUtils;
import org.apache.kafka.common.utils.internals.CloseableIterator;
import org.jspecify.annotations.Nullable;

/**
 * The records of a batch that is compressed or large. One that would take too much of the heap is never held whole: its value is
 * {@linkplain OversizedPayloads#compress compressed anew} for a dead letter. If even that takes too much, an empty record
 * of the same offset stands in for it, with a header that gives its size.
 */
final class BoundedRecords implements CloseableIterator<Record> {
    // The name is random, so that no producer can make a record look like a stand-in.
    private static final String OMITTED_HEADER = "firn-omitted-" + UUID.randomUUID();
    // The objects that the client makes for one header.
    private static final int HEADER_BYTES = 160;
    // A header with an empty name and no value.
    private static final int MIN_ENCODED_HEADER_BYTES = 2;
    // In a Snappy block, three bytes stand for at most 64.
    private static final int MAX_SNAPPY_RATIO = 22;
    // Java clients write Snappy in frames that begin with a magic number. Read as the size of a block, it gives this
    // value, which must never count as too large.
    private static final int SNAPPY_MAGIC_AS_SIZE = 10_626;
    // How far back a block may refer. Google's compressor stays within 64 kB.
    private static final int SNAPPY_WINDOW_BYTES = 4 << 20;

    /** The fields with which a record begins, which place it in its batch. */
    private record Deltas(long timestamp, int offset) {}

    private final DefaultRecordBatch batch;
    private final DataInputStream in;
    private final int maxRecordBytes;
    private int remaining;

    BoundedRecords(DefaultRecordBatch batch, BufferSupplier buffers, int maxRecordBytes) {
        this.batch = batch;
        this.in = new DataInputStream(expand(batch, buffers, maxRecordBytes));
        this.maxRecordBytes = maxRecordBytes;
        this.remaining = batch.countOrNull();
    }

    /** Whether a record of this batch may take more of the heap than that, once it is expanded and its headers are objects. */
    static boolean mayExceed(RecordBatch batch, int maxRecordBytes) {
        return batch.isCompressed() || batch.sizeInBytes() > maxRecordBytes / (HEADER_BYTES / MIN_ENCODED_HEADER_BYTES);
    }

    /** The size of the record for which this one stands in, or 0 if it is real. */
    static long omittedBytes(ConsumerRecord<?, ?> record) {
        Header size = record.value() == null ? record.headers().lastHeader(OMITTED_HEADER) : null;
        return size == null ? 0 : ByteBuffer.wrap(size.value()).getLong();
    }

    @Override
    public boolean hasNext() {
        return remaining > 0;
    }

    @Override
    public Record next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        remaining--;
        try {
            int size = ByteUtils.readVarint(in);
            if (size < 0) {
                throw new InvalidRecordException("Invalid record size " + size);
            }
            Record record = size > maxRecordBytes ? shrink(size) : read(size);
            if (remaining == 0 && in.read() != -1) {
                throw new InvalidRecordException("Invalid batch, which has more records than it declares");
            }
            return record;
        } catch (IOException e) {
            throw new KafkaException("Cannot expand the batch at offset " + batch.baseOffset(), e);
        }
    }

    @Override
    public void close() {
        try {
            in.close();
        } catch (IOException e) {
            throw new KafkaException("Cannot close the batch at offset " + batch.baseOffset(), e);
        }
    }

    /**
     * Clients other than Java's write a Snappy batch as one block, which Kafka's own reader expands whole. The block
     * begins with its expanded size.
     */
    private static InputStream expand(DefaultRecordBatch batch, BufferSupplier buffers, int maxRecordBytes) {
        int maxBlockBytes = Math.max(maxRecordBytes / 2, SNAPPY_MAGIC_AS_SIZE);
        if (batch.compressionType() != CompressionType.SNAPPY
                || batch.sizeInBytes() < maxBlockBytes / MAX_SNAPPY_RATIO) {
            return batch.recordInputStream(buffers);
        }
        // The batch offers only a copy of its bytes, for which the heap may have no room.
        ByteBuffer block = ((ByteBuffer) ClientFields.read(batch, "buffer")).duplicate();
        block.position(DefaultRecordBatch.RECORD_BATCH_OVERHEAD);
        if (Integer.toUnsignedLong(ByteUtils.readUnsignedVarint(block.duplicate())) <= maxBlockBytes) {
            return batch.recordInputStream(buffers);
        }
        try {
            return new SnappyCompressorInputStream(new ByteBufferInputStream(block), SNAPPY_WINDOW_BYTES);
        } catch (IOException e) {
            throw new KafkaException("Cannot expand the batch at offset " + batch.baseOffset(), e);
        }
    }

    private Record read(int size) throws IOException {
        ByteBuffer record = ByteBuffer.wrap(new byte[ByteUtils.sizeOfVarint(size) + size]);
        ByteUtils.writeVarint(size, record);
        in.readFully(record.array(), record.position(), size);
        record.get();
        Deltas deltas = new Deltas(ByteUtils.readVarlong(record), ByteUtils.readVarint(record));
        boolean hasKey = skipBytes(record);
        boolean hasValue = skipBytes(record);
        if (!hasKey && !hasValue) {
            // Deserializers drop a record's headers, but none is called for a record without key and value. So drop
            // them here.
            return record(deltas, null, null);
        }
        long heapBytes = size + (long) HEADER_BYTES * ByteUtils.readVarint(record);
        return heapBytes > maxRecordBytes ? standIn(deltas, heapBytes) : parse(record.rewind());
    }

    private Record shrink(int size) throws IOException {
        in.readByte();
        Deltas deltas = new Deltas(ByteUtils.readVarlong(in), ByteUtils.readVarint(in));
        int keyLength = ByteUtils.readVarint(in);
        boolean keyFits = keyLength <= maxRecordBytes / BoundedDeserializers.VALUE_TO_KEY_LIMIT;
        ByteBuffer key = keyFits && keyLength >= 0 ? ByteBuffer.wrap(in.readNBytes(keyLength)) : null;
        in.skipNBytes(keyFits ? 0 : keyLength);
        int valueLength = ByteUtils.readVarint(in);
        ByteBuffer value = valueLength < 0
                ? null
                : OversizedPayloads.compress(
                        in, valueLength, maxRecordBytes / BoundedDeserializers.VALUE_TO_COMPRESSED_LIMIT);
        for (long namesAndValues = 2L * ByteUtils.readVarint(in); namesAndValues > 0; namesAndValues--) {
            in.skipNBytes(ByteUtils.readVarint(in));
        }
        return keyFits && value != null ? record(deltas, key, value) : standIn(deltas, size);
    }

    /** Passes over a key or a value, and returns whether there is one. */
    private static boolean skipBytes(ByteBuffer record) {
        int length = ByteUtils.readVarint(record);
        record.position(record.position() + Math.max(0, length));
        return length >= 0;
    }

    private Record standIn(Deltas deltas, long bytes) throws IOException {
        return record(
                deltas,
                null,
                null,
                new RecordHeader(
                        OMITTED_HEADER,
                        ByteBuffer.allocate(Long.BYTES).putLong(bytes).array()));
    }

    private Record record(Deltas deltas, @Nullable ByteBuffer key, @Nullable ByteBuffer value, Header... headers)
            throws IOException {
        ByteArrayOutputStream record = new ByteArrayOutputStream();
        DefaultRecord.writeTo(new DataOutputStream(record), deltas.offset(), deltas.timestamp(), key, value, headers);
        return parse(ByteBuffer.wrap(record.toByteArray()));
    }

    private Record parse(ByteBuffer record) {
        Long appendTime = batch.timestampType() == TimestampType.LOG_APPEND_TIME ? batch.maxTimestamp() : null;
        return DefaultRecord.readFrom(
                record, batch.baseOffset(), batch.baseTimestamp(), batch.baseSequence(), appendTime);
    }
}
