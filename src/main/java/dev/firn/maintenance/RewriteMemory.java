package dev.firn.maintenance;

import dev.firn.memory.BudgetFullException;
import dev.firn.memory.MemoryBudget;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * A rewrite's part of the memory budget. It holds a fifth for the row group that it is gathering, and as much again
 * while it sorts. When the budget is full the rewrite waits, as producers do.
 */
record RewriteMemory(MemoryBudget budget, Throttle throttle, int maxPauses) {
    private static final int PARTS_OF_BUDGET = 5;
    private static final long MAX_SHARE_BYTES = 64 << 20;
    private static final Duration PAUSE = Duration.ofMillis(50);
    /** Waits for about a minute. */
    static RewriteMemory waiting(MemoryBudget budget, TaskContext context) {
        return new RewriteMemory(budget, context.throttle(), 1200);
    }

    /** Hardly waits, for a rewrite within a commit, which the batches that fill the budget may be waiting for. */
    static RewriteMemory inCommit(MemoryBudget budget, TaskContext context) {
        return new RewriteMemory(budget, context.throttle(), 4);
    }

    long shareBytes() {
        return Math.min(MAX_SHARE_BYTES, budget.capacityBytes() / PARTS_OF_BUDGET);
    }

    /**
     * Repeats work that finds the budget full.
     *
     * @param free gives back what the caller can do without
     */
    <T> T retrying(Runnable free, Supplier<T> work) {
        for (int pauses = 0; ; pauses++) {
            try {
                return work.get();
            } catch (BudgetFullException e) {
                if (pauses == maxPauses) {
                    throw e;
                }
                free.run();
                throttle.sleep(pauses == 0 ? Duration.ZERO : PAUSE);
            }
        }
    }
}
