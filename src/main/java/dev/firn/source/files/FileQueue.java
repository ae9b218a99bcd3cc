package dev.firn.source.files;

import dev.firn.record.format.ContentType;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.piece.PieceSizes;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.source.RouteProgress;
import dev.firn.storage.io.Failures;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the files of one listing, one after another, and sets aside those that cannot be read. */
final class FileQueue implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(FileQueue.class);
    private static final int SHRINK_FACTOR = 16;
    private static final int MIN_PIECE_BYTES = 1024;

    private final FileRoute route;
    private final FileContext context;
    private final FileProblems problems;
    private final BooleanSupplier stopping;
    private final Deque<FoundFile> unread = new ArrayDeque<>();
    // The files that were opened and are not known to be loaded, in order. A rewind reads them again.
    private final Set<FoundFile> begun = new LinkedHashSet<>();
    // Those of the begun files that are large, so that a rewind need not read them whole again.
    private final Map<FoundFile, FileSurvey> surveys = new HashMap<>();
    // Those of the begun files whose pieces must be smaller than usual.
    private final Map<FoundFile, Integer> pieceBytes = new HashMap<>();
    private FileListing listing = new FileListing();
    private @Nullable TableView table;
    private @Nullable FoundFile current;
    private @Nullable PieceReader reader;
    private long partBytes;

    FileQueue(FileRoute route, FileContext context, FileProblems problems, BooleanSupplier stopping) {
        this.route = route;
        this.context = context;
        this.problems = problems;
        this.stopping = stopping;
    }

    /** Takes these files in place of all that it had. */
    void replace(FileListing found) {
        close();
        unread.clear();
        begun.clear();
        surveys.clear();
        pieceBytes.clear();
        listing = found;
        partBytes = 0;
        unread.addAll(found.drain());
    }

    /** Goes back to the first file that is not known to be loaded. Each file is read on from where this table stands. */
    void rewind(TableView now) {
        close();
        List<FoundFile> again = new ArrayList<>(begun);
        Collections.reverse(again);
        again.forEach(unread::addFirst);
        begun.clear();
        // The ledger may be large, so an idle route lets go of it.
        table = unread.isEmpty() ? null : now;
    }

    FileListing listing() {
        return listing;
    }

    RouteProgress progress() {
        return listing.progress(partBytes);
    }

    /** Whether every file is loaded or set aside. */
    boolean isDone() {
        return unread.isEmpty() && begun.isEmpty();
    }

    /** Whether {@link #next} has to go through a large file before it can give a piece. */
    boolean isBeforeLargeFile() {
        return reader == null
                && !unread.isEmpty()
                && unread.getFirst().size() > context.sourceLimits().batchBytes();
    }

    /**
     * The next piece, or null if all files have been read.
     *
     * @throws BudgetFullException if the same call may succeed later
     * @throws StoreUnavailableException if the store fails. The queue must then be rewound
     */
    @Nullable
    FilePiece next() {
        while (current != null || !unread.isEmpty()) {
            FoundFile file = current != null ? current : unread.removeFirst();
            current = file;
            begun.add(file);
            try {
                reader = reader != null ? reader : open(file);
                if (reader != null) {
                    FilePiece piece = reader.next();
                    if (piece.extent().to().done()) {
                        close();
                    }
                    return piece;
                }
            } catch (UnavailableFileException e) {
                problems.report(file.location(), String.valueOf(e.getMessage()));
                remove(file);
            } catch (MalformedInputException | TooLargeException e) {
                fail(file, String.valueOf(e.getMessage()));
            } catch (CharacterCodingException e) {
                fail(
                        file,
                        "It is not in the charset that its format or its byte order mark names: state the one that it has");
            } catch (IOException e) {
                fail(
                        file,
                        "Cannot decompress it (%s): replace it with a whole file"
                                .formatted(Objects.requireNonNullElse(e.getMessage(), "it is cut off")));
            } catch (BudgetFullException | CancellationException | StoreUnavailableException e) {
                throw e;
            } catch (RuntimeException e) {
                // Damage that no reader expects must not hold up the other files.
                LOG.error("Cannot read a file from {}", route, e);
                fail(file, Failures.publicReason(e, "Cannot read it"));
            }
        }
        table = null;
        return null;
    }

    void stored(FilePiece.Extent piece) {
        partBytes = piece.to().done() ? 0 : piece.bytesDone();
        if (piece.to().done()) {
            listing.loaded(piece.file());
            remove(piece.file());
        }
    }

    /**
     * Has the rest of a file cut into smaller pieces than this one, from the next rewind on. Many short records that are bad take
     * far more memory than their bytes. Returns false if that has been tried.
     */
    boolean cutSmaller(FoundFile file, long bytes) {
        int smaller = (int) (Math.min(bytes, sizesFor(file).pieceBytes()) / SHRINK_FACTOR);
        if (smaller < MIN_PIECE_BYTES || route.typeOf(file).orElseThrow().format() == InputFormat.PARQUET) {
            return false;
        }
        pieceBytes.put(file, smaller);
        surveys.remove(file);
        return true;
    }

    /** Sets a file aside. What the table has of it stays. */
    void fail(FoundFile file, String reason) {
        // The reasons are those that a request gets, and a route's format stands for its Content-Type.
        problems.fail(
                file,
                reason.contains("Content-Type")
                        ? reason
                                + ". For a file, the setting format stands for the Content-Type, as in format=csv; header=present"
                        : reason);
        remove(file);
    }

    /** Lets go of the file that is being read. */
    @Override
    public void close() {
        if (reader != null) {
            reader.close();
        }
        reader = null;
        current = null;
    }

    private PieceSizes sizesFor(FoundFile file) {
        PieceSizes usual = context.sizes();
        return new PieceSizes(
                pieceBytes.getOrDefault(file, usual.pieceBytes()),
                usual.windowBytes(),
                usual.recordBytes(),
                usual.listBytes());
    }

    private void remove(FoundFile file) {
        pieceBytes.remove(file);
        begun.remove(file);
        surveys.remove(file);
        if (file.equals(current)) {
            close();
        }
    }

    /** Returns null, and removes the file, if there is nothing to read in it. */
    private @Nullable PieceReader open(FoundFile file) throws IOException {
        TableView view = Objects.requireNonNull(table);
        FileLedger.Standing standing = view.ledger().find(file.key());
        FilePlace place = standing.place();
        Optional<String> obstacle = FileFinder.obstacle(file, standing);
        if (obstacle.isPresent() || place.isEndOf(file)) {
            obstacle.ifPresentOrElse(reason -> problems.report(file.location(), reason), () -> listing.loaded(file));
            remove(file);
            return null;
        }
        ContentType type = route.typeOf(file).orElseThrow();
        FileContent content = new FileContent(file, type, stopping);
        if (type.format() == InputFormat.PARQUET) {
            return new ParquetPieces(file, content, place, context);
        }
        FileSurvey survey = surveys.get(file);
        if (survey == null || !survey.serves(place, view)) {
            survey = FileSurvey.of(content, type, view, place, sizesFor(file));
        }
        if (survey.whole() == null) {
            surveys.put(file, survey);
        }
        return new SurveyedPieces(file, content, survey, place);
    }
}
