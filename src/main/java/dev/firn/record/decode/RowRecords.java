package dev.firn.record.decode;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.row.RowTokenizer;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.List;
import java.util.Set;

/** Turns a row back into a record, for the dead letter of one whose own bytes are no longer at hand. */
public final class RowRecords {
    private static final String CONTEXT = TypedJson.context(List.of(), null);

    private RowRecords() {}

    /** {@code given} are the fields that a patch sets. The memory is left charged with the result. */
    public static Payload of(ColumnBatch rows, int row, Set<Integer> given, Reservation memory) {
        try (ScopedReservation work = new ScopedReservation(memory)) {
            return RowTokenizer.read(
                    rows,
                    row,
                    given,
                    MemoryBudget.within(work),
                    tape -> new Payload(InputFormat.TRANSFORMED_ROW, TypedJson.write(tape, memory), CONTEXT, null));
        }
    }
}
