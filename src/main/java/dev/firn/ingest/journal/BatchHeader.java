package dev.firn.ingest.journal;

import dev.firn.ingest.writer.PendingWrite;
import dev.firn.table.dedup.CommitRequirements.Keyed;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.StateCondition;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/**
 * What an entry says of one batch before its content. See docs/internals/stored-formats.md.
 *
 * @param key the idempotency key that the journal has admitted for the batch
 * @param firstDeliveries the keys of a queue's messages that cannot be duplicates, which only need their receipts
 * @param hasOnlyKeyedRecords whether each of its records is of one of those messages
 * @param conditions what must still be true of the table when the batch is committed
 */
record BatchHeader(
        Journal.Sender sender,
        @Nullable Keyed key,
        List<Keyed> firstDeliveries,
        boolean hasOnlyKeyedRecords,
        List<StateCondition> conditions) {
    private static final int HAS_KEY = 1;
    private static final int HAS_QUEUE_PART = 2;
    private static final int HAS_ONLY_KEYED_RECORDS = 4;

    static BatchHeader of(PendingWrite write, Journal.Sender sender, List<StateCondition> conditions) {
        Map<Boolean, List<Keyed>> byMayRepeat = write.requirements.keys().stream()
                .collect(Collectors.partitioningBy(keyed -> keyed.key().mayRepeat()));
        List<Keyed> firstDeliveries = byMayRepeat.getOrDefault(false, List.of());
        long keyedRecords = firstDeliveries.stream()
                .mapToLong(keyed -> (long) keyed.accepted() + keyed.rejected())
                .sum();
        return new BatchHeader(
                sender,
                byMayRepeat.getOrDefault(true, List.of()).stream().findFirst().orElse(null),
                firstDeliveries,
                keyedRecords == BatchEncoder.recordsOf(write),
                conditions);
    }

    static BatchHeader read(DataInput in) throws IOException {
        Journal.Sender sender = new Journal.Sender(in.readUTF(), Instant.EPOCH.plus(in.readLong(), ChronoUnit.MICROS));
        int flags = in.readByte();
        Keyed key = (flags & HAS_KEY) == 0 ? null : readKey(in, true);
        List<Keyed> firstDeliveries = new ArrayList<>();
        List<StateCondition> conditions = new ArrayList<>();
        if ((flags & HAS_QUEUE_PART) != 0) {
            for (int count = in.readInt(); count > 0; count--) {
                firstDeliveries.add(readKey(in, false));
            }
            for (int count = in.readInt(); count > 0; count--) {
                conditions.add(new StateCondition(in.readUTF(), in.readUTF()));
            }
        }
        return new BatchHeader(sender, key, firstDeliveries, (flags & HAS_ONLY_KEYED_RECORDS) != 0, conditions);
    }

    void write(DataOutput out) throws IOException {
        boolean hasQueuePart = !firstDeliveries.isEmpty() || !conditions.isEmpty();
        out.writeUTF(sender.name());
        out.writeLong(DateTimeUtil.microsFromInstant(sender.receivedAt()));
        out.writeByte((key == null ? 0 : HAS_KEY)
                | (hasQueuePart ? HAS_QUEUE_PART : 0)
                | (hasOnlyKeyedRecords ? HAS_ONLY_KEYED_RECORDS : 0));
        if (key != null) {
            writeKey(key, out);
        }
        if (hasQueuePart) {
            out.writeInt(firstDeliveries.size());
            for (Keyed keyed : firstDeliveries) {
                writeKey(keyed, out);
            }
            out.writeInt(conditions.size());
            for (StateCondition condition : conditions) {
                out.writeUTF(condition.key());
                out.writeUTF(condition.value());
            }
        }
    }

    private static Keyed readKey(DataInput in, boolean mayRepeat) throws IOException {
        IdempotencyKey key = new IdempotencyKey(in.readLong(), in.readLong(), in.readLong(), mayRepeat);
        return new Keyed(key, in.readInt(), in.readInt());
    }

    private static void writeKey(Keyed keyed, DataOutput out) throws IOException {
        out.writeLong(keyed.key().high());
        out.writeLong(keyed.key().low());
        out.writeLong(keyed.key().body());
        out.writeInt(keyed.accepted());
        out.writeInt(keyed.rejected());
    }
}
