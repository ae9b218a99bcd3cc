package dev.firn.ingest.writer;

import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.io.Failures;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.deadletter.DeadLetterFlusher;
import dev.firn.table.dedup.ValidationResult;
import dev.firn.table.status.TableStatuses;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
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
    private final DeadLetterFlusher deadLetterFlusher;
    private final CommitPacer pacer;
    private final TablePace pace;
    // Held for each commit, as the journal's rounds come from other threads and need the table's key index too.
    private final Lock commitLock = new ReentrantLock(true);
    private final WaitingWrites waiting = new WaitingWrites();
    private final Deque<CommitGroup> sealed = new ArrayDeque<>();
    private boolean committing;
    private boolean flushRequested;
    private long stagingNanos;
    private long heldBytes;
    private int incomplete;
    private @Nullable Future<?> timerTask;
    private long timerNanos;

    TableWriter(WriterService service, OpenTable table) {
        this.service = service;
        this.table = table;
        this.ticker = service.ticker;
        this.deadLetterFlusher = new DeadLetterFlusher(table.name(), service.deadLetterQueue, service.executor());
        this.pace = new TablePace(service.settings, table, ticker);
        this.pacer = new CommitPacer(service.settings.minInterval(), ticker.nanos());
        this.stagingNanos = ticker.nanos() - service.settings.minInterval().toNanos();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The caller sees the result; this only keeps count.
    synchronized void submit(PendingWrite write) {
        // A table whose commits hang must leave memory for the others.
        if (heldBytes > OfBudget.HANGING_TABLE.of(service.budget) && isStuck()) {
            throw new BudgetFullException();
        }
        write.queuedNanos = ticker.nanos();
        waiting.add(write);
        heldBytes += write.bytes;
        incomplete++;
        write.result().whenComplete((validation, failure) -> completed(write));
        flushRequested |= !write.mayLinger;
        sealIfDue();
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
        commitLock.lock();
        try {
            service.acknowledged.commitAll(table, this::commitAlone);
        } finally {
            commitLock.unlock();
        }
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

    private boolean isCommitting() {
        return flushRequested || !sealed.isEmpty();
    }

    private boolean isStuck() {
        return (!sealed.isEmpty() && ticker.nanos() - sealed.getFirst().sealedNanos > STUCK_NANOS)
                || (waiting.isStaging() && ticker.nanos() - stagingNanos > STUCK_NANOS);
    }

    private synchronized void completed(PendingWrite write) {
        heldBytes -= write.bytes;
        if (write.stagedIn != null) {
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
        long lingerNanos = flushRequested ? 0 : pace.lingerTime().toNanos() - (nowNanos - waiting.oldestNanos());
        if (lingerNanos > 0 && waiting.mustFreeMemory(OfBudget.LINGERING_IN_TABLE.of(service.budget))) {
            if (mayStage()) {
                stageIfDue(nowNanos);
                return;
            }
            lingerNanos = 0;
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
        boolean wasPaid = pace.sealed(group.writes);
        flushRequested = !waiting.isEmpty();
        sealed.add(group);
        service.executor().execute(() -> run(group, wasPaid));
    }

    private boolean mayStage() {
        return pace.isBusy()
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

    private void run(CommitGroup group, boolean wasPaid) {
        CommitGroup.CommitResult outcome;
        TableStatuses.Watch watch = table.watchCommit();
        try (watch) {
            try {
                group.encodeAhead();
                awaitTurn(group, ticker.nanos() - group.sealedNanos);
                outcome = commitBehindJournal(group);
            } finally {
                leave(group);
                group.deleteUnusedFiles();
            }
        } catch (RuntimeException | InterruptedException | Error e) {
            logFailure(group, e);
            if (wasPaid) {
                // A table that cannot commit must not become a busy one, whose batches are acknowledged without a
                // commit.
                pace.refund();
            }
            group.writes.forEach(write -> write.result().completeExceptionally(e));
            return;
        }
        answer(group.writes, outcome);
    }

    private CommitGroup.CommitResult commitBehindJournal(CommitGroup group) {
        commitLock.lock();
        try {
            service.acknowledged.commitAll(table, this::commitAlone);
            return group.commit();
        } finally {
            commitLock.unlock();
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A delivery's future never fails, and nobody waits for this one.
    private ValidationResult commitAlone(PendingWrite write) {
        CommitGroup.CommitResult result = new CommitGroup(List.of(write), table, service, ticker.nanos()).commit();
        if (result.lettersPending()) {
            deadLetterFlusher.deliver();
        }
        return result.validations().get(0);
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
            pacer.commitEnded(ticker.nanos(), table.concurrentWriters());
        }
        sealed.remove(group);
        notifyAll();
        sealIfDue();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A delivery's future never fails.
    private void answer(List<PendingWrite> writes, CommitGroup.CommitResult outcome) {
        CompletableFuture<?> delivered = outcome.lettersPending() ? deadLetterFlusher.deliver() : null;
        for (int i = 0; i < writes.size(); i++) {
            ValidationResult validation = outcome.validations().get(i);
            CompletableFuture<ValidationResult> answer = writes.get(i).result();
            if (delivered != null && countsDeadLetters(writes.get(i), validation)) {
                delivered.thenRun(() -> answer.complete(validation));
            } else {
                answer.complete(validation);
            }
        }
    }

    private static boolean countsDeadLetters(PendingWrite write, ValidationResult validation) {
        return validation instanceof ValidationResult.Duplicate repeated
                ? repeated.receipts().stream().anyMatch(receipt -> receipt.rejected() > 0)
                : validation instanceof ValidationResult.Accepted && !write.deadLetters.isEmpty();
    }
}
