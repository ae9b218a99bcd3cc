package dev.firn.table.deadletter;

import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.runtime.memory.TooLargeException;
import java.util.function.Function;

/**
 * The memory for reading dead letters, which normally comes from {@code firn.limits.buffer}. If that setting is below its
 * default, a message can become a letter because it is too large for the buffer. Such a letter is read with a spare budget:
 * the difference between the default and the setting.
 */
final class ReadBudget {
    private final MemoryBudget shared;
    private final MemoryBudget spare;

    ReadBudget(MemoryBudget shared) {
        this.shared = shared;
        this.spare = new MemoryBudget(Math.max(0, OfHeap.BUDGET.bytes() - shared.capacityBytes()));
    }

    /** Runs a read. It may be run a second time, so it must release all its memory when it fails. */
    <T> T read(Function<MemoryBudget, T> read) {
        try {
            return read.apply(shared);
        } catch (TooLargeException | BudgetFullException e) {
            // A full budget need not mean that others use it: one read makes several reservations, and may have filled
            // it alone.
            boolean crowded = e instanceof BudgetFullException && shared.usedBytes() > OfBudget.UNCROWDED.of(shared);
            if (crowded || spare.capacityBytes() <= shared.capacityBytes()) {
                throw e;
            }
            return read.apply(spare);
        }
    }
}
