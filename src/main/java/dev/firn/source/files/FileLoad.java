package dev.firn.source.files;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.source.RouteHealthIndicator;
import dev.firn.source.RouteProgress;
import dev.firn.source.RouteReport;
import dev.firn.source.RouteStatus;
import dev.firn.storage.durability.LocalFileIO;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Loads the files at a location once, and ends. It keeps the same record in the table as a route, so it is safe to repeat. */
public final class FileLoad {
    /** How long a load waits out a failure of the catalog or the store. */
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** What to do about files that the table has met before. */
    public enum Again {
        /** Files that have changed or were rolled back are reported. */
        NO,
        /** As {@link FileRetry#retryAll}, and for one file as {@link FileRetry#retry}. */
        FROM_PLACE,
        /** The location is one file, which is loaded whole once more. */
        FROM_START
    }

    /**
     * How a load has ended.
     *
     * @param summary says how much is loaded
     * @param failure why not every file is loaded
     * @param deadLetters how many records this load has found bad
     */
    public record Result(String summary, Optional<String> failure, long deadLetters) {}

    private final FileContext context;
    private final FileRetry retry;
    private final RouteHealthIndicator health;

    FileLoad(FileContext context, FileRetry retry, RouteHealthIndicator health) {
        this.context = context;
        this.retry = retry;
        this.health = health;
    }

    public Result run(FileRoute route, Again again) throws IOException, InterruptedException {
        if (LocalFileIO.isLocal(route.location()) && !Files.exists(LocalFileIO.path(route.location()))) {
            return new Result("Nothing is loaded", Optional.of("Cannot find " + route.location()), 0);
        }
        if (again != Again.NO && context.tables().refresh(route.tableName()).isPresent()) {
            requestRetry(route, again);
        }
        try (RouteStatus status = health.open(FileRoute.SOURCE, route.location(), route.table())) {
            Ending ending = new Ending(route, status);
            FileSource source = new FileListener(route, context, () -> FileShare.ALL, status).run(() -> false, ending);
            RouteProgress progress = source.progress();
            Optional<String> failure = Stream.of(
                            heldUpBy(route),
                            Optional.ofNullable(source.problems()),
                            source.waiting()
                                    .map(
                                            "Cannot load %s yet, as it keeps changing: repeat this once it is whole"
                                                    ::formatted))
                    .flatMap(Optional::stream)
                    .reduce((first, second) -> first + ". " + second);
            if (failure.isEmpty() && (progress == null || Objects.equals(progress.totalFiles(), 0L))) {
                failure = Optional.of(
                        "Cannot find a file to load at %s: check it and the pattern".formatted(route.location()));
            }
            return new Result(
                    progress == null ? "Nothing is loaded" : FileListener.describe(progress),
                    failure,
                    source.deadLetters());
        }
    }

    private void requestRetry(FileRoute route, Again again) throws IOException {
        String location = LocalFileIO.isLocal(route.location())
                ? LocalFolder.locationOf(LocalFileIO.path(route.location()))
                : S3Prefix.locationOf(route.location());
        try {
            retry.retry(route.tableName(), location, again == Again.FROM_START);
        } catch (FileRetry.UnknownFileException e) {
            if (again == Again.FROM_START) {
                throw e;
            }
            retry.retryAll(route.tableName());
        }
    }

    private Optional<String> heldUpBy(FileRoute route) {
        return health.reports().stream()
                .filter(report -> report.source().equals(FileRoute.SOURCE)
                        && report.topic().equals(route.location()))
                .flatMap(report -> Stream.ofNullable(report.reason()))
                .findFirst();
    }

    /** A load is over when all is loaded, when it is stopped, or when it has waited long enough for a failure or a file. */
    private final class Ending implements Predicate<FileSource> {
        private final RouteStatus status;
        private final Duration patienceForFiles;
        private long workedNanos = context.ticker().nanos();
        private long ranNanos = workedNanos;

        Ending(FileRoute route, RouteStatus status) {
            this.status = status;
            this.patienceForFiles = FileFinder.longestQuietTime(route).multipliedBy(2);
        }

        @Override
        public boolean test(FileSource source) {
            Ticker ticker = context.ticker();
            ranNanos = status.state() == RouteReport.State.PAUSED ? ranNanos : ticker.nanos();
            workedNanos = source.isIdle() ? workedNanos : ticker.nanos();
            return status.state() == RouteReport.State.STOPPED
                    || status.pausedTable().isPresent()
                    || ticker.hasElapsed(ranNanos, PATIENCE)
                    || (source.isIdle()
                            && (source.waiting().isEmpty() || ticker.hasElapsed(workedNanos, patienceForFiles)));
        }
    }
}
