package dev.firn.source.toy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.Outcome;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.SourceDriver.State;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.driver.SourceStatus;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.time.Duration;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A source that Firn does not know gets exactly-once delivery and dead letters from the driver and the commit. */
class DiarySourceTest extends TwoReplicas {
    private final NavigableMap<String, String> diary = new TreeMap<>();

    @Test
    void everyEntryIsStoredOnceAlthoughTheProcessDiesBeforeItLearnsOfItsCommit() {
        write(1, 3);
        SourceDriver<String> dying = driverIn(one);
        stepUntilStored(dying, 3);
        write(4, 5);
        dying.step();
        assertThat(Replica.await(dying.oldestOutcome().orElseThrow())).isInstanceOf(Outcome.Stored.class);
        one.close();

        write(6, 8);
        try (Replica restarted = new Replica(store.store(), clock)) {
            stepUntilStored(driverIn(restarted), 8);
        }

        assertThat(ids()).containsExactly(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
    }

    @Test
    void processThatAnotherHasOvertakenDoublesNothing() {
        write(1, 1);
        SourceDriver<String> stale = driverIn(one);
        stepUntilStored(stale, 1);
        write(2, 4);
        stepUntilStored(driverIn(two), 4);

        write(5, 5);
        stepUntilStored(stale, 5);

        assertThat(ids()).containsExactly(1L, 2L, 3L, 4L, 5L);
    }

    @Test
    void deadLetterSaysWhereItsEntryCameFrom() {
        write(1, 3);
        diary.put(day(2), "Dear diary");

        stepUntilStored(driverIn(one), 3);

        assertThat(ids()).containsExactly(1L, 3L);
        assertThat(two.deadLetters(TABLE))
                .extracting(DeadLetter::origin)
                .containsExactly("the diary's entry of 2026-01-02");
    }

    private void write(int firstDay, int lastDay) {
        IntStream.rangeClosed(firstDay, lastDay).forEach(day -> diary.put(day(day), id(day)));
    }

    private static String day(int number) {
        return "2026-01-%02d".formatted(number);
    }

    private SourceDriver<String> driverIn(Replica process) {
        return new SourceDriver<>(
                new DiarySource(diary, NAME, process.tables, process.ingest),
                new SourceLimits(process.budget, Replica.UNPACED, clock).forOneSource(),
                SourceStatus.UNWATCHED,
                Duration.ofHours(1));
    }

    private void stepUntilStored(SourceDriver<String> driver, int lastDay) {
        BooleanSupplier isStored =
                () -> two.tables.refresh(NAME).map(Bookmark::dayIn).orElse("").equals(day(lastDay));
        await().pollInSameThread().pollInterval(Duration.ofMillis(5)).until(() -> {
            driver.step();
            return driver.state() == State.READING && driver.oldestOutcome().isEmpty() && isStored.getAsBoolean();
        });
    }
}
