package dev.firn.maintenance.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.journal.JobBatch;
import dev.firn.table.journal.JobStore;
import dev.firn.testing.ClockedDisk;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.TestCatalog;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The same on PostgreSQL, through a pool of one connection. Work that asked for a second while it held one would fail. */
class SharedMaintenanceIT extends SharedMaintenanceTest {
    @AutoClose
    static final PostgresServer POSTGRES = new PostgresServer("fsync=off");

    @Override
    protected TestCatalog openStore() {
        try (Connection connection = POSTGRES.connect();
                Statement sql = connection.createStatement()) {
            sql.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
        Map<String, String> properties = new HashMap<>(POSTGRES.catalogProperties(directory.toString()));
        properties.put("clients", "1");
        return new TestCatalog(directory, new ClockedDisk(clock), 64_000, properties, Ticker.SYSTEM);
    }

    @Test
    void aClaimPassesOverAJobThatAnotherReplicaIsClaiming() throws SQLException {
        JobStore owner = store.journal().join("owner", clock).jobs().orElseThrow();
        JobStore runner = store.journal().join("runner", clock).jobs().orElseThrow();
        keepLeases();
        try (JobBatch batch = owner.offer(NAME, List.of(new byte[] {0}, new byte[] {1}));
                Connection claiming = POSTGRES.connect();
                Statement sql = claiming.createStatement()) {
            sql.execute("BEGIN; SELECT 1 FROM firn_journal_jobs WHERE number = 0 FOR UPDATE");

            JobStore.Claim claim = runner.claimOpen().orElseThrow();

            assertThat(claim.work()).containsExactly(1);
            assertThat(runner.claimOpen()).isEmpty();
            sql.execute("ROLLBACK");
            assertThat(runner.renew(claim.job())).isEqualTo(JobStore.Renewal.GO_ON);
            batch.hurry();
            assertThat(runner.renew(claim.job())).isEqualTo(JobStore.Renewal.HURRY);
            assertThat(batch.takeBack(1)).isFalse();
            assertThat(runner.finish(claim.job(), new byte[] {7})).isTrue();
            assertThat(runner.finish(claim.job(), new byte[] {8})).isFalse();
            assertThat(runner.renew(claim.job())).isEqualTo(JobStore.Renewal.GIVE_UP);
            assertThat(batch.result(1).orElseThrow()).containsExactly(7);
        }
    }
}
