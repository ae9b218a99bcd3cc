package dev.firn.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.testing.ClockedDisk;
import dev.firn.testing.ManualTicker;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.util.FileSystemUtils;

/** Set {@code -Dfaults.first} and {@code -Dfaults.count} to repeat one seed, or to run many more. */
class FaultScheduleTest {
    private static final int USUAL_COUNT = 25;
    private static final int COUNT_WITH_EVERY_FAULT = 90;
    private static final int COUNT_WITH_EVERY_JOB_EVENT = 10;
    private static final int COUNT_WITH_EVERY_JOURNAL_EVENT = 25;

    private final Map<Fault, Integer> tally = new EnumMap<>(Fault.class);

    private final Map<JournalEvent, Integer> journalTally = new EnumMap<>(JournalEvent.class);

    @TempDir
    Path directory;

    @Test
    void everyAcknowledgedRecordIsThereExactlyOnce() throws IOException {
        runAll(setup -> new AppendSchedule(setup, true));
    }

    @Test
    void upsertTableEqualsItsModel() throws IOException {
        runAll(UpsertSchedule::new);
    }

    @Test
    void everyRoutedRecordIsInItsTableExactlyOnce() throws IOException {
        run(
                Long.getLong("faults.first", 0),
                Math.max(1, Integer.getInteger("faults.count", USUAL_COUNT) / 9),
                RoutingSchedule::new);
    }

    @Test
    void rewritesThatRunAsJobsChangeNoRow() throws IOException {
        Set<JobSchedule.Event> events = EnumSet.noneOf(JobSchedule.Event.class);
        int count = Math.max(1, Integer.getInteger("faults.count", USUAL_COUNT) / 12);

        run(Long.getLong("faults.first", 0), count, setup -> new JobSchedule(setup, events));

        System.out.println(count + " schedules passed, with these faults: " + tally + " and " + events);
        if (count >= COUNT_WITH_EVERY_JOB_EVENT) {
            assertThat(events).containsExactly(JobSchedule.Event.values());
        }
    }

    @Test
    void withoutKeysAndOffsetsRecordsAreDoubled() {
        assertThatThrownBy(() -> run(0, 20, setup -> new AppendSchedule(setup, false)))
                .rootCause()
                .hasMessageContaining("duplicate");
    }

    @Test
    void everyJournaledRecordIsThereExactlyOnce() throws IOException {
        runWithJournal(4, setup -> new AppendSchedule(setup, true));
    }

    @Test
    void journaledChangesApplyInTheOrderOfTheirAnswers() throws IOException {
        runWithJournal(20, OrderSchedule::new);
    }

    @Test
    void everyJournaledRecordIsRoutedExactlyOnce() throws IOException {
        runWithJournal(9, RoutingSchedule::new);
    }

    @Test
    void withTheHighestIdAsThePositionJournaledRecordsAreLost() {
        // The run ends at its first loss, and begins at a seed that is known to have one.
        SharedJournal.Setup wrong = new SharedJournal.Setup(SharedJournal.Position.HIGHEST_ID, journalTally);

        assertThatThrownBy(() -> run(10, 100, setup -> new AppendSchedule(setup.with(wrong), true)))
                .rootCause()
                .hasMessageContainingAll("rows and dead letters", "could not find");
    }

    /** These schedules are longer than the others, so one runs for each {@code divisor} of those. */
    private void runWithJournal(int divisor, Function<Schedule.Setup, Schedule> schedules) throws IOException {
        int count = Math.max(1, Integer.getInteger("faults.count", USUAL_COUNT) / divisor);
        SharedJournal.Setup journal = new SharedJournal.Setup(SharedJournal.Position.ROUND, journalTally);
        run(Long.getLong("faults.first", 0), count, setup -> schedules.apply(setup.with(journal)));
        System.out.println(count + " schedules passed, with these faults: " + tally + " and " + journalTally);
        if (count >= COUNT_WITH_EVERY_JOURNAL_EVENT) {
            assertThat(journalTally).containsOnlyKeys(JournalEvent.values());
        }
    }

    private void runAll(Function<Schedule.Setup, Schedule> schedules) throws IOException {
        int count = Integer.getInteger("faults.count", USUAL_COUNT);
        run(Long.getLong("faults.first", 0), count, schedules);
        System.out.println(count + " schedules passed, with these faults: " + tally);
        if (count >= COUNT_WITH_EVERY_FAULT) {
            assertThat(tally).containsOnlyKeys(Fault.values());
        }
    }

    private void run(long first, int count, Function<Schedule.Setup, Schedule> schedules) throws IOException {
        // Processes die here, not the machine, so syncs would only cost time. PowerCutIT covers the machine.
        ClockedDisk unsynced = new ClockedDisk(Ticker.SYSTEM) {
            @Override
            public void sync(Path path, FileChannel channel) {}
        };
        try (TestCatalog store = new TestCatalog(directory, unsynced)) {
            for (long seed = first; seed < first + count; seed++) {
                ManualTicker clock = new ManualTicker();
                unsynced.follow(clock);
                try (Schedule schedule = schedules.apply(new Schedule.Setup(store, clock, seed, tally))) {
                    try {
                        schedule.run();
                    } catch (AssertionError | RuntimeException | Node.Crash e) {
                        throw new AssertionError("Seed " + seed + " fails:\n" + String.join("\n", schedule.trace), e);
                    }
                }
                FileSystemUtils.deleteRecursively(directory.resolve("warehouse/faults"));
            }
        }
    }
}
