package dev.firn.bench;

import dev.firn.testing.PostgresServer;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What maintenance costs three replicas on PostgreSQL, and how they share it. These scenarios need PostgreSQL. */
final class SharedMaintenance {
    private static final int REPLICAS = 3;
    private static final int IDLE_TABLES = 5000;
    private static final int COMPACTIONS = 3;
    // Each costs the same whatever its length, and a table settles after ten.
    private static final Duration INTERVAL = Duration.ofSeconds(3);
    private static final int COUNTED_INTERVALS = 10;
    private static final int MAX_WINDOWS = 10;

    private SharedMaintenance() {}

    /** Automatic compaction of a table with one partition, and of one with twelve. */
    static void holdersShareOfCompaction(Run run) throws Exception {
        List<Body> bodies = Clicks.bodies(Clicks.Shape.FLAT, Math.max(run.scaled(Clicks.ROWS / 4), 250_000), 10_000);
        try (PostgresServer postgres = new PostgresServer();
                ReplicaSet replicas = new ReplicaSet(
                        run, REPLICAS, postgres, FirnServer.NO_JOURNAL, "firn.maintenance.interval=1s")) {
            run.header("Table", "MB rewritten", "The holder's share", "The other replicas' shares");
            for (String partitionBy : List.of("", "bucket(12, %s)".formatted(Clicks.KEY))) {
                String table = partitionBy.isEmpty() ? "whole" : "buckets";
                FirnServer first = replicas.all.get(0);
                first.declare(table, Clicks.SCHEMA, partitionBy.isEmpty() ? new String[0] : new String[] {partitionBy});
                for (int compaction = 1; compaction <= COMPACTIONS; compaction++) {
                    compactOnce(replicas, table, bodies);
                }
                double total = replicas.sum("firn_rewritten_bytes_total", table);
                List<String> others = new ArrayList<>();
                double holders = Double.NaN;
                for (FirnServer replica : replicas.all) {
                    double share = replica.metric("firn_rewritten_bytes_total", table) / total;
                    if (replica.metric("firn_table_data_files", table) > 0) {
                        holders = share;
                    } else {
                        others.add(Run.text(share));
                    }
                }
                run.row(table, total / 1e6, holders, String.join(", ", others));
            }
        }
    }

    /**
     * Counts with pg_stat_statements, once all tables have settled. The statements that read the catalog come once an interval, and
     * are given for the default of a minute. Those on the journal's tables are polling, which has its own pace.
     */
    static void statementsOfIdleTables(Run run) throws Exception {
        int tables = run.scaled(IDLE_TABLES);
        Body row = Clicks.body(Clicks.Shape.FLAT, 0, 1);
        try (PostgresServer postgres = new PostgresServer("shared_preload_libraries=pg_stat_statements", "fsync=off");
                Connection connection = postgres.connect();
                Statement sql = connection.createStatement();
                ReplicaSet replicas = new ReplicaSet(
                        run,
                        REPLICAS,
                        postgres,
                        FirnServer.NO_JOURNAL,
                        "firn.maintenance.interval=" + INTERVAL.toSeconds() + "s",
                        "firn.limits.tables=" + 2 * IDLE_TABLES)) {
            sql.execute("CREATE EXTENSION pg_stat_statements");
            FirnServer.inParallel(8, tables, table -> replicas.get(table).post("t" + table, row));
            Thread.sleep(INTERVAL.multipliedBy(COUNTED_INTERVALS + 2).toMillis());
            run.header("Window", "Tables", "Statements a minute beside polling", "Polling statements a minute");
            // Work that was queued when the tables settled may still run, so each window is shown until one has none of
            // it.
            long ofSingleTables = 1;
            for (int window = 1; window <= MAX_WINDOWS && ofSingleTables > 0; window++) {
                sql.execute("SELECT pg_stat_statements_reset()");
                Duration length = INTERVAL.multipliedBy(COUNTED_INTERVALS);
                Thread.sleep(length.toMillis());
                long all = calls(sql, "true");
                long onCatalog = calls(sql, "query LIKE '%iceberg_%'");
                ofSingleTables = calls(sql, "query LIKE '%iceberg_tables%table_name =%'");
                run.row(
                        window,
                        tables,
                        (double) onCatalog / COUNTED_INTERVALS,
                        60.0 * (all - onCatalog) / length.toSeconds());
            }
            Run.requireEqual(
                    "count of tables that have a holder's gauge",
                    (long) replicas.sum("firn_table_data_files", ""),
                    tables);
        }
    }

    /** Posts a backlog while the table is not maintained, and waits until the background has merged it. */
    private static void compactOnce(ReplicaSet replicas, String table, List<Body> bodies) throws Exception {
        FirnServer first = replicas.all.get(0);
        String done = table + "\",task=\"compaction\"";
        first.declare(table, Map.of("properties", Map.of("firn.maintenance.enabled", "false")));
        first.postAll(table, bodies, 1);
        double before = replicas.sum("firn_maintenance_seconds_count", done);
        first.declare(table, Map.of("properties", Map.of("firn.maintenance.enabled", "true")));
        first.process.await("a compaction", () -> replicas.sum("firn_maintenance_seconds_count", done) > before);
    }

    private static long calls(Statement sql, String condition) throws SQLException {
        try (ResultSet row = sql.executeQuery(
                "SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE query NOT LIKE '%pg_stat_statements%' AND "
                        + condition)) {
            row.next();
            return row.getLong(1);
        }
    }
}
