package dev.firn.storage.io;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.storage.manifest.ManifestReblocker;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;

/** Builds the FileIOs of a table: synced if local, and with bounded manifest blocks on any store. */
public final class FileIOFactory {
    private final DurabilityService durability;
    private final ManifestReblocker blocks;
    private final ManifestCache cache = new ManifestCache();

    public FileIOFactory(DurabilityService durability, ManifestReblocker blocks) {
        this.durability = durability;
        this.blocks = blocks;
    }

    public DurabilityService durability() {
        return durability;
    }

    /** The FileIO that a catalog with these properties uses for itself. */
    public FileIO catalogIo(Map<String, String> properties) {
        return new CatalogFileIO(durability.io(), new LazyObjectStore(properties));
    }

    /** The FileIO for a table's files outside any commit. Each file is durable once it is closed. */
    public FileIO tableIo(TableName table, Supplier<FileIO> remote) {
        return new TableFileIO(table, cache, durability.io(), remote, file -> bound(file, table));
    }

    public UncommittedFiles newFiles(TableName table, Supplier<FileIO> remote) {
        return new TrackedUncommittedFiles(table, cache, durability.newGroup(), remote, file -> bound(file, table));
    }

    private OutputFile bound(OutputFile file, TableName table) {
        return blocks.bound(file, table.toString());
    }
}
