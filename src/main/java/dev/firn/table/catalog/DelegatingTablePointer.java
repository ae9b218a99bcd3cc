package dev.firn.table.catalog;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.io.FileIOFactory;
import dev.firn.storage.io.UncommittedFiles;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.OptionalInt;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.UpdateRequirements;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.exceptions.CleanableFailure;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.rest.RESTCatalog;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A table that is reached through Iceberg's TableOperations. Those are not thread-safe, so they are used only under
 * this object's lock.
 */
final class DelegatingTablePointer implements TablePointer {
    private static final Logger LOG = LoggerFactory.getLogger(DelegatingTablePointer.class);

    /**
     * How often the table is loaded anew, which is the only way to get fresh storage credentials from the catalog. The
     * shortest that AWS issues last 15 minutes.
     */
    static final Duration RELOAD_AFTER = Duration.ofMinutes(5);

    private final TableName name;
    private final Catalog catalog;
    private final FileIOFactory ioFactory;
    private final Ticker ticker;
    private final FileIO io;
    // The operations of the latest loads, newest first. Iceberg closes the FileIO of operations that nothing refers
    // to, even during an upload, so earlier ones are kept here for a while.
    private final Deque<TableOperations> loaded = new ArrayDeque<>();
    private volatile LoadedTable latest;
    private volatile TableMetadata current;

    private record LoadedTable(TableOperations operations, long loadedNanos) {}

    DelegatingTablePointer(TableName name, Catalog catalog, FileIOFactory ioFactory, Ticker ticker) {
        this.name = name;
        this.catalog = catalog;
        this.ioFactory = ioFactory;
        this.ticker = ticker;
        this.latest = load(name, catalog, ticker);
        this.current = latest.operations().current();
        this.io = ioFactory.tableIo(name, this::remote);
    }

    @Override
    public TableMetadata current() {
        return current;
    }

    @Override
    public synchronized TableMetadata refresh() {
        try {
            current = expired() ? reload() : latest.operations().refresh();
        } catch (IllegalStateException e) {
            // Iceberg throws this when another table has taken the name, among other causes. Loading the table anew
            // shows whether its UUID has changed.
            current = reload();
        } catch (NoSuchNamespaceException e) {
            throw MetadataFiles.dropped(name);
        }
        return current;
    }

    @Override
    public TableOperations operations(TableMetadata metadata) {
        return new DetachedOperations(metadata, io);
    }

    @Override
    public UncommittedFiles newFiles() {
        return ioFactory.newFiles(name, this::remote);
    }

    @Override
    public PreparedCommit prepare(TableMetadata base, TableMetadata next, UncommittedFiles files) {
        return new PreparedCommit() {
            @Override
            public void apply() {
                commit(base, next);
            }

            // Iceberg's REST client repeats a request after a 503 with Retry-After, and cannot be told not to. The AWS
            // SDK repeats Glue's.
            @Override
            public boolean mayBeSentTwice() {
                return true;
            }

            @Override
            public boolean canStillLand(TableMetadata now) {
                return catalog instanceof RESTCatalog ? serverWouldAccept(base, next, now) : sameVersion(base, now);
            }
        };
    }

    private synchronized void commit(TableMetadata base, TableMetadata next) {
        TableOperations operations = latest.operations();
        // Glue's operations compare the base by identity, and a reload has made a new object of the same version.
        TableMetadata known = operations.current();
        try {
            operations.commit(sameVersion(known, base) ? known : base, next);
        } catch (CommitStateUnknownException e) {
            throw e;
        } catch (RuntimeException e) {
            OptionalInt status =
                    catalog instanceof RESTCatalog ? CatalogRefusalException.statusOf(e) : OptionalInt.empty();
            if (status.isPresent()) {
                throw new CatalogRefusalException("commit to " + name, status.getAsInt(), e);
            }
            throw isRefusal(e) ? e : new CommitStateUnknownException(e);
        }
        try {
            current = latest.operations().current();
        } catch (RuntimeException e) {
            LOG.warn("Cannot read {} after a commit to it; the next refresh will", name, e);
        }
    }

    private static boolean isRefusal(RuntimeException e) {
        return e instanceof CleanableFailure
                || e instanceof IllegalArgumentException
                || e instanceof UnsupportedOperationException;
    }

    /** Does what a REST server does: checks the requirements, then applies the changes, which check sequence numbers. */
    private static boolean serverWouldAccept(TableMetadata base, TableMetadata next, TableMetadata now) {
        try {
            UpdateRequirements.forUpdateTable(base, next.changes()).forEach(requirement -> requirement.validate(now));
            TableMetadata.Builder builder = TableMetadata.buildFrom(now);
            next.changes().forEach(change -> change.applyTo(builder));
            return true;
        } catch (CommitFailedException | ValidationException | IllegalArgumentException e) {
            return false;
        }
    }

    private static boolean sameVersion(TableMetadata one, TableMetadata other) {
        return Objects.equals(one.metadataFileLocation(), other.metadataFileLocation());
    }

    /**
     * The FileIO, with credentials that are still valid. Data files are written before a commit refreshes the table,
     * which may have been idle for hours.
     */
    private FileIO remote() {
        if (expired()) {
            synchronized (this) {
                if (expired()) {
                    refresh();
                }
            }
        }
        return latest.operations().io();
    }

    private boolean expired() {
        return ticker.hasElapsed(latest.loadedNanos(), RELOAD_AFTER);
    }

    private TableMetadata reload() {
        LoadedTable fresh = load(name, catalog, ticker);
        TableMetadata found =
                MetadataFiles.requireSameTable(name, current, fresh.operations().current());
        loaded.addFirst(latest.operations());
        if (loaded.size() > 2) {
            loaded.removeLast();
        }
        latest = fresh;
        return found;
    }

    private static LoadedTable load(TableName name, Catalog catalog, Ticker ticker) {
        // Without this, the REST client would give an unchanged table from its cache, with its old credentials.
        catalog.invalidateTable(name.identifier());
        // A name such as events.files loads a metadata table of the table "events".
        if (catalog.loadTable(name.identifier()) instanceof BaseTable table) {
            return new LoadedTable(table.operations(), ticker.nanos());
        }
        throw MetadataFiles.dropped(name);
    }
}
