package dev.firn.decode;

import dev.firn.convert.BadRecordException;
import dev.firn.convert.JsonFastPath;
import dev.firn.convert.RowWriter;
import dev.firn.convert.Tape;
import dev.firn.format.BadRecord;
import dev.firn.format.MalformedInputException;
import dev.firn.format.Payload;
import dev.firn.format.RecordReader;
import dev.firn.format.json.JsonRecordReader;
import dev.firn.memory.Reservation;
import dev.firn.memory.ScopedReservation;
import dev.firn.vector.ColumnBatch;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** One pass over a batch's messages, which fills the vectors of one schema. */
final class DecodePass {
    // A bad record, its message, their strings and array, and its places in lists.
    private static final int BAD_RECORD_BYTES = 224;
    private static final int SAMPLE_RECORDS = 512;
    private static final double ROOM_TO_SPARE = 1.08;

    private final RecordReaders readers;
    private final Schema tableSchema;
    private final ColumnBatch batch;
    private final Tape tape;
    private final RowWriter writer;
    private final @Nullable JsonFastPath fastPath;
    private final Reservation memory;
    private final List<BadRecord> known;
    private final List<BadRecord> found = new ArrayList<>();
    private final Messages messages;
    private final long heldBefore;
    private int nextKnown;
    private int sampledRecords;
    private long sampledBytes;

    /** The known bad records, which are in the order sent, are not tried again. */
    DecodePass(
            RecordReaders readers,
            Schema tableSchema,
            ColumnBatch batch,
            Tape tape,
            RowWriter writer,
            List<BadRecord> known,
            Messages messages,
            Reservation memory) {
        this.readers = readers;
        this.batch = batch;
        this.tape = tape;
        this.writer = writer;
        this.tableSchema = tableSchema;
        this.fastPath = writer.fastPath();
        this.known = known;
        this.messages = messages;
        this.heldBefore = memory.bytes();
        this.memory = memory;
    }

    /** The memory that these hold. */
    static long bytes(List<BadRecord> records) {
        long bytes = 0;
        for (BadRecord record : records) {
            bytes += bytes(record.reason(), record.raw().length());
        }
        return bytes;
    }

    private static long bytes(String reason, int rawLength) {
        return BAD_RECORD_BYTES + 2L * reason.length() + rawLength;
    }

    /** The bad records that were not known before, in the order sent. */
    List<BadRecord> found() {
        return found;
    }

    /**
     * Reads one message, and returns the number of its rows.
     *
     * @throws MalformedInputException if it is malformed; none of its rows or bad records is kept
     */
    int read(int index) {
        Payload message = messages.payload(index);
        Consumer<Tape> metadata = messages.metadataFields(index);
        if (fastPath != null) {
            fastPath.setExtraFields(metadata);
        }
        int rowsBefore = batch.rows();
        int foundBefore = found.size();
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            RecordReader records = readers.open(message, tableSchema, tape, buffers);
            for (int record = 1; records.next(); record++) {
                if (takeKnown(index, record)) {
                    records.parse();
                } else if (fastPath == null
                        || message.extraFields() != null
                        || !(records instanceof JsonRecordReader json && json.store(fastPath))) {
                    records.parse();
                    addFields(message.extraFields(), metadata);
                    write(index, record, records);
                }
                if (sampledRecords < SAMPLE_RECORDS) {
                    sample(records.rawLength());
                }
            }
        } catch (MalformedInputException e) {
            batch.root().truncate(rowsBefore);
            List<BadRecord> dropped = found.subList(foundBefore, found.size());
            memory.shrink(bytes(dropped));
            dropped.clear();
            throw e;
        }
        return batch.rows() - rowsBefore;
    }

    private void addFields(byte @Nullable [] json, @Nullable Consumer<Tape> metadata) {
        if (json != null) {
            readers.addFields(json, tape);
        }
        if (metadata != null && tape.isValidObject()) {
            metadata.accept(tape);
        }
    }

    private void write(int index, int record, RecordReader records) {
        try {
            writer.write();
        } catch (BadRecordException badRecord) {
            memory.grow(bytes(badRecord.reason(), records.rawLength()));
            found.add(new BadRecord(index, record, badRecord.field(), badRecord.reason(), records.raw()));
        }
    }

    /** Sizes the columns once from the first records, as growing them step by step makes twice their size in garbage. */
    private void sample(int recordBytes) {
        sampledBytes += recordBytes;
        if (++sampledRecords == SAMPLE_RECORDS) {
            // A wrong guess then wastes no more than the input's size.
            long perSample = Math.max(sampledBytes, memory.bytes() - heldBefore);
            batch.root().expect(ROOM_TO_SPARE * messages.payloadBytes() / Math.max(1, perSample));
        }
    }

    private boolean takeKnown(int index, int record) {
        if (nextKnown == known.size()) {
            return false;
        }
        BadRecord next = known.get(nextKnown);
        boolean isKnown = next.message() == index && next.record() == record;
        nextKnown += isKnown ? 1 : 0;
        return isKnown;
    }
}
