package dev.firn.source;

import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import org.springframework.boot.web.server.context.WebServerApplicationContext;
import org.springframework.context.SmartLifecycle;

/** Runs each listener on its own thread until the service stops, and starts it again after a failure. Starting waits for none. */
public final class ListenerRunner implements SmartLifecycle {
    private final String source;
    private final Ticker ticker;
    private final List<? extends RouteListener> listeners;
    private volatile CountDownLatch stop = new CountDownLatch(0);
    private volatile CompletableFuture<Void> ended = CompletableFuture.allOf();

    public ListenerRunner(String source, List<? extends RouteListener> listeners, Ticker ticker) {
        this.source = source;
        this.listeners = listeners;
        this.ticker = ticker;
    }

    @Override
    public void start() {
        CountDownLatch signal = new CountDownLatch(1);
        ExecutorService threads = ThreadPools.listeners(source, listeners.size());
        stop = signal;
        ended = CompletableFuture.allOf(listeners.stream()
                .map(listener -> CompletableFuture.runAsync(() -> run(listener, signal), threads))
                .toArray(CompletableFuture[]::new));
        threads.shutdown();
    }

    @Override
    public void stop() {
        stop.countDown();
        ended.join();
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // Spring waits for the callback.
    public void stop(Runnable callback) {
        stop.countDown();
        ended.whenComplete((done, failure) -> callback.run());
    }

    @Override
    public boolean isRunning() {
        return stop.getCount() > 0;
    }

    /** Listeners stop in the same phase as the web server, so that one shutdown timeout covers the last commits of both. */
    @Override
    public int getPhase() {
        return WebServerApplicationContext.GRACEFUL_SHUTDOWN_PHASE;
    }

    private void run(RouteListener listener, CountDownLatch stop) {
        Backoff backoff = new Backoff(ticker);
        try {
            while (!stop.await(backoff.remainingNanos(), TimeUnit.NANOSECONDS)) {
                long startNanos = ticker.nanos();
                try {
                    listener.listen(() -> stop.getCount() == 0);
                } catch (IOException | RuntimeException | Error e) {
                    listener.failed(e);
                }
                if (ticker.hasElapsed(startNanos, Backoff.MAX_WAIT)) {
                    backoff.reset();
                }
                backoff.failed();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
