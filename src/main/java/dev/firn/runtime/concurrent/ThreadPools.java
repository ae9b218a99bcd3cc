package dev.firn.runtime.concurrent;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.RejectedExecutionHandler;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.springframework.core.task.support.ExecutorServiceAdapter;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Makes every thread that Firn starts. Each is a daemon named {@code firn-<pool>-<n>}, and each pool has a bound. The
 * caller owns the pool that it gets. docs/internals/architecture.md says what runs where.
 */
public final class ThreadPools {
    /**
     * For Iceberg's {@code scanManifestsWith} and the like. On its shared pool Iceberg polls for results every 10 ms,
     * and one slow table would hold up the others.
     */
    public static final ExecutorService SAME_THREAD = new ExecutorServiceAdapter(Runnable::run);

    private static final long IDLE_SECONDS = 60;

    private ThreadPools() {}

    /**
     * Encodes and commits. A table uses at most four threads, so over a hundred tables must hang before another waits.
     * The memory budget bounds the waiting tasks.
     */
    public static ExecutorService writer() {
        return growing("writer", 512);
    }

    /** Adds a thread for requests when the running ones take long. */
    public static ScheduledExecutorService requestTimer() {
        return new ScheduledThreadPoolExecutor(1, named("request-timer"));
    }

    /** Seals commit groups when they are due. */
    public static ScheduledExecutorService writerTimer() {
        return new ScheduledThreadPoolExecutor(1, named("writer-timer"));
    }

    /** Polls the journal for tables whose round is due. */
    public static ScheduledExecutorService journalTimer() {
        return new ScheduledThreadPoolExecutor(1, named("journal-timer"));
    }

    /** Each waiting sync holds a file descriptor, so once the queue is full the caller syncs its own file. */
    public static ExecutorService fsync() {
        return fixed("fsync", 16, new ArrayBlockingQueue<>(64), new ThreadPoolExecutor.CallerRunsPolicy());
    }

    /**
     * Runs administrative commits, such as declarations and offset resets. It has no queue: a request that finds no
     * free thread is rejected.
     */
    public static ExecutorService admin() {
        return new ThreadPoolExecutor(
                0, 256, IDLE_SECONDS, TimeUnit.SECONDS, new SynchronousQueue<>(), named("admin"), ThreadPools::reject);
    }

    /** Runs one kind of long request, such as verify, one at a time. */
    public static ExecutorService serialRequests(String name) {
        return fixed(name, 1, new ArrayBlockingQueue<>(100), ThreadPools::reject);
    }

    /** Tries whether failing tables can be written again. */
    public static ScheduledExecutorService recoveryTimer() {
        return new ScheduledThreadPoolExecutor(1, named("recovery-timer"));
    }

    /** Looks at each table once an interval. */
    public static ScheduledExecutorService maintenanceTimer() {
        return new ScheduledThreadPoolExecutor(1, named("maintenance-timer"));
    }

    /** Runs maintenance tasks. The caller queues at most one for each table and task. */
    public static ExecutorService maintenance(String name, int threads) {
        return fixed(
                "maintenance-" + name, threads, new LinkedBlockingQueue<>(), new ThreadPoolExecutor.DiscardPolicy());
    }

    /** One thread for each route of a source. */
    public static ExecutorService listeners(String source, int routes) {
        return growing(source, Math.max(1, routes));
    }

    /** One Kafka route's calls to the catalog and the schema registry, which may hang. A topic has few at a time. */
    public static ExecutorService kafkaLookups() {
        return fixed("kafka-lookup", 8, new LinkedBlockingQueue<>(), ThreadPools::reject);
    }

    /** One PostgreSQL route's work that may hang, such as reading a mirror. A table has one such task at a time. */
    public static ExecutorService postgresLookups() {
        return fixed("postgres-lookup", 8, new LinkedBlockingQueue<>(), ThreadPools::reject);
    }

    /** Copies the tables of one PostgreSQL route. Its tasks are {@link Comparable}, and the least runs first. */
    public static ExecutorService postgresCopies(int threads) {
        return fixed("postgres-copy", threads, new PriorityBlockingQueue<>(), ThreadPools::reject);
    }

    private static ExecutorService fixed(
            String name, int threads, BlockingQueue<Runnable> queue, RejectedExecutionHandler whenFull) {
        ThreadPoolExecutor pool =
                new ThreadPoolExecutor(threads, threads, IDLE_SECONDS, TimeUnit.SECONDS, queue, named(name), whenFull);
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    /** Prefers an idle thread, then a new one, and queues only at the bound. The JDK's pools queue before they grow. */
    private static ExecutorService growing(String name, int maxThreads) {
        LinkedTransferQueue<Runnable> queue = new LinkedTransferQueue<>() {
            @Override
            public boolean offer(Runnable task) {
                return tryTransfer(task);
            }
        };
        return new ThreadPoolExecutor(
                1, maxThreads, IDLE_SECONDS, TimeUnit.SECONDS, queue, named(name), (task, pool) -> {
                    if (pool.isShutdown()) {
                        reject(task, pool);
                    }
                    queue.put(task);
                });
    }

    @SuppressWarnings("UnusedVariable") // The signature is that of a RejectedExecutionHandler.
    private static void reject(Runnable task, ThreadPoolExecutor pool) {
        throw new RejectedExecutionException(
                pool.isShutdown()
                        ? "Cannot start the work, as Firn is stopping"
                        : "Cannot start the work while %d others of its kind run or wait"
                                .formatted(
                                        pool.getActiveCount() + pool.getQueue().size()));
    }

    private static ThreadFactory named(String name) {
        CustomizableThreadFactory threads = new CustomizableThreadFactory("firn-" + name + "-");
        threads.setDaemon(true);
        return threads;
    }
}
