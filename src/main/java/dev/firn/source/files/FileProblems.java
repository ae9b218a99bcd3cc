package dev.firn.source.files;

import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The files of one route that are not loaded, and why. Only this process knows which have failed, so a restart tries them again. */
final class FileProblems {
    private static final Logger LOG = LoggerFactory.getLogger(FileProblems.class);
    private static final int MAX_FAILED = 50_000;
    private static final int MAX_NAMED = 20;

    /** The reason is kept for as many files as a status could come to name. */
    private record Failed(long version, String reason) {}

    private Map<FileKey, Failed> failed = new HashMap<>();
    private Map<FileKey, Failed> unlisted = new HashMap<>();
    private final NavigableMap<String, String> named = new TreeMap<>();
    private long count;

    /** A new listing begins, which reports all that still holds. A file that it does not ask about is forgotten. */
    void beginListing() {
        unlisted.putAll(failed);
        failed = new HashMap<>();
        named.clear();
        count = 0;
    }

    void endListing() {
        unlisted = new HashMap<>();
    }

    /** Reports the file, and returns true, if this version of it has failed before. */
    boolean reportIfFailed(FoundFile file) {
        Failed before = unlisted.remove(file.key());
        if (before == null || before.version() != file.version()) {
            return false;
        }
        failed.put(file.key(), before);
        report(file.location(), before.reason());
        return true;
    }

    /** Reports a file that is not tried again until it changes, or an operator asks. */
    void fail(FoundFile file, String reason) {
        LOG.warn("Cannot load {}. {}", printable(file.location()), reason);
        if (failed.size() < MAX_FAILED) {
            String kept = failed.size() < 50 * MAX_NAMED ? reason : "The cause is in Firn's log";
            failed.put(file.key(), new Failed(file.version(), kept));
        }
        report(file.location(), reason);
    }

    /** Reports something until the next listing. */
    void report(String location, String reason) {
        count += named.put(location, reason) == null ? 1 : 0;
        if (named.size() > MAX_NAMED) {
            named.pollLastEntry();
        }
    }

    void forgetFailures() {
        failed.clear();
        unlisted.clear();
    }

    long count() {
        return count;
    }

    /** Names the first files with their reasons. It is null if there are none. */
    @Nullable
    String summary() {
        if (count == 0) {
            return null;
        }
        return named.entrySet().stream()
                .map(problem -> printable(problem.getKey()) + ": " + problem.getValue())
                .collect(Collectors.joining(
                        ". ",
                        "Cannot load %d %s. ".formatted(count, count == 1 ? "file" : "files"),
                        count > named.size() ? ". And %d more".formatted(count - named.size()) : ""));
    }

    /** A name may hold line breaks, which would begin a line of their own in the log. */
    private static String printable(String location) {
        return location.replaceAll("\\p{Cntrl}", "?");
    }
}
