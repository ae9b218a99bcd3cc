package dev.firn.source.kafka;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.firn.source.driver.SourceLimits;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/**
 * What the consumers of one route share in this process: how many of them should run, and the memory that one alone would have.
 * Each decodes on its own thread. They take turns to poll, as a poll may put a message of a fifth of the heap outside the budget.
 */
final class RouteConsumers {
    private static final int MAX_HELD_BATCHES = 8;
    // A topic that is held up keeps two batches. The limit is higher, so that the other topics can still be read.
    private static final long MAX_HELD_BYTES = 32 << 20;

    /** What one consumer has polled and not submitted, and whether it has a message beside which no other fits the heap. */
    record Held(long bytes, boolean hasLargeMessage) {}

    private final int most;
    private final SourceLimits limits;
    private final Map<Object, Held> held = new ConcurrentHashMap<>();
    private final LoadingCache<String, SourceLimits> limitsByTopic;
    private final Lock turn = new ReentrantLock();
    private volatile int wanted = 1;

    RouteConsumers(int most, SourceLimits limits) {
        this.most = most;
        this.limits = limits;
        this.limitsByTopic =
                Caffeine.newBuilder().weakValues().executor(Runnable::run).build(topic -> limits.forOneSource());
    }

    int most() {
        return most;
    }

    /** The consumers are numbered from 0, and those below this number should run. */
    int wanted() {
        return wanted;
    }

    void want(int count) {
        wanted = Math.max(1, Math.min(most, count));
    }

    /** All readers of a topic count as one source, so they fill its window together and then share a commit. */
    SourceLimits limitsOf(String topic) {
        return limitsByTopic.get(topic);
    }

    /** What the route would gather if each consumer had this much. Limits on a batch apply to that. */
    long ifAllHad(long bytes) {
        return bytes * wanted;
    }

    void holds(Object consumer, Held now) {
        held.put(consumer, now);
    }

    void left(Object consumer) {
        held.remove(consumer);
    }

    /** Whether any consumer may take more records. */
    boolean hasRoom() {
        return held.values().stream().mapToLong(Held::bytes).sum()
                        < Math.min(MAX_HELD_BYTES, MAX_HELD_BATCHES * limits.batchBytes())
                && held.values().stream().noneMatch(Held::hasLargeMessage);
    }

    /** Runs a poll while no other consumer of the route does. */
    boolean inTurn(BooleanSupplier poll) {
        turn.lock();
        try {
            return poll.getAsBoolean();
        } finally {
            turn.unlock();
        }
    }
}
