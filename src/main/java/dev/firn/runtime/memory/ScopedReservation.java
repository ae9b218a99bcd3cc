package dev.firn.runtime.memory;

/** Working memory that one thread charges to a reservation for a while. Closing it returns just that part. */
public final class ScopedReservation implements AutoCloseable {
    private final Reservation memory;
    private long bytes;

    public ScopedReservation(Reservation memory) {
        this.memory = memory;
    }

    /** Takes more memory, or throws as {@link Reservation#grow} does. */
    public void grow(long more) {
        memory.grow(more);
        bytes += more;
    }

    public void shrink(long less) {
        memory.shrink(less);
        bytes -= less;
    }

    /** Returns all that was taken. The reservation can be used again. */
    @Override
    public void close() {
        if (bytes > 0) {
            shrink(bytes);
        }
    }

    long capacityBytes() {
        return memory.capacityBytes();
    }
}
