package dev.firn.source.files;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteGauge;
import dev.firn.source.RouteListener;
import dev.firn.source.RouteProgress;
import dev.firn.source.RouteStatus;
import dev.firn.source.driver.SourceDriver;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs one route's driver on the calling thread, and shows how far it has come in its status and in the log. */
final class FileListener implements RouteListener {
    private static final Logger LOG = LoggerFactory.getLogger(FileListener.class);
    private static final Duration STEP = Duration.ofMillis(10);
    private static final Duration IDLE_STEP = Duration.ofMillis(100);
    private static final Duration MAX_CHECK_INTERVAL = Duration.ofSeconds(1);
    private static final Duration LOG_INTERVAL = Duration.ofSeconds(5);

    private final FileRoute route;
    private final FileContext context;
    private final Supplier<FileShare> share;
    private final RouteStatus status;
    private final Ticker ticker;
    private long loggedNanos;
    private long loggedRows;

    FileListener(FileRoute route, FileContext context, Supplier<FileShare> share, RouteStatus status) {
        this.route = route;
        this.context = context;
        this.share = share;
        this.status = status;
        this.ticker = context.ticker();
    }

    @Override
    public void listen(BooleanSupplier stopping) throws InterruptedException {
        run(stopping, source -> false);
    }

    @Override
    public void failed(Throwable failure) {
        status.failed(failure);
    }

    /** Loads until Firn stops or {@code isOver} says so, and returns the source, which is closed. */
    FileSource run(BooleanSupplier stopping, Predicate<FileSource> isOver) throws InterruptedException {
        FileSource source = new FileSource(route, context, context.storeOf(route), share, stopping);
        SourceDriver<?> driver = new SourceDriver<>(
                source,
                context.sourceLimits().forOneSource(),
                status,
                Collections.min(List.of(route.interval(), MAX_CHECK_INTERVAL)));
        loggedRows = 0;
        loggedNanos = ticker.nanos();
        try (source) {
            while (!stopping.getAsBoolean() && !isOver.test(source)) {
                driver.step();
                show(source);
                ticker.sleep(
                        (source.isIdle() || driver.state() == SourceDriver.State.STOPPED ? IDLE_STEP : STEP).toNanos());
            }
        } finally {
            drain(driver);
        }
        show(source);
        return source;
    }

    private void drain(SourceDriver<?> driver) throws InterruptedException {
        driver.interrupt();
        long startNanos = ticker.nanos();
        while (!driver.collectOutcomes()
                && !ticker.hasElapsed(startNanos, context.sourceLimits().drainTimeout())) {
            ticker.sleep(STEP.toNanos());
        }
        driver.cancel();
    }

    private void show(FileSource source) {
        RouteProgress progress = source.progress();
        if (progress == null) {
            return;
        }
        status.set(
                RouteGauge.LOADED_FILES,
                Objects.requireNonNull(progress.files()).doubleValue());
        status.set(
                RouteGauge.TOTAL_FILES,
                Objects.requireNonNull(progress.totalFiles()).doubleValue());
        status.set(RouteGauge.FAILED_FILES, (double) source.problemCount());
        status.progress(progress);
        // The status logs each new warning, so it gets none for each of many files that fail in a row.
        if (source.isIdle() || ticker.hasElapsed(loggedNanos, LOG_INTERVAL)) {
            status.warn(source.problems());
            long rows = Objects.requireNonNull(progress.rows());
            if (rows != loggedRows) {
                LOG.info("Loading {}: {}", route, describe(progress));
            }
            loggedRows = rows;
            loggedNanos = ticker.nanos();
        }
    }

    static String describe(RouteProgress progress) {
        return String.format(
                Locale.ROOT,
                "%,d of %,d files and %,d of %,d bytes are loaded, with %,d new rows",
                progress.files(),
                progress.totalFiles(),
                progress.bytes(),
                progress.totalBytes(),
                progress.rows());
    }
}
