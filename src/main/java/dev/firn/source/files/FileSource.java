package dev.firn.source.files;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.TableName;
import dev.firn.record.format.Lines;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.RouteProgress;
import dev.firn.source.driver.PolledBatch;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.TableDestination;
import dev.firn.table.status.IngestPause;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The files of one route. Every call may wait for the store, so each route has a thread of its own.
 *
 * <p>The location is listed only while no file is left from the last listing. A rewind asks the table again, and not the store.
 */
final class FileSource implements Source<FileSource.Located>, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(FileSource.class);
    // How often an idle route reads its table, to learn of a retry, and how long a failed listing rests.
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(5);
    private static final int MAX_PIECES_A_BATCH = 2000;

    /**
     * @param table null if the source stands where it should
     * @param listing null if the last listing's files are to be read on
     */
    record Located(@Nullable TableView table, @Nullable FileListing listing) {
        static final Located UNMOVED = new Located(null, null);
    }

    private final FileRoute route;
    private final FileContext context;
    private final Supplier<FileShare> share;
    private final FileStore store;
    private final FileProblems problems = new FileProblems();
    private final FileFinder finder;
    private final FileQueue queue;
    private final Ticker ticker;
    private final BooleanSupplier stopping;
    // Pieces that are read and not submitted.
    private final Deque<FilePiece> gathered = new ArrayDeque<>();
    private boolean isPolled;
    private boolean isUnwrapped;
    private boolean hadMasks;
    private int inFlight;
    private @Nullable String attempt;
    private @Nullable RuntimeException lastFailure;
    private long listedNanos;
    private long checkedNanos;
    private long rows;
    private long deadLetters;

    FileSource(
            FileRoute route,
            FileContext context,
            FileStore store,
            Supplier<FileShare> share,
            BooleanSupplier stopping) {
        this.route = route;
        this.context = context;
        this.share = share;
        this.store = store;
        this.ticker = context.ticker();
        this.finder = new FileFinder(route, store, problems, ticker);
        this.queue = new FileQueue(route, context, problems, stopping);
        this.stopping = stopping;
    }

    @Override
    public CompletableFuture<Located> locate() {
        if (lastFailure != null && isPolled && !ticker.hasElapsed(checkedNanos, CHECK_INTERVAL)) {
            return CompletableFuture.failedFuture(lastFailure);
        }
        try {
            Located located = isPolled && !needsLook() ? Located.UNMOVED : look();
            lastFailure = null;
            return CompletableFuture.completedFuture(located);
        } catch (RuntimeException e) {
            lastFailure = e;
            checkedNanos = ticker.nanos();
            return CompletableFuture.failedFuture(e);
        }
    }

    @Override
    public Resumed resume(Located located) {
        TableView table = located.table();
        if (table == null) {
            return new Resumed.Unmoved();
        }
        if (IngestPause.isSet(table.properties())) {
            return new Resumed.Paused(route.tableName());
        }
        if (table.metadata() == null && hadMasks && !FieldRules.masksAny(table.properties())) {
            return new Resumed.Blocked(
                    "Cannot load the files again without the masks that %s had before it was dropped or renamed: declare it again"
                            .formatted(route.tableName()));
        }
        hadMasks = FieldRules.masksAny(table.properties());
        if (located.listing() != null) {
            queue.replace(located.listing());
            attempt = TableView.attemptOf(table.metadata());
            listedNanos = ticker.nanos();
        }
        gathered.clear();
        queue.rewind(table);
        isUnwrapped = table.unwrap() != null;
        isPolled = true;
        return new Resumed.Rewound(new TableDestination(context.ingest(), route.tableName()));
    }

    @Override
    public Polled poll(int maxMessages) {
        int most = Math.min(maxMessages, MAX_PIECES_A_BATCH);
        try {
            gather(most);
        } catch (BudgetFullException e) {
            if (gathered.isEmpty()) {
                return Polled.None.UNTIL_STORED;
            }
        } catch (CancellationException e) {
            return Polled.None.UNTIL_RESUMED;
        } catch (RuntimeException e) {
            return new Polled.Failed(Outcome.of(e));
        }
        if (!gathered.isEmpty()) {
            return new Polled.Ready(new Pieces(gathered.stream().limit(most).toList()));
        }
        return inFlight > 0 ? Polled.None.UNTIL_STORED : Polled.None.YET;
    }

    @Override
    public void suspend() {
        isPolled = false;
        queue.close();
    }

    @Override
    public boolean isCaughtUp() {
        return queue.isDone();
    }

    /** Whether the last listing has left nothing to load. */
    boolean isIdle() {
        return attempt != null && isPolled && queue.isDone() && !queue.listing().hasMore();
    }

    /** One of the files that may still be being written. */
    Optional<String> waiting() {
        return queue.listing().waiting();
    }

    /** Null until the location has been listed. Its rows are those that this source has stored. */
    @Nullable
    RouteProgress progress() {
        RouteProgress files = queue.progress();
        return attempt == null
                ? null
                : new RouteProgress(rows, null, files.files(), files.totalFiles(), files.bytes(), files.totalBytes());
    }

    long deadLetters() {
        return deadLetters;
    }

    long problemCount() {
        return problems.count();
    }

    /** As {@link FileProblems#summary}. */
    @Nullable
    String problems() {
        return problems.summary();
    }

    @Override
    public void close() {
        queue.close();
        store.close();
    }

    private boolean needsLook() {
        if (!queue.isDone()) {
            return false;
        }
        if (isListingDue()) {
            return true;
        }
        if (!ticker.hasElapsed(checkedNanos, CHECK_INTERVAL)) {
            return false;
        }
        checkedNanos = ticker.nanos();
        return !TableView.attemptOf(context.tables().refresh(route.tableName()).orElse(null))
                .equals(attempt);
    }

    private boolean isListingDue() {
        return queue.listing().hasMore()
                || ticker.hasElapsed(listedNanos, route.interval())
                || (waiting().isPresent() && ticker.hasElapsed(listedNanos, route.quietTime()));
    }

    private Located look() {
        TableView table = TableView.read(route.tableName(), context.tables(), context.ddl());
        checkedNanos = ticker.nanos();
        if (IngestPause.isSet(table.properties())) {
            return new Located(table, null);
        }
        boolean isRetry = !TableView.attemptOf(table.metadata()).equals(attempt);
        // The route's own first batch creates the table, and that is no reason to begin again in the middle.
        if (!queue.isDone() || !(isRetry || isListingDue())) {
            return new Located(table, null);
        }
        if (isRetry) {
            problems.forgetFailures();
        }
        return new Located(table, finder.list(table, share.get(), stopping));
    }

    private void gather(int mostPieces) {
        long bytes =
                gathered.stream().mapToLong(piece -> piece.message().length()).sum();
        long startNanos = ticker.nanos();
        while (gathered.size() < mostPieces
                && bytes < context.sourceLimits().batchBytes()
                && (gathered.isEmpty()
                        || !(queue.isBeforeLargeFile() || ticker.hasElapsed(startNanos, CHECK_INTERVAL)))) {
            FilePiece piece = queue.next();
            if (piece == null) {
                return;
            }
            gathered.add(piece);
            bytes += piece.message().length();
        }
    }

    private final class Pieces implements PolledBatch {
        private final List<FilePiece.Extent> extents;
        private final MessageArena messages = new MessageArena();
        private final FileProgress progress;
        private boolean isSubmitted;

        Pieces(List<FilePiece> pieces) {
            this.extents = pieces.stream().map(FilePiece::extent).toList();
            this.progress = FileProgress.of(pieces);
            pieces.forEach(piece -> messages.add(piece.message(), null, MessageArena.NO_TIMESTAMP));
        }

        @Override
        public int size() {
            return extents.size();
        }

        @Override
        public long bytes() {
            return messages.chargedBytes();
        }

        @Override
        public Pace pace() {
            return Pace.LINGER_AS_ROWS;
        }

        @Override
        public SourceBatch build(Reservation memory, Pace pace) {
            return new SourceBatch(
                    route.tableName(),
                    new FileOrigin(extents, route.metadataColumns(), isUnwrapped),
                    ticker.instant(),
                    messages,
                    Map.of(),
                    List.of(progress),
                    ErrorPolicy.REJECT_MALFORMED,
                    pace);
        }

        @Override
        public void submitted() {
            extents.forEach(extent -> gathered.removeFirst());
            isSubmitted = true;
            inFlight++;
        }

        @Override
        public void stored(IngestResult result) {
            inFlight--;
            rows += result.accepted();
            deadLetters += result.rejected();
            extents.forEach(queue::stored);
            if (extents.stream().anyMatch(extent -> extent.from().offset() == 0)) {
                result.warnings().forEach(warning -> LOG.info("Loading {}: {}", route, warning));
            }
        }

        @Override
        public void notStored(Outcome.Failure failure, Set<TableName> storedIn) {
            inFlight -= isSubmitted ? 1 : 0;
        }

        /** A dead letter for a whole piece would hide its good records, so the file stops before it unless smaller ones help. */
        @Override
        public boolean reject(String reason) {
            FilePiece.Extent piece = extents.get(0);
            if (!queue.cutSmaller(piece.file(), messages.payloadBytes())) {
                queue.fail(piece.file(), Lines.shift(reason, piece.firstLine()));
            }
            gathered.removeIf(later -> later.extent().file().equals(piece.file()));
            return true;
        }
    }
}
