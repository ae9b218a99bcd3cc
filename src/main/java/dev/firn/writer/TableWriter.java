package dev.firn.writer;

import dev.firn.commit.CommitSettings;
import dev.firn.deadletter.DeadLetterFlusher;
import dev.firn.dedup.ValidationResult;
import dev.firn.memory.BudgetFullException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One table's group commit loop. Batches wait, are sealed into a group, and the group is encoded and committed on a
 * thread of its own. One group may be encoded while the one before it commits. An idle lane holds no thread.
 */
final class TableWriter {
    private static final Logger LOG = LoggerFactory.getLogger(TableWriter.class);
    private static final long STUCK_NANOS = Duration.ofSeconds(2).toNanos();

    /** What all lanes share. */
    record Shared(CommitSettings settings, long budgetBytes, Executor workers, ScheduledExecutorService timer) {}

    private final String table;
    private final Shared shared;
    private final Function<List<Ticket>, CommitGroup> newGroup;
    private final IntSupplier concurrentWriters;
    private final DeadLetterFlusher deadLetterFlusher;
    private final CommitPacer pacer;
    private final Set<Ticket> waiting = new LinkedHashSet<>();
    private final Deque<CommitGroup> sealed = new ArrayDeque<>();
    private boolean committing;
    private boolean flushRequested;
    private long waitingBytes;
    private long heldBytes;
    private int incomplete;
    private @Nullable Future<?> timerTask;
    private long timerNanos;

    TableWriter(
            String table,
            Shared shared,
            Function<List<Ticket>, CommitGroup> newGroup,
            IntSupplier concurrentWriters,
            DeadLetterFlusher deadLetterFlusher) {
        this.table = table;
        this.shared = shared;
        this.newGroup = newGroup;
        this.concurrentWriters = concurrentWriters;
        this.deadLetterFlusher = deadLetterFlusher;
        this.pacer = new CommitPacer(shared.settings().minInterval(), System.nanoTime());
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The caller sees the verdict; this only keeps count.
    synchronized Ticket submit(PendingWrite submission) {
        // A table whose commits hang must leave memory for the others.
        if (heldBytes > shared.budgetBytes() / 2
                && !sealed.isEmpty()
                && System.nanoTime() - sealed.getFirst().sealedNanos > STUCK_NANOS) {
            throw new BudgetFullException();
        }
        Ticket ticket = new Ticket(submission, this);
        waiting.add(ticket);
        waitingBytes += submission.bytes();
        heldBytes += submission.bytes();
        incomplete++;
        ticket.validation().whenComplete((validation, failure) -> completed(submission.bytes()));
        flushRequested |= !submission.mayLinger();
        sealIfDue();
        return ticket;
    }

    synchronized boolean withdraw(Ticket ticket) {
        boolean removed = waiting.remove(ticket);
        if (removed) {
            waitingBytes -= ticket.submission.bytes();
            flushRequested &= !waiting.isEmpty();
        }
        return removed;
    }

    /** Ends the patience of the batches that wait now. */
    synchronized void flush() {
        flushRequested = !waiting.isEmpty();
        sealIfDue();
    }

    /** Returns whether every batch had its verdict in time. */
    synchronized boolean awaitIdle(long deadlineNanos) throws InterruptedException {
        while (incomplete > 0 && deadlineNanos - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadlineNanos - System.nanoTime());
        }
        return incomplete == 0;
    }

    synchronized long heldBytes() {
        return heldBytes;
    }

    synchronized double uncommittedSeconds() {
        Iterable<Ticket> oldestFirst = sealed.isEmpty() ? waiting : sealed.getFirst().tickets;
        for (Ticket oldest : oldestFirst) {
            return (System.nanoTime() - oldest.queuedNanos) / 1e9;
        }
        return 0;
    }

    private synchronized void completed(long bytes) {
        heldBytes -= bytes;
        if (--incomplete == 0) {
            notifyAll();
        }
    }

    private synchronized void sealIfDue() {
        if (waiting.isEmpty() || sealed.size() > (committing ? 1 : 0)) {
            return;
        }
        long nowNanos = System.nanoTime();
        long waitNanos = pacer.nextSealNanos() - nowNanos;
        if (!flushRequested && waitingBytes < shared.budgetBytes() / 4) {
            long waitedNanos = nowNanos - waiting.iterator().next().queuedNanos;
            waitNanos = Math.max(waitNanos, shared.settings().queueDelay().toNanos() - waitedNanos);
        }
        if (waitNanos > 0) {
            scheduleSeal(nowNanos + waitNanos, waitNanos);
            return;
        }
        CommitGroup group = newGroup.apply(List.copyOf(waiting));
        waiting.clear();
        waitingBytes = 0;
        flushRequested = false;
        sealed.add(group);
        shared.workers().execute(() -> run(group));
    }

    private void scheduleSeal(long atNanos, long inNanos) {
        if (timerTask == null || atNanos - timerNanos < 0) {
            if (timerTask != null) {
                timerTask.cancel(false);
            }
            timerNanos = atNanos;
            timerTask = shared.timer().schedule(this::onTimer, inNanos, TimeUnit.NANOSECONDS);
        }
    }

    private synchronized void onTimer() {
        timerTask = null;
        sealIfDue();
    }

    private void run(CommitGroup group) {
        CommitGroup.CommitResult outcome;
        try {
            try {
                group.encodeAhead();
                awaitTurn(group, System.nanoTime() - group.sealedNanos);
                outcome = group.commit();
            } finally {
                leave(group);
            }
        } catch (RuntimeException | InterruptedException | Error e) {
            LOG.warn("Cannot commit {} batches to {}: {}", group.tickets.size(), table, e.toString());
            LOG.debug("The commit to {} failed here", table, e);
            group.tickets.forEach(ticket -> ticket.validation().completeExceptionally(e));
            return;
        }
        answer(group.tickets, outcome);
    }

    private synchronized void awaitTurn(CommitGroup group, long encodingNanos) throws InterruptedException {
        pacer.encoded(encodingNanos);
        while (!group.equals(sealed.getFirst())) {
            wait();
        }
        while (pacer.nextStartNanos() - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, pacer.nextStartNanos() - System.nanoTime());
        }
        committing = true;
        pacer.commitStarted(System.nanoTime());
        sealIfDue();
    }

    private synchronized void leave(CommitGroup group) {
        if (committing && group.equals(sealed.getFirst())) {
            committing = false;
            pacer.commitEnded(System.nanoTime(), concurrentWriters.getAsInt());
        }
        sealed.remove(group);
        notifyAll();
        sealIfDue();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both results of the delivery go into the ticket's verdict.
    private void answer(List<Ticket> tickets, CommitGroup.CommitResult outcome) {
        CompletableFuture<?> delivered = outcome.lettersPending() ? deadLetterFlusher.deliver() : null;
        for (int i = 0; i < tickets.size(); i++) {
            ValidationResult validation = outcome.validations().get(i);
            CompletableFuture<ValidationResult> answer = tickets.get(i).validation();
            if (delivered != null && countsDeadLetters(tickets.get(i), validation)) {
                delivered.whenComplete((done, failure) -> {
                    if (failure == null) {
                        answer.complete(validation);
                    } else {
                        answer.completeExceptionally(failure);
                    }
                });
            } else {
                answer.complete(validation);
            }
        }
    }

    private static boolean countsDeadLetters(Ticket ticket, ValidationResult validation) {
        return validation instanceof ValidationResult.Duplicate repeated
                ? repeated.receipts().stream().anyMatch(receipt -> receipt.rejected() > 0)
                : validation instanceof ValidationResult.Accepted
                        && !ticket.submission.deadLetters().isEmpty();
    }
}
