package dev.firn.table.commit;

import dev.firn.runtime.concurrent.Ticker;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/**
 * Times one table's commit attempts. The series of each outcome is registered at the start, with a count of 0, so that
 * an alert on its increase also sees the first event.
 */
final class CommitMeters {
    enum Outcome {
        COMMITTED,
        CONFLICT,
        UNKNOWN,
        FAILED
    }

    private static final Duration[] BUCKETS = LongStream.of(10, 25, 50, 100, 250, 500, 1000, 2500, 10_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private final List<Timer> timers;
    private final Ticker ticker;

    CommitMeters(MeterRegistry registry, String table, Ticker ticker) {
        this.ticker = ticker;
        this.timers = Arrays.stream(Outcome.values())
                .map(outcome -> Timer.builder("firn.commit")
                        .description("Commit attempts, from reading the table to the catalog's reply")
                        .tags("table", table, "outcome", outcome.name().toLowerCase(Locale.ROOT))
                        .serviceLevelObjectives(BUCKETS)
                        .register(registry))
                .toList();
    }

    @SuppressWarnings("EnumOrdinal") // The list is built from values().
    void record(Outcome outcome, long startNanos) {
        timers.get(outcome.ordinal()).record(ticker.nanos() - startNanos, TimeUnit.NANOSECONDS);
    }
}
