package dev.firn.table.commit;

import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.TablePointer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends one swap, and finds out from the writer's marker what became of it. Not finding the marker proves nothing while
 * the swap can still land, so until then the identical swap is sent again, and nothing is deleted.
 */
record CommitStatusCheck(
        String table,
        TablePointer handle,
        TableMetadata base,
        PreparedCommit prepared,
        CommitMarker marker,
        Ticker ticker) {
    private static final Logger LOG = LoggerFactory.getLogger(CommitStatusCheck.class);
    private static final long MAX_PAUSE_MILLIS = 1000;
    // Iceberg's REST client waits at least this long before it sends a request again, unless Retry-After gives a date.
    private static final Duration CLIENT_RETRY_PAUSE = Duration.ofSeconds(1);
    // Markers are kept for a day. Waiting only half of that ensures that this swap's marker has not been removed for
    // its age.
    private static final Duration MAX_WAIT = Duration.ofHours(12);

    /**
     * Returns true if the swap landed, and false if it lost to another writer. While the catalog throttles, or reports
     * a conflict that the table's metadata does not show, the swap is sent again after growing pauses until the
     * timeout.
     *
     * @throws CommitStateUnknownException if the outcome is not known yet. Call {@link #landed} to wait for it
     * @throws RuntimeException of any other kind if the catalog refused it
     */
    boolean send(Duration timeout) {
        long startNanos = ticker.nanos();
        Backoff backoff = new Backoff(ticker);
        while (true) {
            try {
                prepared.apply();
                return true;
            } catch (CommitStateUnknownException e) {
                throw e;
            } catch (RuntimeException e) {
                Optional<Boolean> landed = isThrottling(e) ? Optional.empty() : landedDespite(e, startNanos);
                if (landed.isPresent()) {
                    return landed.get();
                }
                backoff.failed();
                if (ticker.hasElapsed(startNanos, timeout) || !pause(backoff.remainingNanos())) {
                    throw e;
                }
            }
        }
    }

    /**
     * Returns whether a swap whose reply was lost has landed. It keeps asking the catalog until that is known.
     *
     * @throws CommitStateUnknownException if nobody can know any more, or Firn is stopping
     */
    boolean landed(CommitStateUnknownException lost) {
        LOG.warn(
                "The outcome of a commit to {} is unknown, so its writes wait: {}",
                table,
                String.valueOf(lost.getCause()));
        long startNanos = ticker.nanos();
        long pauseMillis = 1;
        while (!ticker.hasElapsed(startNanos, MAX_WAIT)) {
            try {
                TableMetadata current = handle.refresh();
                if (marker.isIn(current)) {
                    LOG.info("The commit to {} had landed", table);
                    return true;
                } else if (marker.mayBePruned(base, current)) {
                    break;
                } else if (!prepared.canStillLand(current)) {
                    LOG.info("The commit to {} cannot land now", table);
                    return false;
                }
                prepared.apply();
                LOG.info("The commit to {} landed when it was sent again", table);
                return true;
            } catch (RuntimeException e) {
                // A conflict does not prove that the swap lost: the commit that won may be an earlier copy of this very
                // swap.
                LOG.debug("Cannot tell yet what became of the commit to {}", table, e);
                if (e instanceof NoSuchTableException || (e instanceof CatalogRefusalException && !isThrottling(e))) {
                    break;
                }
            }
            if (!pause(TimeUnit.MILLISECONDS.toNanos(pauseMillis))) {
                break;
            }
            pauseMillis = Math.min(2 * pauseMillis, MAX_PAUSE_MILLIS);
        }
        throw lost;
    }

    /** Whether {@link #send} gave up with this failure while an earlier copy of the swap may be on its way. */
    static boolean isUndecided(RuntimeException e) {
        return isThrottling(e) || e instanceof CommitFailedException;
    }

    private static boolean isThrottling(RuntimeException e) {
        return e instanceof CatalogRefusalException refusal && refusal.isThrottling();
    }

    /**
     * Finds out whether the swap landed although the catalog refused it. The catalog's client may have sent it twice,
     * and the refusal may answer only the second copy. Returns nothing if the first may still land.
     */
    private Optional<Boolean> landedDespite(RuntimeException refusal, long sentNanos) {
        if (prepared.mayBeSentTwice()) {
            TableMetadata current;
            try {
                current = handle.refresh();
            } catch (RuntimeException e) {
                // A missing table proves nothing either, as it may have been renamed after the first copy landed.
                throw new CommitStateUnknownException(e);
            }
            if (marker.isIn(current)) {
                return Optional.of(true);
            } else if (marker.mayBePruned(base, current)) {
                throw new CommitStateUnknownException(refusal);
            } else if (refusal instanceof CommitFailedException && prepared.canStillLand(current)) {
                return Optional.empty();
            } else if (ticker.hasElapsed(sentNanos, CLIENT_RETRY_PAUSE) && prepared.canStillLand(current)) {
                // The client has had time to send a second copy, and a gateway may still be holding the first.
                throw new CommitStateUnknownException(refusal);
            }
        }
        if (refusal instanceof CommitFailedException) {
            return Optional.of(false);
        }
        throw refusal;
    }

    /** Returns false if Firn is stopping. */
    private boolean pause(long nanos) {
        try {
            ticker.sleep(nanos);
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }
}
