package dev.firn.table.catalog;

import dev.firn.storage.io.UncommittedFiles;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;

/** One table's pointer in the catalog. It is safe for many threads. */
public interface TablePointer {
    /** The metadata last read or committed through this handle, without asking the catalog. */
    TableMetadata current();

    /**
     * Asks the catalog where the pointer is now. Cheap if it has not moved.
     *
     * @throws org.apache.iceberg.exceptions.NoSuchTableException if the table was dropped, even if another has its
     *     name by now; this handle is then of no further use
     */
    TableMetadata refresh();

    /**
     * The FileIO, locations and encryption that go with this metadata, committed or not. Its files are durable when
     * closed. Never commit or refresh through the result.
     */
    TableOperations operations(TableMetadata metadata);

    /** Begins a set of files that become part of the table together, or not at all. */
    UncommittedFiles newFiles();

    /**
     * Gets a swap ready without moving the pointer. Any file that it needs is added to {@code files}, which the caller
     * syncs before applying the swap.
     */
    PreparedCommit prepare(TableMetadata base, TableMetadata next, UncommittedFiles files);
}
