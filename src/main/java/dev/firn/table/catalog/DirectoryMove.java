package dev.firn.table.catalog;

import dev.firn.storage.durability.LocalFileIO;
import java.io.File;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A data directory's change of path.
 *
 * @param former the paths that it has had, in each spelling that a table may use
 */
public record DirectoryMove(Set<Path> former, Path directory) {
    /** Where the file at this location is now. A location that is new already, or outside the directory, stays as it is. */
    public String apply(String location) {
        if (!(location.startsWith("/") || location.startsWith("file:/"))
                || (location.startsWith("file://") && !location.matches("(?s)file://(localhost)?/.*"))) {
            return location;
        }
        Path path = LocalFileIO.path(location);
        // One path may lie inside another, as after a move into a subfolder. The longest is then the one that is meant.
        return Stream.concat(former.stream(), Stream.of(directory))
                .filter(path::startsWith)
                .max(Comparator.comparingInt(Path::getNameCount))
                .filter(home -> !home.equals(directory))
                .map(home -> respell(location, home))
                .orElse(location);
    }

    public boolean changes(String location) {
        return !apply(location).equals(location);
    }

    /** Whether this location is in the directory, once it has been moved. */
    public boolean covers(String location) {
        return LocalFileIO.isLocal(location)
                && LocalFileIO.path(apply(location)).normalize().startsWith(directory);
    }

    /** Keeps the scheme and the rest as they are spelt, since deletes find their data files by comparing the text. */
    private String respell(String location, Path home) {
        String old = text(home);
        int start = location.indexOf(old, location.startsWith("file://") ? "file://".length() : 0);
        return start < 0
                ? "file://" + text(directory.resolve(home.relativize(LocalFileIO.path(location))))
                : location.substring(0, start) + text(directory) + location.substring(start + old.length());
    }

    private static String text(Path path) {
        return path.toString().replace(File.separatorChar, '/');
    }
}
