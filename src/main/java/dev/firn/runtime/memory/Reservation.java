package dev.firn.runtime.memory;

import org.jspecify.annotations.Nullable;

/** One owner's part of the {@link MemoryBudget}. Charge it before allocating; closing it returns all that it holds. */
public final class Reservation implements AutoCloseable {
    private record Shared(String name, long bytes) {}

    private final MemoryBudget budget;
    private long maxBytes;
    private long bytes;
    private @Nullable Shared shared;

    Reservation(MemoryBudget budget, long maxBytes) {
        this.maxBytes = maxBytes;
        this.budget = budget;
    }

    /**
     * Takes more memory, or none.
     *
     * @throws TooLargeException if this reservation would not fit even in an empty budget
     * @throws BudgetFullException if it does not fit now
     */
    public synchronized void grow(long more) {
        requireWithinBound(more);
        budget.take(more);
        bytes += more;
    }

    /**
     * Holds, until this reservation is closed, memory that all holders of this name use together. The budget pays once
     * for the largest size that any of them gave. It is not part of {@link #bytes()}. It takes the place of
     * what was held in this way before. Throws as {@link #grow} does.
     */
    public synchronized void holdShared(String name, long size) {
        long heldBytes = shared == null ? 0 : shared.bytes();
        if (shared != null && shared.name().equals(name) && size <= heldBytes) {
            return;
        }
        requireWithinBound(size - heldBytes);
        budget.holdShared(name, size);
        releaseShared();
        shared = new Shared(name, size);
    }

    /** From now on only the budget bounds this reservation. */
    public synchronized void liftBound() {
        maxBytes = budget.capacityBytes();
    }

    /** Returns part of what was taken. */
    public synchronized void shrink(long less) {
        long returned = Math.min(less, bytes);
        bytes -= returned;
        budget.giveBack(returned);
    }

    /** Returns all that was taken since {@link #bytes()} gave this value. */
    public synchronized void shrinkTo(long earlierBytes) {
        shrink(Math.max(0, bytes - earlierBytes));
    }

    public synchronized long bytes() {
        return bytes;
    }

    @Override
    public synchronized void close() {
        shrinkTo(0);
        releaseShared();
    }

    /** The size of the whole budget. */
    public long capacityBytes() {
        return budget.capacityBytes();
    }

    private void requireWithinBound(long more) {
        if (more > maxBytes - bytes - (shared == null ? 0 : shared.bytes())) {
            throw new TooLargeException(
                    "Cannot hold this batch in the %d bytes of firn.limits.buffer: send smaller batches, or raise that limit"
                            .formatted(budget.capacityBytes()));
        }
    }

    private void releaseShared() {
        if (shared != null) {
            budget.releaseShared(shared.name());
            shared = null;
        }
    }
}
