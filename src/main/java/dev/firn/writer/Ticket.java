package dev.firn.writer;

import dev.firn.dedup.ValidationResult;
import java.util.concurrent.CompletableFuture;

/** A submission's place in a lane. */
public final class Ticket {
    final PendingWrite submission;
    final long queuedNanos = System.nanoTime();
    private final CompletableFuture<ValidationResult> validation = new CompletableFuture<>();
    private final TableWriter writer;

    Ticket(PendingWrite submission, TableWriter writer) {
        this.submission = submission;
        this.writer = writer;
    }

    /**
     * Completes once the writer has let go of the batch. A stored batch is then durable, dead letters included. After
     * an exception the batch is stored whole or not at all.
     */
    public CompletableFuture<ValidationResult> validation() {
        return validation;
    }

    /** Takes the batch back and cancels its verdict, unless its commit has begun. */
    public void withdraw() {
        if (writer.withdraw(this)) {
            validation.cancel(false);
        }
    }
}
