package dev.firn.ingest.writer;

import dev.firn.model.vector.RowChanges;
import dev.firn.table.dedup.CommitRequirements;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One table's writes that are not sealed into a group yet. The oldest may be staged, or be on their way into {@link StagedRows}.
 * The {@link TableWriter}'s lock guards this.
 */
final class WaitingWrites {
    // A commit writes staged changes to data files, and other batches wait for it meanwhile.
    private static final long MAX_STAGED_CHANGES_BYTES = 2L << 30;

    private final List<PendingWrite> staged = new ArrayList<>();
    private final Set<PendingWrite> inMemory = new LinkedHashSet<>();
    private long memoryBytes;
    // What all the writes would still hold if they were staged.
    private long keptBytes;
    private int unstageable;
    // The memory that the staged changes of an upsert table once took.
    private long stagedChangesBytes;
    // Set while somebody waits for the memory of the writes that are not staged.
    private @Nullable CompletableFuture<Boolean> requested;
    // Set while files are written.
    private @Nullable CompletableFuture<Boolean> staging;

    void add(PendingWrite write) {
        inMemory.add(write);
        count(write, 1);
    }

    /** A write cannot be taken out once its rows are in files that others share. */
    boolean remove(PendingWrite write) {
        boolean removed = inMemory.remove(write);
        if (removed) {
            count(write, -1);
        }
        if (inMemory.isEmpty()) {
            refuseRequest();
        }
        return removed;
    }

    boolean isEmpty() {
        return staged.isEmpty() && inMemory.isEmpty();
    }

    /** When the oldest write was queued. There must be one. */
    long oldestNanos() {
        return (staged.isEmpty() ? inMemory.iterator().next() : staged.get(0)).queuedNanos;
    }

    /** What all the writes require of the table, oldest first. */
    List<CommitRequirements> requirements() {
        return Stream.concat(staged.stream(), inMemory.stream())
                .map(write -> write.requirements)
                .toList();
    }

    /** Whether the memory of the writes that are not staged was asked for, or has reached this size. */
    boolean mustFreeMemory(long limitBytes) {
        return !inMemory.isEmpty() && (requested != null || memoryBytes >= limitBytes);
    }

    /** Whether every write can be staged, and all of them together would then hold no more than this. */
    boolean mayStage(long limitBytes) {
        return unstageable == 0 && keptBytes <= limitBytes && stagedChangesBytes < MAX_STAGED_CHANGES_BYTES;
    }

    /** Whether the writes in memory are for an upsert table. */
    boolean hasChanges() {
        return !inMemory.isEmpty() && inMemory.iterator().next().rowChanges().isPresent();
    }

    boolean isStaging() {
        return staging != null;
    }

    /**
     * Asks for the memory of all present writes. The result is true once they are staged, and false if a commit takes them.
     *
     * @param isCommitting whether the table has other writes, which only their commit can free
     */
    CompletableFuture<Boolean> requestMemory(boolean isCommitting) {
        if (!inMemory.isEmpty()) {
            requested = requested != null ? requested : new CompletableFuture<>();
            return requested;
        }
        return staging != null ? staging : CompletableFuture.completedFuture(!staged.isEmpty() && !isCommitting);
    }

    /** The writes to stage. They cannot be removed any more. */
    List<PendingWrite> beginStaging() {
        List<PendingWrite> writes = List.copyOf(inMemory);
        staged.addAll(writes);
        stagedChangesBytes += hasChanges() ? memoryBytes : 0;
        inMemory.clear();
        memoryBytes = 0;
        staging = requested != null ? requested : new CompletableFuture<>();
        requested = null;
        return writes;
    }

    /**
     * @param moreKeptBytes the memory that stays in place of the rows
     * @param isCommitting as for {@link #requestMemory}. It is also true if the files could not be written
     */
    void endStaging(long moreKeptBytes, boolean isCommitting) {
        keptBytes += moreKeptBytes;
        if (staging != null) {
            staging.complete(!isCommitting);
        }
        staging = null;
    }

    /**
     * Takes out the writes for one commit, oldest first. None may be on its way into files. That is all of them, unless a patch
     * follows staged changes: it may need a row of theirs, and so waits for the next commit.
     */
    List<PendingWrite> takeGroup() {
        List<PendingWrite> group = new ArrayList<>(staged);
        List<PendingWrite> rest = List.copyOf(inMemory);
        boolean leavesRest = stagedChangesBytes > 0
                && rest.stream().flatMap(write -> write.rowChanges().stream()).anyMatch(RowChanges::mayBeRefused);
        staged.clear();
        inMemory.clear();
        memoryBytes = 0;
        keptBytes = 0;
        unstageable = 0;
        stagedChangesBytes = 0;
        refuseRequest();
        rest.forEach(leavesRest ? this::add : group::add);
        return group;
    }

    private void count(PendingWrite write, int sign) {
        memoryBytes += sign * write.bytes;
        if (write.stageable == null) {
            unstageable += sign;
        } else {
            keptBytes += sign * write.stageable.keptBytes();
        }
    }

    private void refuseRequest() {
        if (requested != null) {
            requested.complete(false);
        }
        requested = null;
    }
}
