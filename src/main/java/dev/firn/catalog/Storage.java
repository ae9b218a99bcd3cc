package dev.firn.catalog;

import dev.firn.durability.DurabilityService;
import dev.firn.manifest.ManifestBlocks;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;

/** Builds the FileIOs of a table: synced if local, and with bounded manifest blocks on any store. */
record Storage(DurabilityService durability, ManifestBlocks blocks) {
    /** The FileIO that a catalog with these properties uses for itself. */
    FileIO catalogIo(Map<String, String> properties) {
        return new CatalogIO(durability.io(), new RemoteIO(properties));
    }

    /** Files are durable when closed. */
    FileIO tableIo(TableName table, Supplier<FileIO> remote) {
        return new RoutingIO(durability.io(), location -> remote.get(), file -> bound(file, table));
    }

    NewFiles newFiles(TableName table, Supplier<FileIO> remote) {
        return new TrackedFiles(durability.newGroup(), remote, file -> bound(file, table));
    }

    private OutputFile bound(OutputFile file, TableName table) {
        return blocks.bound(file, table.toString());
    }
}
