package dev.firn.storage.durability;

import io.micrometer.core.instrument.Metrics;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.iceberg.io.BulkDeletionFailureException;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DelegateFileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.jspecify.annotations.Nullable;

/**
 * Iceberg's FileIO for a local or mounted volume. A location is a plain path, or one after {@code file:} or {@code
 * file://}. As everywhere in Iceberg it is not a URI: spaces and {@code %} stand for themselves.
 */
public final class LocalFileIO implements DelegateFileIO {
    private static final Pattern FILE_SCHEME = Pattern.compile("^file:(//(localhost)?(?=/))?");
    private static final Pattern ANY_SCHEME = Pattern.compile("^[A-Za-z][A-Za-z0-9+.-]+:/");

    private final DurabilityService service;
    private final @Nullable SyncGroup group;

    /** For catalogs that load their FileIO by class name. Files are durable when closed. */
    public LocalFileIO() {
        this(new DurabilityService(Metrics.globalRegistry), null);
    }

    LocalFileIO(DurabilityService service, @Nullable SyncGroup group) {
        this.service = service;
        this.group = group;
    }

    /** Whether the location is on a volume, as opposed to an object store. */
    public static boolean isLocal(String location) {
        return location.startsWith("file:") || !ANY_SCHEME.matcher(location).find();
    }

    /** The absolute path of a local location. */
    public static Path path(String location) {
        String path = FILE_SCHEME.matcher(location).replaceFirst("");
        if (!isLocal(location)
                || (location.startsWith("file://") && path.equals(location.substring("file:".length())))) {
            throw new IllegalArgumentException(
                    "Invalid local location '%s': write it as file:///absolute/path".formatted(location));
        }
        return new File(path).toPath().toAbsolutePath();
    }

    @Override
    public InputFile newInputFile(String location) {
        return new LocalInputFile(location, path(location));
    }

    @Override
    public OutputFile newOutputFile(String location) {
        return new LocalOutputFile(location, path(location), service, group);
    }

    @Override
    public void deleteFile(String location) {
        Path file = path(location);
        try {
            Files.deleteIfExists(file);
        } catch (IOException e) {
            throw IoErrors.unchecked("delete", file, e);
        }
    }

    @Override
    public void deleteFiles(Iterable<String> locations) {
        int failures = 0;
        UncheckedIOException last = null;
        for (String location : locations) {
            try {
                deleteFile(location);
            } catch (UncheckedIOException e) {
                failures++;
                last = e;
            }
        }
        if (last != null) {
            BulkDeletionFailureException failure = new BulkDeletionFailureException(failures);
            failure.initCause(last);
            throw failure;
        }
    }

    /**
     * The files under a directory, at any depth, each spelled as the prefix is. Links below it are not followed. As in
     * an object store, a file's own location lists that file. The result may be a {@link LocalListing}, and need closing.
     */
    @Override
    public Iterable<FileInfo> listPrefix(String prefix) {
        File named = path(prefix).toFile();
        if (named.isFile()) {
            return List.of(new FileInfo(prefix, named.length(), named.lastModified()));
        }
        return new LocalListing(path(prefix), prefix);
    }

    @Override
    public void deletePrefix(String prefix) {
        deleteFiles(CloseableIterable.transform(CloseableIterable.of(listPrefix(prefix)), FileInfo::location));
    }

    @Override
    public Map<String, String> properties() {
        return Map.of();
    }
}
