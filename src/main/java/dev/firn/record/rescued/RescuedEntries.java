package dev.firn.record.rescued;

import dev.firn.model.vector.BytesVector;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Takes stored objects of the {@link RescuedColumn} apart, so that the values of several can be put into one. */
public final class RescuedEntries implements AutoCloseable {
    private static final int ENTRY_BYTES = 100;

    private final Reservation memory;
    private final ScopedReservation entries;
    private final Tape tape;

    /** What is read stays charged to this reservation until this is closed. */
    public RescuedEntries(Reservation memory) {
        this.memory = memory;
        this.entries = new ScopedReservation(memory);
        this.tape = new Tape(memory);
    }

    /**
     * One row's values, each as a member of a JSON object, by their pointers. Text that is no object of pointers, as another
     * engine may have stored, counts as one value.
     *
     * @param isWanted tests the names in a value's pointer
     */
    public Map<String, byte[]> read(BytesVector column, int index, Predicate<List<String>> isWanted) {
        if (!StoredJsonReader.readObject(column, index, tape, memory) || !hasOnlyPointers()) {
            RescuedColumn.readAsOneValue(column, index, tape);
        }
        Map<String, byte[]> members = new LinkedHashMap<>();
        for (int pointer = 1; pointer < tape.after(0); pointer = tape.after(pointer + 1)) {
            try (ScopedReservation steps = new ScopedReservation(memory)) {
                steps.grow((long) RescuedPointers.COPIES * tape.length(pointer));
                if (isWanted.test(RescuedPointers.steps(tape, pointer))) {
                    members.put(
                            new String(
                                    tape.bytes(pointer),
                                    tape.from(pointer),
                                    tape.length(pointer),
                                    StandardCharsets.UTF_8),
                            member(pointer));
                }
            }
        }
        return members;
    }

    /** Stores an object of these members, unless there are none. */
    public void write(Collection<byte[]> members, BytesVector column, int slot) {
        if (members.isEmpty()) {
            return;
        }
        long length =
                1 + members.stream().mapToLong(member -> member.length + 1L).sum();
        entries.grow(length);
        byte[] object = new byte[Math.toIntExact(length)];
        ByteBuffer out = ByteBuffer.wrap(object);
        members.forEach(
                member -> out.put((byte) (out.position() == 0 ? '{' : ',')).put(member));
        out.put((byte) '}');
        column.add(slot, object, 0, object.length);
    }

    @Override
    public void close() {
        entries.close();
        tape.close();
    }

    private boolean hasOnlyPointers() {
        for (int name = 1; name < tape.after(0); name = tape.after(name + 1)) {
            if (tape.length(name) == 0 || tape.bytes(name)[tape.from(name)] != '/') {
                return false;
            }
        }
        return true;
    }

    private byte[] member(int pointer) {
        int nameLength = TapeJsonWriter.length(tape, pointer);
        int length = nameLength + 1 + TapeJsonWriter.length(tape, pointer + 1);
        entries.grow(ENTRY_BYTES + 2L * nameLength + length);
        byte[] member = new byte[length];
        TapeJsonWriter.write(tape, pointer, member, 0);
        member[nameLength] = ':';
        TapeJsonWriter.write(tape, pointer + 1, member, nameLength + 1);
        return member;
    }
}
