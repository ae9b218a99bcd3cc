package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.Throttle;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * A rewrite's part of the memory budget. It holds a fifth for the row group that it is gathering, and as much again
 * while it sorts. If other work fills the budget, the rewrite waits, as producers do. If the rewrite alone would fill
 * it, waiting cannot help, and it gets a {@link TooLargeException}.
 */
record RewriteMemory(MemoryBudget budget, Throttle throttle, int maxPauses) {
    private static final long MAX_SHARE_BYTES = 64 << 20;
    private static final Duration PAUSE = Duration.ofMillis(50);
    private static final Duration MAX_WAIT = Duration.ofMinutes(1);
    /** Waits for a minute, or for one turn if other tables wait. */
    static RewriteMemory waiting(MemoryBudget budget, TaskContext context) {
        return new RewriteMemory(asOneOwner(budget), context.throttle(), 1200);
    }

    /**
     * For a rewrite within a commit. It hardly waits, as the batches that fill the budget may be waiting for that
     * commit.
     */
    static RewriteMemory inCommit(MemoryBudget budget, TaskContext context) {
        return new RewriteMemory(asOneOwner(budget), context.throttle(), 4);
    }

    long shareBytes() {
        return Math.min(MAX_SHARE_BYTES, OfBudget.REWRITE_BUFFER.of(budget));
    }

    /**
     * Repeats work that finds the budget full.
     *
     * @param free gives back what the caller can do without
     */
    <T> T retrying(Runnable free, Supplier<T> work) {
        BooleanSupplier waitedTooLong = null;
        for (int pauses = 0; ; pauses++) {
            try {
                return work.get();
            } catch (BudgetFullException | TooLargeException e) {
                if (waitedTooLong == null) {
                    waitedTooLong = throttle.beginWait(MAX_WAIT);
                } else if (e instanceof TooLargeException || pauses == maxPauses || waitedTooLong.getAsBoolean()) {
                    throw e;
                }
                free.run();
                throttle.sleep(pauses == 0 ? Duration.ZERO : PAUSE);
            }
        }
    }

    private static MemoryBudget asOneOwner(MemoryBudget budget) {
        return MemoryBudget.within(new ScopedReservation(budget.reserve()));
    }
}
