package dev.firn.source.files;

import dev.firn.source.RouteProgress;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What one listing of a route's location has found, and how much of that has been loaded since. */
final class FileListing {
    // A location with more new files is listed again once these are loaded.
    static final int MAX_QUEUED = 20_000;

    private final NavigableMap<String, FoundFile> queued = new TreeMap<>();
    private boolean hasMore;
    private long totalFiles;
    private long totalBytes;
    private long loadedFiles;
    private long loadedBytes;
    private @Nullable String firstWaiting;

    void count(FoundFile file) {
        totalFiles++;
        totalBytes += file.size();
    }

    void loaded(FoundFile file) {
        loadedFiles++;
        loadedBytes += file.size();
    }

    void queue(FoundFile file) {
        queued.put(file.location(), file);
        if (queued.size() > MAX_QUEUED) {
            queued.pollLastEntry();
            hasMore = true;
        }
    }

    /** The file may still be being written. */
    void waitsFor(FoundFile file) {
        if (firstWaiting == null || file.location().compareTo(firstWaiting) < 0) {
            firstWaiting = file.location();
        }
    }

    /** Leaves the files after one that waits to a later listing. */
    void keepOrder() {
        if (firstWaiting != null && queued.higherKey(firstWaiting) != null) {
            queued.tailMap(firstWaiting).clear();
            hasMore = false;
        }
    }

    /** Takes the files to load, in the order of their locations. */
    List<FoundFile> drain() {
        List<FoundFile> files = List.copyOf(queued.values());
        queued.clear();
        return files;
    }

    boolean hasMore() {
        return hasMore;
    }

    /** One of the files that may still be being written. */
    Optional<String> waiting() {
        return Optional.ofNullable(firstWaiting);
    }

    /** @param partBytes how much is loaded of a file that is not done */
    RouteProgress progress(long partBytes) {
        return new RouteProgress(null, null, loadedFiles, totalFiles, loadedBytes + partBytes, totalBytes);
    }
}
