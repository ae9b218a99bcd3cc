package dev.firn.testing;

import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;
import java.time.Instant;

/** A ticker that moves only when a test moves it, so that a back-off ends at the same step in every run. */
public final class StillTicker extends Ticker {
    private long nanos;

    public void advance(Duration time) {
        nanos += time.toNanos();
    }

    @Override
    public Instant instant() {
        return Instant.EPOCH.plusNanos(nanos);
    }

    @Override
    public long nanos() {
        return nanos;
    }
}
