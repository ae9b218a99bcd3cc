package dev.firn.source.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.InputFormat;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import java.util.function.Supplier;

/** One partition of a topic without a broker. It is read from the table's offset, as a Kafka route reads. */
final class NumberedLog implements Source<Long> {
    static final int PER_BATCH = 50;

    final SourceId id;
    LongFunction<String> message;
    long end;
    long submitted;
    long stored;
    long accepted;
    int rewinds;
    boolean hasLargeMessages;

    private final TableName table;
    private final OpenTables tables;
    private final Supplier<Destination> destination;

    NumberedLog(SourceId id, TableName table, OpenTables tables, Supplier<Destination> destination) {
        this.id = id;
        this.table = table;
        this.tables = tables;
        this.destination = destination;
    }

    @Override
    public CompletableFuture<Long> locate() {
        return CompletableFuture.completedFuture(
                SourceOffsets.all(tables.refresh(table).orElseThrow()).stream()
                        .filter(position -> position.source().equals(id))
                        .map(SourceOffsets.PartitionOffset::offset)
                        .findFirst()
                        .orElse(0L));
    }

    @Override
    public Resumed resume(Long offset) {
        submitted = offset;
        stored = offset;
        rewinds++;
        return new Resumed.Rewound(destination.get());
    }

    @Override
    public Polled poll(int maxMessages) {
        long to = Math.min(end, submitted + Math.min(maxMessages, PER_BATCH));
        return to <= submitted ? Polled.None.YET : new Polled.Ready(new Batch(submitted, to));
    }

    private final class Batch implements PolledBatch {
        private final long from;
        private final long to;
        private final MessageArena messages = new MessageArena();
        private final long bytes;

        Batch(long from, long to) {
            this.from = from;
            this.to = to;
            for (long offset = from; offset < to; offset++) {
                messages.add(
                        InputFormat.JSON, ByteBuffer.wrap(message.apply(offset).getBytes(UTF_8)), null, 0, offset, 0);
            }
            this.bytes = messages.chargedBytes();
        }

        @Override
        public int size() {
            return (int) (to - from);
        }

        @Override
        public long bytes() {
            return bytes;
        }

        @Override
        public long largeBytes() {
            return hasLargeMessages ? Integer.MAX_VALUE * 1024L : 0;
        }

        @Override
        public Pace pace() {
            return Pace.LINGER_AS_ROWS;
        }

        @Override
        public SourceBatch build(Reservation memory, Pace pace) {
            return new SourceBatch(
                    table,
                    new TopicOrigin(id, false),
                    Instant.now(),
                    messages,
                    Map.of(),
                    List.of(new OffsetRange(id, 0, from == 0 ? OffsetRange.START : from, to)),
                    ErrorPolicy.DEAD_LETTER,
                    pace);
        }

        @Override
        public void submitted() {
            submitted = to;
        }

        @Override
        public void stored(IngestResult result) {
            stored = to;
            accepted += result.accepted();
        }

        @Override
        public boolean reject(String reason) {
            return false;
        }
    }
}
