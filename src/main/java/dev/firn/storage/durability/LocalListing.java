package dev.firn.storage.durability;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.Objects;
import org.apache.iceberg.io.CloseableGroup;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.CloseableIterator;
import org.apache.iceberg.io.FileInfo;
import org.jspecify.annotations.Nullable;

/**
 * The files under a directory, read as they are asked for, since a table may have millions. Unlike {@link Files#walk},
 * it passes over files that are deleted meanwhile. Close it if you stop before its end.
 */
final class LocalListing extends CloseableGroup implements CloseableIterable<FileInfo> {
    private record Directory(DirectoryStream<Path> stream, Iterator<Path> entries, String location) {}

    private final Path root;
    private final String rootLocation;

    LocalListing(Path root, String prefix) {
        this.root = root;
        this.rootLocation = prefix.endsWith("/") ? prefix : prefix + "/";
    }

    @Override
    public CloseableIterator<FileInfo> iterator() {
        Walk walk = new Walk();
        addCloseable(walk);
        try {
            walk.enter(root, rootLocation);
        } catch (IOException e) {
            throw IoErrors.unchecked("list", root, e);
        }
        return walk;
    }

    private final class Walk implements CloseableIterator<FileInfo> {
        private final Deque<Directory> open = new ArrayDeque<>();
        private @Nullable FileInfo next;

        @Override
        public boolean hasNext() {
            try {
                while (next == null && !open.isEmpty()) {
                    Directory directory = open.getLast();
                    if (directory.entries().hasNext()) {
                        Path entry = directory.entries().next();
                        visit(entry, directory.location() + entry.getFileName());
                    } else {
                        open.removeLast().stream().close();
                    }
                }
            } catch (IOException e) {
                throw IoErrors.unchecked("list", root, e);
            } catch (DirectoryIteratorException e) {
                throw IoErrors.unchecked("list", root, Objects.requireNonNull(e.getCause()));
            }
            return next != null;
        }

        @Override
        public FileInfo next() {
            FileInfo file = hasNext() ? next : null;
            if (file == null) {
                throw new NoSuchElementException();
            }
            next = null;
            return file;
        }

        @Override
        public void close() throws IOException {
            while (!open.isEmpty()) {
                open.removeLast().stream().close();
            }
        }

        private void visit(Path entry, String location) throws IOException {
            BasicFileAttributes attributes;
            try {
                attributes = Files.readAttributes(entry, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
            } catch (NoSuchFileException e) {
                return;
            }
            if (attributes.isDirectory()) {
                enter(entry, location + "/");
            } else if (attributes.isRegularFile()) {
                next = new FileInfo(
                        location,
                        attributes.size(),
                        attributes.lastModifiedTime().toMillis());
            }
        }

        @SuppressWarnings("StreamResourceLeak") // It is closed at its end, or with the walk.
        private void enter(Path directory, String location) throws IOException {
            DirectoryStream<Path> stream;
            try {
                stream = Files.newDirectoryStream(directory);
            } catch (NoSuchFileException e) {
                return;
            }
            open.addLast(new Directory(stream, stream.iterator(), location));
        }
    }
}
