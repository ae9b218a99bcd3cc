package dev.firn.runtime.memory;

import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** The one account for the records in memory: being read, waiting, compacted or shown. */
public final class MemoryBudget {

    private final long capacityBytes;
    private final AtomicLong usedBytes;
    private final SharedCharges shared;
    private final LongAdder ownBytes = new LongAdder();
    private final @Nullable ScopedReservation owner;

    public MemoryBudget(long capacityBytes) {
        this(capacityBytes, new AtomicLong(), new SharedCharges(), null);
    }

    private MemoryBudget(
            long capacityBytes, AtomicLong usedBytes, SharedCharges shared, @Nullable ScopedReservation owner) {
        this.owner = owner;
        this.capacityBytes = capacityBytes;
        this.usedBytes = usedBytes;
        this.shared = shared;
    }

    /** The same account with an {@link OfBudget#OVERDRAFT}, for the work of a commit. */
    public MemoryBudget withOverdraft() {
        return new MemoryBudget(capacityBytes + OfBudget.OVERDRAFT.of(this), usedBytes, shared, owner);
    }

    /**
     * A view of the same account with its own count of {@link #ownBytes}, so that one user can see how much it holds.
     */
    public MemoryBudget share() {
        return new MemoryBudget(capacityBytes, usedBytes, shared, owner);
    }

    /**
     * A budget for use by one thread, whose reservations are all charged to {@code owner} and are given back when that
     * is closed.
     */
    public static MemoryBudget within(ScopedReservation owner) {
        return new MemoryBudget(owner.capacityBytes(), new AtomicLong(), new SharedCharges(), owner);
    }

    /** A reservation that only counts, for work whose size is bounded in another way. */
    public static Reservation unlimited() {
        return new MemoryBudget(Long.MAX_VALUE).reserve();
    }

    /** Opens an empty reservation for one request or one poll. */
    public Reservation reserve() {
        return reserve(capacityBytes);
    }

    /** Opens an empty reservation that throws {@link TooLargeException} before it grows past this size. */
    public Reservation reserve(long maxBytes) {
        return new Reservation(this, Math.min(maxBytes, capacityBytes));
    }

    public long capacityBytes() {
        return capacityBytes;
    }

    public long usedBytes() {
        return usedBytes.get();
    }

    /** The part of {@link #usedBytes} that was reserved through this very object. */
    public long ownBytes() {
        return ownBytes.sum();
    }

    void take(long bytes) {
        takeFromAccount(bytes);
        ownBytes.add(bytes);
    }

    void giveBack(long bytes) {
        giveBackToAccount(bytes);
        ownBytes.add(-bytes);
    }

    void holdShared(String name, long bytes) {
        shared.hold(name, bytes, this::takeFromAccount);
    }

    void releaseShared(String name) {
        shared.release(name, this::giveBackToAccount);
    }

    private void takeFromAccount(long bytes) {
        if (owner != null) {
            owner.grow(bytes);
        }
        long before = usedBytes.getAndUpdate(used -> used + bytes <= capacityBytes ? used + bytes : used);
        if (before + bytes > capacityBytes) {
            throw new BudgetFullException();
        }
    }

    private void giveBackToAccount(long bytes) {
        if (owner != null) {
            owner.shrink(bytes);
        }
        usedBytes.addAndGet(-bytes);
    }
}
