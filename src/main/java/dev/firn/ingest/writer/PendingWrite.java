package dev.firn.ingest.writer;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RowChanges;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.CommitRequirements;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.ValidationResult;
import dev.firn.table.upsert.ChangeBatch;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** A decoded batch that waits for its commit. It is stored whole or not at all. */
public final class PendingWrite {
    /** What the commit does with a batch. */
    public enum Purpose {
        STORE,
        /** Stores nothing. The result is always a refusal, which lists the rows that an upsert table would refuse, if any. */
        TRY_OUT
    }

    /**
     * How a write gives up its memory once its rows are in {@link StagedRows}.
     *
     * @param keptBytes what it holds even then, such as its dead letters
     * @param release lets go of the rows and the messages, and of all memory but the given number of bytes
     */
    public record Stageable(long keptBytes, LongConsumer release) {}

    private static final ColumnBatch NO_ROWS = ColumnBatch.empty(new Schema(), MemoryBudget.unlimited());

    final Purpose purpose;
    /** Empty once the write is staged. */
    public ColumnBatch rows;

    private @Nullable ChangeBatch changes;
    public final List<DeadLetter> deadLetters;
    public CommitRequirements requirements;
    /** The memory that it holds, which is less once it is staged. */
    public long bytes;

    /** Data files that are written and synced already, and are added with the rows. An upsert table has none. */
    List<DataFile> stagedFiles = List.of();

    @Nullable
    Stageable stageable;
    /** The files that have its rows, and those of other writes. */
    @Nullable
    StagedRows stagedIn;

    public final boolean mayLinger;
    final @Nullable Turn after;
    private final Turn turn = new Turn();
    /** Set when the write is queued. */
    long queuedNanos;

    private final CompletableFuture<ValidationResult> result = new CompletableFuture<>();

    /**
     * Prepares a write, to be submitted once.
     *
     * @param changes what the rows do, if the table is in upsert mode
     * @param bytes the memory that it holds
     * @param mayLinger whether it may wait {@code firn.commit.queue-delay} for others to share its files
     * @param after the write that must be stored before this one can be, in the same commit or an earlier one
     */
    public PendingWrite(
            Purpose purpose,
            ColumnBatch rows,
            @Nullable RowChanges changes,
            List<DeadLetter> deadLetters,
            CommitRequirements requirements,
            long bytes,
            boolean mayLinger,
            @Nullable Turn after) {
        this.purpose = purpose;
        this.rows = rows;
        this.changes = changes == null ? null : new ChangeBatch(rows, changes);
        this.deadLetters = deadLetters;
        this.requirements = requirements;
        this.bytes = bytes;
        this.mayLinger = mayLinger;
        this.after = after;
    }

    /** Has the commit add these files too. It never deletes them. */
    public PendingWrite withStagedFiles(List<DataFile> files) {
        stagedFiles = files;
        return this;
    }

    /**
     * Lets the writer move the rows to files while they wait. Only for a write without patches whose source can read them again, as a
     * commit that leaves the write out cannot give its rows back.
     */
    public void allowStaging(Stageable how) {
        stageable = how;
    }

    /** What the rows do, if they were decoded for an upsert table. */
    public Optional<RowChanges> rowChanges() {
        return Optional.ofNullable(changes).map(ChangeBatch::changes);
    }

    public Turn turn() {
        return turn;
    }

    /**
     * Completes once the writer no longer needs the batch. An accepted batch is then durable, dead letters included.
     * After an exception the batch is stored whole or not at all.
     */
    public CompletableFuture<ValidationResult> result() {
        return result;
    }

    /** Completes once all have their results, and fails if one of them does. */
    static CompletableFuture<Void> allEnded(List<PendingWrite> writes) {
        return CompletableFuture.allOf(writes.stream().map(PendingWrite::result).toArray(CompletableFuture[]::new));
    }

    /** Keeps only what the commit needs beside the staged files, and {@code sharedBytes} for its share of what they keep. */
    void releaseRows(SchemaRequirement confirmed, long sharedBytes) {
        Stageable how = Objects.requireNonNull(stageable);
        rows = NO_ROWS;
        bytes = how.keptBytes() + sharedBytes;
        if (!requirements.schemaRequirement().confirmed()) {
            requirements = new CommitRequirements(confirmed, requirements.keys(), requirements.progress());
        }
        how.release().accept(bytes);
    }

    /** Puts the same rows with fewer columns in place of the changes. */
    void keepOnly(ColumnBatch keys) {
        changes = new ChangeBatch(keys, changes().changes());
    }

    /** The rows as changes. Only a batch that was decoded for an upsert table has them. */
    ChangeBatch changes() {
        return Objects.requireNonNull(changes);
    }
}
