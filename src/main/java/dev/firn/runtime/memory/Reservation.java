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
     * Takes this many more bytes from the budget. If it throws, it has taken nothing.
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
     * Holds memory that is shared with all other reservations that give the same name, until this reservation is
     * closed. The budget is charged once, for the largest size that any of them gave, and the charge is not part of
     * {@link #bytes()}. A reservation holds one shared charge at a time, so this replaces any earlier one. Throws as
     * {@link #grow} does.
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
