package dev.firn.record.decode;

import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.RecordAction;
import dev.firn.record.format.RecordReader;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Groups the records of messages by the value that a field has after a table's transform. Each record goes on as a memo, so no
 * step is done twice. One that is bad or filtered gets the group of a record that lacks the field.
 *
 * @param <G> a group
 */
public final class TransformingSplitter<G> implements AutoCloseable {
    /** A message's records by their groups, and whether a good one has no value in the field. */
    public record Split<G>(Map<G, SelectedRecords> groups, boolean anyLacksField) {}

    private final Messages messages;
    private final RowReader reader;
    private final Tape tape;
    private final FieldPath field;
    private final Function<@Nullable String, G> groups;
    private final Reservation memory;

    TransformingSplitter(
            Messages messages,
            RowReader reader,
            Tape tape,
            FieldPath field,
            Function<@Nullable String, G> groups,
            Reservation memory) {
        this.messages = messages;
        this.reader = reader;
        this.tape = tape;
        this.field = field;
        this.groups = groups;
        this.memory = memory;
    }

    /**
     * Copies each record into its group, and charges the copies. A tombstone is the record of its key, or none if that cannot be
     * read.
     *
     * @throws MalformedInputException if the message cannot be split into records
     */
    public Split<G> split(int message) {
        Map<G, SelectedRecords> split = new HashMap<>();
        boolean anyLacksField = false;
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            RecordReader records = reader.open(message, messages.payload(message), buffers);
            for (int number = 1; records.next(); number++) {
                RecordAction action = reader.parse(records);
                boolean isGood = tape.isValidObject();
                if (!isGood && messages.mode(message).operation() == ChangeMode.Operation.TOMBSTONE) {
                    break;
                }
                String value = action == RecordAction.FILTERED ? null : field.textIn(tape);
                anyLacksField |= isGood && action != RecordAction.FILTERED && value == null;
                memory.grow(SelectedRecords.RECORD_BYTES);
                split.computeIfAbsent(groups.apply(value), group -> new SelectedRecords())
                        .add(
                                isGood || action == RecordAction.FILTERED
                                        ? reader.handOver(action, memory)
                                        : reader.keep(records, true, memory),
                                number);
            }
        }
        return new Split<>(split, anyLacksField);
    }

    @Override
    public void close() {
        reader.close();
        tape.close();
    }
}
