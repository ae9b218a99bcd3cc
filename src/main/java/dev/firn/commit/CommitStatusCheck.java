package dev.firn.commit;

import dev.firn.catalog.PreparedCommit;
import dev.firn.catalog.TableHandle;
import dev.firn.concurrent.Ticker;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out what became of a swap whose reply was lost. Not finding the swap proves nothing while it can still land,
 * so until then the identical swap is sent again, and nothing is deleted.
 */
record CommitStatusCheck(
        String table, TableHandle handle, PreparedCommit prepared, CommitMarker marker, Ticker ticker) {
    private static final Logger LOG = LoggerFactory.getLogger(CommitStatusCheck.class);
    private static final long MAX_PAUSE_MILLIS = 1000;

    /**
     * Returns whether the swap landed, for as long as the catalog takes to say.
     *
     * @throws CommitStateUnknownException if nobody can know any more, or Firn is stopping
     */
    boolean landed(CommitStateUnknownException lost) {
        LOG.warn(
                "The outcome of a commit to {} is unknown, so its writes wait: {}",
                table,
                String.valueOf(lost.getCause()));
        long pauseMillis = 1;
        while (marker.wouldBeKeptAt(ticker.millis())) {
            try {
                TableMetadata current = handle.refresh();
                if (marker.isIn(current) || !prepared.canStillLand(current)) {
                    LOG.info("The commit to {} {}", table, marker.isIn(current) ? "had landed" : "cannot land now");
                    return marker.isIn(current);
                }
                prepared.apply();
                LOG.info("The commit to {} landed when it was sent again", table);
                return true;
            } catch (NoSuchTableException e) {
                throw lost;
            } catch (RuntimeException e) {
                // Even a conflict decides nothing: the winner may be this very swap, landing late.
                LOG.debug("Cannot tell yet what became of the commit to {}", table, e);
            }
            try {
                TimeUnit.MILLISECONDS.sleep(pauseMillis);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw lost;
            }
            pauseMillis = Math.min(2 * pauseMillis, MAX_PAUSE_MILLIS);
        }
        throw lost;
    }
}
