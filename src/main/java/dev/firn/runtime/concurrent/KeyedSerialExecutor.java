package dev.firn.runtime.concurrent;

import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Runs each key's tasks one at a time and in order. A task that hangs holds one thread, and only its own key's queue. */
public final class KeyedSerialExecutor<K> {
    private final Executor threads;
    private final Map<K, Set<Runnable>> queues = new HashMap<>();

    public KeyedSerialExecutor(Executor threads) {
        this.threads = threads;
    }

    /** The task must not throw. */
    public synchronized void add(K key, Runnable task) {
        if (!queues.containsKey(key)) {
            threads.execute(() -> drain(key));
        }
        queues.computeIfAbsent(key, absent -> new LinkedHashSet<>()).add(task);
    }

    /** Returns whether the task was still waiting, and so will not run. */
    public synchronized boolean remove(K key, Runnable task) {
        Set<Runnable> queue = queues.get(key);
        return queue != null && queue.remove(task);
    }

    public synchronized boolean isBusy(K key) {
        return queues.containsKey(key);
    }

    private void drain(K key) {
        for (Runnable task = next(key); task != null; task = next(key)) {
            task.run();
        }
    }

    private synchronized @Nullable Runnable next(K key) {
        Iterator<Runnable> waiting = queues.getOrDefault(key, Set.of()).iterator();
        if (!waiting.hasNext()) {
            queues.remove(key);
            return null;
        }
        Runnable task = waiting.next();
        waiting.remove();
        return task;
    }
}
