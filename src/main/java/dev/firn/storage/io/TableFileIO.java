package dev.firn.storage.io;

import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestListFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/**
 * The FileIO of one table. It reads an object store's manifests and manifest lists through the {@link ManifestCache}. A file
 * that is asked for by its location always comes from the store, so a verification sees what is really there.
 */
final class TableFileIO extends RoutingFileIO {
    private final TableName table;
    private final ManifestCache cache;

    TableFileIO(
            TableName table,
            ManifestCache cache,
            LocalFileIO local,
            Supplier<FileIO> remote,
            UnaryOperator<OutputFile> decorate) {
        super(
                local,
                location -> remote.get(),
                file -> decorate.apply(LocalFileIO.isLocal(file.location()) ? file : cache.writing(table, file)));
        this.table = table;
        this.cache = cache;
    }

    @Override
    public InputFile newInputFile(ManifestFile manifest) {
        InputFile file = super.newInputFile(manifest);
        return manifest.length() > ManifestCache.MAX_FILE_BYTES ? file : cached(file);
    }

    @Override
    public InputFile newInputFile(ManifestListFile list) {
        return cached(super.newInputFile(list));
    }

    private InputFile cached(InputFile file) {
        return LocalFileIO.isLocal(file.location()) ? file : cache.reading(table, file);
    }
}
