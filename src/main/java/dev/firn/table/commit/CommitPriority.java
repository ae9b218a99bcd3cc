package dev.firn.table.commit;

import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;
import java.util.List;
import java.util.UUID;

/**
 * Lets one process ask the others to hold their commits back for a few seconds, for a commit that takes so long to
 * prepare that it would lose every race. Correctness does not depend on it. Each waiting process measures the time by
 * its own clock and then removes the claim, so a process that dies with a claim blocks nobody for long.
 */
final class CommitPriority {
    static final Duration PAUSE = Duration.ofMillis(50);

    private static final String KEY = "priority";
    private static final Duration MAX_WAIT = Duration.ofSeconds(5);

    private final Ticker ticker;
    private volatile String own = "";
    private String seen = "";
    private long seenNanos;

    CommitPriority(Ticker ticker) {
        this.ticker = ticker;
    }

    void claim(CommitAttempt attempt) {
        own = UUID.randomUUID().toString();
        attempt.setState(KEY, List.of(own));
    }

    static void release(CommitAttempt attempt) {
        attempt.setState(KEY, List.of());
    }

    /** Whether this attempt should give way. Once the wait is over, it stages the end of the claim instead. */
    boolean mustWait(CommitAttempt attempt) {
        String claim = String.join("", StateProperties.list(attempt.base(), KEY, String.class));
        if (claim.isEmpty() || claim.equals(own)) {
            return false;
        }
        if (!claim.equals(seen)) {
            seen = claim;
            seenNanos = ticker.nanos();
        }
        if (!ticker.hasElapsed(seenNanos, MAX_WAIT)) {
            return true;
        }
        release(attempt);
        return false;
    }
}
