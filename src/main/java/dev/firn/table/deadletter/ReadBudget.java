package dev.firn.table.deadletter;

import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.TooLargeException;
import java.util.function.Function;

/**
 * The memory for reading dead letters, which is that of {@code firn.limits.buffer}. A message that was too large for a
 * small buffer is a letter too, and is read with the part of the default size that the setting leaves unused.
 */
final class ReadBudget {
    private final MemoryBudget shared;
    private final MemoryBudget spare;

    ReadBudget(MemoryBudget shared) {
        this.shared = shared;
        this.spare = new MemoryBudget(Math.max(0, OfHeap.BUDGET.bytes() - shared.capacityBytes()));
    }

    /** Does a read, which must hold nothing after a failure and may be repeated. */
    <T> T read(Function<MemoryBudget, T> read) {
        try {
            return read.apply(shared);
        } catch (TooLargeException | BudgetFullException e) {
            // A read has several reservations, so it may fill the budget by itself.
            boolean crowded = e instanceof BudgetFullException && shared.usedBytes() > OfBudget.UNCROWDED.of(shared);
            if (crowded || spare.capacityBytes() <= shared.capacityBytes()) {
                throw e;
            }
            return read.apply(spare);
        }
    }
}
