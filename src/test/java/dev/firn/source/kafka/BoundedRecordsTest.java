package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.firn.table.deadletter.OversizedPayloads;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.DefaultRecordBatch;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Records;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.junit.jupiter.api.Test;
import org.xerial.snappy.Snappy;

class BoundedRecordsTest {
    private static final int LARGE_BYTES = 32 << 20;
    private static final int ATTRIBUTES_OFFSET = DefaultRecordBatch.CRC_OFFSET + Integer.BYTES;

    private final ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    @Test
    void snappyBatchOfOneBlockIsNotExpandedWhole() throws IOException {
        DefaultRecordBatch batch =
                asOneSnappyBlock(new SimpleRecord(new byte[LARGE_BYTES]), new SimpleRecord("last".getBytes(UTF_8)));
        long before = threads.getCurrentThreadAllocatedBytes();

        try (BoundedRecords records = new BoundedRecords(batch, BufferSupplier.NO_CACHING, 1 << 20)) {
            assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(LARGE_BYTES);
            assertThat(OversizedPayloads.isCompressed(records.next().value())).isTrue();
            assertThat(Utils.utf8(records.next().value())).isEqualTo("last");
        }
    }

    /** As librdkafka writes it. */
    private static DefaultRecordBatch asOneSnappyBlock(SimpleRecord... records) throws IOException {
        byte[] plain = Utils.toArray(
                MemoryRecords.withRecords(Compression.NONE, records).buffer());
        int header = DefaultRecordBatch.RECORD_BATCH_OVERHEAD;
        byte[] block = Snappy.compress(Arrays.copyOfRange(plain, header, plain.length));
        ByteBuffer batch = ByteBuffer.allocate(header + block.length)
                .put(plain, 0, header)
                .put(block)
                .putInt(Records.SIZE_OFFSET, header + block.length - Records.LOG_OVERHEAD)
                .putShort(ATTRIBUTES_OFFSET, CompressionType.SNAPPY.id)
                .flip();
        return (DefaultRecordBatch) MemoryRecords.readableRecords(batch).firstBatch();
    }
}
