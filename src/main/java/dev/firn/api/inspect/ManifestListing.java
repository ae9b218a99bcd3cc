package dev.firn.api.inspect;

import dev.firn.storage.manifest.Block;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.storage.manifest.CutOffException;
import java.util.List;
import java.util.Locale;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;

/**
 * Some of the current snapshot's manifests with their Avro blocks, in the order of its manifest list.
 *
 * @param total how many manifests the snapshot has
 */
public record ManifestListing(@Nullable String snapshotId, int total, List<Manifest> manifests) {

    /**
     * One manifest.
     *
     * @param problem why its blocks cannot be read, in which case none are counted
     */
    public record Manifest(
            String path,
            String content,
            long entries,
            int blocks,
            long bytes,
            List<Block> layout,
            @Nullable String problem) {}

    /** Reads only the manifests that it returns. */
    public static ManifestListing read(Table table, int offset, int limit) {
        Snapshot snapshot = table.currentSnapshot();
        if (snapshot == null) {
            return new ManifestListing(null, 0, List.of());
        }
        List<ManifestFile> all = snapshot.allManifests(table.io());
        return new ManifestListing(
                Long.toString(snapshot.snapshotId()),
                all.size(),
                all.stream()
                        .skip(offset)
                        .limit(limit)
                        .map(file -> read(table.io(), file))
                        .toList());
    }

    private static Manifest read(FileIO io, ManifestFile file) {
        String content = file.content().name().toLowerCase(Locale.ROOT);
        try {
            BlockLayout layout = BlockLayout.read(io.newInputFile(file));
            List<Block> blocks = layout.blocks();
            return new Manifest(file.path(), content, layout.entries(), blocks.size(), file.length(), blocks, null);
        } catch (BlockLayout.DamagedException | CutOffException | NotFoundException e) {
            return new Manifest(file.path(), content, 0, 0, file.length(), List.of(), e.getMessage());
        }
    }
}
