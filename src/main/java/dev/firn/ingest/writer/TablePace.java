package dev.firn.ingest.writer;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.journal.TableHolders;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.TableMetadata;

/**
 * Whether a table is quiet or busy, and so how long its queue records wait. It is quiet while its budget has a commit for the
 * batches that wait. The {@link TableWriter}'s lock guards this.
 *
 * <p>Replicas end their lingering at the same moments of the wall clock, so that the holder commits their groups together. A
 * wrong clock only costs more commits.
 */
final class TablePace {
    private static final int QUIET_COMMITS = 30;
    // Another engine can set any interval, and staged files must be committed long before the orphan sweep may take
    // them.
    private static final Duration MAX_LINGER = Duration.ofHours(1);

    private static final Duration MAX_GRACE = Duration.ofSeconds(3);
    private static final int GRACES_IN_PERIOD = 10;

    private final CommitSettings settings;
    private final TableHolders holders;
    private final Ticker ticker;
    private final OpenTable table;
    private final CommitBudget quietCommits;
    // Whether a commit was taken from the budget for the batches that wait.
    private boolean isPaid;

    TablePace(CommitSettings settings, OpenTable table, TableHolders holders, Ticker ticker) {
        this.holders = holders;
        this.ticker = ticker;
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
        // Each replica regains its commit at another moment, and must not spend it before the common one.
        return settings.queueDelay() == null && !isPaid && quietCommits() < (holders.hasPeers() ? 2 : 1);
    }

    int quietCommits() {
        return quietCommits.left(interval());
    }

    /** The holder's count is the table's, as all replicas' commits pass there. */
    void holderHas(int commits) {
        quietCommits.lowerTo(commits, interval());
    }

    /** How much longer queue records wait, the oldest of which has this age. */
    Duration lingerLeft(Duration age) {
        Duration period = lingerTime();
        if (!isAligned()) {
            return period.minus(age);
        }
        long periodMillis = Math.max(1, period.toMillis());
        // Each table has moments of its own, so that a replica does not commit all its tables at once.
        long sinceMoment =
                Math.floorMod(ticker.millis() - age.toMillis() + table.name().hashCode(), periodMillis);
        return Duration.ofMillis(periodMillis - sinceMoment)
                .plus(holders.holds(table.name()) ? grace() : Duration.ZERO)
                .minus(age);
    }

    /** How long the holder waits after one of the common moments for the other replicas' groups. */
    Duration grace() {
        return isAligned()
                ? Collections.min(List.of(MAX_GRACE, lingerTime().dividedBy(GRACES_IN_PERIOD)))
                : Duration.ZERO;
    }

    private boolean isAligned() {
        return holders.hasPeers()
                && settings.queueDelay() == null
                && !interval().isZero();
    }

    private Duration lingerTime() {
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
