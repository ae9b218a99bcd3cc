package dev.firn.record.row;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** The keys of one map while it is written, to find those that come twice. */
final class MapKeys implements AutoCloseable {
    private static final int ENTRY_BYTES = 128;

    private final Tape tape;
    private final ScopedReservation memory;
    private final Map<ByteBuffer, Integer> byName = new HashMap<>();
    private final Set<Object> stored = new HashSet<>();

    MapKeys(Tape tape, Reservation memory) {
        this.tape = tape;
        this.memory = new ScopedReservation(memory);
    }

    /** Takes note of a name token of the map's object. Returns the first one with the same text, which may be itself. */
    int firstNamed(int name) {
        memory.grow(ENTRY_BYTES);
        return byName.computeIfAbsent(
                ByteBuffer.wrap(tape.bytes(name), tape.from(name), tape.length(name)), key -> name);
    }

    /** Takes note of the key that was stored last, and returns whether it is new. Keys such as 1 and 01 may be one. */
    boolean addStored(ColumnVector keys, int token) {
        int last = keys.size() - 1;
        if (keys instanceof LongVector longs) {
            memory.grow(ENTRY_BYTES);
            return stored.add(longs.values()[last]);
        }
        if (keys instanceof BytesVector bytes) {
            int length = bytes.end(last) - bytes.start(last);
            memory.grow((long) ENTRY_BYTES + length);
            return stored.add(new String(bytes.data(), bytes.start(last), length, StandardCharsets.ISO_8859_1));
        }
        int length = TapeJsonWriter.length(tape, token);
        memory.grow(ENTRY_BYTES + 2L * length);
        return stored.add(new String(TapeJsonWriter.of(tape, token, length), StandardCharsets.ISO_8859_1));
    }

    @Override
    public void close() {
        memory.close();
    }
}
