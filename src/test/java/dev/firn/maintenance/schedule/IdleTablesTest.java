package dev.firn.maintenance.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.maintenance.MaintenanceFixture;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A table without commits is not read, yet all that falls due on it is done. Each tick's tasks run on the test's thread. */
class IdleTablesTest extends MaintenanceFixture {
    private TableSchedule schedule;
    private int looks;

    @BeforeEach
    void start() {
        schedule = new TableSchedule(maintenance.tasks(), SETTINGS, clock, Duration.ZERO);
    }

    @Test
    void aTableIsReadOnceAfterACommitOnceWhenItHasSettledAndThenDaily() {
        create();
        trickle(0, 1);

        tickFor(Duration.ofHours(23));
        assertThat(looks).isEqualTo(2);
        tickFor(Duration.ofHours(2));
        assertThat(looks).isEqualTo(3);
        table().updateProperties().set("comment", "changed").commit();
        tickFor(SETTINGS.interval());
        assertThat(looks).isEqualTo(4);
    }

    @Test
    void snapshotsExpireByAgeAndTheirFilesGoAfterTheGrace() {
        create(
                "history.expire.max-snapshot-age-ms",
                Long.toString(Duration.ofHours(3).toMillis()));
        trickle(0, 5);
        long oldest = table().snapshots().iterator().next().snapshotId();
        Path first = path(files().get(0).location());

        tickFor(Duration.ofMinutes(175));
        assertThat(table().snapshot(oldest)).isNotNull();
        tickFor(Duration.ofMinutes(10));
        assertThat(table().snapshot(oldest)).isNull();
        assertThat(first).exists();
        tickFor(PAST_GRACE);
        assertThat(first).doesNotExist();
        assertThat(looks).isLessThan(20);
    }

    @Test
    void receiptsGoAfterTheirWindow() {
        create();
        replica.appendKeyed(TABLE, "key", row(0, 0));

        tickFor(Duration.ofMinutes(55));
        assertThat(metadata().properties()).containsKey("firn.state.receipts");
        tickFor(Duration.ofMinutes(10));
        assertThat(metadata().properties()).doesNotContainKey("firn.state.receipts");
        assertThat(looks).isLessThan(8);
    }

    @Test
    void rowsExpireWithinAHundredthOfTheirRetention() {
        replica.declare(TABLE, """
                {"columns": [{"name": "id", "type": "long"}, {"name": "at", "type": "timestamptz"}],
                 "properties": {"firn.retention.column": "at", "firn.retention.age": "1000m"}}""");
        Instant at = clock.instant().minus(Duration.ofMinutes(940)).truncatedTo(ChronoUnit.SECONDS);
        replica.append(TABLE, "{\"id\": 0, \"at\": \"%s\"}".formatted(at));

        tickFor(Duration.ofMinutes(59));
        assertThat(ids()).hasSize(1);
        tickFor(Duration.ofMinutes(13));
        assertThat(ids()).isEmpty();
        assertThat(looks).isLessThan(15);
    }

    private void tickFor(Duration time) {
        for (long tick = 0; tick < time.dividedBy(SETTINGS.interval()); tick++) {
            clock.advance(SETTINGS.interval());
            if (!schedule.isResting(store.store().listWithLocations().get(NAME).orElseThrow())) {
                looks++;
                schedule.dueAtTick(maintenance.look(NAME), task -> false)
                        .forEach(task -> maintenance.runner().runStep(NAME, task, () -> false));
            }
        }
    }
}
