package dev.firn.storage.io;

import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.storage.manifest.CutOffException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.SupportsBulkOperations;
import org.apache.iceberg.io.SupportsPrefixOperations;

/** Sends each call to the local volume or to the object store, by its location. One table may use both. */
class RoutingFileIO implements DelegateFileIO {
    private final LocalFileIO local;
    private final Function<String, FileIO> remote;
    private final UnaryOperator<OutputFile> decorate;

    RoutingFileIO(LocalFileIO local, Function<String, FileIO> remote, UnaryOperator<OutputFile> decorate) {
        this.local = local;
        this.remote = remote;
        this.decorate = decorate;
    }

    @Override
    public InputFile newInputFile(String location) {
        return io(location).newInputFile(location);
    }

    @Override
    public InputFile newInputFile(String location, long length) {
        return io(location).newInputFile(location, length);
    }

    /**
     * Refuses a local manifest that is cut off. Every reader of a manifest comes here, Iceberg's planning and commits
     * too, and one that read only a part would bring back deleted rows or drop live ones. An object store needs no such
     * check, as it never shows a part of an object.
     */
    @Override
    public InputFile newInputFile(ManifestFile manifest) {
        InputFile file = DelegateFileIO.super.newInputFile(manifest);
        // Some writers record a wrong length, so a shortfall is only a reason to count the entries.
        if (LocalFileIO.isLocal(manifest.path()) && file.getLength() < manifest.length() && !isWhole(file, manifest)) {
            throw new CutOffException(manifest.path());
        }
        return file;
    }

    @Override
    public OutputFile newOutputFile(String location) {
        return decorate.apply(io(location).newOutputFile(location));
    }

    @Override
    public void deleteFile(String location) {
        io(location).deleteFile(location);
    }

    @Override
    public void deleteFiles(Iterable<String> locations) {
        Map<FileIO, List<String>> byStore = new HashMap<>();
        locations.forEach(location ->
                byStore.computeIfAbsent(io(location), io -> new ArrayList<>()).add(location));
        byStore.forEach((io, its) -> {
            if (io instanceof SupportsBulkOperations bulk) {
                bulk.deleteFiles(its);
            } else {
                its.forEach(io::deleteFile);
            }
        });
    }

    @Override
    public Iterable<FileInfo> listPrefix(String prefix) {
        return prefixes(prefix).listPrefix(prefix);
    }

    @Override
    public void deletePrefix(String prefix) {
        prefixes(prefix).deletePrefix(prefix);
    }

    /** Shows none, because an object store's properties hold its access keys. */
    @Override
    public Map<String, String> properties() {
        return Map.of();
    }

    private static boolean isWhole(InputFile file, ManifestFile manifest) {
        long recorded = Stream.of(
                        manifest.addedFilesCount(), manifest.existingFilesCount(), manifest.deletedFilesCount())
                .mapToLong(count -> Objects.requireNonNullElse(count, 0))
                .sum();
        try {
            return BlockLayout.read(file).entries() >= recorded;
        } catch (BlockLayout.DamagedException e) {
            return false;
        }
    }

    private SupportsPrefixOperations prefixes(String prefix) {
        if (io(prefix) instanceof SupportsPrefixOperations io) {
            return io;
        }
        throw new UnsupportedOperationException(
                "Cannot list %s: set an io-impl that supports prefix operations".formatted(prefix));
    }

    private FileIO io(String location) {
        return LocalFileIO.isLocal(location) ? local : remote.apply(location);
    }
}
