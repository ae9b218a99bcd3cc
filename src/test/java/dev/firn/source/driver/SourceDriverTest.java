package dev.firn.source.driver;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Outcome.Reason;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.SourceDriver.State;
import dev.firn.testing.Replica;
import dev.firn.testing.StillTicker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** The driver's decisions, with a source of numbered messages and a destination whose outcomes the test gives. */
class SourceDriverTest {
    private static final long BUDGET_BYTES = 64 << 20;
    private static final Outcome STORED = new Outcome.Stored(new IngestResult(0, 0, false, null, List.of()));

    private final StillTicker ticker = new StillTicker();
    private final Numbers source = new Numbers();
    private final List<Sent> sent = new ArrayList<>();
    private final SourceDriver<Integer> driver = new SourceDriver<>(
            source,
            new SourceLimits(new MemoryBudget(BUDGET_BYTES), Replica.UNPACED, ticker).forOneSource(),
            SourceStatus.UNWATCHED,
            Duration.ofHours(1));

    private Function<Numbers.Range, @Nullable Outcome> outcomeAtOnce = batch -> null;
    private boolean fansOut;
    private int flushes;

    @Test
    void batchThatIsTooLargeAtOnceIsHalvedDownToOneDeadLetterWithoutARewind() {
        outcomeAtOnce = batch -> batch.holds(5) && source.rejected.isEmpty() ? failure(Reason.TOO_LARGE) : STORED;

        read(8, 8);
        step(2);

        assertThat(source.rejected).containsExactly(5);
        assertThat(source.stored).isEqualTo(8);
        assertThat(source.rewinds).isEqualTo(1);
    }

    @Test
    void batchThatTurnsOutTooLargeIsSentInHalvesWithNoBackoff() {
        read(8, 8);

        sent.get(0).outcome.complete(failure(Reason.TOO_LARGE));
        step(3);

        assertThat(sent).extracting(batch -> batch.range.size()).containsExactly(8, 4, 4);
    }

    @Test
    void everythingBeforeAMessageThatBlocksIsStored() {
        read(8, 8);
        for (int round = 0; round < 10; round++) {
            boolean hasFailed = false;
            for (Sent batch : sent) {
                Outcome outcome = hasFailed
                        ? failure(Reason.SENT_BACK)
                        : batch.range.holds(5) ? failure(Reason.BLOCKED_AT_MESSAGE) : STORED;
                hasFailed |= batch.outcome.complete(outcome) && outcome != STORED;
            }
            stepThroughBackoff();
        }

        assertThat(source.stored).isEqualTo(5);
        assertThat(source.rejected).isEmpty();
    }

    @Test
    void batchThatFindsNoMemoryWaitsAndKeepsItsTurn() {
        read(1, 1);
        outcomeAtOnce = batch -> failure(Reason.NO_MEMORY);
        source.end = 2;
        step(3);
        assertThat(sent).hasSize(2);
        assertThat(flushes).isPositive();

        outcomeAtOnce = batch -> null;
        stepThroughBackoff();

        assertThat(sent.get(2).range.from).isEqualTo(1);
        assertThat(sent.get(2).after).isSameAs(sent.get(0));
        assertThat(source.rewinds).isEqualTo(1);
    }

    @Test
    void sourceIsRewoundOnlyOnceAllBatchesHaveEndedAndTheBackoffIsOver() {
        read(2, 1);

        sent.get(0).outcome.complete(new Outcome.Unknown(new IllegalStateException()));
        stepThroughBackoff();
        assertThat(driver.state()).isEqualTo(State.DRAINING);
        sent.get(1).outcome.complete(failure(Reason.SENT_BACK));
        step(3);
        assertThat(source.rewinds).isEqualTo(2);

        sent.get(2).outcome.complete(failure(Reason.FAILED));
        sent.get(3).outcome.complete(failure(Reason.SENT_BACK));
        step(3);
        assertThat(driver.state()).isEqualTo(State.SEEKING);
        stepThroughBackoff();
        assertThat(source.rewinds).isEqualTo(3);
    }

    @Test
    void firstBatchAndMessagesThatWereSentBackDoNotLinger() {
        read(3, 1);
        sent.get(0).outcome.complete(STORED);
        sent.get(1).outcome.complete(failure(Reason.SENT_BACK));
        sent.get(2).outcome.complete(failure(Reason.SENT_BACK));
        source.end = 4;
        step(1);
        stepThroughBackoff();

        assertThat(sent)
                .extracting(batch -> batch.pace)
                .containsExactly(
                        Pace.PROMPT,
                        Pace.LINGER_AS_ROWS,
                        Pace.LINGER_AS_ROWS,
                        Pace.PROMPT,
                        Pace.PROMPT,
                        Pace.LINGER_AS_ROWS);
    }

    @Test
    void fullWindowOfOneTableTakesABatchAsSoonAsThereIsRoom() {
        int inFlight = fillWindow();

        sent.get(0).outcome.complete(STORED);
        step(1);

        assertThat(sent).hasSize(inFlight + 1);
    }

    @Test
    void fullWindowOfManyTablesStaysClosedUntilItIsEmpty() {
        fansOut = true;
        int inFlight = fillWindow();

        sent.subList(0, inFlight - 1).forEach(batch -> batch.outcome.complete(STORED));
        step(1);
        assertThat(sent).hasSize(inFlight);

        sent.get(inFlight - 1).outcome.complete(STORED);
        step(1);
        assertThat(sent).hasSize(2 * inFlight);
    }

    private int fillWindow() {
        source.messageBytes = BUDGET_BYTES / 16;
        read(100, 1);
        assertThat(sent).hasSizeBetween(2, 15);
        assertThat(flushes).isPositive();
        return sent.size();
    }

    /** Locates the source, rewinds it, and submits. */
    private void read(int messages, int perBatch) {
        source.end = messages;
        source.perBatch = perBatch;
        step(3);
    }

    private void stepThroughBackoff() {
        step(1);
        ticker.advance(Backoff.MAX_WAIT);
        step(3);
    }

    private void step(int times) {
        for (int step = 0; step < times; step++) {
            driver.step();
        }
    }

    private static Outcome failure(Reason reason) {
        return new Outcome.NotStored(reason, new IllegalStateException(reason.name()));
    }

    private static final class Sent implements Destination.Submission {
        final CompletableFuture<Outcome> outcome = new CompletableFuture<>();
        final Numbers.Range range;
        final Pace pace;
        final Destination.@Nullable Submission after;

        Sent(Numbers.Range range, Pace pace, Destination.@Nullable Submission after) {
            this.range = range;
            this.pace = pace;
            this.after = after;
        }

        @Override
        public CompletableFuture<Outcome> outcome() {
            return outcome;
        }

        @Override
        public boolean isPreparing() {
            return false;
        }
    }

    private final class Numbers implements Source<Integer>, Destination {
        final List<Integer> rejected = new ArrayList<>();
        long messageBytes = 1;
        int perBatch;
        int end;
        int stored;
        int rewinds;
        private int next;
        private Range built;

        @Override
        public CompletableFuture<Integer> locate() {
            return CompletableFuture.completedFuture(stored);
        }

        @Override
        public Resumed resume(Integer position) {
            next = position;
            rewinds++;
            return new Resumed.Rewound(this);
        }

        @Override
        public Polled poll(int maxMessages) {
            int size = Math.min(end - next, Math.min(perBatch, maxMessages));
            return size == 0 ? Polled.None.YET : new Polled.Ready(new Range(next, next + size));
        }

        @Override
        public Submission submit(
                SourceBatch batch, Reservation memory, @Nullable Submission after, Set<TableName> storedIn) {
            Sent submission = new Sent(built, batch.pace(), after);
            sent.add(submission);
            submission.outcome.thenRun(memory::close);
            Outcome known = outcomeAtOnce.apply(built);
            if (known != null) {
                submission.outcome.complete(known);
            }
            return submission;
        }

        @Override
        public void flush() {
            flushes++;
        }

        @Override
        public boolean fansOut() {
            return fansOut;
        }

        final class Range implements PolledBatch {
            final int from;
            final int to;

            Range(int from, int to) {
                this.from = from;
                this.to = to;
            }

            boolean holds(int message) {
                return from <= message && message < to;
            }

            @Override
            public int size() {
                return to - from;
            }

            @Override
            public long bytes() {
                return size() * messageBytes;
            }

            @Override
            public Pace pace() {
                return Pace.LINGER_AS_ROWS;
            }

            @Override
            public SourceBatch build(Reservation memory, Pace pace) {
                built = this;
                return new SourceBatch(
                        TableName.parse("shop.numbers"),
                        new RequestOrigin("test"),
                        ticker.instant(),
                        new MessageArena(),
                        Map.of(),
                        List.of(),
                        ErrorPolicy.DEAD_LETTER,
                        pace);
            }

            @Override
            public void submitted() {
                next = to;
            }

            @Override
            public void stored(IngestResult result) {
                assertThat(from).as("where a stored batch begins").isEqualTo(stored);
                stored = to;
            }

            @Override
            public boolean reject(String reason) {
                return rejected.add(from);
            }
        }
    }
}
