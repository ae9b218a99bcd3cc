package dev.firn.table.commit;

import dev.firn.table.catalog.TablePointer;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.EnvironmentContext;
import org.apache.iceberg.SnapshotIdGeneratorUtil;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.encryption.EncryptionManager;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/**
 * Lets Iceberg's operations "commit" in memory. They never reach the catalog. So Iceberg cannot misjudge a lost reply,
 * and then retry a commit that has landed or delete its files.
 */
final class StagedTableOperations implements TableOperations {
    static {
        // Iceberg would put its version and Git commit into every snapshot's summary. Nothing reads them, and they take
        // a
        // tenth of the room that metadata.json has for history.
        EnvironmentContext.remove("iceberg-version");
    }

    private final TablePointer handle;
    private final FileIO io;
    private final TableMetadata base;
    private TableMetadata current;
    private boolean baseIsInFuture;
    private boolean started;
    private long nextSnapshotId = SnapshotIdGeneratorUtil.generateSnapshotID();

    StagedTableOperations(TablePointer handle, TableMetadata base, FileIO io) {
        this.handle = handle;
        this.base = base;
        this.current = base;
        this.io = io;
    }

    Table asTable(String name) {
        return new BaseTable(this, name, report -> {});
    }

    long nextSnapshotId() {
        return nextSnapshotId;
    }

    boolean hasChanges() {
        return !current.changes().isEmpty();
    }

    /** The base with all that was staged. */
    TableMetadata.Builder staged() {
        TableMetadata staged = current();
        return baseIsInFuture ? FutureTimestamps.replay(staged.changes(), base) : TableMetadata.buildFrom(staged);
    }

    @Override
    public synchronized TableMetadata current() {
        // Not in the constructor, as most views are asked only for their locations.
        if (!started) {
            started = true;
            baseIsInFuture = FutureTimestamps.areIn(base);
            current = baseIsInFuture ? FutureTimestamps.stagingCopy(base) : base;
        }
        return current;
    }

    @Override
    public TableMetadata refresh() {
        return current();
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Iceberg's operations compare metadata by identity too.
    public void commit(TableMetadata from, TableMetadata metadata) {
        if (from != current()) {
            throw new CommitFailedException("Cannot stage a change to metadata that is no longer current");
        }
        current = metadata;
    }

    @Override
    public FileIO io() {
        return io;
    }

    @Override
    public EncryptionManager encryption() {
        return handle.operations(current).encryption();
    }

    @Override
    public String metadataFileLocation(String fileName) {
        return handle.operations(current).metadataFileLocation(fileName);
    }

    @Override
    public LocationProvider locationProvider() {
        return handle.operations(current).locationProvider();
    }

    @Override
    public long newSnapshotId() {
        long id = nextSnapshotId;
        nextSnapshotId = SnapshotIdGeneratorUtil.generateSnapshotID();
        return id;
    }
}
