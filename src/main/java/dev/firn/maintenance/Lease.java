package dev.firn.maintenance;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.TableMetadata;

/**
 * Says in a table's state which replica looks after it for now, so that the others do not repeat its work. It only
 * saves effort: every task is correct without it.
 */
public final class Lease {
    private static final String KEY = "upkeep";
    private static final long MIN_MILLIS = 5000;

    /** The stored value. */
    record Holder(String replica, long sinceMillis) {}

    private final String replica = UUID.randomUUID().toString();
    private final long termMillis;
    private final Ticker ticker;

    public Lease(MaintenanceSettings settings, Ticker ticker) {
        this.termMillis = Math.max(3 * settings.interval().toMillis(), MIN_MILLIS);
        this.ticker = ticker;
    }

    public boolean isHeldByAnother(TableMetadata table) {
        return StateProperties.list(table, KEY, Holder.class).stream()
                .anyMatch(holder -> !holder.replica().equals(replica)
                        && Math.abs(ticker.millis() - holder.sinceMillis()) < termMillis);
    }

    /** Takes or renews the lease in a commit that is made anyway. */
    public void stage(CommitAttempt attempt) {
        if (!isHeldByAnother(attempt.base())) {
            attempt.setState(KEY, List.of(new Holder(replica, ticker.millis())));
        }
    }

    /** Takes the lease for a long step in the background, and renews it as the step pauses. A request needs none. */
    public void holdDuring(TaskContext context) {
        if (context.requested()) {
            return;
        }
        AtomicLong renewedNanos = new AtomicLong(ticker.nanos());
        renew(context);
        context.throttle().onPause(() -> {
            if (ticker.hasElapsed(renewedNanos.get(), Duration.ofMillis(termMillis / 2))) {
                renewedNanos.set(ticker.nanos());
                renew(context);
            }
        });
    }

    private void renew(TaskContext context) {
        context.commit(attempt -> {
            stage(attempt);
            return !isHeldByAnother(attempt.base());
        });
    }
}
