package dev.firn.concurrent;

import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.stereotype.Component;

/**
 * The threads of the write path. A table uses at most four at once, and an idle one none, so the pool needs no limit
 * that would let one table's hanging commit hold up another. Tests run the tasks themselves, in an order that repeats.
 */
@Component
public final class ThreadPools implements AutoCloseable {
    private final Executor executor;

    @Autowired
    public ThreadPools() {
        this(Executors.newCachedThreadPool(daemons("firn-writer-")));
    }

    public ThreadPools(Executor executor) {
        this.executor = executor;
    }

    public Executor executor() {
        return executor;
    }

    /** Interrupts commits whose outcome is still unknown. */
    @Override
    public void close() {
        if (executor instanceof ExecutorService pool) {
            pool.shutdownNow();
        }
    }

    public static CustomizableThreadFactory daemons(String prefix) {
        CustomizableThreadFactory threads = new CustomizableThreadFactory(prefix);
        threads.setDaemon(true);
        return threads;
    }
}
