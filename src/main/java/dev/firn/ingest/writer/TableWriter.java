package dev.firn.ingest.writer;

import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.io.Failures;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.dedup.CommitRequirements;
import dev.firn.table.status.TableStatuses;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One table's group commit loop. Batches wait, are sealed into a group, and the group is encoded and committed on a
 * thread of its own. One group may be encoded while the one before it commits. An idle writer holds no thread.
 *
 * <p>Once the table has spent its budget of commits, queue records wait for a whole interval. If their memory is needed before
 * that, they are moved to {@link StagedRows} and wait on. Those that cannot be staged are committed early.
 */
final class TableWriter {
    private static final Logger LOG = LoggerFactory.getLogger(TableWriter.class);
    private static final long STUCK_NANOS = Duration.ofSeconds(2).toNanos();

    private final WriterService service;
    private final OpenTable table;
    private final Ticker ticker;
    private final GroupCommitter committer;
    private final CommitPacer pacer;
    private final TablePace pace;
    private final WaitingWrites waiting = new WaitingWrites();
    private final Deque<CommitGroup> sealed = new ArrayDeque<>();
    private boolean committing;
    private boolean flushRequested;
    private boolean isRechecking;
    // When the waiting groups of other replicas must be sealed, if there are any.
    private @Nullable Long peersDueNanos;
    private long stagingNanos;
    private long heldBytes;
    private int incomplete;
    private @Nullable Future<?> timerTask;
    private long timerNanos;

    TableWriter(WriterService service, OpenTable table) {
        this.service = service;
        this.table = table;
        this.ticker = service.ticker;
        this.pace = new TablePace(service.settings, table, service.holders, ticker);
        this.committer = new GroupCommitter(service, table, pace);
        this.pacer = new CommitPacer(service.settings.minInterval(), ticker.nanos());
        this.stagingNanos = ticker.nanos() - service.settings.minInterval().toNanos();
    }

    synchronized void submit(PendingWrite write) {
        requireNotHanging();
        add(write);
        flushRequested |= !write.mayLinger;
        sealIfDue();
    }

    /**
     * Submits another replica's group, whose writes then share one commit. That begins within {@code grace}.
     *
     * @return false if this replica is itself forwarding a group
     */
    @SuppressWarnings("FutureReturnValueIgnored") // The caller sees the results.
    synchronized boolean submitForPeer(List<PendingWrite> writes, Duration grace) {
        requireNotHanging();
        if (!committer.beginServing()) {
            return false;
        }
        PendingWrite.allEnded(writes).whenComplete((ended, failure) -> committer.endServing());
        writes.forEach(this::add);
        long dueNanos = ticker.nanos() + grace.toNanos();
        peersDueNanos = peersDueNanos != null && peersDueNanos - dueNanos < 0 ? peersDueNanos : dueNanos;
        sealIfDue();
        return true;
    }

    /** Submits the batch if the table's budget has a commit for it, and otherwise returns false. */
    synchronized boolean submitIfQuiet(PendingWrite write) {
        boolean isQuiet = pace.pay();
        if (isQuiet) {
            submit(write);
        }
        return isQuiet;
    }

    /** Commits what the journal holds for the table, on the calling thread. */
    void commitAcknowledged() {
        committer.commitAcknowledged();
    }

    /** The same for another replica. It returns false if this one is itself forwarding. */
    boolean commitAcknowledgedForPeer() {
        if (!committer.beginServing()) {
            return false;
        }
        try {
            committer.commitAcknowledged();
            return true;
        } finally {
            committer.endServing();
        }
    }

    boolean needsKeyIndex() {
        return committer.needsKeyIndex();
    }

    int quietCommits() {
        return pace.quietCommits();
    }

    synchronized boolean withdraw(PendingWrite write) {
        boolean removed = waiting.remove(write);
        if (removed) {
            flushRequested &= !waiting.isEmpty();
        }
        return removed;
    }

    /** Flushes the waiting batches without lingering. */
    synchronized void flush() {
        flushRequested = !waiting.isEmpty();
        sealIfDue();
    }

    /** As {@link WriterService#recheck}. */
    synchronized void recheck() {
        if (!waiting.isEmpty() && !isCommitting() && !isRechecking) {
            isRechecking = true;
            List<CommitRequirements> batches = waiting.requirements();
            long oldestNanos = waiting.oldestNanos();
            service.executor().execute(() -> flushIfOutdated(batches, oldestNanos));
        }
    }

    /** As {@link WriterService#freeMemory}. */
    synchronized CompletableFuture<Boolean> freeMemory() {
        CompletableFuture<Boolean> isStaged = waiting.requestMemory(isCommitting());
        sealIfDue();
        return isStaged;
    }

    /** Returns whether every batch had its result in time. */
    synchronized boolean awaitIdle(long deadlineNanos) throws InterruptedException {
        while (incomplete > 0 && deadlineNanos - ticker.nanos() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadlineNanos - ticker.nanos());
        }
        return incomplete == 0;
    }

    @SuppressWarnings("ReferenceEquality") // Each eviction of a name leads to a new object.
    boolean writesTo(OpenTable other) {
        return table == other;
    }

    synchronized boolean isBusy() {
        return pace.isBusy();
    }

    synchronized long heldBytes() {
        return heldBytes;
    }

    synchronized double uncommittedSeconds() {
        if (!sealed.isEmpty()) {
            return (ticker.nanos() - sealed.getFirst().writes.get(0).queuedNanos) / 1e9;
        }
        return waiting.isEmpty() ? 0 : (ticker.nanos() - waiting.oldestNanos()) / 1e9;
    }

    private void flushIfOutdated(List<CommitRequirements> batches, long oldestNanos) {
        boolean isOutdated = false;
        try {
            isOutdated = CommitRequirements.isAnyOutdated(batches, table.refresh());
        } catch (RuntimeException e) {
            LOG.debug("Cannot check the batches that wait for {}", table.name(), e);
            isOutdated = e instanceof NoSuchTableException;
        } finally {
            synchronized (this) {
                isRechecking = false;
                // If those batches were committed meanwhile, they have moved the offsets themselves.
                if (isOutdated && !waiting.isEmpty() && waiting.oldestNanos() == oldestNanos) {
                    flush();
                }
            }
        }
    }

    /** A table whose commits hang must leave memory for the others. */
    private void requireNotHanging() {
        if (heldBytes > OfBudget.HANGING_TABLE.of(service.budget) && isStuck()) {
            throw new BudgetFullException();
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The caller sees the result; this only keeps count.
    private void add(PendingWrite write) {
        write.queuedNanos = ticker.nanos();
        waiting.add(write);
        heldBytes += write.bytes;
        incomplete++;
        write.result().whenComplete((validation, failure) -> completed(write));
    }

    private boolean isCommitting() {
        return flushRequested || !sealed.isEmpty();
    }

    private boolean isStuck() {
        return (!sealed.isEmpty() && ticker.nanos() - sealed.getFirst().sealedNanos > STUCK_NANOS)
                || (waiting.isStaging() && ticker.nanos() - stagingNanos > STUCK_NANOS);
    }

    private synchronized void completed(PendingWrite write) {
        heldBytes -= write.bytes;
        if (write.stagedIn != null && write.stageable != null) {
            service.stagedBytes.addAndGet(-write.bytes);
        }
        if (--incomplete == 0) {
            notifyAll();
        }
    }

    private synchronized void sealIfDue() {
        if (waiting.isEmpty() || waiting.isStaging()) {
            return;
        }
        long nowNanos = ticker.nanos();
        long lingerNanos = lingerNanos(nowNanos);
        Duration grace = flushRequested ? Duration.ZERO : pace.grace();
        if (lingerNanos > 0 && waiting.mustFreeMemory(OfBudget.LINGERING_IN_TABLE.of(service.budget))) {
            if (mayStage()) {
                stageIfDue(nowNanos);
                return;
            }
            lingerNanos = 0;
            grace = Duration.ZERO;
        }
        if (sealed.size() > (committing ? 1 : 0)) {
            return;
        }
        long waitNanos = Math.max(pacer.nextSealNanos() - nowNanos, lingerNanos);
        if (waitNanos > 0) {
            scheduleSeal(nowNanos + waitNanos, waitNanos);
            return;
        }
        CommitGroup group = new CommitGroup(waiting.takeGroup(), table, service, nowNanos);
        ForwardRequest.Terms terms = new ForwardRequest.Terms(grace.toMillis(), pace.sealed(group.writes));
        peersDueNanos = null;
        flushRequested = !waiting.isEmpty();
        sealed.add(group);
        service.executor().execute(() -> run(group, terms));
    }

    private long lingerNanos(long nowNanos) {
        if (flushRequested) {
            return 0;
        }
        long leftNanos = pace.lingerLeft(Duration.ofNanos(nowNanos - waiting.oldestNanos()))
                .toNanos();
        return peersDueNanos == null ? leftNanos : Math.min(leftNanos, peersDueNanos - nowNanos);
    }

    /** Changes are not staged for another holder, which has to take each group into its memory. */
    private boolean mayStage() {
        return pace.isBusy()
                && !(waiting.hasChanges() && service.holders.isHeldElsewhere(table.name()))
                && waiting.mayStage(OfBudget.STAGED_IN_TABLE.of(service.budget))
                && service.stagedBytes.get() < OfBudget.STAGED.of(service.budget);
    }

    /** Files are staged no more often than they could be committed, or a full budget would make one for each batch. */
    private void stageIfDue(long nowNanos) {
        long waitNanos = stagingNanos + service.settings.minInterval().toNanos() - nowNanos;
        if (waitNanos > 0) {
            scheduleSeal(nowNanos + waitNanos, waitNanos);
            return;
        }
        stagingNanos = nowNanos;
        List<PendingWrite> writes = waiting.beginStaging();
        service.executor().execute(() -> stage(writes));
    }

    private void stage(List<PendingWrite> writes) {
        Optional<StagedRows> files = Optional.empty();
        TableStatuses.Watch watch = table.watchCommit();
        try (watch) {
            files = StagedRows.write(writes, table, service.budget);
        } catch (RuntimeException e) {
            LOG.debug("Cannot stage batches for {}, so they go to a commit, which reports the cause", table.name(), e);
        } finally {
            endStaging(writes, files);
        }
    }

    /** Writes that got no files still have their rows, and are committed now. */
    private synchronized void endStaging(List<PendingWrite> writes, Optional<StagedRows> files) {
        long bytesBefore = bytesOf(writes);
        try {
            files.ifPresent(StagedRows::releaseRows);
        } finally {
            heldBytes += bytesOf(writes) - bytesBefore;
            service.stagedBytes.addAndGet(files.isPresent() ? bytesOf(writes) : 0);
            flushRequested |= files.isEmpty();
            waiting.endStaging(files.map(StagedRows::keptBytes).orElse(0L), isCommitting());
            sealIfDue();
        }
    }

    private static long bytesOf(List<PendingWrite> writes) {
        return writes.stream().mapToLong(write -> write.bytes).sum();
    }

    private void scheduleSeal(long atNanos, long inNanos) {
        if (timerTask == null || atNanos - timerNanos < 0) {
            if (timerTask != null) {
                timerTask.cancel(false);
            }
            timerNanos = atNanos;
            timerTask = service.timer.schedule(this::onTimer, inNanos, TimeUnit.NANOSECONDS);
        }
    }

    private synchronized void onTimer() {
        timerTask = null;
        sealIfDue();
    }

    private void run(CommitGroup group, ForwardRequest.Terms terms) {
        CommitGroup.CommitResult outcome;
        TableStatuses.Watch watch = table.watchCommit();
        try (watch) {
            try {
                if (!service.holders.isHeldElsewhere(table.name())) {
                    group.encodeAhead();
                }
                awaitTurn(group, ticker.nanos() - group.sealedNanos);
                outcome = committer.commit(group, terms);
            } finally {
                leave(group);
                group.deleteUnusedFiles();
            }
        } catch (RuntimeException | InterruptedException | Error e) {
            logFailure(group, e);
            if (terms.isPaid()) {
                // A table that cannot commit must not become busy, and so acknowledge batches without commits.
                pace.refund();
            }
            group.writes.forEach(write -> write.result().completeExceptionally(e));
            return;
        }
        committer.answer(group.writes, outcome);
    }

    private void logFailure(CommitGroup group, Throwable e) {
        if (Failures.isOperational(e) || e instanceof TooLargeException || e instanceof BudgetFullException) {
            LOG.warn("Cannot commit {} batches to {}: {}", group.writes.size(), table.name(), Futures.describe(e));
            LOG.debug("The commit to {} failed here", table.name(), e);
        } else {
            LOG.error("Cannot commit {} batches to {}", group.writes.size(), table.name(), e);
        }
    }

    private synchronized void awaitTurn(CommitGroup group, long encodingNanos) throws InterruptedException {
        pacer.encoded(encodingNanos);
        while (!group.equals(sealed.getFirst())) {
            wait();
        }
        while (pacer.nextStartNanos() - ticker.nanos() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, pacer.nextStartNanos() - ticker.nanos());
        }
        committing = true;
        pacer.commitStarted(ticker.nanos());
        sealIfDue();
    }

    private synchronized void leave(CommitGroup group) {
        if (committing && group.equals(sealed.getFirst())) {
            committing = false;
            pacer.commitEnded(ticker.nanos());
        }
        sealed.remove(group);
        notifyAll();
        sealIfDue();
    }
}
