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
    private final IntSupplier rivals;
    private final DeadLetterFlusher courier;
    private final CommitPacer pace;
    private final Set<Ticket> waiting = new LinkedHashSet<>();
    private final Deque<CommitGroup> sealed = new ArrayDeque<>();
    private boolean committing;
    private boolean hurried;
    private long waitingBytes;
    private long heldBytes;
    private int unanswered;
    private @Nullable Future<?> alarm;
    private long alarmNanos;

    TableWriter(
            String table,
            Shared shared,
            Function<List<Ticket>, CommitGroup> newGroup,
            IntSupplier rivals,
            DeadLetterFlusher courier) {
        this.table = table;
        this.shared = shared;
        this.newGroup = newGroup;
        this.rivals = rivals;
        this.courier = courier;
        this.pace = new CommitPacer(shared.settings().minInterval(), System.nanoTime());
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
        unanswered++;
        ticket.verdict().whenComplete((verdict, failure) -> answered(submission.bytes()));
        hurried |= !submission.patient();
        sealIfDue();
        return ticket;
    }

    synchronized boolean withdraw(Ticket ticket) {
        boolean removed = waiting.remove(ticket);
        if (removed) {
            waitingBytes -= ticket.submission.bytes();
            hurried &= !waiting.isEmpty();
        }
        return removed;
    }

    /** Ends the patience of the batches that wait now. */
    synchronized void hurry() {
        hurried = !waiting.isEmpty();
        sealIfDue();
    }

    /** Returns whether every batch had its verdict in time. */
    synchronized boolean awaitIdle(long deadlineNanos) throws InterruptedException {
        while (unanswered > 0 && deadlineNanos - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadlineNanos - System.nanoTime());
        }
        return unanswered == 0;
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

    private synchronized void answered(long bytes) {
        heldBytes -= bytes;
        if (--unanswered == 0) {
            notifyAll();
        }
    }

    private synchronized void sealIfDue() {
        if (waiting.isEmpty() || sealed.size() > (committing ? 1 : 0)) {
            return;
        }
        long nowNanos = System.nanoTime();
        long waitNanos = pace.nextSealNanos() - nowNanos;
        if (!hurried && waitingBytes < shared.budgetBytes() / 4) {
            long waitedNanos = nowNanos - waiting.iterator().next().queuedNanos;
            waitNanos = Math.max(waitNanos, shared.settings().queueDelay().toNanos() - waitedNanos);
        }
        if (waitNanos > 0) {
            setAlarm(nowNanos + waitNanos, waitNanos);
            return;
        }
        CommitGroup group = newGroup.apply(List.copyOf(waiting));
        waiting.clear();
        waitingBytes = 0;
        hurried = false;
        sealed.add(group);
        shared.workers().execute(() -> run(group));
    }

    private void setAlarm(long atNanos, long inNanos) {
        if (alarm == null || atNanos - alarmNanos < 0) {
            if (alarm != null) {
                alarm.cancel(false);
            }
            alarmNanos = atNanos;
            alarm = shared.timer().schedule(this::ring, inNanos, TimeUnit.NANOSECONDS);
        }
    }

    private synchronized void ring() {
        alarm = null;
        sealIfDue();
    }

    private void run(CommitGroup group) {
        CommitGroup.Outcome outcome;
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
            group.tickets.forEach(ticket -> ticket.verdict().completeExceptionally(e));
            return;
        }
        answer(group.tickets, outcome);
    }

    private synchronized void awaitTurn(CommitGroup group, long encodingNanos) throws InterruptedException {
        pace.encoded(encodingNanos);
        while (!group.equals(sealed.getFirst())) {
            wait();
        }
        while (pace.nextStartNanos() - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, pace.nextStartNanos() - System.nanoTime());
        }
        committing = true;
        pace.commitStarted(System.nanoTime());
        sealIfDue();
    }

    private synchronized void leave(CommitGroup group) {
        if (committing && group.equals(sealed.getFirst())) {
            committing = false;
            pace.commitEnded(System.nanoTime(), rivals.getAsInt());
        }
        sealed.remove(group);
        notifyAll();
        sealIfDue();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Both results of the delivery go into the ticket's verdict.
    private void answer(List<Ticket> tickets, CommitGroup.Outcome outcome) {
        CompletableFuture<?> delivered = outcome.lettersPending() ? courier.deliver() : null;
        for (int i = 0; i < tickets.size(); i++) {
            ValidationResult verdict = outcome.verdicts().get(i);
            CompletableFuture<ValidationResult> answer = tickets.get(i).verdict();
            if (delivered != null && countsDeadLetters(tickets.get(i), verdict)) {
                delivered.whenComplete((done, failure) -> {
                    if (failure == null) {
                        answer.complete(verdict);
                    } else {
                        answer.completeExceptionally(failure);
                    }
                });
            } else {
                answer.complete(verdict);
            }
        }
    }

    private static boolean countsDeadLetters(Ticket ticket, ValidationResult verdict) {
        return verdict instanceof ValidationResult.Repeated repeated
                ? repeated.receipts().stream().anyMatch(receipt -> receipt.rejected() > 0)
                : verdict instanceof ValidationResult.Stored
                        && !ticket.submission.deadLetters().isEmpty();
    }
}
