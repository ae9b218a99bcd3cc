package dev.firn.ingest;

import dev.firn.ingest.Place.Stage;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.ingest.writer.Turn;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The stages of one table's places, and the queue of those that wait for the pipeline's thread. Thread-safe. */
final class PlaceOrder {
    /** What the place before it allows a place to do now. */
    sealed interface Clearance {
        /** Hand the rows to the writer, which must find this earlier write stored if there is one. */
        record Go(@Nullable Turn after) implements Clearance {}

        /** Wait in the queue. */
        record Wait() implements Clearance {}

        /** End, as the batch before was not stored. */
        record Never(Outcome.Failure before) implements Clearance {}
    }

    private final Set<Place> queue = new LinkedHashSet<>();
    private boolean hasThread;
    private long reads;

    synchronized Clearance clearance(Place place) {
        Place before = place.after;
        if (before == null) {
            return new Clearance.Go(null);
        }
        return switch (before.stage) {
            case PREPARING -> new Clearance.Wait();
            case WRITING -> {
                Turn turn = Objects.requireNonNull(before.write).turn();
                yield turn.equals(place.missedTurn) ? new Clearance.Wait() : new Clearance.Go(turn);
            }
            case STORED -> new Clearance.Go(null);
            case NOT_STORED -> new Clearance.Never(Objects.requireNonNull(before.failure));
        };
    }

    /** Queues a place that is not with the writer. It will not follow {@code missedTurn} again. */
    synchronized void enqueue(Place place, @Nullable Turn missedTurn) {
        place.stage = Stage.PREPARING;
        place.write = null;
        place.missedTurn = missedTurn;
        place.readsBefore = reads;
        queue.add(place);
    }

    /** Returns whether the place was still in the queue, so that no thread has it. */
    synchronized boolean remove(Place place) {
        return queue.remove(place);
    }

    synchronized void handedOver(Place place, PendingWrite write, PendingWrite.Purpose purpose) {
        place.write = write;
        place.stage = purpose == PendingWrite.Purpose.STORE ? Stage.WRITING : Stage.PREPARING;
    }

    synchronized Optional<PendingWrite> writeOf(Place place) {
        return Optional.ofNullable(place.write);
    }

    /** Returns false if the place had ended already. */
    synchronized boolean end(Place place, Outcome outcome) {
        if (place.stage == Stage.STORED || place.stage == Stage.NOT_STORED) {
            return false;
        }
        place.failure = outcome instanceof Outcome.Failure failure ? failure : null;
        place.stage = place.failure == null ? Stage.STORED : Stage.NOT_STORED;
        place.after = null;
        place.batch = null;
        place.write = null;
        return true;
    }

    /** Whether the caller must start the thread, which then calls {@link #next} until that is empty. */
    synchronized boolean claimThread() {
        boolean needed = !hasThread && firstCleared().isPresent();
        hasThread |= needed;
        return needed;
    }

    /** Takes out the first place that need not wait for the one before it. */
    synchronized Optional<Place> next() {
        Optional<Place> next = firstCleared();
        next.ifPresent(queue::remove);
        hasThread = next.isPresent();
        return next;
    }

    /** Takes out all places, for when no thread could be started. */
    synchronized List<Place> abandon() {
        List<Place> all = List.copyOf(queue);
        queue.clear();
        hasThread = false;
        return all;
    }

    /** Counts a reading of the table that begins now. */
    synchronized long beginRead() {
        return ++reads;
    }

    private Optional<Place> firstCleared() {
        return queue.stream()
                .filter(place -> !(clearance(place) instanceof Clearance.Wait))
                .findFirst();
    }
}
