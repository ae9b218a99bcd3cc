package dev.firn.record.decode;

import dev.firn.model.schema.ColumnDefinition;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.RecordAction;
import dev.firn.record.format.RecordReader;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Finds the key of a source table in the message keys of its change events. */
final class KeyFinder {
    private final Messages messages;
    private final RowReader reader;
    private final Tape tape;
    private final Reservation memory;

    KeyFinder(Messages messages, RowReader reader, Tape tape, Reservation memory) {
        this.messages = messages;
        this.reader = reader;
        this.tape = tape;
        this.memory = memory;
    }

    /** As {@link BatchDecoder#keyColumns} says. */
    Optional<List<ColumnDefinition>> find(BitSet skipped) {
        List<ColumnDefinition> found = null;
        for (int message = 0; message < messages.size(); message++) {
            if (!skipped.get(message) && messages.messageKey(message) != null && changesRow(message)) {
                Map<String, Type> rowTypes = rowTypes();
                reader.readKey();
                List<ColumnDefinition> columns = tape.isValidObject() ? columns(rowTypes) : List.of();
                if (!columns.isEmpty()) {
                    found = columns;
                    // Keep looking after a tombstone: it has no row from which to learn the types of a key without a
                    // schema.
                    if (messages.mode(message).operation() != ChangeMode.Operation.TOMBSTONE) {
                        break;
                    }
                } else if (found == null) {
                    found = List.of();
                }
            }
        }
        return Optional.ofNullable(found);
    }

    /**
     * Whether the message's first event changes a row. Heartbeats and other notices have message keys too, but those
     * are not the table's key.
     */
    private boolean changesRow(int message) {
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            RecordReader records = reader.open(message, messages.payload(message), buffers);
            if (!records.next()) {
                return false;
            }
            RecordAction action = reader.parse(records);
            return action != RecordAction.SKIP && action != RecordAction.TRUNCATE && tape.rejection() == null;
        } catch (MalformedInputException e) {
            return false;
        }
    }

    private Map<String, Type> rowTypes() {
        Map<String, Type> types = new HashMap<>();
        for (int name = 1; name < tape.after(0); name = tape.after(name + 1)) {
            Type type = tape.writerType(name) == null ? typeOfValue(name + 1) : tape.writerType(name);
            if (type != null) {
                types.put(tape.name(name), type);
            }
        }
        return types;
    }

    private List<ColumnDefinition> columns(Map<String, Type> rowTypes) {
        List<ColumnDefinition> columns = new ArrayList<>();
        for (int name = 1; name < tape.after(0); name = tape.after(name + 1)) {
            if (reader.isSent(name)) {
                Type type = typeOf(name, rowTypes.get(tape.name(name)));
                columns.add(new ColumnDefinition(tape.name(name), type.toString(), null, null, null, null, null));
            }
        }
        return columns;
    }

    /** Null for text, which may be of any type. */
    private @Nullable Type typeOfValue(int value) {
        return switch (tape.kind(value)) {
            case INTEGER -> Types.LongType.get();
            case BOOLEAN -> Types.BooleanType.get();
            case BINARY -> Types.BinaryType.get();
            case INSTANT -> Types.TimestampType.withZone();
            default -> null;
        };
    }

    /**
     * The type for a key column. It is a string if the type sent is nested, float or double, which Iceberg does not
     * allow in a key.
     */
    private Type typeOf(int name, @Nullable Type inRow) {
        Type sent = inRow == null ? tape.writerType(name) : inRow;
        if (sent == null) {
            return Objects.requireNonNullElse(typeOfValue(name + 1), Types.StringType.get());
        }
        return sent.isNestedType() || sent.typeId() == Type.TypeID.FLOAT || sent.typeId() == Type.TypeID.DOUBLE
                ? Types.StringType.get()
                : sent;
    }
}
