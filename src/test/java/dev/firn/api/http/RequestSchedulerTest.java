package dev.firn.api.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.testing.ManualTicker;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class RequestSchedulerTest {
    private static final int MAX_THREADS = 3;

    private final ManualTicker clock = new ManualTicker();
    private final Queue<Runnable> threads = new ConcurrentLinkedQueue<>();
    private final List<String> order = new ArrayList<>();

    @AutoClose("shutdownNow")
    private final ScheduledExecutorService timer = ThreadPools.requestTimer();

    private final RequestScheduler scheduler = new RequestScheduler(threads::add, MAX_THREADS, 1, timer, clock);

    @Test
    void oneThreadFinishesRequestsFirstAndStillBeginsOthers() {
        IntStream.range(0, 2).forEach(i -> scheduler.begin(() -> order.add("begin")));
        IntStream.range(0, 6).forEach(i -> scheduler.proceed(() -> order.add("proceed")));

        threads.remove().run();

        assertThat(threads).isEmpty();
        assertThat(order)
                .containsExactly("proceed", "proceed", "proceed", "proceed", "begin", "proceed", "proceed", "begin");
    }

    @Test
    void taskThatBlocksMakesWayForAnotherThread() {
        scheduler.begin(() -> {
            clock.advance(RequestScheduler.LONG_TASK);
            await().until(() -> !threads.isEmpty());
            threads.remove().run();
            order.add("blocked");
        });
        scheduler.begin(() -> order.add("next"));

        threads.remove().run();

        assertThat(order).containsExactly("next", "blocked");
    }

    @Test
    void asksForNoMoreThreadsThanThePoolHas() {
        for (int task = 0; task < 10; task++) {
            scheduler.begin(() -> {});
            clock.advance(RequestScheduler.LONG_TASK);
        }

        assertThat(threads).hasSize(MAX_THREADS);
    }

    @Test
    void taskThatThrowsHoldsUpNoOther() {
        scheduler.begin(() -> {
            throw new IllegalStateException();
        });
        scheduler.begin(() -> order.add("next"));

        assertThatThrownBy(threads.remove()::run).isInstanceOf(IllegalStateException.class);
        threads.remove().run();

        assertThat(order).containsExactly("next");
    }
}
