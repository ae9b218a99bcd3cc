package dev.firn.model.vector;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import org.apache.iceberg.Schema;

/** A batch with the memory that it holds. Whoever has it last closes it. */
public record ReservedBatch(ColumnBatch batch, Reservation memory) implements AutoCloseable {
    public static ReservedBatch empty(Schema schema, MemoryBudget budget) {
        Reservation memory = budget.reserve();
        try {
            return new ReservedBatch(ColumnBatch.empty(schema, memory), memory);
        } catch (RuntimeException e) {
            memory.close();
            throw e;
        }
    }

    public int rows() {
        return batch.rows();
    }

    public long bytes() {
        return memory.bytes();
    }

    @Override
    public void close() {
        memory.close();
    }
}
