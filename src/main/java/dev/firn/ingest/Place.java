package dev.firn.ingest;

import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.ingest.writer.Turn;
import dev.firn.runtime.memory.Reservation;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One batch's place in the order of its table. The batch is stored only if the one whose place it follows is, and after it.
 * Otherwise it is {@linkplain Outcome.Reason#SENT_BACK sent back}.
 *
 * <p>Call exactly one of {@link #submit}, {@link #pass} and {@link #giveUp}, from any thread and at any later time.
 */
public final class Place {
    /** A place goes from {@code PREPARING} to {@code WRITING}, back as often as a commit returns it, and then ends. */
    enum Stage {
        /** It has no batch yet, or that is being decoded, tried out, or waits in the pipeline's queue. */
        PREPARING,
        /** The writer has its rows, so the next place may hand over its own. */
        WRITING,
        STORED,
        NOT_STORED
    }

    private final TablePipeline pipeline;
    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();

    // The pipeline changes these under its lock. It clears the references when the place ends.
    volatile Stage stage = Stage.PREPARING;

    /** Why the batch was not stored, once that is the stage. */
    Outcome.@Nullable Failure failure;

    @Nullable
    Place after;

    @Nullable
    PendingBatch batch;
    /** Set while the writer has the rows, to store them or to try them out. */
    @Nullable
    PendingWrite write;
    /** A write of the place before, which this one could not follow. It waits until that write has ended. */
    @Nullable
    Turn missedTurn;
    /** How many times the pipeline had begun to read the table when this place came to need a newer reading. */
    long readsBefore;

    Place(TablePipeline pipeline, @Nullable Place after) {
        this.pipeline = pipeline;
        this.after = after;
    }

    /**
     * Stores a batch whole or not at all. This usually decodes it on the calling thread, and never waits for I/O.
     *
     * @param memory holds the messages' bytes, and is closed here when they are no longer needed
     * @return the {@link #outcome}
     */
    public CompletableFuture<Outcome> submit(SourceBatch source, Reservation memory) {
        pipeline.submit(this, source, memory);
        return outcome;
    }

    /** Leaves the place empty. It counts as stored once the place before it is. */
    public void pass() {
        pipeline.pass(this);
    }

    /** Ends the place without a batch, so that those after it are sent back. */
    public void giveUp(Outcome.Failure failure) {
        pipeline.end(this, failure);
    }

    /**
     * Never fails by itself. Cancelling it, or timing it out, withdraws a batch whose commit has not begun. One whose commit
     * has begun may still be stored.
     */
    public CompletableFuture<Outcome> outcome() {
        return outcome;
    }

    /** Whether the batch has not reached the writer, as when the table must change first. Batches after it would wait too. */
    public boolean isPreparing() {
        return stage == Stage.PREPARING;
    }
}
