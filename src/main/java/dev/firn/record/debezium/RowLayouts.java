package dev.firn.record.debezium;

import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps the layouts of the last few rows, one of which the next row nearly always has too. */
final class RowLayouts implements AutoCloseable {
    private static final int KEPT = 4;

    private final ConnectRecord event;
    private final Mirror mirror;
    private final Reservation memory;
    private final Deque<RowLayout> recent = new ArrayDeque<>();
    private @Nullable ConnectSchema schema;

    RowLayouts(ConnectRecord event, Mirror mirror, Reservation memory) {
        this.event = event;
        this.mirror = mirror;
        this.memory = memory;
    }

    /** The layout of an object that is the event's payload, or else the payload's field of this name. */
    @SuppressWarnings("ReferenceEquality") // A record keeps its schema's objects for as long as the schema stays.
    RowLayout of(int object, @Nullable String within, SourcePosition position) {
        if (event.schema() != schema) {
            close();
            schema = event.schema();
        }
        ConnectType type = event.rowType(within);
        Set<String> stale = mirror.source().history().staleAt(position);
        for (RowLayout layout : recent) {
            if (layout.stale.equals(stale)
                    && (schema == null ? layout.hasFieldsOf(event.tape, object) : layout.sent == type)) {
                return layout;
            }
        }
        if (recent.size() == KEPT) {
            recent.removeLast().close();
        }
        RowLayout layout = schema == null
                ? new RowLayout(namesOf(event.tape, object), type, within == null, stale, mirror, memory)
                : new RowLayout(type, null, within == null, stale, mirror, memory);
        recent.addFirst(layout);
        return layout;
    }

    @Override
    public void close() {
        recent.forEach(RowLayout::close);
        recent.clear();
    }

    private ConnectType namesOf(Tape tape, int object) {
        long bytes = RowLayout.bytes(tape, object);
        memory.grow(bytes);
        List<ConnectType.Field> fields = new ArrayList<>();
        for (int name = object + 1; name < tape.after(object); name = tape.after(name + 1)) {
            fields.add(new ConnectType.Field(
                    Arrays.copyOfRange(tape.bytes(name), tape.from(name), tape.to(name)), ConnectType.UNKNOWN));
        }
        ConnectType names = ConnectType.struct(fields);
        // The RowLayout that is built from these names charges their memory again, so release it here.
        memory.shrink(bytes);
        return names;
    }
}
