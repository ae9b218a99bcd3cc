package dev.firn.source.files;

import dev.firn.model.table.UpsertKey;
import dev.firn.record.format.InputFormat;
import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Lists a route's location, and decides for each file whether it is loaded, is to be loaded now, waits or is reported. */
final class FileFinder {
    /** Longer than a busy table's commits are apart by default, so that a replica that is at work keeps its file. */
    static final Duration TAKEOVER = Duration.ofMinutes(3);

    // Writers flush whole buffers, and so nearly always pause within a line. Text that ends so waits this much longer.
    private static final int QUIET_TIMES_WITHIN_A_LINE = 6;
    // How far the clock of a file server may be behind. A file that is older than this need not be watched.
    private static final Duration CLOCK_ALLOWANCE = Duration.ofMinutes(10);
    private static final int MAX_WATCHED = 2 * FileListing.MAX_QUEUED;

    /** A file has looked the same since this time. */
    private record Sighting(long version, long progress, long sinceNanos) {}

    private final FileRoute route;
    private final FileStore store;
    private final FileProblems problems;
    private final Ticker ticker;
    private Map<FileKey, Sighting> watched = new HashMap<>();

    FileFinder(FileRoute route, FileStore store, FileProblems problems, Ticker ticker) {
        this.route = route;
        this.store = store;
        this.problems = problems;
        this.ticker = ticker;
    }

    /** How long a file can wait that is no longer being written. */
    static Duration longestQuietTime(FileRoute route) {
        return route.quietTime().multipliedBy(QUIET_TIMES_WITHIN_A_LINE);
    }

    /** Why a file must not be read on from where it stands, unless an operator asks. */
    static Optional<String> obstacle(FoundFile file, FileLedger.Standing standing) {
        if (standing.isRolledBack()) {
            return Optional.of("A rollback has removed rows of it. Retry it to load those again");
        }
        FilePlace place = standing.place();
        return place.done() && place.offset() > 0 && !place.isEndOf(file)
                ? Optional.of("It has changed since it was loaded. Retry it by name to load what was added")
                : Optional.empty();
    }

    FileListing list(TableView table, FileShare share, BooleanSupplier stopping) {
        Pass pass = new Pass(table, share, stopping);
        problems.beginListing();
        store.list(pass);
        problems.endListing();
        watched = pass.stillWatched;
        if (pass.keyOfAll != null) {
            pass.listing.keepOrder();
        }
        return pass.listing;
    }

    private final class Pass implements FileStore.Visitor {
        final FileListing listing = new FileListing();
        final Map<FileKey, Sighting> stillWatched = new HashMap<>();
        private final TableView table;
        private final FileShare share;
        private final BooleanSupplier stopping;
        // The order of an upsert table's files decides which row of a key stays, so one replica takes them all.
        private final @Nullable FileKey keyOfAll;

        Pass(TableView table, FileShare share, BooleanSupplier stopping) {
            this.table = table;
            this.share = share;
            this.stopping = stopping;
            this.keyOfAll = UpsertKey.isUpsertMode(table.properties()) ? FileKey.of(route.table()) : null;
        }

        @Override
        public boolean wants(String path) {
            if (stopping.getAsBoolean()) {
                throw new CancellationException("Cannot list the files, as Firn is stopping");
            }
            return route.takes(path);
        }

        @Override
        public void unusable(String location, String reason) {
            problems.report(location, reason);
        }

        @Override
        public void file(FoundFile file) {
            if (table.owns(file.location())) {
                return;
            }
            listing.count(file);
            FileLedger.Standing standing = table.ledger().find(file.key());
            FilePlace place = standing.place();
            Optional<String> obstacle = obstacle(file, standing);
            if (obstacle.isPresent()) {
                problems.report(file.location(), obstacle.get());
            } else if (place.isEndOf(file) || (file.size() == 0 && place.offset() == 0)) {
                listing.loaded(file);
            } else if (route.typeOf(file).isEmpty()) {
                problems.report(
                        file.location(), "Its name gives no format. Set format, or leave the file out with pattern");
            } else if (!problems.reportIfFailed(file)) {
                queueIfDue(file, place);
            }
        }

        private void queueIfDue(FoundFile file, FilePlace place) {
            boolean isOwn = share.has(keyOfAll == null ? file.key() : keyOfAll);
            long progress = isOwn
                    ? -1
                    : keyOfAll == null ? place.offset() : table.ledger().head().entries();
            Sighting watch = watched.get(file.key());
            if (watch == null || watch.version() != file.version() || watch.progress() != progress) {
                watch = new Sighting(file.version(), progress, ticker.nanos());
            }
            if (isOwn || ticker.hasElapsed(watch.sinceNanos(), TAKEOVER)) {
                if (place.version() == file.version() || isWhole(file, watch)) {
                    listing.queue(file);
                } else {
                    listing.waitsFor(file);
                }
            }
            if (stillWatched.size() < MAX_WATCHED) {
                stillWatched.put(file.key(), watch);
            }
        }

        private boolean isWhole(FoundFile file, Sighting watch) {
            Duration longest = longestQuietTime(route);
            return !store.showsUnfinishedFiles()
                    || ticker.millis() - file.modifiedMillis()
                            > longest.plus(CLOCK_ALLOWANCE).toMillis()
                    || ticker.hasElapsed(watch.sinceNanos(), longest)
                    || (ticker.hasElapsed(watch.sinceNanos(), route.quietTime()) && !endsWithinLine(file));
        }

        /** The other formats, and compressed files, show by themselves that they are cut off. */
        private boolean endsWithinLine(FoundFile file) {
            InputFormat format = route.typeOf(file).orElseThrow().format();
            if (format.isBinary() || format == InputFormat.JSON || FileTypes.isCompressed(file.location())) {
                return false;
            }
            // In UTF-16 a zero may follow the line end.
            byte[] end = new byte[2];
            int length = (int) Math.min(end.length, file.size());
            try {
                file.content().read(file.size() - length, end, end.length - length, length);
            } catch (UnavailableFileException e) {
                // Loading the file will find the same, and report it.
                return false;
            }
            byte last = end[1] == 0 ? end[0] : end[1];
            return last != '\n' && last != '\r';
        }
    }
}
