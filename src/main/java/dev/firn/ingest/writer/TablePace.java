package dev.firn.ingest.writer;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTable;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.TableMetadata;

/**
 * Whether a table is quiet or busy, and so how long its queue records wait. It is quiet while its budget has a commit for the
 * batches that wait. The {@link TableWriter}'s lock guards this.
 */
final class TablePace {
    private static final int QUIET_COMMITS = 30;
    // Another engine can set any interval, and staged files must be committed long before the orphan sweep may take
    // them.
    private static final Duration MAX_LINGER = Duration.ofHours(1);

    private final CommitSettings settings;
    private final OpenTable table;
    private final CommitBudget quietCommits;
    // Whether a commit was taken from the budget for the batches that wait.
    private boolean isPaid;

    TablePace(CommitSettings settings, OpenTable table, Ticker ticker) {
        this.settings = settings;
        this.table = table;
        this.quietCommits = new CommitBudget(QUIET_COMMITS, ticker);
    }

    /** Takes a commit from the budget for the batches that wait, unless they have one. It is false if none is left. */
    boolean pay() {
        isPaid = isPaid || quietCommits.takeOne(interval());
        return isPaid;
    }

    /** These waiting batches go to a commit. Returns whether the budget has paid for it. */
    boolean sealed(List<PendingWrite> writes) {
        boolean wasPaid = isPaid || (writes.stream().anyMatch(write -> write.mayLinger) && pay());
        isPaid = false;
        return wasPaid;
    }

    /** Gives back what was paid for a commit that has failed. This needs no lock. */
    void refund() {
        quietCommits.giveBack();
    }

    /** Whether queue records wait a whole interval: the table's budget is spent, and the user has not set their delay. */
    boolean isBusy() {
        return settings.queueDelay() == null && !isPaid && !quietCommits.hasOne(interval());
    }

    Duration lingerTime() {
        Duration quiet = settings.quietQueueDelay();
        Duration interval = interval();
        if (settings.queueDelay() != null || interval.isZero()) {
            return quiet;
        }
        return Collections.min(List.of(isBusy() ? MAX_LINGER : quiet, interval));
    }

    private Duration interval() {
        return settings.intervalOf(
                table.lastSeen().map(TableMetadata::properties).orElse(Map.of()));
    }
}
