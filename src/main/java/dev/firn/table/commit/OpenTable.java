package dev.firn.table.commit;

import dev.firn.model.table.TableName;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.catalog.TablePointer;
import dev.firn.table.commit.TableCommitter.Refreshed;
import dev.firn.table.status.TableStatuses;
import java.lang.ref.SoftReference;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The table that has a given name at the moment. If it is dropped and created again, its metadata shows another UUID.
 * While there is no such table, methods that ask the catalog throw {@link NoSuchTableException}.
 */
public final class OpenTable {
    private static final Logger LOG = LoggerFactory.getLogger(OpenTable.class);

    private final TableName name;
    private final TableLoader loader;
    private final LoadedSchemaLimit loaded;
    private final Function<OpenTable, TableCommitter> newCommitter;
    private final RollbackListener rollbacks;
    private final BiConsumer<TableName, TableMetadata> onRefresh;
    // Soft, as a table's history takes megabytes and there may be a thousand tables.
    private volatile SoftReference<@Nullable TablePointer> handle;
    private @Nullable TableCommitter committer;

    OpenTable(
            TableName name,
            TablePointer handle,
            TableLoader loader,
            LoadedSchemaLimit loaded,
            RollbackListener rollbacks,
            BiConsumer<TableName, TableMetadata> onRefresh,
            Function<OpenTable, TableCommitter> newCommitter) {
        this.name = name;
        this.handle = new SoftReference<>(handle);
        this.loader = loader;
        this.loaded = loaded;
        this.rollbacks = rollbacks;
        this.onRefresh = onRefresh;
        this.newCommitter = newCommitter;
    }

    public TableName name() {
        return name;
    }

    /** The metadata last seen, if it is still in memory. It may be out of date, and costs no I/O. */
    public Optional<TableMetadata> lastSeen() {
        return Optional.ofNullable(handle.get()).map(TablePointer::current);
    }

    /** The metadata that the catalog points to now. */
    public TableMetadata refresh() {
        return refreshed().metadata();
    }

    /** The table as of this metadata, for reading. Nothing committed on it reaches the catalog. */
    public Table view(TableMetadata metadata) {
        TablePointer open = handle();
        return new StagedTableOperations(
                        open, metadata, open.operations(metadata).io())
                .asTable(name.toString());
    }

    /** Begins a set of data files, which outlives the attempts to commit it. */
    public UncommittedFiles newFiles() {
        return handle().newFiles();
    }

    /**
     * Commits what {@code change} stages, if anything. It is called again on a fresh attempt whenever another writer was
     * first, so it must take all its decisions from that attempt. A lost reply makes this wait until the outcome is known.
     *
     * @return what the last call of {@code change} returned
     * @throws org.apache.iceberg.exceptions.CommitStateUnknownException if the commit may have landed: delete nothing
     * @throws RuntimeException of any other kind if the commit did not land and never will
     */
    public <T> T commit(Function<CommitAttempt, T> change) {
        while (true) {
            Optional<T> result = committer()
                    .commit(attempt -> recordRollback(attempt) ? Optional.empty() : Optional.of(change.apply(attempt)));
            if (result.isPresent()) {
                return result.get();
            }
        }
    }

    /**
     * Stages the record of a rollback, and returns whether there was one. That takes a commit of its own before any
     * other, because a rollback can no longer be detected once Firn has added a snapshot after it.
     */
    private boolean recordRollback(CommitAttempt attempt) {
        long standing = StateProperties.standingCommit(attempt.base());
        if (standing == StateProperties.number(attempt.base(), StateProperties.COMMIT)) {
            return false;
        }
        LOG.warn("{} was rolled back: later idempotency keys are void, and sources that are ahead of it stop", name);
        new VoidCommits(attempt.base()).stage(attempt);
        rollbacks.rolledBack(attempt, standing);
        attempt.append(List.of());
        return true;
    }

    /**
     * Marks the start of the work that leads up to a commit. If that work hangs, the table's status becomes failing.
     */
    public TableStatuses.Watch watchCommit() {
        return committer().watch();
    }

    Refreshed refreshed() {
        Refreshed read = read();
        loaded.add(this, read.metadata());
        onRefresh.accept(name, read.metadata());
        return read;
    }

    /** Lets go of the metadata, which is read again when it is next needed. */
    void unload() {
        handle.clear();
    }

    private Refreshed read() {
        TablePointer open = handle.get();
        if (open != null) {
            try {
                return new Refreshed(open, open.refresh());
            } catch (NoSuchTableException e) {
                handle.clear();
            }
        }
        open = reopen();
        return new Refreshed(open, open.current());
    }

    private TablePointer handle() {
        TablePointer open = handle.get();
        return open != null ? open : reopen();
    }

    private TablePointer reopen() {
        TablePointer open = loader.open(name).orElseThrow(() -> OpenTables.absent(name));
        handle = new SoftReference<>(open);
        loaded.add(this, open.current());
        return open;
    }

    // Made on first use, so that a table that is only read has no commit metrics.
    private synchronized TableCommitter committer() {
        if (committer == null) {
            committer = newCommitter.apply(this);
        }
        return committer;
    }
}
