package dev.firn.record.rescued;

import dev.firn.model.vector.BytesVector;
import dev.firn.record.column.CompiledField;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.types.Type;

/** The JSON object for one row's {@link RescuedColumn}, while it is built. */
public final class RescuedValues implements AutoCloseable {

    private static final int MAX_BYTES = 1 << 30;
    private static final int MAX_ESCAPE_BYTES = 6;

    private final Tape tape;
    private final ScopedReservation memory;
    // For each map, the key of the entry that is being written.
    private final IdentityHashMap<CompiledField, Integer> keys = new IdentityHashMap<>(2);
    private List<String> prefix = List.of();
    private byte[] json = {};
    private int length;

    public RescuedValues(Tape tape, Reservation memory) {
        this.tape = tape;
        this.memory = new ScopedReservation(memory);
    }

    /** Sets the steps with which later pointers begin. The list is not copied, so later changes to it take effect. */
    public void setPrefix(List<String> steps) {
        prefix = steps;
    }

    /** Says under which key this map's value is written from now on. */
    public void setKey(CompiledField map, int token) {
        keys.put(map, token);
    }

    public boolean isEmpty() {
        return length == 0;
    }

    /** A place to go back to. */
    public int mark() {
        return length;
    }

    public void reset(int mark) {
        length = mark;
    }

    /** Adds the value of a field of this struct, or of an entry of this map. */
    public void add(CompiledField parent, byte[] name, int from, int to, int value) {
        put(length == 0 ? '{' : ',');
        put('"');
        pointer(parent);
        step(name, from, to);
        put('"');
        put(':');
        json(tape, value);
    }

    /** Adds a value under its pointer, both of which are on another tape. */
    public void add(Tape source, int pointer) {
        put(length == 0 ? '{' : ',');
        json(source, pointer);
        put(':');
        json(source, pointer + 1);
    }

    /** Stores the object, which must not be empty, and begins the next. */
    public void moveTo(BytesVector column, int row) {
        put('}');
        column.add(row, json, 0, length);
        length = 0;
    }

    @Override
    public void close() {
        memory.close();
    }

    private void pointer(CompiledField field) {
        CompiledField parent = field.parent;
        if (parent == null) {
            for (String step : prefix) {
                byte[] name = step.getBytes(StandardCharsets.UTF_8);
                step(name, 0, name.length);
            }
            return;
        }
        pointer(parent);
        if (parent.typeId == Type.TypeID.MAP) {
            int key = Objects.requireNonNull(keys.get(parent));
            step(tape.bytes(key), tape.from(key), tape.to(key));
        } else {
            step(field.name, 0, field.name.length);
        }
    }

    private void json(Tape source, int token) {
        int end = TapeJsonWriter.write(source, token, json, length);
        if (end > json.length) {
            ensure(end - length);
            TapeJsonWriter.write(source, token, json, length);
        }
        length = end;
    }

    private void step(byte[] name, int from, int to) {
        ensure(1 + (long) MAX_ESCAPE_BYTES * (to - from));
        length = TapeJsonWriter.writeStep(tape, name, from, to, json, length);
    }

    private void put(char next) {
        ensure(1);
        json[length++] = (byte) next;
    }

    private void ensure(long more) {
        if (more > json.length - length) {
            if (length + more > MAX_BYTES) {
                throw new TooLargeException("Cannot rescue more than 1 GB of one record: send smaller records");
            }
            int longer = (int) Math.min(MAX_BYTES, Math.max(length + more, 256 + json.length * 3L / 2));
            memory.grow(longer - json.length);
            json = Arrays.copyOf(json, longer);
        }
    }
}
