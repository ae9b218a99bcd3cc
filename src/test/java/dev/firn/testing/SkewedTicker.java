package dev.firn.testing;

import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;
import java.time.Instant;

/** The clock of one machine, which may be wrong while the time that passes is that of another ticker. It skips pauses. */
public final class SkewedTicker extends Ticker {
    private final Ticker time;
    private volatile Duration skew;

    public SkewedTicker(Ticker time, Duration skew) {
        this.time = time;
        this.skew = skew;
    }

    public void setSkew(Duration next) {
        skew = next;
    }

    @Override
    public Instant instant() {
        return time.instant().plus(skew);
    }

    @Override
    public long nanos() {
        return time.nanos();
    }

    @Override
    public void sleep(long nanos) {}
}
