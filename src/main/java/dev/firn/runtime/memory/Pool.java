package dev.firn.runtime.memory;

import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/**
 * Keeps buffers for their next user. Under G1, each large new array may start a marking of the whole heap, which then
 * costs more than filling it. Idle buffers are outside the budget, so the collector may drop them. Thread-safe.
 *
 * @param <T> a buffer
 */
public final class Pool<T> {
    private record Idle<T>(SoftReference<T> buffer, long bytes) {}

    private final long maxBytes;
    private final ToLongFunction<T> sizeOf;
    private final Deque<Idle<T>> newestFirst = new ArrayDeque<>();
    private long idleBytes;

    /** Keeps idle buffers of at most {@code maxBytes} together. */
    public Pool(long maxBytes, ToLongFunction<T> sizeOf) {
        this.maxBytes = maxBytes;
        this.sizeOf = sizeOf;
    }

    /** An idle buffer whose size is within these bounds, with whatever its last user left in it, or else a new one. */
    public T take(long leastBytes, long mostBytes, Supplier<T> create) {
        synchronized (this) {
            for (Iterator<Idle<T>> each = newestFirst.iterator(); each.hasNext(); ) {
                Idle<T> idle = each.next();
                if (idle.bytes() >= leastBytes && idle.bytes() <= mostBytes) {
                    each.remove();
                    idleBytes -= idle.bytes();
                    T buffer = idle.buffer().get();
                    if (buffer != null) {
                        return buffer;
                    }
                }
            }
        }
        return create.get();
    }

    /** Takes a buffer that nothing reads or writes any more. */
    public synchronized void give(T buffer) {
        long bytes = sizeOf.applyAsLong(buffer);
        if (bytes <= maxBytes) {
            newestFirst.addFirst(new Idle<>(new SoftReference<>(buffer), bytes));
            idleBytes += bytes;
        }
        while (idleBytes > maxBytes) {
            idleBytes -= newestFirst.removeLast().bytes();
        }
    }
}
