package dev.firn.source.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.PolledBatch;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.TableDestination;
import dev.firn.source.replay.DeadLetterReplay.ReplayResult;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.DeadLetterPage;
import dev.firn.table.deadletter.DeadLetterReader;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/**
 * The dead letters that a table lists when a replay begins, one page at a time. The position is the id of the last letter that
 * was replayed. Somebody waits for a replay, so a failure is not retried: it is thrown, and passes through the driver.
 */
final class ReplaySource implements Source<Long> {
    private static final int PAGE_LETTERS = 20_000;

    private final Supplier<DeadLetterReader> readers;
    private final DeadLetterReader reader;
    private final TableDestination destination;
    private final List<ReplayResolver> resolvers;
    private final Clock clock;
    private ReplayResult result = new ReplayResult(0, 0, 0);
    private long replayedThrough;
    private boolean hasPageInFlight;
    // Set when the table was not where a page began, as when another replay has taken that page.
    private Outcome.@Nullable Failure conflict;
    // Why the next letter, which does not fit in memory, is listed anew without being decoded.
    private @Nullable String rejection;

    /** Each of the {@code readers} sees the table and its letters as they are then. */
    ReplaySource(
            Supplier<DeadLetterReader> readers,
            TableDestination destination,
            List<ReplayResolver> resolvers,
            Clock clock) {
        this.readers = readers;
        this.reader = readers.get();
        this.destination = destination;
        this.resolvers = resolvers;
        this.clock = clock;
        this.replayedThrough = reader.replayedThrough();
    }

    @Override
    public CompletableFuture<Long> locate() {
        return CompletableFuture.completedFuture(
                conflict == null ? replayedThrough : readers.get().replayedThrough());
    }

    @Override
    public Resumed resume(Long position) {
        if (conflict != null) {
            if (position <= replayedThrough) {
                // No other replay has moved the table on, so the same page would be refused again.
                conflict.orThrow();
            }
            conflict = null;
            advanceTo(position);
        }
        return new Resumed.Rewound(destination);
    }

    @Override
    public Polled poll(int maxMessages) {
        if (hasPageInFlight || isCaughtUp()) {
            return Polled.None.YET;
        }
        long through = Math.min(reader.deliveredThrough(), replayedThrough + Math.min(PAGE_LETTERS, maxMessages));
        // The batch is charged for the letters from here on.
        try (DeadLetterPage page = reader.read(replayedThrough, through)) {
            return new Polled.Ready(new Page(page));
        }
    }

    @Override
    public boolean isCaughtUp() {
        return replayedThrough >= reader.deliveredThrough();
    }

    /** Whether any letter has been replayed since this replay began. */
    boolean hasAdvanced() {
        return replayedThrough != reader.replayedThrough();
    }

    void deleteReplayed() {
        reader.deleteThrough(replayedThrough);
    }

    ReplayResult result() {
        return result;
    }

    private void advanceTo(long id) {
        replayedThrough = id;
        rejection = null;
    }

    private final class Page implements PolledBatch {
        private final List<DeadLetter.Numbered> letters;
        private final long through;
        private final long bytes;
        private final @Nullable String rejectedFor = rejection;

        Page(DeadLetterPage page) {
            this.letters = page.letters();
            this.through = page.through();
            this.bytes = page.bytes();
        }

        @Override
        public int size() {
            return letters.size();
        }

        @Override
        public long bytes() {
            return rejectedFor != null && size() == 1 ? 0 : bytes;
        }

        @Override
        public Pace pace() {
            return Pace.PROMPT;
        }

        @Override
        public SourceBatch build(Reservation memory, Pace pace) {
            MessageArena messages = new MessageArena(MessageChanges.withKeys(ChangeMode.DEFAULT));
            for (DeadLetter.Numbered numbered : letters) {
                DeadLetter letter = numbered.letter();
                messages.add(
                        letter.raw(),
                        letter.origin().getBytes(UTF_8),
                        DateTimeUtil.microsFromInstant(letter.receivedAt()));
                messages.changes().addReplayed(letter);
            }
            if (rejectedFor != null && !letters.isEmpty()) {
                messages.reject(0, rejectedFor);
            }
            resolvers.forEach(resolver -> resolver.resolveUnreadable(messages));
            return new SourceBatch(
                    destination.table(),
                    new ReplayOrigin(),
                    clock.instant(),
                    messages,
                    Map.of(),
                    List.of(reader.offsetRange(replayedThrough, through)),
                    ErrorPolicy.DEAD_LETTER,
                    pace);
        }

        @Override
        public void submitted() {
            hasPageInFlight = true;
        }

        @Override
        public void stored(IngestResult stored) {
            hasPageInFlight = false;
            result = result.plus(stored);
            advanceTo(through);
        }

        @Override
        public void notStored(Outcome.Failure failure, Set<TableName> storedIn) {
            hasPageInFlight = false;
            if (failure.is(Outcome.Reason.MISPLACED)) {
                conflict = failure;
            } else if (!failure.is(Outcome.Reason.TOO_LARGE) || !mayShrink()) {
                failure.orThrow();
            }
        }

        @Override
        public boolean reject(String reason) {
            rejection = reason;
            return rejectedFor == null;
        }

        /** Whether the driver can still halve the page, or have its only letter rejected. */
        private boolean mayShrink() {
            return size() > 1 || (size() == 1 && rejectedFor == null);
        }
    }
}
