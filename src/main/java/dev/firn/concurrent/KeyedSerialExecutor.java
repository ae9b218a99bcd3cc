package dev.firn.concurrent;

import dev.firn.table.TableName;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Runs each table's tasks one at a time and in order. A table whose task hangs holds one thread, and only its own queue. */
public final class KeyedSerialExecutor {
    private final Executor workers;
    private final Map<TableName, Set<Runnable>> queues = new HashMap<>();

    public KeyedSerialExecutor(Executor workers) {
        this.workers = workers;
    }

    /** The task must not throw. */
    public synchronized void add(TableName table, Runnable task) {
        if (!queues.containsKey(table)) {
            workers.execute(() -> drain(table));
        }
        queues.computeIfAbsent(table, key -> new LinkedHashSet<>()).add(task);
    }

    /** Returns whether the task was still waiting, and so will not run. */
    public synchronized boolean remove(TableName table, Runnable task) {
        Set<Runnable> queue = queues.get(table);
        return queue != null && queue.remove(task);
    }

    public synchronized boolean isBusy(TableName table) {
        return queues.containsKey(table);
    }

    private void drain(TableName table) {
        for (Runnable task = next(table); task != null; task = next(table)) {
            task.run();
        }
    }

    private synchronized @Nullable Runnable next(TableName table) {
        Iterator<Runnable> waiting = queues.getOrDefault(table, Set.of()).iterator();
        if (!waiting.hasNext()) {
            queues.remove(table);
            return null;
        }
        Runnable task = waiting.next();
        waiting.remove();
        return task;
    }
}
