package dev.firn.commit;

import dev.firn.catalog.NewFiles;
import dev.firn.catalog.TableHandle;
import dev.firn.catalog.TableName;
import dev.firn.catalog.TableStore;
import dev.firn.commit.Committer.Refreshed;
import java.lang.ref.SoftReference;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Whichever table bears a name now. A table that is dropped and created again shows as metadata with another UUID;
 * while there is none, methods that ask the catalog throw {@link NoSuchTableException}.
 */
public final class LiveTable {
    private static final Logger LOG = LoggerFactory.getLogger(LiveTable.class);

    private final TableName name;
    private final TableStore store;
    private final Function<LiveTable, Committer> newCommitter;
    private final Receipts receipts;
    // Soft, as a table's history takes megabytes and there may be a thousand tables.
    private volatile SoftReference<@Nullable TableHandle> handle;
    private @Nullable Committer committer;

    LiveTable(
            TableName name,
            TableHandle handle,
            TableStore store,
            Receipts receipts,
            Function<LiveTable, Committer> newCommitter) {
        this.name = name;
        this.handle = new SoftReference<>(handle);
        this.store = store;
        this.receipts = receipts;
        this.newCommitter = newCommitter;
    }

    public TableName name() {
        return name;
    }

    /** The metadata last seen, if it is still in memory. It may be out of date, and costs no I/O. */
    public Optional<TableMetadata> lastSeen() {
        return Optional.ofNullable(handle.get()).map(TableHandle::current);
    }

    /** The metadata that the catalog points to now. */
    public TableMetadata refresh() {
        return refreshed().metadata();
    }

    /** The table as of this metadata, for reading. Nothing committed on it reaches the catalog. */
    public Table view(TableMetadata metadata) {
        TableHandle open = handle();
        return new StagedOperations(open, metadata, open.operations(metadata).io()).asTable(name.toString());
    }

    /** Begins a set of data files, which outlives the attempts to commit it. */
    public NewFiles newFiles() {
        return handle().newFiles();
    }

    /**
     * Commits what {@code change} stages, if anything. It is called again on a fresh draft whenever another writer was
     * first, so it must take all its decisions from that draft. A lost reply makes this wait until the outcome is known.
     *
     * @return what the last call of {@code change} returned
     * @throws org.apache.iceberg.exceptions.CommitStateUnknownException if the commit may have landed: delete nothing
     * @throws RuntimeException of any other kind if the commit did not land and never will
     */
    public <T> T commit(Function<Draft, T> change) {
        while (true) {
            Optional<T> result = committer()
                    .commit(draft -> recordRollback(draft) ? Optional.empty() : Optional.of(change.apply(draft)));
            if (result.isPresent()) {
                return result.get();
            }
        }
    }

    /** A rollback gets a commit of its own, before any other, as the next snapshot hides the evidence. */
    private boolean recordRollback(Draft draft) {
        long standing = State.standingCommit(draft.base());
        if (standing == State.number(draft.base(), State.COMMIT)) {
            return false;
        }
        LOG.warn("{} was rolled back: later idempotency keys are void, and sources that are ahead of it stop", name);
        Positions.markRolledBack(draft, standing);
        receipts.voidAfter(draft, standing);
        draft.append(List.of());
        return true;
    }

    /** How many other processes have lately committed to this table. A busy writer should leave room for them. */
    public int rivals() {
        return committer().rivals();
    }

    Refreshed refreshed() {
        TableHandle open = handle.get();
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

    private TableHandle handle() {
        TableHandle open = handle.get();
        return open != null ? open : reopen();
    }

    private TableHandle reopen() {
        TableHandle open = store.open(name).orElseThrow(() -> Tables.absent(name));
        handle = new SoftReference<>(open);
        return open;
    }

    // Made on first use, so that a table that is only read has no commit metrics.
    private synchronized Committer committer() {
        if (committer == null) {
            committer = newCommitter.apply(this);
        }
        return committer;
    }
}
