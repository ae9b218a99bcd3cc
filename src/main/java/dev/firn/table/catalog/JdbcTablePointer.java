package dev.firn.table.catalog;

import dev.firn.model.table.TableName;
import dev.firn.storage.io.FileIOFactory;
import dev.firn.storage.io.UncommittedFiles;
import java.util.Optional;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A table in a JDBC catalog. A refresh is one SELECT and a swap is one UPDATE. */
final class JdbcTablePointer implements TablePointer {
    private static final Logger LOG = LoggerFactory.getLogger(JdbcTablePointer.class);

    // Each snapshot object caches its list of manifests, so metadata that is handed from one commit to the next keeps
    // growing in the heap. Parsing the file anew drops those caches.
    static final int COMMITS_BETWEEN_PARSES = 32;

    private final TableName name;
    private final JdbcCatalogClient pointers;
    private final FileIOFactory ioFactory;
    private final FileIO catalogIo;
    private final FileIO io;
    private volatile TableMetadata current;
    private int commitsSinceParse;

    private JdbcTablePointer(
            TableName name,
            JdbcCatalogClient pointers,
            FileIOFactory ioFactory,
            FileIO catalogIo,
            TableMetadata current) {
        this.name = name;
        this.pointers = pointers;
        this.ioFactory = ioFactory;
        this.catalogIo = catalogIo;
        this.io = ioFactory.tableIo(name, () -> catalogIo);
        this.current = current;
    }

    static Optional<TablePointer> open(
            TableName name, JdbcCatalogClient pointers, FileIOFactory ioFactory, FileIO catalogIo) {
        return pointers.read(name)
                .flatMap(location -> parse(name, pointers, catalogIo, location))
                .map(metadata -> new JdbcTablePointer(name, pointers, ioFactory, catalogIo, metadata));
    }

    @Override
    public TableMetadata current() {
        return current;
    }

    /** Holds the lock from the SELECT on, so that an older answer can never replace a newer one. */
    @Override
    public synchronized TableMetadata refresh() {
        String location = pointers.read(name).orElseThrow(() -> MetadataFiles.dropped(name));
        if (!location.equals(current.metadataFileLocation()) || commitsSinceParse >= COMMITS_BETWEEN_PARSES) {
            TableMetadata found = parse(name, pointers, io, location).orElseThrow(() -> MetadataFiles.dropped(name));
            current = MetadataFiles.requireSameTable(name, current, found);
            commitsSinceParse = 0;
        }
        return current;
    }

    @Override
    public TableOperations operations(TableMetadata metadata) {
        return new DetachedOperations(metadata, io);
    }

    @Override
    public UncommittedFiles newFiles() {
        return ioFactory.newFiles(name, () -> catalogIo);
    }

    @Override
    public PreparedCommit prepare(TableMetadata base, TableMetadata next, UncommittedFiles files) {
        String from = base.metadataFileLocation();
        String to = MetadataFiles.nextLocation(base, next);
        TableMetadata stored = TableMetadata.buildFrom(next)
                .discardChanges()
                .withMetadataLocation(to)
                .build();
        // The name is unique, and overwriting spares an object store the request that asks whether it exists.
        TableMetadataParser.overwrite(stored, files.io().newOutputFile(to));
        return new PreparedCommit() {
            @Override
            public void apply() {
                pointers.swap(name, from, to);
                keep(stored);
                deleteOldMetadata(base, stored);
            }

            @Override
            public boolean canStillLand(TableMetadata now) {
                return from.equals(now.metadataFileLocation());
            }
        };
    }

    /**
     * Takes the committed metadata as the current one, unless a refresh has seen that version or a later one already.
     */
    private synchronized void keep(TableMetadata stored) {
        if (MetadataFiles.version(stored) > MetadataFiles.version(current)) {
            current = stored;
            commitsSinceParse++;
        }
    }

    private void deleteOldMetadata(TableMetadata base, TableMetadata stored) {
        try {
            CatalogUtil.deleteRemovedMetadataFiles(io, base, stored);
        } catch (RuntimeException e) {
            LOG.warn("Cannot delete old metadata files of {}, which are left to the orphan sweep", name, e);
        }
    }

    /**
     * Reads the metadata file. If other writers have committed and deleted it in the meantime, this reads the newer
     * one.
     */
    private static Optional<TableMetadata> parse(
            TableName name, JdbcCatalogClient pointers, FileIO io, String location) {
        try {
            return Optional.of(MetadataFiles.read(io, location));
        } catch (NotFoundException e) {
            Optional<String> now = pointers.read(name);
            if (now.equals(Optional.of(location))) {
                throw e;
            }
            return now.flatMap(moved -> parse(name, pointers, io, moved));
        }
    }
}
