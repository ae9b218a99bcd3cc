package dev.firn.memory;

import java.util.concurrent.atomic.AtomicLong;

/** The one account for the records in memory: being read, waiting, compacted or shown. What it has granted never exceeds its capacity. */
public final class MemoryBudget {
    private final long capacityBytes;
    private final AtomicLong usedBytes = new AtomicLong();

    public MemoryBudget(long capacityBytes) {
        this.capacityBytes = capacityBytes;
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

    boolean tryTake(long bytes) {
        long before = usedBytes.getAndUpdate(used -> used + bytes <= capacityBytes ? used + bytes : used);
        return before + bytes <= capacityBytes;
    }

    void giveBack(long bytes) {
        usedBytes.addAndGet(-bytes);
    }
}
