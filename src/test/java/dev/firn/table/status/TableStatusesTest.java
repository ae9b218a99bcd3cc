package dev.firn.table.status;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.table.TableName;
import dev.firn.table.status.TableStatus.State;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.FaultyCatalog.Step;
import dev.firn.testing.Replica;
import dev.firn.testing.TwoReplicas;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.junit.jupiter.api.Test;

/** The statuses that a replica's real work leaves behind. */
class TableStatusesTest extends TwoReplicas {
    private static final String PAUSE = "{\"properties\": {\"firn.ingest.paused\": \"%s\"}}";

    @Test
    void failedCommitsShowFromTheFirstUntilABatchIsStored() {
        one.append(TABLE, id(1));
        failAt(Step.SYNC, NAME);

        assertThatThrownBy(() -> one.append(TABLE, id(2))).hasMessageContaining("password");
        TableStatus first = status();
        clock.advance(Duration.ofMinutes(1));
        assertThatThrownBy(() -> one.append(TABLE, id(2))).hasMessageContaining("password");

        assertThat(status()).isEqualTo(first);
        assertFailing("Commits: ", "SQLException");
        assertThat(first.reason()).doesNotContain("password");
        faulty.inject(FaultyCatalog.NONE);
        one.append(TABLE, id(3));
        assertThat(status()).isEqualTo(new TableStatus(State.OK, null, null));
    }

    @Test
    void faultsOfAClientAreNotTheTables() {
        one.appendKeyed(TABLE, "key", id(1), "[7]");

        assertThatThrownBy(() -> one.appendKeyed(TABLE, "key", id(2))).isInstanceOf(BatchRejectedException.class);
        assertThatThrownBy(() -> Replica.await(one.submit(TABLE, Replica.Mode.STRICT_REQUEST, null, List.of(), "[7]")))
                .isInstanceOf(BatchRejectedException.class);
        assertThatThrownBy(() -> one.append("shop.no name", id(1))).isInstanceOf(TableName.InvalidException.class);
        assertThatThrownBy(() -> one.declare(TABLE, PAUSE.formatted("maybe"))).hasMessageContaining("true or false");
        assertThatThrownBy(() -> one.declare(TABLE, "{\"partitionBy\": [\"day(id)\"]}"))
                .hasMessageContaining("id");

        assertThat(one.tables.statuses().troubled()).isEmpty();
    }

    @Test
    void commitThatHangsShowsOnceTheTimeoutHasPassed() {
        one.append(TABLE, id(1));
        List<TableStatus> seen = new ArrayList<>();
        beforeNextSwap(() -> {
            seen.add(status());
            clock.advance(Replica.UNPACED.timeout());
            seen.add(status());
        });

        one.append(TABLE, id(2));

        assertThat(seen).extracting(TableStatus::state).containsExactly(State.OK, State.FAILING);
        assertThat(seen.get(1).reason())
                .startsWith("Commits: Cannot finish within firn.commit.timeout")
                .hasLineCount(1);
        assertThat(status().state()).isEqualTo(State.OK);
    }

    @Test
    void unknownOutcomeShowsUntilItIsDecided() {
        one.append(TABLE, id(1));
        List<TableStatus> seen = new ArrayList<>();
        onNextSwap(NAME, lost -> {
            beforeNextSwap(() -> seen.add(status()));
            throw new CommitStateUnknownException(new SQLException("No reply"));
        });

        one.append(TABLE, id(2));

        assertThat(seen).singleElement().matches(status -> status.reason().contains("whether a commit has landed"));
        assertThat(status().state()).isEqualTo(State.OK);
    }

    @Test
    void keyIndexThatCannotBeBuiltShows() throws IOException {
        two.declare(
                TABLE,
                "{\"columns\": [{\"name\": \"id\", \"type\": \"long\", \"required\": true}], \"key\": [\"id\"]}");
        two.append(TABLE, id(1));
        Files.delete(files(".parquet").get(0));

        assertThatThrownBy(() -> one.append(TABLE, id(1))).isInstanceOf(RuntimeException.class);

        assertFailing("Commits: ");
    }

    @Test
    void failedCreationShowsUntilNobodyHasTriedForAWhile() {
        failAt(Step.CREATE, NAME);
        assertThatThrownBy(() -> one.append(TABLE, id(1))).hasMessageContaining("password");

        one.tables.evictDropped();
        assertFailing("Table changes: ");

        clock.advance(Duration.ofMinutes(10));
        one.tables.evictDropped();
        assertThat(one.tables.statuses().troubled()).isEmpty();
    }

    @Test
    void failedSchemaChangesShowUntilOneSucceeds() {
        one.append(TABLE, id(1));
        failAt(Step.SYNC, NAME);
        assertThatThrownBy(() -> one.append(TABLE, "{\"added\": 1}")).hasMessageContaining("password");
        assertFailing("Table changes: ");

        faulty.inject(FaultyCatalog.NONE);
        one.declare(TABLE, PAUSE.formatted(false));
        assertThat(status().state()).isEqualTo(State.OK);

        failAt(Step.SYNC, NAME);
        assertThatThrownBy(() -> one.declare(TABLE, PAUSE.formatted(true))).hasMessageContaining("password");
        assertFailing("Table changes: ");
    }

    @Test
    void undeliveredDeadLettersShowBesideCommitsThatSucceed() {
        failAt(Step.CREATE, NAME.deadLetters());
        one.append(TABLE, id(1), "[7]");
        assertFailing("Dead letters: ");

        faulty.inject(FaultyCatalog.NONE);
        one.maintenance(Replica.MAINTENANCE).runIfDue(NAME, TaskType.DEAD_LETTERS);
        assertThat(status().state()).isEqualTo(State.OK);
    }

    @Test
    void failedMaintenanceShowsUntilItsTaskSucceeds() {
        one.append(TABLE, id(1));
        one.append(TABLE, id(2));
        MaintenanceService maintenance = one.maintenance(Replica.MAINTENANCE);
        failAt(Step.WRITE, NAME);
        assertThatThrownBy(() -> maintenance.runAll(NAME)).hasStackTraceContaining("password");

        faulty.inject(FaultyCatalog.NONE);
        one.append(TABLE, id(3));
        assertFailing("Maintenance (compaction): ");

        maintenance.runAll(NAME);
        assertThat(status().state()).isEqualTo(State.OK);
    }

    @Test
    void pauseHoldsOnAReplicaThatHasNotSeenItAndLetsAReplayThrough() {
        one.append(TABLE, id(1));
        one.append(TABLE, "{\"id\": 2.5}");
        two.declare(TABLE, PAUSE.formatted(true));

        assertThatThrownBy(() -> one.append(TABLE, id(2), "[7]")).isInstanceOf(TablePausedException.class);
        assertThatThrownBy(() -> one.append(TABLE, "{\"added\": 1}")).isInstanceOf(TablePausedException.class);

        assertThat(status().state()).isEqualTo(State.PAUSED);
        assertThat(two.table(TABLE).schema().columns()).hasSize(1);
        assertThat(two.deadLetters(TABLE)).hasSize(1);
        assertThat(one.replay.run(NAME).rejected()).isOne();

        two.declare(TABLE, PAUSE.formatted(false));
        one.append(TABLE, id(3));
        assertThat(ids()).containsExactly(1L, 3L);
        assertThat(status().state()).isEqualTo(State.OK);
    }

    @Test
    void lastCommitIsAnyReplicasAndGoesWithItsTable() {
        two.append(TABLE, id(1));
        long committedMillis = one.table(TABLE).currentSnapshot().timestampMillis();
        assertThat(one.registry
                        .get("firn.last.commit.timestamp")
                        .tag("table", TABLE)
                        .gauge()
                        .value())
                .isEqualTo(committedMillis / 1000.0);

        one.declare(TABLE, PAUSE.formatted(true));
        one.tables.evict(NAME);

        assertThat(one.registry.find("firn.last.commit.timestamp").gauges()).isEmpty();
        assertThat(status().state()).isEqualTo(State.OK);
    }

    private void failAt(Step failing, TableName name) {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(Step step, TableName table) {
                if (step == failing && table.equals(name)) {
                    throw new IllegalStateException(new SQLException("No access with password=secret"));
                }
            }
        });
    }

    private void assertFailing(String... reasons) {
        assertThat(status().state()).isEqualTo(State.FAILING);
        assertThat(status().reason()).contains(reasons);
        assertThat(one.tables.statuses().troubled()).containsEntry(NAME, status());
    }

    private TableStatus status() {
        return one.tables.statuses().of(NAME);
    }
}
