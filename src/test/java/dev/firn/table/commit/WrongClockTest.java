package dev.firn.table.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.maintenance.schedule.TaskType;
import dev.firn.testing.Replica;
import dev.firn.testing.SkewedTicker;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.time.Duration;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WrongClockTest extends TwoReplicas {
    private static final Duration TWO_HOURS = Duration.ofHours(2);

    @ParameterizedTest
    @ValueSource(strings = {"1", "2", "3"})
    void tableThatIsDatedAheadTakesEveryKindOfCommitAndKeepsItsTimes(String formatVersion) {
        one.declare(TABLE, """
                {"properties": {"format-version": "%s", "firn.history.max-snapshots": "4"}}""".formatted(formatVersion));
        one.append(TABLE, id(0));
        store.postdate(TABLE, TWO_HOURS);
        TableMetadata postdated = two.tables.get(NAME).refresh();

        one.appendKeyed(TABLE, "k", id(1));
        two.append(TABLE, "{\"id\": 2, \"added\": true}");
        two.declare(TABLE, "{\"partitionBy\": [\"added\"], \"properties\": {\"owner\": \"shop\"}}");
        one.append(TABLE, id(3));

        TableMetadata written = two.tables.get(NAME).refresh();
        assertThat(written.snapshots())
                .extracting(Snapshot::timestampMillis)
                .containsOnly(postdated.lastUpdatedMillis());
        assertThat(written.previousFiles())
                .containsAll(postdated.previousFiles())
                .hasSizeGreaterThan(postdated.previousFiles().size());
        assertThat(written.spec().isPartitioned()).isTrue();
        assertThat(one.maintenance(Replica.MAINTENANCE).runAll(NAME).snapshotsExpired())
                .isPositive();
        assertThat(two.appendKeyed(TABLE, "k", id(1)).duplicate()).isTrue();
        assertThat(ids()).containsExactly(0L, 1L, 2L, 3L);
    }

    @Test
    void keysOutliveAJumpAndExpireOnceTheWindowHasReallyPassed() {
        one.appendKeyed(TABLE, "k", id(1));

        clock.jump(TWO_HOURS);
        one.append(TABLE, id(2));
        assertThat(one.appendKeyed(TABLE, "k", id(1)).duplicate()).isTrue();

        clock.advance(Duration.ofMinutes(61));
        assertThat(one.appendKeyed(TABLE, "k", id(1)).duplicate()).isFalse();
    }

    @Test
    void maintenanceOfAReplicaThatIsAheadKeepsTheKeys() {
        one.appendKeyed(TABLE, "k", id(1));

        try (Replica ahead = skewed(TWO_HOURS)) {
            ahead.maintenance(Replica.MAINTENANCE).runIfDue(NAME, TaskType.RECEIPTS);
        }

        assertThat(two.appendKeyed(TABLE, "k", id(1)).duplicate()).isTrue();
    }

    @Test
    void keyThatAReplicaWhichIsBehindStoredCountsForTheOthers() {
        one.append(TABLE, id(0));

        try (Replica behind = skewed(TWO_HOURS.negated())) {
            behind.appendKeyed(TABLE, "k", id(1));
        }

        assertThat(two.appendKeyed(TABLE, "k", id(1)).duplicate()).isTrue();
    }

    @Test
    void markerThatAReplicaWhichIsAheadRemovedDoesNotMakeALandedSwapLookLost() {
        one.append(TABLE, id(0));
        try (Replica ahead = skewed(Duration.ofDays(4))) {
            onNextSwap(NAME, swap -> {
                swap.apply();
                ahead.append(TABLE, id(2));
                throw new CommitStateUnknownException(new IOException("Connection reset"));
            });

            assertThatThrownBy(() -> one.append(TABLE, id(1))).isInstanceOf(CommitStateUnknownException.class);
        }

        one.append(TABLE, id(3));
        assertThat(ids()).containsExactly(0L, 1L, 2L, 3L);
    }

    private Replica skewed(Duration skew) {
        return new Replica(store.store(), new SkewedTicker(clock, skew));
    }
}
