package dev.firn.source.files;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import org.springframework.util.StringUtils;

/** A folder with its subfolders, or one file. No link within it is followed. */
final class LocalFolder implements FileStore {
    // The JDK copies each read through a native buffer of the read's size, and keeps that buffer.
    private static final int MAX_CALL_BYTES = 256 << 10;
    private static final char UNDECODABLE = '\uFFFD';

    private final Path location;
    private final Path dataDir;

    /** Firn's data directory is left out if it lies within the location, or a route would load its own table. */
    LocalFolder(Path location, Path dataDir) {
        this.location = location;
        this.dataDir = dataDir;
    }

    /** The name by which a file is known, however a user has spelt its path. */
    static String locationOf(Path path) throws IOException {
        return nameOf(path.toRealPath());
    }

    @Override
    public void list(Visitor visitor) {
        try {
            Path root = location.toRealPath();
            Files.walkFileTree(root, new Walk(root, Files.exists(dataDir) ? dataDir.toRealPath() : dataDir, visitor));
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot list %s (%s): check that it exists, and that Firn may read it"
                            .formatted(location, causeOf(e)),
                    e);
        }
    }

    @Override
    public boolean showsUnfinishedFiles() {
        return true;
    }

    /** In a locale that is not UTF-8, only a path's URI keeps the bytes of its name. */
    private static String nameOf(Path path) {
        String name = path.toString();
        return (name.indexOf(UNDECODABLE) < 0 ? name : path.toUri().getPath().replaceFirst("/$", ""))
                .replace(File.separatorChar, '/');
    }

    private static void read(Path file, BasicFileAttributes listed, long position, ByteBuffer into) {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, LinkOption.NOFOLLOW_LINKS)) {
            int start = into.position();
            int end = into.limit();
            while (into.position() < end) {
                into.limit((int) Math.min(end, (long) into.position() + MAX_CALL_BYTES));
                if (channel.read(into, position + into.position() - start) < 0) {
                    throw UnavailableFileException.changed();
                }
            }
            // After the read, so that no bytes of another version get through. A folder may have become a link too.
            BasicFileAttributes now = Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
            if (now.size() != listed.size()
                    || !now.lastModifiedTime().equals(listed.lastModifiedTime())
                    || !Objects.equals(now.fileKey(), listed.fileKey())
                    || !file.toRealPath().equals(file)) {
                throw UnavailableFileException.changed();
            }
        } catch (NoSuchFileException e) {
            throw UnavailableFileException.changed();
        } catch (IOException e) {
            throw new UnavailableFileException(cannotRead(e), e);
        }
    }

    private static String cannotRead(IOException e) {
        return "Cannot read it (%s): check that Firn may".formatted(causeOf(e));
    }

    private static String causeOf(IOException e) {
        return Objects.requireNonNullElse(
                e instanceof FileSystemException refusal ? refusal.getReason() : e.getMessage(),
                e.getClass().getSimpleName());
    }

    private static final class Walk extends SimpleFileVisitor<Path> {
        private final Path root;
        private final Path dataDir;
        private final Visitor visitor;

        Walk(Path root, Path dataDir, Visitor visitor) {
            this.root = root;
            this.dataDir = dataDir;
            this.visitor = visitor;
        }

        @Override
        public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes attributes) {
            return !folder.equals(root) && isLeftOut(folder) ? FileVisitResult.SKIP_SUBTREE : FileVisitResult.CONTINUE;
        }

        @Override
        public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            String name = nameOf(file);
            int rootLength =
                    file.equals(root) ? name.lastIndexOf('/') : nameOf(root).length();
            if (!visitor.wants(StringUtils.trimLeadingCharacter(name.substring(rootLength), '/'))) {
                return FileVisitResult.CONTINUE;
            }
            if (!attributes.isRegularFile()) {
                visitor.unusable(
                        name, "It is a link or no plain file, and Firn follows no link: put the file itself there");
            } else if (name.indexOf(UNDECODABLE) >= 0) {
                visitor.unusable(name, "Its name is not UTF-8: rename it");
            } else {
                long millis = attributes.lastModifiedTime().toMillis();
                visitor.file(FoundFile.of(
                        name,
                        attributes.size(),
                        Long.toString(millis),
                        millis,
                        (position, into, offset, length) ->
                                read(file, attributes, position, ByteBuffer.wrap(into, offset, length))));
            }
            return FileVisitResult.CONTINUE;
        }

        @Override
        public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
            if (file.equals(root)) {
                throw e;
            }
            if (!(e instanceof NoSuchFileException) && !isLeftOut(file) && !file.endsWith("lost+found")) {
                visitor.unusable(nameOf(file), cannotRead(e));
            }
            return FileVisitResult.CONTINUE;
        }

        private boolean isLeftOut(Path folder) {
            return folder.equals(dataDir)
                    || FileTypes.isHiddenFolder(folder.getFileName().toString());
        }
    }
}
