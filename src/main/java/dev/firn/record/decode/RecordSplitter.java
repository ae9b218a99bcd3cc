package dev.firn.record.decode;

import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Groups the records of messages by the value of a field. It reads with the decoder's own parsers, so both see the same
 * records, and find the same messages malformed.
 *
 * @param <G> a group
 */
public final class RecordSplitter<G> implements AutoCloseable {

    private final RecordReaders readers;
    private final FieldPath field;
    private final Function<@Nullable String, G> groups;
    private final Reservation memory;
    private final Tape tape;

    RecordSplitter(RecordReaders readers, FieldPath field, Function<@Nullable String, G> groups, Reservation memory) {
        this.readers = readers;
        this.field = field;
        this.groups = groups;
        this.memory = memory;
        this.tape = new Tape(memory, field).keepingRepeatedStarts();
    }

    /**
     * The group to which all the message's records belong, or null as soon as two differ. A message without records
     * gets the group of a record that lacks the field.
     *
     * @throws MalformedInputException if the message cannot be split into records
     */
    public @Nullable G commonGroup(Payload message) {
        G common = null;
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            for (RecordReader records = readers.openForRouting(message, tape, buffers); records.next(); ) {
                G group = groupOf(records);
                if (common != null && !common.equals(group)) {
                    return null;
                }
                common = group;
            }
        }
        return common == null ? groups.apply(null) : common;
    }

    /**
     * Whether one of the message's records has no value in the field. One that is no object does not count.
     *
     * @throws MalformedInputException if the message cannot be split into records
     */
    public boolean anyLacksField(Payload message) {
        return anyObject(message, Objects::isNull);
    }

    /** As {@link #anyLacksField}, for a record that has the field. One that is no object neither has nor lacks it. */
    public boolean anyHasField(Payload message) {
        return anyObject(message, Objects::nonNull);
    }

    private boolean anyObject(Payload message, Predicate<@Nullable String> value) {
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            for (RecordReader records = readers.openForRouting(message, tape, buffers); records.next(); ) {
                records.parse();
                if (tape.isValidObject() && value.test(field.textIn(tape))) {
                    return true;
                }
            }
        }
        return false;
    }

    /**
     * Copies each record into its group, and charges the copies.
     *
     * @throws MalformedInputException if the message cannot be split into records
     */
    public Map<G, SelectedRecords> split(Payload message) {
        Map<G, SelectedRecords> split = new HashMap<>();
        try (ScopedReservation buffers = new ScopedReservation(memory)) {
            RecordReader records = readers.openForRouting(message, tape, buffers);
            for (int number = 1; records.next(); number++) {
                G group = groupOf(records);
                memory.grow((long) SelectedRecords.RECORD_BYTES + records.rawLength());
                split.computeIfAbsent(group, key -> new SelectedRecords()).add(records.raw(), number);
            }
        }
        return split;
    }

    @Override
    public void close() {
        tape.close();
    }

    private G groupOf(RecordReader records) {
        records.parse();
        return groups.apply(field.textIn(tape));
    }
}
