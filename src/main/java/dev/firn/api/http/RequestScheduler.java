package dev.firn.api.http;

import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Runs the server's short tasks on few threads, and finishes requests before it begins others. With thousands of connections, a
 * plain pool keeps all its threads busy. They starve the journal's writer, and every request then waits in the heap, not in its socket.
 *
 * <p>A task that takes long may be blocked. It then no longer counts, and another thread joins. Thread-safe.
 */
final class RequestScheduler {
    static final Duration LONG_TASK = Duration.ofMillis(10);

    // A request takes two further tasks. This is more than that, and still lets new requests in under any load.
    private static final int MAX_CONTINUATIONS_IN_ROW = 4;

    private final Executor threads;
    private final int maxThreads;
    private final int maxShortTasks;
    private final ScheduledExecutorService timer;
    private final Ticker ticker;
    private final Deque<Runnable> beginnings = new ArrayDeque<>();
    private final Deque<Runnable> continuations = new ArrayDeque<>();
    // The workers whose tasks are not long yet, oldest first.
    private final Deque<Worker> counted = new ArrayDeque<>();
    private int workers;
    private int continuationsInRow;
    private boolean hasTimer;

    RequestScheduler(
            Executor threads, int maxThreads, int maxShortTasks, ScheduledExecutorService timer, Ticker ticker) {
        this.threads = threads;
        this.maxThreads = maxThreads;
        this.maxShortTasks = maxShortTasks;
        this.timer = timer;
        this.ticker = ticker;
    }

    /** Runs the first task of a request. */
    synchronized void begin(Runnable task) {
        beginnings.add(task);
        addWorkers();
    }

    /** Runs a later task of a request. */
    synchronized void proceed(Runnable task) {
        continuations.add(task);
        addWorkers();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // It fails only once the server has stopped.
    private void addWorkers() {
        int waiting = beginnings.size() + continuations.size();
        for (; waiting > 0 && workers < maxThreads && hasRoom(); waiting--) {
            Worker worker = new Worker();
            worker.count();
            workers++;
            try {
                threads.execute(worker);
            } catch (RuntimeException | Error e) {
                counted.remove(worker);
                workers--;
                throw e;
            }
        }
        if (waiting > 0 && !hasTimer) {
            timer.schedule(this::onTimer, LONG_TASK.toNanos(), TimeUnit.NANOSECONDS);
            hasTimer = true;
        }
    }

    private synchronized void onTimer() {
        hasTimer = false;
        addWorkers();
    }

    private boolean hasRoom() {
        while (!counted.isEmpty() && ticker.hasElapsed(counted.getFirst().startNanos, LONG_TASK)) {
            counted.removeFirst();
        }
        return counted.size() < maxShortTasks;
    }

    /** Null if the worker is to end. */
    private synchronized @Nullable Runnable next(Worker worker) {
        counted.remove(worker);
        if (!hasRoom() || (beginnings.isEmpty() && continuations.isEmpty())) {
            return null;
        }
        worker.count();
        boolean begins =
                !beginnings.isEmpty() && (continuations.isEmpty() || continuationsInRow >= MAX_CONTINUATIONS_IN_ROW);
        continuationsInRow = begins ? 0 : Math.min(continuationsInRow + 1, MAX_CONTINUATIONS_IN_ROW);
        return (begins ? beginnings : continuations).remove();
    }

    private synchronized void ended(Worker worker) {
        counted.remove(worker);
        workers--;
        addWorkers();
    }

    private final class Worker implements Runnable {
        private long startNanos;

        @Override
        public void run() {
            try {
                for (Runnable task = next(this); task != null; task = next(this)) {
                    task.run();
                }
            } finally {
                ended(this);
            }
        }

        private void count() {
            startNanos = ticker.nanos();
            counted.add(this);
        }
    }
}
