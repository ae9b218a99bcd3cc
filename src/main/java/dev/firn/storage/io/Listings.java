package dev.firn.storage.io;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;

/** Goes through the files under a prefix without holding them all, and closes the listing however that ends. */
public final class Listings {
    private Listings() {}

    public static CloseableIterable<FileInfo> open(FileIO io, String prefix) {
        return CloseableIterable.of(((SupportsPrefixOperations) io).listPrefix(prefix));
    }

    public static Optional<FileInfo> find(FileIO io, String prefix, Predicate<FileInfo> test) {
        try (CloseableIterable<FileInfo> files = open(io, prefix)) {
            for (FileInfo file : files) {
                if (test.test(file)) {
                    return Optional.of(file);
                }
            }
            return Optional.empty();
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot list " + prefix, e);
        }
    }

    public static void forEach(FileIO io, String prefix, Consumer<FileInfo> action) {
        find(io, prefix, file -> {
            action.accept(file);
            return false;
        });
    }
}
