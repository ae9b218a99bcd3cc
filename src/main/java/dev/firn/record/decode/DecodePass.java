package dev.firn.record.decode;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordAction;
import dev.firn.record.format.RecordReader;
import dev.firn.record.tape.BadRecordException;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One pass over a batch's messages, which fills the vectors of one schema. */
final class DecodePass {
    // The heap that a bad record takes beside its text: its objects, their strings and array, and list entries.
    private static final int BAD_RECORD_BYTES = 224;
    private static final int MIN_SAMPLE_RECORDS = 8;
    private static final int MAX_SAMPLE_RECORDS = 512;
    private static final int SAMPLES_A_BATCH = 32;
    private static final double ROOM_TO_SPARE = 1.08;

    private final RowReader reader;
    private final ActionWriter writer;
    private final ColumnBatch batch;
    private final FastPaths fastPaths;
    private final Reservation memory;
    private final List<BadRecord> known;
    private final Map<RecordPlace, String> refused;
    private final List<BadRecord> found = new ArrayList<>();
    private final Messages messages;
    private final long heldBefore;
    private int nextKnown;
    private int filtered;
    private boolean sized;
    private int sampledRecords;
    private long sampledBytes;

    /**
     * {@code known} holds the bad records of earlier passes, in the order sent. Neither they nor the {@code refused}
     * records are tried again.
     */
    DecodePass(
            Messages messages,
            RowReader reader,
            ActionWriter writer,
            FastPaths fastPaths,
            ColumnBatch batch,
            List<BadRecord> known,
            Map<RecordPlace, String> refused,
            Reservation memory) {
        this.reader = reader;
        this.writer = writer;
        this.fastPaths = fastPaths;
        this.batch = batch;
        this.known = known;
        this.refused = refused;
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

    /** How many records the table's filter has dropped. */
    int filtered() {
        return filtered;
    }

    /**
     * Reads one message, and returns how many of its records are neither bad nor filtered.
     *
     * @throws MalformedInputException if it is malformed; none of its rows or bad records is kept
     */
    int read(int index) {
        Payload message = messages.payload(index);

        int rowsBefore = batch.rows();
        int foundBefore = found.size();
        int filteredBefore = filtered;
        int accepted = 0;
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            RecordReader records = reader.open(index, message, buffers);
            FastPaths direct = message.extraFields() == null && writer.takesAsRows(messages.mode(index))
                    ? fastPaths.adding(reader.metadata())
                    : FastPaths.NONE;
            for (int read = 0; records.next(); read++) {
                int record = reader.numberAfter(read);
                boolean isKnown = takeKnown(index, record);
                String refusal = isKnown || refused.isEmpty() ? null : refused.get(new RecordPlace(index, record));
                boolean isBad = isKnown || refusal != null;
                int row = batch.rows();
                if (isBad || !direct.store(records)) {
                    accepted += parseAndWrite(records, index, record, isBad, refusal) ? 1 : 0;
                } else if (batch.rows() == row) {
                    filtered++;
                } else {
                    writer.added(index, record);
                    accepted++;
                }
                if (!sized) {
                    sample(records.rawLength());
                }
            }
        } catch (MalformedInputException e) {
            writer.truncate(rowsBefore);
            filtered = filteredBefore;
            List<BadRecord> dropped = found.subList(foundBefore, found.size());
            memory.shrink(bytes(dropped));
            dropped.clear();
            throw e;
        }
        return accepted;
    }

    /** Returns whether the record is accepted. */
    private boolean parseAndWrite(
            RecordReader records, int index, int record, boolean isBad, @Nullable String refusal) {
        RecordAction action = reader.parse(records);
        if (refusal != null) {
            addBad(index, record, null, refusal, records);
        }
        if (action == RecordAction.SKIP || (action == RecordAction.FILTERED && !isBad)) {
            filtered += action == RecordAction.FILTERED ? 1 : 0;
            return false;
        }
        boolean isFiltered = action == RecordAction.FILTERED_DELETE;
        if (!isBad && write(isFiltered ? RecordAction.DELETE : action, index, record, records)) {
            filtered += isFiltered ? 1 : 0;
            return !isFiltered;
        }
        writer.writeRejected(index, record, reader::readKey);
        return false;
    }

    /** Returns false if the record is bad. */
    private boolean write(RecordAction action, int index, int record, RecordReader records) {
        int row = batch.rows();
        try {
            if (reader.changesKey()) {
                reader.withFormerRow(() -> writer.write(RecordAction.DELETE_ANY_VERSION, index, record));
            }
            writer.write(action, index, record);
            return true;
        } catch (BadRecordException badRecord) {
            if (batch.rows() > row) {
                writer.truncate(row);
            }
            addBad(index, record, badRecord.field(), badRecord.reason(), records);
            return false;
        }
    }

    private void addBad(int index, int record, @Nullable String field, String reason, RecordReader records) {
        memory.grow(bytes(reason, 0));
        found.add(new BadRecord(index, record, field, reason, reader.keep(records, false, memory)));
    }

    /**
     * Counts one more record. After enough of them, sizes the columns for the whole batch at once, because growing them
     * step by step would leave twice their size as garbage.
     */
    private void sample(int recordBytes) {
        sampledBytes += recordBytes;
        sized = ++sampledRecords == MAX_SAMPLE_RECORDS
                || (sampledRecords >= MIN_SAMPLE_RECORDS && SAMPLES_A_BATCH * sampledBytes > messages.payloadBytes());
        if (sized) {
            // Dividing by the larger of input and memory used keeps a wrong guess from wasting much more than the
            // input's size.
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
