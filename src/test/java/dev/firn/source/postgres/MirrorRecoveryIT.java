package dev.firn.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.testing.PostgresServer;
import dev.firn.testing.RunningFirn;
import java.util.List;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A mirror that may have missed a change is copied again, and one that has not is left alone. */
class MirrorRecoveryIT extends MirrorFixture {
    private static final String TABLES = """
            CREATE TABLE busy (id int PRIMARY KEY); CREATE TABLE idle (id int PRIMARY KEY);
            INSERT INTO busy VALUES (1); INSERT INTO idle VALUES (1); CREATE SCHEMA other; CREATE TABLE other.noise (s text)""";

    @BeforeEach
    void mirrorTwoTables() {
        source.run(TABLES);
        start();
        awaitEqual("busy");
        awaitEqual("idle");
    }

    @Test
    void slotMovesOnPastIdleMirrorsAndRestartsCopyNothing() {
        source.run("INSERT INTO busy VALUES (2)");
        awaitConfirmed();
        stop();
        source.run("INSERT INTO idle VALUES (2)");
        start();
        awaitEqual("idle");

        server.stop();
        assertThat(awaitState("shop.busy", "paused")).doesNotContain(PostgresServer.PASSWORD);
        server.start();
        source.run("INSERT INTO busy VALUES (3)");
        server.crash();
        server.start();

        awaitEqual("busy");
        assertThat(List.of(copiesOf("busy"), copiesOf("idle"))).containsOnly(1L);
        soon().untilAsserted(() -> assertThat(
                        firn.send("GET", "/actuator/prometheus", "").body())
                .contains(
                        "firn_source_held_log_bytes{",
                        "firn_source_lag_bytes{",
                        "firn_source_lag_seconds{",
                        "firn_route_copying{"));
    }

    @Test
    void slotThatSomeoneHasReplacedLeavesNoGap() {
        stop();
        source.run("INSERT INTO idle VALUES (2)");
        String slot =
                source.rows("SELECT slot_name FROM pg_replication_slots").get(0).replaceAll(".*=|}", "");
        source.dropSlots();
        source.run("SELECT pg_create_logical_replication_slot('%s', 'pgoutput')".formatted(slot));

        start();

        awaitEqual("idle");
    }

    @Test
    void slotThatTheServerHasGivenUpLeavesNoGap() {
        stop();
        source.run("INSERT INTO idle VALUES (2)");
        source.run("ALTER SYSTEM SET max_slot_wal_keep_size = 0");
        source.run("SELECT pg_reload_conf()");
        soon().until(() -> {
            source.run("INSERT INTO other.noise VALUES (''); SELECT pg_switch_wal(); CHECKPOINT");
            return source.rows("SELECT wal_status FROM pg_replication_slots").equals(List.of("{wal_status=lost}"));
        });
        source.run("ALTER SYSTEM RESET max_slot_wal_keep_size");
        source.run("SELECT pg_reload_conf()");

        start();

        awaitEqual("idle");
    }

    @Test
    void tableThatWasOutOfTheRouteLeavesNoGap() {
        stop();
        start("route.tables=public.busy");
        awaitState("shop.idle", "stopped");
        source.run("INSERT INTO idle VALUES (2)");
        stop();

        start();

        awaitEqual("idle");
    }

    @Test
    void mirrorThatIsSetBackOrResyncedIsCopiedAgain() {
        Table before = firn.table("shop.busy");
        String metadata = ((HasTableOperations) before).operations().current().metadataFileLocation();
        source.run("INSERT INTO busy VALUES (2)");
        awaitEqual("busy");
        awaitConfirmed();

        RunningFirn.json(
                firn.send("POST", "/v1/tables/shop.busy/restore", "{\"metadata\": \"%s\"}".formatted(metadata)), 200);
        awaitEqual("busy");

        firn.table("shop.busy")
                .manageSnapshots()
                .rollbackTo(before.currentSnapshot().snapshotId())
                .commit();
        awaitEqual("busy");

        firn.table("shop.idle")
                .newDelete()
                .deleteFromRowFilter(Expressions.alwaysTrue())
                .commit();
        post("shop.idle/resync");
        awaitEqual("idle");
    }

    @Test
    void pausedMirrorHoldsUpNoOtherAndCatchesUp() {
        declare("shop.idle", "{\"properties\": {\"firn.ingest.paused\": \"true\"}}");
        awaitState("shop.idle", "paused");

        source.run("INSERT INTO idle VALUES (2); INSERT INTO busy VALUES (2)");

        awaitEqual("busy");
        soon().until(() -> route("shop.idle").path("lagBytes").asLong() > 0
                && route("shop.idle").path("lagSeconds").asDouble() > 0);
        declare("shop.idle", "{\"properties\": {\"firn.ingest.paused\": \"false\"}}");
        awaitEqual("idle");
        assertThat(copiesOf("idle")).isOne();
    }

    /** Waits until the server has been told that it may discard all that has happened so far. */
    private void awaitConfirmed() {
        source.run("INSERT INTO other.noise SELECT md5(i::text) FROM generate_series(1, 20000) i");
        soon().until(() -> source.rows(
                        "SELECT pg_current_wal_lsn() - confirmed_flush_lsn < 5e5 AS near FROM pg_replication_slots")
                .equals(List.of("{near=true}")));
    }
}
