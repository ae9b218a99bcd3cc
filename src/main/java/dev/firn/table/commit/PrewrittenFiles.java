package dev.firn.table.commit;

import dev.firn.storage.io.UncommittedFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.Tasks;
import org.jspecify.annotations.Nullable;

/**
 * Files that are written ahead of a commit, and that all its attempts share. This class keeps the rule that guards
 * them: they are synced before a swap can name them, and closing deletes them unless a commit of them has landed or may
 * have. One thread at a time may use it.
 */
public final class PrewrittenFiles implements AutoCloseable {
    private final OpenTable table;
    // Null while there is nothing that this object may delete.
    private @Nullable UncommittedFiles files;

    private final List<String> adopted = new ArrayList<>();

    public PrewrittenFiles(OpenTable table) {
        this.table = table;
    }

    /** Adds each file that it creates to these files. Ask for it again after a {@link #discard} or a commit. */
    public FileIO io() {
        if (files == null) {
            files = table.newFiles();
        }
        return files.io();
    }

    /** Adds a file that another replica has written and synced, and that no commit names. */
    public void adopt(String location) {
        io();
        adopted.add(location);
    }

    /** Syncs what is written so far. The commit would do it too, but would hold up other commits while it waits. */
    public void sync() {
        if (files != null) {
            files.sync();
        }
    }

    /**
     * As {@link OpenTable#commit}, for a change that adds these files to the table. The change may write more of them.
     *
     * @param change returns nothing if it has not staged the files, which can then still be committed or discarded
     */
    public <T> Optional<T> commit(Function<CommitAttempt, Optional<T>> change) {
        return keepIfLive(() -> table.commit(thenSync(change)));
    }

    /**
     * As {@link #commit}, for a step other than a commit that makes the files part of the table's state, such as an entry in the
     * journal. The step throws {@link CommitStateUnknownException} if it cannot tell whether it did.
     */
    public static <T> T handOver(List<PrewrittenFiles> all, Supplier<T> step) {
        try {
            all.forEach(PrewrittenFiles::sync);
            return step.get();
        } catch (CommitStateUnknownException | Error e) {
            all.forEach(PrewrittenFiles::keep);
            throw e;
        }
    }

    /** Leaves the files in place for good, as something durable names them. */
    public void keep() {
        files = null;
        adopted.clear();
    }

    /** Deletes the files that no commit has taken, so that others can be written in their place. */
    public void discard() {
        if (files != null) {
            files.discard();
            Tasks.foreach(adopted).suppressFailureWhenFinished().run(files.io()::deleteFile);
            keep();
        }
    }

    @Override
    public void close() {
        discard();
    }

    private <T> Function<CommitAttempt, Optional<T>> thenSync(Function<CommitAttempt, Optional<T>> change) {
        return attempt -> {
            Optional<T> staged = change.apply(attempt);
            if (staged.isPresent()) {
                sync();
            }
            return staged;
        };
    }

    private <T> Optional<T> keepIfLive(Supplier<Optional<T>> commit) {
        // An Error, such as a full heap, can strike after the swap, so it too leaves the files in place.
        boolean mayBeLive = true;
        try {
            Optional<T> result = commit.get();
            mayBeLive = result.isPresent();
            return result;
        } catch (RuntimeException e) {
            mayBeLive = e instanceof CommitStateUnknownException;
            throw e;
        } finally {
            if (mayBeLive) {
                keep();
            }
        }
    }
}
