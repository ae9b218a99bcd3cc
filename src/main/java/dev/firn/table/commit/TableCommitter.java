package dev.firn.table.commit;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.table.catalog.TablePointer;
import dev.firn.table.commit.CommitMeters.Outcome;
import dev.firn.table.status.Activity;
import dev.firn.table.status.TableStatuses;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One table's retry loop: refresh, stage, sync, swap once. This process's commits to the table take turns in it. */
final class TableCommitter {
    private static final Logger LOG = LoggerFactory.getLogger(TableCommitter.class);
    private static final long MAX_JITTER_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final String UNDECIDED =
            "Cannot tell yet whether a commit has landed, so writes wait. Check that the catalog answers";

    /** A table's pointer, and the metadata that it has just read. */
    record Refreshed(TablePointer handle, TableMetadata metadata) {}

    private final TableName table;
    private final Supplier<Refreshed> refresh;
    private final Consumer<TableMetadata> committed;
    private final CommitMeters meters;
    private final TableStatuses statuses;
    private final Duration timeout;
    private final Ticker ticker;
    private final ReentrantLock commitLock = new ReentrantLock(true);
    private String writer = newWriter();
    private long sequence;

    TableCommitter(
            TableName table,
            Supplier<Refreshed> refresh,
            Consumer<TableMetadata> committed,
            CommitMeters meters,
            TableStatuses statuses,
            Duration timeout,
            Ticker ticker) {
        this.table = table;
        this.refresh = refresh;
        this.committed = committed;
        this.meters = meters;
        this.statuses = statuses;
        this.timeout = timeout;
        this.ticker = ticker;
    }

    TableStatuses.Watch watch() {
        return statuses.watch(table, Activity.COMMITS);
    }

    <T> T commit(Function<CommitAttempt, T> change) {
        try {
            if (!commitLock.tryLock(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
                throw new CommitFailedException("Cannot commit to %s while an earlier commit to it hangs", table);
            }
            TableStatuses.Watch watch = watch();
            try (watch) {
                return retrying(change);
            } finally {
                commitLock.unlock();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CommitFailedException(e, "Cannot commit to %s, as Firn is stopping", table);
        }
    }

    private <T> T retrying(Function<CommitAttempt, T> change) throws InterruptedException {
        long firstNanos = ticker.nanos();
        while (true) {
            long startNanos = ticker.nanos();
            try {
                Optional<T> result = attempt(change, startNanos);
                if (result.isPresent()) {
                    return result.get();
                }
            } catch (CommitStateUnknownException e) {
                throw e;
            } catch (RuntimeException e) {
                meters.record(Outcome.FAILED, startNanos);
                throw e;
            }
            long nowNanos = ticker.nanos();
            if (nowNanos - firstNanos > timeout.toNanos()) {
                throw new CommitFailedException("Cannot commit to %s: other writers kept winning", table);
            }
            // The pause does not grow with each loss, or a writer that keeps losing would never get its turn.
            long jitterNanos = Math.min(nowNanos - startNanos, MAX_JITTER_NANOS);
            ticker.sleep(ThreadLocalRandom.current().nextLong(jitterNanos + 1));
        }
    }

    /** Returns nothing if another writer won. */
    private <T> Optional<T> attempt(Function<CommitAttempt, T> change, long startNanos) {
        Refreshed base = refresh.get();
        TablePointer handle = base.handle();
        CommitMarker marker = new CommitMarker(writer, ++sequence, ticker.millis());
        UncommittedFiles files = handle.newFiles();
        CommitAttempt attempt = new CommitAttempt(table.toString(), handle, base.metadata(), files);
        T result;
        TableMetadata next;
        PreparedCommit prepared;
        try {
            result = change.apply(attempt);
            if (attempt.isEmpty()) {
                return Optional.of(result);
            }
            next = attempt.finish(marker);
            prepared = handle.prepare(base.metadata(), next, files);
            files.sync();
        } catch (RuntimeException e) {
            files.discard();
            // Another writer may have committed meanwhile, and deleted a side file that it replaced. That is a
            // conflict.
            if (e instanceof NotFoundException && isOvertaken(attempt)) {
                meters.record(Outcome.CONFLICT, startNanos);
                return Optional.empty();
            }
            throw e;
        }
        if (!apply(
                new CommitStatusCheck(table.toString(), handle, base.metadata(), prepared, marker, ticker),
                files,
                startNanos)) {
            return Optional.empty();
        }
        cleanUp(attempt, next);
        return Optional.of(result);
    }

    private boolean apply(CommitStatusCheck swap, UncommittedFiles files, long startNanos) {
        boolean landed;
        try {
            landed = swap.send(timeout);
        } catch (CommitStateUnknownException e) {
            meters.record(Outcome.UNKNOWN, startNanos);
            // A copy of this swap may arrive at any later time, and a REST catalog applies it again if it moves no
            // branch. Later swaps use a new writer's name, so that the copy cannot overwrite their marker.
            writer = newWriter();
            TableStatuses.Watch undecided = statuses.blocked(table, Activity.COMMITS, UNDECIDED, ticker.instant());
            try (undecided) {
                landed = swap.landed(e);
            }
        } catch (RuntimeException e) {
            if (CommitStatusCheck.isUndecided(e)) {
                // The catalog's client may have sent an earlier copy, which can still land. So the files are kept, but
                // later commits need not wait for the outcome.
                meters.record(Outcome.FAILED, startNanos);
                writer = newWriter();
                throw new CommitStateUnknownException(e);
            }
            files.discard();
            throw e;
        }
        meters.record(landed ? Outcome.COMMITTED : Outcome.CONFLICT, startNanos);
        if (!landed) {
            files.discard();
        }
        return landed;
    }

    private boolean isOvertaken(CommitAttempt attempt) {
        try {
            return !attempt.isCurrent();
        } catch (RuntimeException e) {
            LOG.debug("Cannot refresh {} after a failed attempt", table, e);
            return false;
        }
    }

    /**
     * This must not throw: the caller would think that the commit had failed, and delete files that are now in the
     * table.
     */
    private void cleanUp(CommitAttempt attempt, TableMetadata next) {
        try {
            committed.accept(next);
            attempt.replacedFiles().forEach(attempt.io()::deleteFile);
        } catch (RuntimeException e) {
            LOG.warn("Cannot tidy up after a commit to {}, so the orphan sweep will: {}", table, e.toString());
        }
    }

    private static String newWriter() {
        return Long.toUnsignedString(UUID.randomUUID().getLeastSignificantBits(), Character.MAX_RADIX);
    }
}
