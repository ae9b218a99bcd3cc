package dev.firn.ingest.batch;

import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.catalog.CatalogRefusalException;
import dev.firn.table.journal.JournalFullException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletionException;
import java.util.concurrent.RejectedExecutionException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;

/** What became of a batch. This is all that a source learns, and {@link #of} is the one place that sorts exceptions for it. */
public sealed interface Outcome {
    /** The whole batch is durable: in its table, or in the journal if the result says that it is not committed. */
    record Stored(IngestResult result) implements Outcome {}

    /** Nothing of the batch is in its table. */
    record NotStored(Reason reason, Throwable error) implements Failure {}

    /** The batch is in its table whole or not at all, and Firn cannot tell which. */
    record Unknown(Throwable error) implements Failure {}

    /** Any outcome but {@link Stored}. */
    sealed interface Failure extends Outcome {
        /** Words the cause for people. Decide nothing by its type. */
        Throwable error();
    }

    /** Why a batch was not stored, by what its sender can do about it. */
    enum Reason {
        /** The memory budget or the journal is full. Send the same batch again shortly. */
        NO_MEMORY,
        /** The batch would not fit even in an empty budget. Send fewer messages at a time. */
        TOO_LARGE,
        /** The batch must be read and sent again, or the batch before it was not stored. Nothing is wrong with the table. */
        SENT_BACK,
        /** The table does not stand where the batch begins. Ask the table where to read on. */
        MISPLACED,
        /** An operator has paused the table. The error is a {@link TablePausedException}, which names it. */
        PAUSED,
        /** The table is being rewritten, Firn is stopping, or the sender gave up. Send the same batch again later. */
        INTERRUPTED,
        /** The catalog or the store failed. Send the same batch again later. */
        FAILED,
        /** The batch's own content is unacceptable. */
        REJECTED,
        /** The table or its catalog refuses the commit, and will until somebody changes it. */
        REFUSED,
        /** The table can take no batch of this source until an operator acts. */
        BLOCKED,
        /** One message needs an operator's decision. The messages before it could be stored. */
        BLOCKED_AT_MESSAGE;

        /** Whether the same batch would meet the same end if it were sent again. */
        public boolean isPermanent() {
            return switch (this) {
                case TOO_LARGE, REJECTED, REFUSED, BLOCKED, BLOCKED_AT_MESSAGE -> true;
                case NO_MEMORY, SENT_BACK, MISPLACED, PAUSED, INTERRUPTED, FAILED -> false;
            };
        }
    }

    /** The outcome of a batch whose way into the table ended with this exception. */
    static Failure of(Throwable thrown) {
        Throwable error = Futures.unwrap(thrown);
        return error instanceof CommitStateUnknownException || error instanceof Error
                ? new Unknown(error)
                : new NotStored(reasonOf(error), error);
    }

    /** Whether the batch was not stored, for this reason. */
    default boolean is(Reason reason) {
        return this instanceof NotStored notStored && notStored.reason() == reason;
    }

    /** The result, for a caller that reports a failure as an exception, as an HTTP route does. */
    default IngestResult orThrow() {
        if (this instanceof Failure failure) {
            throw failure.error() instanceof RuntimeException error ? error : new CompletionException(failure.error());
        }
        return ((Stored) this).result();
    }

    private static Reason reasonOf(Throwable error) {
        if (error instanceof BatchRejectedException rejected) {
            return rejected.why().reason;
        } else if (error instanceof BudgetFullException || error instanceof JournalFullException) {
            return Reason.NO_MEMORY;
        } else if (error instanceof TooLargeException) {
            return Reason.TOO_LARGE;
        } else if (error instanceof TablePausedException) {
            return Reason.PAUSED;
        } else if (error instanceof CancellationException || error instanceof RejectedExecutionException) {
            return Reason.INTERRUPTED;
        } else if (error instanceof InvalidDeclarationException || error instanceof IncompatibleDeclarationException) {
            return Reason.REJECTED;
        } else if (error instanceof ValidationException
                || (error instanceof CatalogRefusalException refusal && refusal.isPermanent())) {
            return Reason.REFUSED;
        } else if (error instanceof NoSuchTableException || error instanceof TableName.InvalidException) {
            return Reason.BLOCKED;
        }
        return Reason.FAILED;
    }
}
