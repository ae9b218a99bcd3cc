package dev.firn.record.decode;

import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.StructVector;
import dev.firn.record.column.TargetTable;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.RecordAction;
import dev.firn.record.row.RowWriter;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import org.jspecify.annotations.Nullable;

/**
 * Writes the record on the tape as the row that its {@link RecordAction} calls for. A table without a key accepts only
 * inserts.
 */
final class ActionWriter {
    private final TargetTable target;
    private final Messages messages;
    private final Tape tape;
    private final RowWriter writer;
    private final StructVector rows;
    private final @Nullable DecodedChanges decoded;

    ActionWriter(
            TargetTable target, Messages messages, Tape tape, RowWriter writer, StructVector rows, Reservation memory) {
        this.target = target;
        this.messages = messages;
        this.tape = tape;
        this.writer = writer;
        this.rows = rows;
        this.decoded = target.key().isPresent() ? new DecodedChanges(memory) : null;
    }

    /** Null unless the table is in upsert mode. */
    @Nullable
    DecodedChanges decoded() {
        return decoded;
    }

    /**
     * Adds the record's row.
     *
     * @throws BadRecordException if the table cannot take it
     */
    void write(RecordAction action, int message, int record) {
        int row = rows.size();
        if (decoded == null) {
            if (action != RecordAction.INSERT) {
                tape.requireObject();
                throw needsKey(action, messages.mode(message));
            }
            writer.write();
            return;
        }
        switch (action) {
            case PATCH -> decoded.changes().setPatch(row, writer.writePatch());
            case MOVE -> {
                requireFormerKey(row, message);
                decoded.changes().setMove(row, writer.writePatch());
            }
            case DELETE, DELETE_ANY_VERSION -> {
                writer.writeKey(action == RecordAction.DELETE);
                decoded.changes().setKind(row, RowChanges.Kind.DELETE);
            }
            case TRUNCATE -> {
                requireOrder(message);
                rows.add(row);
                decoded.changes().setKind(row, RowChanges.Kind.TRUNCATE);
            }
            default -> writer.write();
        }
        added(message, record);
    }

    /** Whether the records of such a message are rows as they stand, which may be added directly. */
    boolean takesAsRows(ChangeMode mode) {
        return mode.isWholeRows() && (decoded != null || mode.operation() == ChangeMode.Operation.APPEND);
    }

    /** Takes note of a row that has just been added. */
    void added(int message, int record) {
        if (decoded != null) {
            decoded.add(message, record, messages.arrival(message));
        }
    }

    /**
     * On an upsert table, adds a placeholder row with a bad record's key. A later replay of the record can then be
     * ordered against newer changes to that key.
     *
     * @param readMessageKey puts the message's key on the tape, for a record whose own key cannot be read
     */
    void writeRejected(int message, int record, Runnable readMessageKey) {
        if (decoded == null) {
            return;
        }
        int row = rows.size();
        if (!tryKey() && messages.messageKey(message) != null) {
            readMessageKey.run();
            tryKey();
        }
        if (rows.size() == row) {
            rows.add(row);
        }
        decoded.changes().setKind(row, RowChanges.Kind.REJECTED);
        added(message, record);
    }

    /** Forgets this row and all later ones. */
    void truncate(int row) {
        rows.truncate(row);
        if (decoded != null) {
            decoded.truncate(row);
        }
    }

    private boolean tryKey() {
        try {
            writer.writeKey(false);
            return true;
        } catch (BadRecordException noKey) {
            return false;
        }
    }

    private void requireFormerKey(int row, int message) {
        if (decoded == null
                || row == 0
                || decoded.changes().kind(row - 1) != RowChanges.Kind.DELETE
                || decoded.placeOf(row - 1).message() != message - 1
                || messages.arrival(message) != RowChanges.NOT_REPLAYED) {
            throw new BadRecordException(
                    null, "Cannot give a row another key without the delete of its former key: resync the table");
        }
    }

    private void requireOrder(int message) {
        if (messages.arrival(message) != RowChanges.NOT_REPLAYED) {
            throw new BadRecordException(
                    null,
                    "Cannot replay a truncate, which would remove the rows that came after it: take a new snapshot of the source");
        }
        if (!messages.isOrdered()) {
            throw new UnorderedTruncateException(message);
        }
    }

    private BadRecordException needsKey(RecordAction action, ChangeMode mode) {
        String what = switch (action) {
            case PATCH, MOVE -> "a partial update";
            case DELETE, DELETE_ANY_VERSION -> "a delete";
            case TRUNCATE -> "a truncate";
            default -> "an update";
        };
        String remedy = mode.envelope() == ChangeMode.Envelope.DEBEZIUM
                ? "give the source table a primary key, or name its key in Debezium's message.key.columns, and declare that"
                : "declare one";
        return new BadRecordException(
                null,
                "Cannot apply %s to %s, which has no key: %s as \"key\" with PUT /v1/tables/%s"
                        .formatted(what, target.table(), remedy, target.table()));
    }
}
