package dev.firn.ingest.writer;

import dev.firn.ingest.writer.CommitGroup.CommitResult;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.deadletter.DeadLetterFlusher;
import dev.firn.table.dedup.ValidationResult;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** Makes one table's commits one at a time: through the table's holder if that is another replica, and else here. */
final class GroupCommitter {
    private final WriterService service;
    private final OpenTable table;
    private final TablePace pace;
    private final Forwarder forwarder;
    private final DeadLetterFlusher deadLetterFlusher;
    // Held for each commit, as the journal's rounds come from other threads and need the table's key index too.
    private final Lock commitLock = new ReentrantLock(true);
    // A replica never forwards while it has work of another's, or two could wait for each other while a table moves.
    // This object's lock guards both.
    private boolean isForwarding;
    private int peersServed;

    GroupCommitter(WriterService service, OpenTable table, TablePace pace) {
        this.service = service;
        this.table = table;
        this.pace = pace;
        this.forwarder = new Forwarder(service, table);
        this.deadLetterFlusher = new DeadLetterFlusher(table.name(), service.deadLetterQueue, service.executor());
    }

    /** Commits the group behind what the journal holds. */
    CommitResult commit(CommitGroup group, ForwardRequest.Terms terms) {
        commitLock.lock();
        try {
            Optional<ForwardReply> reply = forward(() -> forwarder.commit(group, terms));
            if (reply.isPresent()) {
                pace.holderHas(reply.get().quietCommits());
                return new CommitResult(reply.get().validations(), false);
            }
            service.acknowledged.commitAll(table, this::commitAlone);
            return group.commit();
        } finally {
            commitLock.unlock();
        }
    }

    /** Commits what the journal holds. */
    void commitAcknowledged() {
        commitLock.lock();
        try {
            if (forward(forwarder::flush).isEmpty()) {
                service.acknowledged.commitAll(table, this::commitAlone);
            }
        } finally {
            commitLock.unlock();
        }
    }

    /** Returns false if another replica's work cannot be taken now. Otherwise {@link #endServing} must follow. */
    synchronized boolean beginServing() {
        peersServed += isForwarding ? 0 : 1;
        return !isForwarding;
    }

    synchronized void endServing() {
        peersServed--;
    }

    /** Whether this replica's next commit may need the table's key index, although another replica holds the table. */
    synchronized boolean needsKeyIndex() {
        return peersServed > 0 || forwarder.commitsItself();
    }

    /** Gives each write its result. One with dead letters gets it once those are delivered, or that has taken too long. */
    @SuppressWarnings("FutureReturnValueIgnored") // A delivery's future never fails.
    void answer(List<PendingWrite> writes, CommitResult outcome) {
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

    private Optional<ForwardReply> forward(Supplier<Optional<ForwardReply>> request) {
        service.holders.assign(List.of(table.name()));
        synchronized (this) {
            if (peersServed > 0 || !service.holders.isHeldElsewhere(table.name())) {
                return Optional.empty();
            }
            isForwarding = true;
        }
        try {
            return request.get();
        } finally {
            synchronized (this) {
                isForwarding = false;
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A delivery's future never fails, and nobody waits for this one.
    private ValidationResult commitAlone(PendingWrite write) {
        CommitResult result = new CommitGroup(List.of(write), table, service, service.ticker.nanos()).commit();
        if (result.lettersPending()) {
            deadLetterFlusher.deliver();
        }
        return result.validations().get(0);
    }

    private static boolean countsDeadLetters(PendingWrite write, ValidationResult validation) {
        return validation instanceof ValidationResult.Duplicate repeated
                ? repeated.receipts().stream().anyMatch(receipt -> receipt.rejected() > 0)
                : validation instanceof ValidationResult.Accepted && !write.deadLetters.isEmpty();
    }
}
